#include "particles/commands/resume.h"

#include "base/checksum.h"
#include "base/words.h"
#include "io/particles/fingerprint.h"
#include "particles/commands/method.h"
#include "particles/commands/physics.h"
#include "particles/hermite/accuracy.h"
#include "run/long_run.h"
#include "run/record.h"

#include <inttypes.h>
#include <string.h>

static void fix_settings(dc_job *job, const dc_bodies *bodies, dc_state *state) {
    dc_fingerprint print = dc_particles_fingerprint(job->team, &bodies->particles);
    const dc_softening_kernel kernel = bodies->particles.header.kernel;
    char input[DC_SHOWN_SIZE] = "";
    dc_append(input, sizeof input, "%s", job->invocation->input[0]);
    if (bodies->particles.header.generated) {
        /* Its values may differ in their last bit between machines' maths libraries. */
        dc_append(input, sizeof input, " with --seed %" PRId64, dc_job_integer(job, &dc_opt_seed));
        print.bodies = dc_hash(input, (int64_t)strlen(input), 0);
    }
    dc_state_fix_data(state, "the input", input, print.bodies);
    dc_state_fix_data(state, "--softening",
                      dc_job_has(job, &dc_opt_softening) ? dc_job_text(job, &dc_opt_softening)
                                                         : "the input's own",
                      print.softening + kernel);
    /* The first release has no such setting, and must not go on with a spline: hence the sum above.
     */
    dc_state_fix_text(state, "--softening-kernel", dc_kernel_names[kernel]);
    if (kernel == DC_KERNEL_PLUMMER)
        state->setting[state->settings - 1].value = (dc_word){""};
    dc_state_fix_real(state, "G", bodies->particles.header.units.G);
    dc_state_fix_text(state, "--precision",
                      json_string_value(json_object_get(job->options, "precision")));
    dc_state_fix_text(state, "--method",
                      json_string_value(json_object_get(job->options, "method")));
    dc_state_fix_text(state, "--theta",
                      json_object_get(job->options, "theta")
                          ? dc_say_real(dc_job_real(job, &dc_opt_theta)).text
                          : "");
    dc_state_fix_text(state, "--integrator", dc_job_text(job, &dc_opt_integrator));
}

static dc_status match_checkpoint(dc_job *job, const dc_gravity *gravity, dc_run *run) {
    fix_settings(job, &gravity->bodies, &run->checkpointer.state);
    if (gravity->eta > 0) {
        dc_state_fix_real(&run->checkpointer.state, "--eta", gravity->eta);
        dc_json_set_real(job->options, "eta", gravity->eta);
    }
    dc_state_fix_text(&run->checkpointer.state, "--collisions",
                      gravity->collisions ? dc_job_text(job, &dc_opt_collisions) : "");
    if (gravity->collisions)
        dc_state_fix_data(&run->checkpointer.state, "the radii", job->invocation->input[0],
                          gravity->radii);
    dc_periodic_fix(job, &gravity->periodic, &gravity->bodies.particles.header,
                    &run->checkpointer.state);
    dc_surroundings_fix(job, &gravity->surroundings, &run->checkpointer.state);
    return dc_job_find_checkpoint(job, run);
}

/* Whether the checkpoint has these settings, even if the run cannot go on from it. */
static bool fits(dc_job *job, const dc_gravity *gravity, dc_run *run, const dc_run *unmatched) {
    job->team->error.status = DC_OK;
    *run = *unmatched;
    return match_checkpoint(job, gravity, run) != DC_REFUSED ||
           run->checkpointer.state.bookmark.rows;
}

/* Stored runs have begun on the tree for their count of bodies, however few of those had mass. */
static bool fits_on_tree(dc_job *job, dc_gravity *gravity, dc_run *run, const dc_run *unmatched) {
    if (!dc_gravity_passed_over_tree(job, gravity))
        return false;
    dc_gravity_set_method(job, gravity, true);
    if (!fits(job, gravity, run, unmatched)) {
        dc_gravity_set_method(job, gravity, false);
        return false;
    }
    if (!job->team->error.status)
        dc_team_say(
            job->team, DC_NOTE,
            "this run began on the tree, and stays on it; a new one would be summed directly");
    return true;
}

/* Stored runs have begun with a cluster's η, whatever their bodies were. */
static bool fits_as_cluster(dc_job *job, dc_gravity *gravity, dc_run *run,
                            const dc_run *unmatched) {
    const double suitable = gravity->eta;
    if (!gravity->by_hermite || suitable == DC_CLUSTER_ETA || dc_job_has(job, &dc_opt_eta))
        return false;
    gravity->eta = DC_CLUSTER_ETA;
    if (!fits(job, gravity, run, unmatched)) {
        gravity->eta = suitable;
        dc_json_set_real(job->options, "eta", suitable);
        return false;
    }
    if (!job->team->error.status)
        dc_team_say(job->team, DC_WARNING,
                    "this run began with --eta %g, and keeps it; these bodies need %g, which a new "
                    "run would take",
                    DC_CLUSTER_ETA, suitable);
    return true;
}

static bool fits_as_read_before(dc_job *job, dc_gravity *gravity, dc_run *run,
                                const dc_run *unmatched) {
    dc_bodies *bodies = &gravity->bodies;
    if (!dc_bodies_read_as_before(job, bodies) ||
        !(fits(job, gravity, run, unmatched) || fits_on_tree(job, gravity, run, unmatched) ||
          fits_as_cluster(job, gravity, run, unmatched)))
        return false;
    if (job->team->error.status)
        return true;
    dc_report_physics(job, &bodies->particles);
    dc_team_say(job->team, DC_NOTE,
                "this run began with %s, and keeps them; a new one would take the file's own",
                bodies->particles.header.new_reading == DC_READ_BONSAI_IDS ? "ids from 1"
                                                                           : "Plummer's lengths");
    return true;
}

dc_status dc_gravity_find_checkpoint(dc_job *job, dc_gravity *gravity, dc_run *run) {
    dc_error *error = &job->team->error;
    const dc_run unmatched = *run;
    if (fits(job, gravity, run, &unmatched))
        return error->status;
    const dc_error refusal = *error;
    if (!fits_on_tree(job, gravity, run, &unmatched) &&
        !fits_as_cluster(job, gravity, run, &unmatched) &&
        !fits_as_read_before(job, gravity, run, &unmatched))
        *error = refusal;
    return error->status;
}
