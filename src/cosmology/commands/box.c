#include "cosmology/commands/box.h"

#include "io/particles/census.h"
#include "kernels/mesh/periodic.h"
#include "run/record.h"

/* Positions in Mpc/h fill a thousandth of a box in kpc/h. The other way round, they reach much
 * farther than any that were merely left unwrapped. */
#define SMALLEST_FILLING 500
#define MOST_SIDES 20

dc_status dc_box_check_reach(dc_job *job, const dc_particle_header *header, double farthest,
                             double side) {
    const bool too_near = header->total > 1 && farthest < side / SMALLEST_FILLING;
    if (header->cosmology.comoving && (too_near || farthest > MOST_SIDES * side))
        return dc_refuse(&job->team->error,
                         "the comoving bodies of %s reach %sto %g in a box of %g; give both in "
                         "one unit",
                         job->invocation->input[0], too_near ? "only " : "", farthest, side);
    return DC_OK;
}

dc_status dc_box_open(dc_job *job, dc_box_input *box) {
    if (dc_job_has(job, &dc_opt_output))
        DC_TRY(dc_job_check_output(job));
    box->bodies.only_counted = true;
    DC_TRY(dc_lcdm_or_bodies_open(job, &box->bodies));
    dc_bodies_skip_extras(&box->bodies);
    if (strstr(box->bodies.source.header.unread, DC_NO_CUBE))
        return dc_refuse(&job->team->error, "%s has " DC_NO_CUBE ", and %s takes only cubes",
                         job->invocation->input[0], job->invocation->command->name);
    return DC_OK;
}

/* The bodies' widest extent along an axis, and their largest coordinate by size. */
static double extent_of(dc_team *team, const dc_particles *particles, double *farthest) {
    double most[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
    for (int64_t i = 0; i < 3 * particles->own.count; i++) {
        most[i % 3] = fmax(most[i % 3], particles->position[i]);
        most[3 + i % 3] = fmax(most[3 + i % 3], -particles->position[i]);
    }
    dc_team_allreduce_reals(team, DC_MAX, most, 6);
    *farthest = 0;
    for (int i = 0; i < DC_COUNT(most); i++)
        *farthest = fmax(*farthest, most[i]);
    return fmax(most[0] + most[3], fmax(most[1] + most[4], most[2] + most[5]));
}

static dc_status settle_side(dc_job *job, dc_box_input *box) {
    dc_team *team = job->team;
    const char *name = job->invocation->input[0];
    const dc_cosmology *cosmology = &box->bodies.particles.header.cosmology;
    const bool tipsy = cosmology->comoving == DC_COMOVING_TIPSY;
    const bool typed = dc_job_has(job, &dc_opt_box_side);
    const double own = tipsy ? 1 : cosmology->box_size;
    double farthest;
    const double extent = extent_of(team, &box->bodies.particles, &farthest);
    box->side = typed ? dc_job_real(job, &dc_opt_box_side) : own;
    box->corner = tipsy ? -box->side / 2 : 0;
    if (!(box->side > 0))
        return dc_refuse(&team->error,
                         "%s gives no periodic box; add its side with --box, in the units of the "
                         "positions",
                         name);
    if (box->side < 1e-60 || box->side > 1e60)
        return dc_refuse(&team->error, "%s: the box is %g, and must be from 1e-60 to 1e60", name,
                         box->side);
    if (!typed && !cosmology->comoving && extent > 2 * own)
        return dc_refuse(
            &team->error,
            "%s is not comoving, and its bodies spread over %g where its BoxSize is %g; "
            "if it is periodic, add its side with --box",
            name, extent, own);
    DC_TRY(dc_box_check_reach(job, &box->bodies.particles.header, farthest, box->side));
    if (cosmology->comoving && own > 0 && fabs(box->side / own - 1) > 1e-6)
        dc_team_say(team, DC_WARNING,
                    "%s has a box of %g; --box %g replaces it, and rescales no position", name, own,
                    box->side);
    else if (extent > (typed ? 1.1 : 2) * box->side || extent < box->side / 2)
        dc_team_say(team, DC_WARNING,
                    "the bodies of %s spread over %g, and the box is %g; are both in one unit?",
                    name, extent, box->side);
    return DC_OK;
}

static dc_status take_census(dc_job *job, dc_box_input *box) {
    double total = 0;
    dc_weigh_types(job->team, &box->bodies.particles, box->count, box->mass);
    for (int type = 0; type < DC_TYPES; type++)
        total += box->mass[type];
    if (!isnormal(total))
        return dc_refuse(&job->team->error, "%s has a total mass of %g; give its bodies masses",
                         job->invocation->input[0], total);
    return DC_OK;
}

/* Such as "kpc/h". `in_cgs` is 0 if the file does not say. */
static json_t *unit_name(double in_cgs, const double named[], const char *const names[],
                         const char *base, bool holds_h) {
    dc_word unit =
        in_cgs > 0 ? dc_word_printf("%g %s", in_cgs, base) : dc_word_printf("the file's");
    for (int i = 0; names[i]; i++)
        if (fabs(in_cgs / named[i] - 1) < 1e-3)
            unit = dc_word_printf("%s", names[i]);
    return json_sprintf("%s%s", unit.text, in_cgs > 0 && holds_h ? "/h" : "");
}

static void state_units(dc_job *job, const dc_particle_header *header) {
    const bool holds_h = header->cosmology.comoving == DC_COMOVING_GADGET;
    const double pc = DC_PARSEC_CM, sun = DC_SUN_GM / DC_G_CGS;
    json_object_set_new(job->result, "length_unit",
                        header->cosmology.comoving == DC_COMOVING_TIPSY
                            ? json_string("the box")
                            : unit_name(header->units.length_cm, (double[]){pc, 1e3 * pc, 1e6 * pc},
                                        DC_CHOICES("pc", "kpc", "Mpc"), "cm", holds_h));
    json_object_set_new(job->result, "mass_unit",
                        unit_name(header->units.mass_g, (double[]){sun, 1e10 * sun},
                                  DC_CHOICES("Msun", "1e10 Msun"), "g", holds_h));
}

dc_status dc_box_read(dc_job *job, dc_box_input *box, dc_need_function need, const void *problem) {
    dc_particles *particles = &box->bodies.particles;
    DC_TRY(dc_job_check_memory(job, need, problem));
    DC_TRY(dc_bodies_read(job, &box->bodies));
    DC_TRY(take_census(job, box));
    DC_TRY(settle_side(job, box));
#pragma omp parallel for
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        particles->position[i] = dc_periodic_wrap(particles->position[i], box->side);
    job->work = (double)particles->header.total;
    job->rate_unit = "bodies/s";
    dc_json_set_real(job->result, "box", box->side);
    state_units(job, &particles->header);
    return DC_OK;
}
