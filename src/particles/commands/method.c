/* How gravity's forces are summed: the choice, and what the record says of the tree. */
#include "particles/commands/method.h"

#include "particles/auto_method.h"
#include "particles/commands/physics.h"
#include "run/record.h"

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

/* Hermite has no choice. */
static bool is_automatic(const dc_job *job) {
    return !strcmp(job->value[DC_OPT_METHOD].text, "auto") &&
           strcmp(job->value[DC_OPT_INTEGRATOR].text, "hermite") != 0;
}

void dc_gravity_set_method(dc_job *job, dc_gravity *gravity, bool by_tree) {
    gravity->by_tree = by_tree;
    gravity->precision =
        by_tree && !dc_job_has(job, DC_OPT_PRECISION) ? DC_SINGLE : dc_job_precision(job);
    json_object_set_new(job->options, "method", json_string(by_tree ? "tree" : "direct"));
    json_object_set_new(job->options, "precision",
                        json_string(dc_option_specs[DC_OPT_PRECISION].choices[gravity->precision]));
    if (by_tree)
        dc_json_set_real(job->options, "theta", job->value[DC_OPT_THETA].real);
    else
        json_object_del(job->options, "theta");
}

static void choose(dc_job *job, dc_gravity *gravity, int64_t sources, int64_t bodies) {
    dc_gravity_set_method(job, gravity,
                          is_automatic(job) ? dc_auto_takes_tree(sources, bodies)
                                            : !strcmp(job->value[DC_OPT_METHOD].text, "tree"));
}

dc_status dc_gravity_choose_method(dc_job *job, dc_gravity *gravity) {
    DC_TRY(dc_gravity_check_method(job));
    const int64_t total = gravity->bodies.source.header.total;
    choose(job, gravity, total, total);
    return DC_OK;
}

void dc_gravity_settle_method(dc_job *job, dc_gravity *gravity, int64_t sources) {
    choose(job, gravity, sources, gravity->bodies.particles.header.total);
    if (dc_job_has(job, DC_OPT_THETA) && !gravity->by_tree)
        dc_team_say(job->team, DC_NOTE,
                    "--theta does nothing here, as so few pairs are summed directly; see --method");
    if (is_automatic(job) && gravity->by_tree)
        dc_team_say(job->team, DC_NOTE,
                    "using the tree, as the bodies with mass times all bodies are over %d squared; "
                    "--method direct is exact",
                    DC_AUTO_DIRECT_BODIES);
    dc_report_physics(job, &gravity->bodies.particles);
}

bool dc_gravity_passed_over_tree(const dc_job *job, const dc_gravity *gravity) {
    const int64_t total = gravity->bodies.particles.header.total;
    return is_automatic(job) && !gravity->by_tree && dc_auto_takes_tree(total, total);
}

void dc_gravity_report_work(dc_job *job, const dc_gravity *gravity) {
    job->work = gravity->integrator->system->interactions;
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
                                  gravity->integrator->system->interactions / job->work,
                                  "imbalance", tree->imbalance, "levels",
                                  (int)dc_team_allreduce_integer(job->team, DC_MAX, tree->levels)));
}
