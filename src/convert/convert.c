#include "arrays/commands/arrays.h"
#include "base/words.h"
#include "cosmology/commands/lcdm.h"
#include "io/particles/writer.h"
#include "particles/commands/bodies.h"
#include "particles/commands/external.h"
#include "run/resources.h"

#include <string.h>

static DC_DEFINE_OPTION(opt_particles, "Input", "particles", DC_FLAG, NULL,
                        "the text file holds particles");

#define HEADER_OPTIONS DC_PHYSICS_OPTIONS, &dc_opt_isolated, &dc_opt_external

static dc_status convert_array(dc_arrays *arrays) {
    dc_job *job = arrays->job;
    const dc_array *array = &arrays->input[0];
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(HEADER_OPTIONS, &dc_opt_epoch),
                                 "counts as an array; add --particles if its rows are bodies"));
    arrays->gaps = DC_GAPS_AS_MISSING;
    DC_TRY(dc_arrays_open(arrays, 0));
    if (dc_job_has(job, &dc_opt_drop_missing) && !dc_job_has(job, &dc_opt_dry_run)) {
        DC_TRY(dc_arrays_drop_rows(arrays, false));
        array = &arrays->complete.table;
    }
    dc_map map = {
        DC_MAP_COPY, {array}, .precision = array->precision, .on_missing = DC_MISSING_TO_NAN};
    if (dc_job_has(job, &dc_opt_precision))
        map.precision = dc_job_precision(job);
    arrays->captions.names = array->names;
    if (array->names && !dc_sink_has_captions(dc_job_text(job, &dc_opt_output)))
        dc_team_say(
            job->team, DC_NOTE,
            "%s leaves out the names of the columns; if the rows are bodies, add --particles",
            dc_job_text(job, &dc_opt_output));
    return dc_arrays_map(arrays, &map, array->shape);
}

static bool asks_for_particles(const dc_job *job) {
    const char *output = dc_job_text(job, &dc_opt_output);
    return dc_job_has(job, &opt_particles) || dc_has_extension(output, ".gadget") ||
           dc_has_extension(output, ".tipsy");
}

static dc_status check_particle_options(dc_job *job) {
    DC_TRY(dc_job_refuse_options(job,
                                 DC_OPTIONS(&dc_opt_exclude_columns, &dc_opt_no_names,
                                            &dc_opt_drop_missing, &dc_opt_device,
                                            &dc_opt_gpu_memory, &dc_opt_verify),
                                 "holds particles"));
    return dc_particles_check_extension(dc_job_text(job, &dc_opt_output), &job->team->error);
}

static dc_status choose_potentials(dc_job *job, dc_bodies *bodies) {
    const char *output = dc_job_text(job, &dc_opt_output);
    dc_particle_header *header = &bodies->source.header;
    char stored[DC_POTENTIALS_SIZE];
    memcpy(stored, header->potentials, sizeof stored);
    DC_TRY(dc_surroundings_choose(job, header, &(dc_surroundings){0}));
    DC_TRY(dc_particles_check_potentials(output, header->potentials, &job->team->error));
    if (bodies->other_gravity || strcmp(stored, header->potentials) != 0)
        dc_bodies_skip_forces(bodies, false);
    return DC_OK;
}

static dc_status resolve_comoving(dc_job *job, dc_cosmology *cosmology) {
    if (dc_job_has(job, &dc_opt_isolated))
        dc_cosmology_isolate(cosmology);
    return dc_particles_check_comoving(dc_job_text(job, &dc_opt_output), cosmology->comoving,
                                       &job->team->error);
}

static dc_status convert_particles(dc_job *job, dc_bodies *bodies) {
    dc_team *team = job->team;
    const char *output = dc_job_text(job, &dc_opt_output);
    DC_TRY(check_particle_options(job));
    DC_TRY(dc_job_check_output(job));
    DC_TRY(dc_lcdm_or_bodies_open(job, bodies));
    DC_TRY(choose_potentials(job, bodies));
    DC_TRY(resolve_comoving(job, &bodies->source.header.cosmology));
    bodies->extra_body_bytes += dc_particles_write_bytes(output, &bodies->source.header);
    DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    /* Readers of binary initial conditions expect reals of 4 bytes. */
    const bool single = dc_job_has(job, &dc_opt_precision)
                            ? dc_job_precision(job) == DC_SINGLE
                            : dc_job_has_lcdm(job) && dc_has_extension(output, ".gadget");
    if (single)
        json_object_set_new(job->options, dc_opt_precision.name, json_string("single"));
    double started = dc_now();
    DC_TRY(dc_bodies_read(job, bodies));
    DC_TRY(
        resolve_comoving(job, &bodies->particles.header.cosmology)); /* Tipsy shows it only now */
    DC_TRY(dc_job_check_room(
        job, dc_particles_file_bytes(team, output, &bodies->particles, DC_BODY_REALS, single)));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    DC_TRY(dc_particles_write(team, output, &bodies->particles, single));
    job->work_seconds = dc_now() - started;
    return DC_OK;
}

static dc_status check_lcdm_options(dc_job *job) {
    return dc_job_has_lcdm(job)
               ? dc_lcdm_check_line(job)
               : dc_job_refuse_options(job, DC_OPTIONS(DC_LCDM_OPTIONS), "is not lcdm:N");
}

static dc_status check_line(dc_job *job) {
    const char *path = dc_job_text(job, &dc_opt_output);
    dc_error unused = {0};
    DC_TRY(dc_bodies_check_line(job));
    DC_TRY(check_lcdm_options(job));
    DC_TRY(dc_surroundings_check_line(job, 1));
    if (asks_for_particles(job))
        return check_particle_options(job);
    if (dc_particles_check_extension(path, &unused) && dc_sink_check_name(path, &unused))
        return dc_refuse(
            &job->team->error,
            "%s: the extension names no format of particles or arrays; see convert --help", path);
    return DC_OK;
}

static dc_status run(dc_job *job) {
    DC_TRY(check_lcdm_options(job));
    if (!asks_for_particles(job) && !dc_holds_particles(job->team, job->invocation->input[0]))
        return dc_run_on_arrays(job, convert_array);
    dc_bodies bodies = {0};
    dc_status status = convert_particles(job, &bodies);
    dc_bodies_free(&bodies);
    return status;
}

const dc_command dc_convert_command = {
    .name = "convert",
    .usage = "IN -o FILE",
    .summary = "write particles or an array in another format",
    .details =
        "FILE's extension picks the format. Particles: .hdf5, .gadget, .tipsy, .txt or .csv. "
        "Arrays:\n"
        ".npy, .h5, .mtx, .csv, .tsv or .txt. Text is an array unless --particles is given. A "
        "note\n"
        "names what the new file leaves out. --units, --G, --softening and --external go into a\n"
        "particle file. The input lcdm:N makes cosmological initial conditions of N = n^3 bodies.",
    .examples = {"distcompute convert galaxy.dat --units gadget -o galaxy.hdf5",
                 "distcompute convert bodies.csv --particles -o bodies.hdf5",
                 "distcompute convert data.csv --columns 0-3 --precision single -o data.npy",
                 "distcompute convert lcdm:32768 --box 100 -o ics.hdf5"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, HEADER_OPTIONS, &opt_particles,
                                  &dc_opt_drop_missing, DC_ARRAY_INPUT_OPTIONS, &dc_opt_no_names,
                                  &dc_opt_epoch, DC_LCDM_OPTIONS, DC_PRECISION_COMPUTE_OPTIONS),
    .needs_output = true,
    .check_line = check_line,
    .run = run,
};
