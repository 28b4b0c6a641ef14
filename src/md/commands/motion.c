#include "md/commands/motion.h"

#include "md/initial.h"
#include "options/groups.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"

#include <inttypes.h>

DC_DEFINE_OPTION(dc_opt_temperature, "Atoms", "temperature", DC_REAL, "T",
                 "draw velocities for it; also the thermostat's");
DC_DEFINE_OPTION(dc_opt_thermostat, "Atoms", "thermostat", DC_CHOICE, "NAME",
                 "langevin holds --temperature, and keeps a file's velocities", "none",
                 DC_CHOICES("none", "langevin"));
DC_DEFINE_OPTION(dc_opt_damping, "Atoms", "damping", DC_POSITIVE, "T",
                 "the thermostat's time; by default sigma sqrt(m / epsilon)");
DC_DEFINE_OPTION(dc_opt_thermo_every, "Time", "thermo-every", DC_POSITIVE, "T",
                 "add a row to thermo.csv this often, and at each snapshot");

/* The default step is the customary share of the model's period, or less where the fastest atom
 * would move further than this share of its size. In a thermostat that atom has about so many times
 * sqrt(kT / m). */
#define STEP_OF_SIZE 0.035
#define FASTEST_THERMAL 5.5

/* It is also less where atoms would go through more than this angle of a vibration. Velocities are
 * off by an eighth of its square. */
#define STEP_OF_VIBRATION 0.1

bool dc_md_has_thermostat(const dc_job *job) {
    return dc_job_integer(job, &dc_opt_thermostat);
}

dc_status dc_md_motion_check_line(dc_job *job) {
    dc_error *error = &job->team->error;
    const bool steps = !dc_job_has(job, &dc_opt_steps) || dc_job_integer(job, &dc_opt_steps);
    if (dc_job_real(job, &dc_opt_temperature) < 0)
        return dc_refuse(error, "--temperature cannot be negative");
    if (dc_md_has_thermostat(job) && !dc_job_has(job, &dc_opt_temperature))
        return dc_refuse(error, "--thermostat langevin needs --temperature");
    if (!dc_md_has_thermostat(job) && dc_job_has(job, &dc_opt_damping))
        return dc_refuse(error, "--damping does nothing without --thermostat langevin");
    if (strcmp(dc_job_text(job, &dc_opt_md_potential), "lj") != 0 && steps &&
        (!dc_job_has(job, &dc_opt_dt) ||
         (dc_md_has_thermostat(job) && !dc_job_has(job, &dc_opt_damping))))
        return dc_refuse(error,
                         "a formula as --potential needs --dt%s, since it has no known time scale",
                         dc_md_has_thermostat(job) ? " and --damping" : "");
    return DC_OK;
}

void dc_md_fix_motion(const dc_job *job, dc_state *state) {
    dc_state_fix_text(state, "--temperature",
                      dc_job_has(job, &dc_opt_temperature)
                          ? dc_say_real(dc_job_real(job, &dc_opt_temperature)).text
                          : "");
    dc_state_fix_text(state, "--thermostat", dc_job_text(job, &dc_opt_thermostat));
    dc_state_fix_text(state, "--seed",
                      dc_word_printf("%" PRId64, dc_job_integer(job, &dc_opt_seed)).text);
}

/* A run that starts from another's snapshot must not repeat its noise. */
static uint64_t seed_of(const dc_job *job, const dc_md_run *md) {
    return (uint64_t)dc_job_integer(job, &dc_opt_seed) ^ dc_bits_of(md->atoms.header.time);
}

/* Velocities in real and in metal units differ a thousandfold, and so their temperatures by 10^6.
 */
static void warn_of_wrong_units(dc_job *job, const dc_md_run *md) {
    const double coldest = 0.05, hottest = 1e6;
    double twice_kinetic = 0;
    for (int64_t i = 0; i < 3 * md->atoms.own.count; i++) {
        const dc_atom *atom = &md->atoms.atoms[i / 3];
        twice_kinetic += md->model.inertia[atom->type] * pow(atom->velocity[i % 3], 2);
    }
    const double kelvin = dc_team_allreduce_real(job->team, DC_SUM, twice_kinetic) /
                          (3 * (double)md->atoms.header.total * md->model.units->boltzmann);
    if (strcmp(md->model.units->name, "lj") != 0 && (kelvin < coldest || kelvin > hottest))
        dc_team_say(job->team, DC_WARNING,
                    "the velocities of %s mean %.2g K in --units %s; are those its units?",
                    job->invocation->input[0], kelvin, md->model.units->name);
}

void dc_md_choose_velocities(dc_job *job, dc_md_run *md) {
    const bool moving = dc_md_any_atom_moves(job->team, &md->atoms);
    if (moving && dc_job_has(job, &dc_opt_md_units))
        warn_of_wrong_units(job, md);
    if (!dc_job_has(job, &dc_opt_temperature)) {
        if (!moving && (!dc_job_has(job, &dc_opt_steps) || dc_job_integer(job, &dc_opt_steps)))
            dc_team_say(job->team, DC_NOTE,
                        "all atoms start at rest; --temperature draws velocities");
        return;
    }
    if (moving)
        dc_team_say(
            job->team, DC_NOTE,
            dc_md_has_thermostat(job)
                ? "keeping the velocities of %s, which the thermostat brings to --temperature"
                : "--temperature replaces the velocities of %s",
            job->invocation->input[0]);
    if (!moving || !dc_md_has_thermostat(job))
        dc_md_draw_velocities(job->team, &md->atoms, &md->model,
                              md->outputs.freedoms * md->model.units->boltzmann *
                                  dc_job_real(job, &dc_opt_temperature) / 2,
                              seed_of(job, md));
}

/* Down to a number that divides a power of ten, so that round times are whole steps. */
static double round_step(double step) {
    static const char *const leads[] = {"5", "4", "2.5", "2", "1"};
    for (int power = (int)floor(log10(step)) + 1;; power--)
        for (int i = 0; i < DC_COUNT(leads); i++) {
            double round;
            if (dc_parse_real(dc_word_printf("%se%d", leads[i], power).text, &round) &&
                round <= step * (1 + 1e-12))
                return round;
        }
}

/* The atoms' angular frequency in compressed matter, and too little elsewhere. With a repulsion
 * r^-12, the sum of r^2 times the pairs' Laplacians is 12 (virial - potential), in which the
 * charges' parts cancel. */
static double frequency_under_pressure(const dc_md_run *md) {
    double lightest = INFINITY;
    for (int type = 0; type < md->atoms.header.types; type++)
        lightest = fmin(lightest, md->model.inertia[type]);
    const double stiffness = 12 * fmax(0, md->outputs.first.virial - md->outputs.first.potential);
    return sqrt(2 * stiffness / (3 * (double)md->atoms.header.total * lightest)) / md->model.size;
}

static double choose_step(dc_job *job, dc_md_run *md) {
    const dc_md_model *model = &md->model;
    const double temperature =
        dc_md_has_thermostat(job) ? dc_job_real(job, &dc_opt_temperature) : 0;
    double fastest = md->outputs.first.fastest;
    for (int type = 0; type < md->atoms.header.types; type++)
        fastest = fmax(fastest, FASTEST_THERMAL * sqrt(model->units->boltzmann * temperature /
                                                       model->inertia[type]));
    double dt = dc_job_real(job, &dc_opt_dt);
    if (!dc_job_has(job, &dc_opt_dt)) {
        const double safe =
            fmin(fmin(DC_STEP_OF_PERIOD * model->period, STEP_OF_SIZE * model->size / fastest),
                 STEP_OF_VIBRATION / frequency_under_pressure(md));
        dt = isnormal(safe) ? round_step(safe) : 1;
        dc_json_set_real(job->options, "dt", dt);
        if (!dc_job_has(job, &dc_opt_steps) || dc_job_integer(job, &dc_opt_steps))
            dc_team_say(job->team, DC_NOTE, "using --dt %g", dt);
    }
    const double damping = !dc_md_has_thermostat(job)         ? 0
                           : dc_job_has(job, &dc_opt_damping) ? dc_job_real(job, &dc_opt_damping)
                           : isfinite(model->period)          ? model->period
                                                              : dt / DC_STEP_OF_PERIOD;
    if (damping > 0)
        dc_json_set_real(job->options, "damping", damping);
    if (damping > 0 && !dc_job_has(job, &dc_opt_damping))
        dc_team_say(job->team, DC_NOTE, "using --damping %.4g", damping);
    dc_state_fix_text(&md->run.checkpointer.state, "--damping",
                      damping > 0 ? dc_say_real(damping).text : "");
    dc_md_set_step(&md->system, dt, temperature, damping, seed_of(job, md));
    return dt;
}

/* Atoms are only looked at after whole steps. */
static void keep_to_steps(dc_job *job, const dc_option *option, double *time, double origin,
                          double dt) {
    const double steps = (*time - origin) / dt;
    if (!dc_job_has(job, option) || steps <= 0)
        return;
    const double whole = fmax(1, round(steps));
    *time = origin + whole * dt;
    if (fabs(steps - whole) > 1e-6)
        dc_team_say(job->team, DC_NOTE, "using --%s %.9g, which is a whole number of steps",
                    option->name, *time);
}

dc_status dc_md_choose_timeline(dc_job *job, dc_md_run *md) {
    dc_timeline *timeline = &md->run.timeline;
    const double dt = choose_step(job, md);
    DC_TRY(dc_job_timeline(job, md->atoms.header.time, dt, &dc_opt_thermo_every, timeline));
    keep_to_steps(job, &dc_opt_until, &timeline->end, timeline->start, dt);
    keep_to_steps(job, &dc_opt_snapshot_every, &timeline->snapshot_every, 0, dt);
    keep_to_steps(job, &dc_opt_thermo_every, &timeline->row_every, 0, dt);
    dc_job_plan(job, "steps", dc_timeline_steps(timeline));
    dc_job_plan(job, "snapshots", dc_timeline_snapshots(timeline));
    return DC_OK;
}
