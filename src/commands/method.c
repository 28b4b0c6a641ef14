/* How gravity's forces are summed: the choice, and what the record says of the tree. */
#include "commands/gravity.h"
#include "commands/record.h"

#include <string.h>

dc_status dc_gravity_check_method(dc_job *job) {
    dc_team *team = job->team;
    const dc_value *value = job->value;
    const char *wish = value[DC_OPT_METHOD].text;
    const bool hermite = !strcmp(value[DC_OPT_INTEGRATOR].text, "hermite");
    if (!(value[DC_OPT_THETA].real > 0 && value[DC_OPT_THETA].real <= 1))
        return dc_refuse(&team->error,
                         "--theta must be above 0 and at most 1, not %s; the default is %s",
                         value[DC_OPT_THETA].text, dc_option_specs[DC_OPT_THETA].fallback);
    if (hermite && !strcmp(wish, "tree"))
        return dc_refuse(&team->error,
                         "--integrator hermite needs exact forces; use --method direct or auto, or "
                         "--integrator leapfrog");
    if (value[DC_OPT_THETA].given && (hermite || !strcmp(wish, "direct")))
        return dc_refuse(
            &team->error,
            "--theta is for the tree; use --method tree and leapfrog, or leave it out");
    return DC_OK;
}

dc_status dc_gravity_choose_method(dc_job *job, dc_gravity *gravity) {
    dc_team *team = job->team;
    const dc_value *value = job->value;
    const char *wish = value[DC_OPT_METHOD].text;
    const bool hermite = !strcmp(value[DC_OPT_INTEGRATOR].text, "hermite"),
               automatic = !strcmp(wish, "auto");
    DC_TRY(dc_gravity_check_method(job));
    gravity->by_tree = automatic
                           ? !hermite && gravity->bodies.source.header.total > DC_MOST_AUTO_DIRECT
                           : !strcmp(wish, "tree");
    if (value[DC_OPT_THETA].given && !gravity->by_tree)
        dc_team_say(
            team, DC_NOTE,
            "--theta does nothing here, as %d bodies or fewer are summed directly; see --method",
            DC_MOST_AUTO_DIRECT);
    if (automatic && gravity->by_tree)
        dc_team_say(team, DC_NOTE,
                    "using the tree, as there are over %d bodies; --method direct is exact",
                    DC_MOST_AUTO_DIRECT);
    gravity->precision =
        gravity->by_tree && !value[DC_OPT_PRECISION].given ? DC_SINGLE : dc_job_precision(job);
    json_object_set_new(job->options, "method", json_string(gravity->by_tree ? "tree" : "direct"));
    json_object_set_new(job->options, "precision",
                        json_string(dc_option_specs[DC_OPT_PRECISION].choices[gravity->precision]));
    if (!gravity->by_tree)
        json_object_del(job->options, "theta");
    return DC_OK;
}

void dc_gravity_report_work(dc_job *job, const dc_gravity *gravity) {
    job->work = gravity->mover->interactions;
    job->rate_unit = "interactions/s";
    const dc_tree *tree = &gravity->tree;
    if (!gravity->by_tree || tree->evaluations == 0)
        return;
    job->work = tree->evaluations * (double)gravity->bodies.particles.header.total;
    job->rate_unit = "body-steps/s";
    job->work_seconds = fmax(0, job->work_seconds - tree->check_seconds);
    dc_json_set_real(job->result, "force_error_median", tree->errors.median);
    dc_json_set_real(job->result, "force_error_p99", tree->errors.p99);
    json_object_set_new(job->sections, "tree",
                        json_pack("{s:f, s:f, s:i}", "interactions_per_body",
                                  gravity->mover->interactions / job->work, "imbalance",
                                  tree->imbalance, "levels",
                                  (int)dc_team_integer(job->team, DC_MAX, tree->levels)));
}
