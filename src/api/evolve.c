/* The nbody command, on the caller's bodies. */
#include "api/arguments.h"
#include "api/run.h"
#include "io/particles/held.h"

#include <math.h>

enum { LEADING_WORDS = 2, MOST_OPTIONS = 4096 };

/* It also sets `has_softening`. */
static dc_status check(dc_team *team, dc_held_bodies *held, int option_count) {
    const int64_t count = held->own.count;
    dc_check_count(team, "the number of options", option_count, 0, MOST_OPTIONS);
    dc_check_values(team, "mass", held->mass, count, 1, 0);
    dc_check_values(team, "position", held->position, count, 3, -INFINITY);
    if (dc_check_values(team, "velocity", held->velocity, count, 3, -INFINITY) &&
        dc_buffers_overlap(held->position, 3 * count, held->velocity, 3 * count))
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, position and velocity overlap",
                     team->rank);
    if (held->softening)
        dc_check_values(team, "softenings", held->softening, count, 1, 0);
    DC_TRY(DC_AGREE_ON_CALL(team, DC_SAME(option_count)));
    held->has_softening = dc_team_allreduce_integer(team, DC_MAX, count && held->softening);
    if (held->has_softening && dc_team_allreduce_integer(team, DC_MAX, count && !held->softening))
        return dc_refuse(&team->error,
                         "some ranks give softenings for their bodies, and others none");
    return DC_OK;
}

distcompute_status distcompute_evolve(distcompute_context *context, int64_t count,
                                      const double *mass, const double *softenings,
                                      double *position, double *velocity, int option_count,
                                      const char *const *options, const char **record) {
    static double none; /* an empty array may be NULL, on which pointer arithmetic is undefined */
    if (record)
        *record = NULL;
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_team *team = &context->team;
    dc_held_bodies held = {0, {0, count}, false, mass, softenings, position, velocity};
    if (check(team, &held, option_count))
        return dc_call_end(context);
    if (!count)
        held.mass = held.softening = held.position = held.velocity = &none;
    held.own = dc_own_rows(team, count, &held.total);
    const char *arguments[LEADING_WORDS + MOST_OPTIONS] = {"nbody", "the caller's input"};
    for (int i = 0; options && i < option_count; i++)
        arguments[LEADING_WORDS + i] = options[i];
    dc_run_line(context, LEADING_WORDS + option_count, arguments, &held, record);
    return dc_call_end(context);
}
