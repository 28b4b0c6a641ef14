#include "particles/commands/periodic_softening.h"

#include "base/checksum.h"
#include "base/words.h"
#include "io/particles/census.h"
#include "io/particles/softening_limit.h"
#include "particles/periodic/treepm.h"
#include "particles/totals.h"

/* Without a softening, a comoving run has this share of the mean spacing. */
#define USUAL_SOFTENING (1.0 / 30)

/* Below this share of it, a length was probably meant in Mpc/h for a box in kpc/h. */
#define LEAST_LIKELY_SOFTENING 2e-4

/* A type's spacing is that which its bodies would have if they held all the mass, so the fine ones
 * of a zoom run get a short length. Those that the file gave a length keep it. */
static void give_usual(dc_job *job, dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    int64_t count[DC_TYPES];
    double mass[DC_TYPES], usual[DC_TYPES], ends[] = {-INFINITY, 0};
    dc_weigh_types(job->team, particles, count, mass);
    const double total = dc_total_mass(job->team, particles);
    for (int type = 0; type < DC_TYPES; type++) {
        const double bodies =
            mass[type] > 0 ? total / mass[type] * (double)count[type] : (double)header->total;
        /* It is rounded, so that the last bit of cbrt plays no part. */
        usual[type] = (float)(USUAL_SOFTENING * header->cosmology.box_size / cbrt(bodies));
    }
    for (int64_t body = 0; body < particles->own.count; body++) {
        double *own = &particles->softening[body];
        if (*own > 0)
            continue;
        *own = usual[particles->type[body]];
        ends[0] = fmax(ends[0], -*own);
        ends[1] = fmax(ends[1], *own);
    }
    dc_team_allreduce_reals(job->team, DC_MAX, ends, DC_COUNT(ends));
    header->has_softening = true;
    const dc_word lengths = -ends[0] < ends[1] ? dc_word_printf("%.3g to %.3g", -ends[0], ends[1])
                                               : dc_word_printf("%.3g", ends[1]);
    dc_team_say(
        job->team, DC_NOTE,
        "where %s gives no softening, it is %s, a thirtieth of the type's mean spacing; see "
        "--softening",
        job->invocation->input[0], lengths.text);
}

static void warn_of_slips(dc_job *job, const dc_particle_header *header, double largest) {
    const double side = header->cosmology.box_size, spacing = side / cbrt((double)header->total);
    for (int type = 0; type < DC_TYPES; type++)
        if (header->overruled_limits >> type & 1)
            dc_team_say(job->team, DC_WARNING,
                        "in %s, the Softening of type %d is not what its comoving and physical "
                        "parameters give; the Softening counts, and stays comoving, unless you "
                        "delete it",
                        job->invocation->input[0], type);
    if (largest > 0 && largest < LEAST_LIKELY_SOFTENING * spacing)
        dc_team_say(job->team, DC_WARNING,
                    "a softening of %g is only 1/%.0f of the mean spacing in a box of %g, where "
                    "1/30 is usual; are both in one unit?",
                    largest, spacing / largest, side);
}

/* Cosmological codes all use a kernel of finite reach. */
dc_status dc_periodic_soften(dc_job *job, const dc_periodic *periodic, dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    const double side = header->cosmology.box_size;
    if (header->cosmology.comoving && !periodic->own_plummer &&
        !dc_job_has(job, &dc_opt_softening_kernel))
        header->kernel = DC_KERNEL_SPLINE;
    if (periodic->expands && !header->has_softening)
        give_usual(job, particles);
    dc_limit_softenings(particles, header->time);
    const double largest = dc_largest_softening(job->team, particles);
    if (dc_softening_reach(DC_KERNEL_SPLINE, largest) > side / 2)
        return dc_refuse(&job->team->error,
                         "a softening of %g reaches beyond half the box, whose side is %g; use a "
                         "smaller --softening",
                         largest, side);
    if (periodic->expands)
        warn_of_slips(job, header, largest);
    return DC_OK;
}

void dc_periodic_note_shrinking(dc_job *job, const dc_particle_header *header, double end) {
    const double onset = dc_softening_onset(header);
    if (end > 1.001 * onset)
        dc_team_say(job->team, DC_NOTE,
                    "as in the run that wrote %s, the softening is held to a physical length from "
                    "a scale factor of %.3g on; a typed --softening stays comoving",
                    job->invocation->input[0], onset);
}

void dc_periodic_fix_softening(const dc_particle_header *header, dc_state *state) {
    static const char name[] = "the physical limit of the softening";
    if (isinf(dc_softening_onset(header)))
        dc_state_fix_text(state, name, "");
    else
        dc_state_fix_data(state, name, "the input's own",
                          dc_hash(header->softening_limit, sizeof header->softening_limit, 0));
}
