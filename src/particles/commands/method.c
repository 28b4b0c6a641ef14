/* How gravity's forces are summed: the choice, and what the record says of the tree. */
#include "particles/commands/method.h"

#include "particles/auto_method.h"
#include "particles/commands/physics.h"
#include "run/record.h"

#include <string.h>

DC_DEFINE_OPTION(dc_opt_method, "Gravity", "method", DC_CHOICE, "NAME", "how forces are summed",
                 "auto", DC_CHOICES("auto", "direct", "tree"));
DC_DEFINE_OPTION(dc_opt_theta, "Gravity", "theta", DC_REAL, "ANGLE",
                 "the tree's opening angle, up to 1; smaller is slower and more exact", "0.5");
DC_DEFINE_OPTION(dc_opt_integrator, "Gravity", "integrator", DC_CHOICE, "NAME",
                 "how bodies are moved", "leapfrog", DC_CHOICES("leapfrog", "hermite"));
DC_DEFINE_OPTION(dc_opt_eta, "Gravity", "eta", DC_POSITIVE, "VALUE",
                 "of each body's own steps, which grow as its root; by default to suit them");

dc_status dc_gravity_check_method(dc_job *job) {
    dc_team *team = job->team;
    const char *wish = dc_job_text(job, &dc_opt_method);
    const bool hermite = !strcmp(dc_job_text(job, &dc_opt_integrator), "hermite");
    if (!(dc_job_real(job, &dc_opt_theta) > 0 && dc_job_real(job, &dc_opt_theta) <= 1))
        return dc_refuse(&team->error,
                         "--theta must be above 0 and at most 1, not %s; the default is %s",
                         dc_job_text(job, &dc_opt_theta), dc_opt_theta.fallback);
    if (hermite && !strcmp(wish, "tree"))
        return dc_refuse(&team->error,
                         "--integrator hermite needs exact forces; use --method direct or auto, or "
                         "--integrator leapfrog");
    if (dc_job_has(job, &dc_opt_theta) && (hermite || !strcmp(wish, "direct")))
        return dc_refuse(
            &team->error,
            "--theta is for the tree; use --method tree and leapfrog, or leave it out");
    return DC_OK;
}

void dc_gravity_adapt_recipe(dc_recipe *recipe, const dc_invocation *invocation) {
    if (strcmp(dc_value_of(invocation, &dc_opt_method).text, "tree") != 0)
        return;
    recipe->power = 1;
    recipe->likeness = DC_SAME_TO_FORCE_ERROR;
}

/* Hermite always takes the direct sum. */
static bool is_automatic(const dc_job *job) {
    return !strcmp(dc_job_text(job, &dc_opt_method), "auto") &&
           strcmp(dc_job_text(job, &dc_opt_integrator), "hermite") != 0;
}

void dc_gravity_set_method(dc_job *job, dc_gravity *gravity, bool by_tree) {
    gravity->by_tree = by_tree;
    gravity->precision =
        by_tree && !dc_job_has(job, &dc_opt_precision) ? DC_SINGLE : dc_job_precision(job);
    json_object_set_new(job->options, "method", json_string(by_tree ? "tree" : "direct"));
    json_object_set_new(job->options, "precision",
                        json_string(dc_opt_precision.choices[gravity->precision]));
    if (by_tree)
        dc_json_set_real(job->options, "theta", dc_job_real(job, &dc_opt_theta));
    else
        json_object_del(job->options, "theta");
}

static void choose(dc_job *job, dc_gravity *gravity, int64_t sources, int64_t bodies) {
    dc_gravity_set_method(job, gravity,
                          gravity->periodic.on ? true
                          : is_automatic(job)  ? dc_auto_takes_tree(sources, bodies)
                                               : !strcmp(dc_job_text(job, &dc_opt_method), "tree"));
}

dc_status dc_gravity_choose_method(dc_job *job, dc_gravity *gravity) {
    DC_TRY(dc_gravity_check_method(job));
    const int64_t total = gravity->bodies.source.header.total;
    choose(job, gravity, total, total);
    return DC_OK;
}

void dc_gravity_settle_method(dc_job *job, dc_gravity *gravity, int64_t sources) {
    choose(job, gravity, sources, gravity->bodies.particles.header.total);
    if (dc_job_has(job, &dc_opt_theta) && !gravity->by_tree)
        dc_team_say(job->team, DC_NOTE,
                    "--theta does nothing here, as so few pairs are summed directly; see --method");
    if (is_automatic(job) && gravity->by_tree && !gravity->periodic.on)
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
    job->work = tree->body_steps;
    job->rate_unit = "body-steps/s";
    job->work_seconds = fmax(0, job->work_seconds - tree->check_seconds);
    dc_json_set_real(job->result, "force_error_median", tree->errors.median);
    dc_json_set_real(job->result, "force_error_p99", tree->errors.p99);
    json_object_set_new(job->sections, "tree",
                        json_pack("{s:f, s:f, s:I, s:i}", "interactions_per_body",
                                  gravity->integrator->system->interactions / job->work,
                                  "imbalance", tree->imbalance, "domain_cuts",
                                  (json_int_t)tree->domains.cuts, "levels",
                                  (int)dc_team_allreduce_integer(job->team, DC_MAX, tree->levels)));
    if (!gravity->periodic.on)
        return;
    json_t *section = json_object_get(job->sections, "tree");
    dc_json_set_integer(section, "mesh", gravity->treepm.spec.mesh[0]);
    dc_json_set_real(section, "cutoff", DC_CUTOFF_WIDTHS / gravity->treepm.spec.alpha);
}
