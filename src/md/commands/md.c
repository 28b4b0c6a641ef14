#include "base/checksum.h"
#include "io/atoms/xyz_write.h"
#include "md/charges.h"
#include "md/commands/checks.h"
#include "md/commands/motion.h"
#include "md/initial.h"
#include "md/verify.h"
#include "options/groups.h"
#include "run/long_run.h"
#include "run/record.h"
#include "run/resources.h"
#include "run/route_choice.h"

#include <inttypes.h>
#include <stddef.h>

static DC_DEFINE_OPTION(opt_density, "Atoms", "density", DC_POSITIVE, "RHO",
                        "of fcc:N, in atoms for each volume");
static DC_DEFINE_OPTION(opt_skin, "Atoms", "skin", DC_POSITIVE, "R",
                        "of the neighbour lists; it changes only the speed");
static DC_DEFINE_OPTION(opt_precision, "Running", "precision", DC_CHOICE, "NAME",
                        "of the forces on a card; the CPU always takes double", "double",
                        DC_CHOICES("single", "double"));

#define WRITES                                                                                     \
    "@(" DC_THERMO_TABLE "|" DC_RDF_TABLE "|" DC_LAST_SOUND_NAME ".xyz|" DC_STATE_NAMES ".xyz)"

#define SKIN_OF_CUTOFF 0.14

/* A card repays the second that it takes to start from so many pairs up, and the launches of a step
 * from so many atoms on a rank. */
#define CARD_PAIRS 1e9
#define CARD_ATOMS 1000

/* The --accuracy that a mesh in single precision can still give. */
#define FINEST_IN_SINGLE 1e-5

static dc_status check_options(dc_job *job) {
    dc_error *error = &job->team->error;
    const char *input = job->invocation->input[0];
    DC_TRY(dc_job_check_run(job));
    DC_TRY(dc_md_model_check_line(job));
    DC_TRY(dc_md_charges_check_line(job));
    if (dc_is_lattice(input) != dc_job_has(job, &opt_density))
        return dc_is_lattice(input)
                   ? dc_refuse(error, "%s needs --density, in atoms for each volume", input)
                   : dc_refuse(error, "--density is for fcc:N; %s has its own box", input);
    return dc_md_motion_check_line(job);
}

static dc_status check_line(dc_job *job) {
    const char *input = job->invocation->input[0];
    DC_TRY(check_options(job));
    if (dc_is_lattice(input))
        DC_TRY(dc_lattice_open(&(dc_atoms){0}, input, 1, &job->team->error));
    return dc_job_check_length(job, &dc_opt_thermo_every);
}

static dc_md_domains layout_of(const dc_md_run *md, int rank, int ranks) {
    const dc_md_box box = dc_md_box_of(md->atoms.header.length);
    return dc_md_layout(box, dc_md_reach(&box, md->model.cutoff, md->system.skin), rank, ranks);
}

typedef struct {
    const dc_job *job;
    const dc_md_run *md;
} problem;

static dc_memory_need need_of(const void *argument, int ranks) {
    const problem *asked = argument;
    const int64_t total = asked->md->atoms.header.total, own = dc_ceil_div(total, ranks);
    const dc_md_domains layout = layout_of(asked->md, 0, ranks);
    dc_memory_need need = dc_md_domain_need(&layout, total);
    need.device += own * (int64_t)(sizeof(dc_atom) + sizeof(dc_atom_share));
    need.host += own * (int64_t)((1 + dc_job_has(asked->job, &dc_opt_verify)) * sizeof(dc_atom) +
                                 6 * sizeof(double));
    if (asked->md->atoms.header.has_charges) {
        const dc_memory_need mesh = dc_long_range_need(&asked->md->model.mesh, ranks);
        need = (dc_memory_need){need.host + mesh.host, need.device + mesh.device};
    }
    return dc_with_live_sample(need, asked->job, DC_VALUES_PER_POINT * total);
}

static dc_status check_memory(dc_job *job, const dc_md_run *md) {
    dc_error *error = &job->team->error;
    const problem asked = {job, md};
    if (dc_job_check_memory(job, need_of, &asked) && md->atoms.header.has_charges &&
        dc_long_range_need(&md->model.mesh, 1).device > need_of(&asked, 1).device / 2)
        dc_append(
            error->message, sizeof error->message,
            ". Most of that is the charges' mesh, which a longer --coulomb-cutoff makes coarser");
    return error->status;
}

/* It comes before the step is chosen, so it may have to guess that. */
static double pairs_to_meet(const dc_job *job, const dc_md_run *md) {
    const dc_atoms_header *header = &md->atoms.header;
    const double atoms = (double)header->total, *length = header->length;
    const double dt = dc_job_has(job, &dc_opt_dt) ? dc_job_real(job, &dc_opt_dt)
                                                  : DC_STEP_OF_PERIOD * md->model.period;
    const double steps = dc_job_has(job, &dc_opt_steps)
                             ? (double)dc_job_integer(job, &dc_opt_steps)
                             : (dc_job_real(job, &dc_opt_until) - header->time) / dt;
    return steps * atoms * atoms * 4 * M_PI / 3 * pow(md->model.cutoff, 3) /
           (length[0] * length[1] * length[2]);
}

static dc_status take_device(dc_job *job, dc_md_run *md) {
    dc_pair_formula *formula = md->model.potential.formula.count ? &md->model.formula : NULL;
    const bool single = dc_job_integer(job, &opt_precision) == DC_SINGLE;
    const double pairs = pairs_to_meet(job, md);
    /* A formula and charges cost the CPU so many times more. */
    const bool small = pairs * (md->atoms.header.has_charges ? 20
                                : formula                    ? 5
                                                             : 1) <
                           CARD_PAIRS ||
                       md->atoms.header.total / job->team->size < CARD_ATOMS;
    const char *interpreted = formula ? dc_why_formula_on_cpu(job, INFINITY) : NULL;
    DC_TRY(dc_job_take_device(job, interpreted ? interpreted : small ? DC_TOO_SMALL : NULL));
    if (formula)
        DC_TRY(dc_pair_formula_prepare(formula, job, dc_job_has(job, &dc_opt_dry_run) ? 0 : pairs,
                                       single));
    if (formula && dc_job_on_gpu(job) && !formula->evaluator.card) {
        dc_job_close_device(job);
        job->cpu_only = true;
        DC_TRY(dc_job_take_device(job, "the formula has no kernel for the card"));
    }
    md->system.single = single && dc_job_on_gpu(job);
    if (md->system.single && dc_job_real(job, &dc_opt_ewald_accuracy) >= FINEST_IN_SINGLE)
        md->model.mesh.precision = DC_SINGLE;
    json_object_set_new(job->options, opt_precision.name,
                        json_string(md->system.single ? "single" : "double"));
    return DC_OK;
}

static dc_status open_input(dc_job *job, dc_md_run *md) {
    const char *input = job->invocation->input[0];
    if (dc_is_lattice(input))
        DC_TRY(
            dc_lattice_open(&md->atoms, input, dc_job_real(job, &opt_density), &job->team->error));
    else
        DC_TRY(dc_atoms_read(job->team, &md->atoms, input));
    dc_md_model_create(&md->model, job, &md->atoms.header);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(dc_md_add_charges(&md->model, job, &md->atoms));
    const double cutoff = md->model.cutoff;
    md->system = (dc_md_system){
        &md->model, dc_job_has(job, &opt_skin) ? dc_job_real(job, &opt_skin)
                                               : SKIN_OF_CUTOFF * fmin(cutoff, 4 * md->model.size)};
    if (md->system.skin > cutoff / 2)
        return dc_refuse(&job->team->error, "--skin may be at most half the cutoff, %g",
                         cutoff / 2);
    dc_json_set_real(job->options, "skin", md->system.skin);
    DC_TRY(take_device(job, md));
    dc_job_plan(job, "atoms", md->atoms.header.total);
    DC_TRY(check_memory(job, md));
    return dc_is_lattice(input) ? dc_lattice_fill(job->team, &md->atoms) : DC_OK;
}

static void fix_settings(dc_job *job, dc_md_run *md) {
    const dc_atoms_header *header = &md->atoms.header;
    dc_state *state = &md->run.checkpointer.state;
    uint64_t atoms = 0;
    for (const dc_atom *atom = md->atoms.atoms; atom < md->atoms.atoms + md->atoms.own.count;
         atom++)
        atoms += dc_hash(atom, offsetof(dc_atom, charge), dc_bits_of(atom->charge));
    dc_state_fix_text(state, "--units", header->units.text);
    dc_state_fix_text(state, "--coulomb-cutoff",
                      dc_job_has(job, &dc_opt_coulomb_cutoff) ? dc_say_real(md->model.cutoff).text
                                                              : "");
    dc_state_fix_real(state, "--cutoff", md->model.cutoff);
    dc_state_fix_text(
        state, "--density",
        dc_job_has(job, &opt_density) ? dc_say_real(dc_job_real(job, &opt_density)).text : "");
    dc_state_fix_text(state, "--precision",
                      dc_job_integer(job, &opt_precision) == DC_SINGLE ? "single" : "");
    dc_state_fix_text(
        state, "--accuracy",
        header->has_charges ? dc_say_real(dc_job_real(job, &dc_opt_ewald_accuracy)).text : "");
    dc_md_fix_motion(job, state);
    const char *potential = dc_job_text(job, &dc_opt_md_potential);
    uint64_t pairs = dc_hash(potential, (int64_t)strlen(potential), 0);
    for (int type = 0; type < header->types && !md->model.potential.formula.count; type++)
        pairs = dc_hash(header->pair[type], header->types * (int64_t)sizeof **header->pair, pairs);
    dc_state_fix_data(state, "--potential", potential, pairs);
    dc_state_fix_data(state, "--mass", "or the file's masses",
                      dc_hash(md->model.inertia, header->types * (int64_t)sizeof(double), 0));
    dc_state_fix_data(
        state, "the input", dc_word_printf("%" PRId64 " atoms", header->total).text,
        dc_hash(header->length, sizeof header->length, dc_team_checksum(job->team, atoms)) ^
            dc_bits_of(header->time));
}

static dc_status start(dc_job *job, dc_md_run *md) {
    dc_team *team = job->team;
    const dc_md_domains layout = layout_of(md, team->rank, team->size);
    const int64_t total = md->atoms.header.total;
    /* Only a thermostat changes the total momentum. */
    md->outputs =
        (dc_md_outputs){&md->system, &md->atoms, md->run.checkpointer.folder,
                        3 * (double)(dc_md_has_thermostat(job) ? total : dc_max(1, total - 1))};
    dc_md_settle_atoms(&md->atoms, &layout.box, &md->model);
    fix_settings(job, md);
    dc_md_choose_velocities(job, md);
    DC_TRY(dc_md_domain_create(&md->system.domain, team, &job->device, layout, total,
                               &md->atoms.arena));
    DC_TRY(dc_md_start(&md->system, &md->atoms));
    DC_TRY(dc_md_measure(&md->system, &md->outputs.first));
    if (!md->system.blown_up)
        return isfinite(md->outputs.first.kinetic)
                   ? DC_OK
                   : dc_refuse(&team->error, "the atoms' speeds are out of range");
    double distance;
    const int64_t id = md->system.mishap.id,
                  other = dc_md_closest_to(team, &md->model, &md->atoms, id, &distance);
    return dc_refuse(
        &team->error,
        "%s: atoms %" PRId64 " and %" PRId64
        " overlap: they are %.3g apart, %s; check the box and the units, or move them apart",
        job->invocation->input[0], dc_min(id, other), dc_max(id, other), distance,
        md->model.potential.formula.count ? "and the formula is out of range for a pair of theirs"
                                          : "which is under 0.55 sigma");
}

static dc_status prepare(dc_job *job, dc_md_run *md) {
    static const dc_run_folder kind = {
        .family = "md", .family_writes = WRITES, .writes = WRITES, .table = DC_THERMO_TABLE};
    DC_TRY(check_options(job));
    DC_TRY(dc_job_claim_folder(job, &md->run.checkpointer, &kind));
    DC_TRY(open_input(job, md));
    DC_TRY(start(job, md));
    DC_TRY(dc_md_choose_timeline(job, md));
    DC_TRY(dc_job_find_checkpoint(job, &md->run));
    const int64_t total = md->atoms.header.total;
    return dc_job_plan_folder(job, &md->run,
                              (dc_run_sizes){total * dc_xyz_row_bytes(&md->atoms.header),
                                             total * 6 * (int64_t)sizeof(double)});
}

static dc_status evolve(dc_job *job, dc_md_run *md) {
    const dc_checkpointer *checkpointer = &md->run.checkpointer;
    const dc_md_outputs *outputs = &md->outputs;
    const dc_status status = dc_md_evolve(md);
    dc_job_report_run(job, &md->run, md->started);
    job->work = (double)md->atoms.header.total *
                (double)(checkpointer->state.bookmark.step - checkpointer->first_step);
    job->rate_unit = job->work > 0 ? "atom-steps/s" : NULL;
    DC_TRY(status);
    dc_json_set_integer(job->result, "atoms", md->atoms.header.total);
    dc_json_set_real(job->result, "potential", outputs->latest.potential);
    dc_json_set_real(job->result, "kinetic", outputs->latest.kinetic);
    dc_json_set_real(job->result, "virial", outputs->latest.virial);
    dc_json_set_real(job->result, "temperature", dc_md_temperature(outputs));
    dc_json_set_real(job->result, "pressure", dc_md_pressure(outputs));
    if (!dc_md_has_thermostat(job))
        dc_json_set_real(job->result, "energy_drift", dc_md_drift(outputs));
    json_object_set_new(job->sections, "neighbour_lists",
                        json_pack("{s:I}", "builds", (json_int_t)md->system.domain.builds));
    return dc_job_has(job, &dc_opt_verify) ? dc_md_report_checks(job, md) : DC_OK;
}

static dc_status run(dc_job *job) {
    dc_md_run *md = dc_arena_alloc(&job->arena, 1, sizeof *md, &job->team->error);
    DC_TRY(dc_team_agree(job->team));
    if (!prepare(job, md) && !dc_job_has(job, &dc_opt_dry_run))
        evolve(job, md);
    dc_md_system_free(&md->system);
    dc_evaluator_free(&md->model.formula.evaluator);
    dc_arena_free(&md->atoms.arena);
    return job->team->error.status;
}

static const dc_table_plot plots[] = {
    {DC_THERMO_TABLE, "time,temperature", "Temperature", "temperature"},
    {DC_THERMO_TABLE, "time,pressure", "Pressure", "pressure"},
    {DC_THERMO_TABLE, "time,potential", "Potential energy", "potential"},
    {DC_THERMO_TABLE, "time,energy", "Total energy", "energy"},
    {DC_RDF_TABLE, "r,g", "Radial distribution", "g(r)", .from_zero = true, .across = "r",
     .linear = true},
    {0}};

const dc_command dc_md_command = {
    .name = "md",
    .usage = "IN (--until T | --steps N) -o DIR",
    .summary = "run molecular dynamics in a periodic box",
    .details = "Moves atoms under a pair potential and their charges, by velocity Verlet. IN is "
               "extended XYZ, a\n"
               "LAMMPS data file, or a lattice: fcc:N of N = 4 n^3 atoms, or fcc:AxBxC cells. DIR "
               "gets final.xyz,\n"
               "thermo.csv, rdf.csv, record.json, checkpoints and any snapshots. Without --dt it "
               "chooses a step.",
    .examples =
        {"distcompute md fcc:4000 --density 0.8442 --temperature 1.44 --steps 1000 -o melt",
         "mpirun -np 8 distcompute md argon.data --units real --cutoff 10 --temperature 87 \\\n"
         "      --thermostat langevin --until 1e6 --snapshot-every 1e4 -o argon"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, DC_MD_MODEL_OPTIONS, &dc_opt_ewald_accuracy,
                                  &dc_opt_coulomb_cutoff, &opt_density, &dc_opt_temperature,
                                  &dc_opt_thermostat, &dc_opt_damping, &opt_skin, &dc_opt_seed,
                                  DC_TIME_OPTIONS, &dc_opt_thermo_every, DC_LONG_RUN_OPTIONS,
                                  DC_COMPUTE_OPTIONS, &opt_precision, &dc_opt_evaluator),
    .scaling = {.power = 1, .output = "run", .answer = "run/final.xyz"},
    .needs_output = true,
    .output_is_folder = true,
    .check_line = check_line,
    .run = run,
    .summarize = dc_md_summarize,
    .plots = plots,
};
