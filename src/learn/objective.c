#include "learn/objective.h"

#include "base/checksum.h"
#include "base/profile.h"

#include <math.h>
#include <string.h>

/* What follows the sums through the reduction. All are whole numbers, so their totals are exact. */
enum { FAILED, ALERTED, HASH, HASH_SQUARED, NOTES };
_Static_assert(1 + NOTES == DC_EXTRA_SUMS, "the value and the notes");

/* The squares of such hashes add up exactly on a million ranks. */
enum { HASHES = 1 << 16 };

/* Returns whether all ranks had the same hash. Without a point, a rank adds nothing. */
static bool join(dc_team *team, const dc_objective *objective, dc_accord *accord,
                 const double *point, double hash, double *sums) {
    const int64_t count = 1 + (objective->has_gradient ? objective->parameters : 0);
    double *notes = sums + count;
    memset(sums, 0, (size_t)count * sizeof *sums);
    if (point)
        objective->evaluate(objective->context, point, sums, &team->error);
    notes[FAILED] = team->error.status != DC_OK;
    notes[ALERTED] =
        (accord->interrupted && atomic_load(accord->interrupted)) || dc_now() > accord->alarm;
    notes[HASH] = hash;
    notes[HASH_SQUARED] = hash * hash;
    dc_team_allreduce_reals(team, DC_SUM, sums, count + NOTES);
    accord->alerted = notes[ALERTED] > 0;
    if (notes[FAILED] > 0)
        dc_team_agree(team);
    return notes[HASH] == team->size * hash && notes[HASH_SQUARED] == team->size * hash * hash;
}

dc_status dc_evaluate(dc_team *team, const dc_objective *objective, const double *point,
                      double *sums) {
    join(team, objective, &(dc_accord){.alarm = INFINITY}, point, 0, sums);
    return team->error.status;
}

dc_status dc_evaluate_trial(dc_team *team, const dc_objective *objective, dc_accord *accord,
                            double *trial, double *sums) {
    const int64_t count = objective->parameters, bytes = count * (int64_t)sizeof *trial;
    if (!accord->led) {
        const bool goes_on = trial[count] != 0;
        const uint64_t hash = goes_on ? 1 + dc_hash(trial, bytes, 0) % (HASHES - 1) : 0;
        accord->led = !join(team, objective, accord, goes_on ? trial : NULL, (double)hash, sums);
        if (!accord->led || team->error.status)
            return team->error.status;
    }
    dc_team_broadcast(team, 0, trial, bytes + (int64_t)sizeof *trial);
    if (trial[count] != 0)
        join(team, objective, accord, trial, 0, sums);
    return team->error.status;
}
