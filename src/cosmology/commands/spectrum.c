#include "cosmology/spectrum.h"
#include "arrays/commands/arrays.h"
#include "cosmology/commands/box.h"
#include "io/particles/census.h"
#include "io/report/stream.h"
#include "mesh/long_range.h"
#include "mpi/agree.h"
#include "run/record.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_mesh, "Spectrum", "mesh", DC_INTEGER, "N",
                        "points along each side; by default as many as bodies", .least = 3,
                        .most = DC_LARGEST_MESH);
static DC_DEFINE_OPTION(opt_subtract, "Spectrum", "subtract-shot-noise", DC_FLAG, NULL,
                        "right for bodies that sample the density at random");

enum { SMALLEST_DEFAULT_MESH = 8 };

/* With fewer bodies the CPU is done before a card has started. Four cells cost about as much as
 * one. */
#define GPU_BODIES 2e6

/* Of a mode's amplitude, for --verify. The aliases stay well below it. */
#define MOST_ERROR 0.02

/* The share of the power from which the shot noise gets a note. */
#define NOTABLE_NOISE 0.05

/* Starts zeroed. */
typedef struct {
    dc_job *job;
    dc_box_input box;
    dc_spectrum spectrum;
} survey;

/* On a multiple of a lattice's size, its Bragg peaks alias to no bin. */
static int64_t mesh_size(const dc_job *job, int64_t bodies) {
    const int64_t lattice = dc_lattice_size(bodies);
    if (dc_job_has(job, &opt_mesh))
        return dc_job_integer(job, &opt_mesh);
    if (lattice)
        return lattice * dc_ceil_div(SMALLEST_DEFAULT_MESH, lattice);
    return dc_mesh_size_from(fmax(SMALLEST_DEFAULT_MESH, rint(cbrt((double)bodies))));
}

/* The bodies that may have begun on a lattice: the dark matter, unless only all make a cube. */
static int64_t sampling_bodies(const dc_box_input *box) {
    return dc_lattice_size(box->count[DC_HALO]) > SMALLEST_DEFAULT_MESH / 2
               ? box->count[DC_HALO]
               : box->bodies.particles.header.total;
}

static dc_memory_need need(const void *problem, int ranks) {
    const survey *survey = problem;
    const int64_t bodies = survey->box.bodies.source.header.total;
    dc_memory_need need = dc_spectrum_need(bodies, mesh_size(survey->job, bodies), ranks);
    const int64_t pinned = dc_job_on_gpu(survey->job) ? need.host : 0;
    need.host = pinned + dc_bodies_need(&survey->box.bodies, ranks).host;
    return need;
}

/* Bodies that began on a lattice have less power than random ones would, until they cluster. */
static void remark(const survey *survey, int64_t lattice) {
    const dc_spectrum *spectrum = &survey->spectrum;
    dc_team *team = survey->job->team;
    const int64_t size = spectrum->mesh.layout.size[0];
    const double noise = spectrum->shot_noise;
    const dc_spectrum_bin *noisy = NULL;
    bool regular = false;
    for (int64_t i = spectrum->count - 1; i >= 0; i--) {
        const dc_spectrum_bin *bin = &spectrum->bins[i];
        noisy = NOTABLE_NOISE * bin->power < noise ? bin : noisy;
        regular |= bin->power < noise * (1 - 5 * sqrt(2 / (double)bin->modes));
    }
    if (dc_job_has(survey->job, &opt_subtract) && regular)
        dc_team_say(team, DC_WARNING,
                    "the bodies lie more evenly than random ones, as initial conditions do, so "
                    "--subtract-shot-noise takes away power that is not there");
    else if (!dc_job_has(survey->job, &opt_subtract) && noisy && !regular)
        dc_team_say(
            team, DC_NOTE,
            "the shot noise of %.4g is not subtracted, and is over %.0f%% of the power from k "
            "= %.3g; see --subtract-shot-noise",
            noise, 100 * NOTABLE_NOISE, noisy->k);
    if (lattice && regular && size > lattice)
        dc_team_say(team, DC_WARNING,
                    "beyond k = %.3g the bins show the bodies' lattice, and not the field that "
                    "displaced it",
                    M_PI * (double)lattice / spectrum->side);
    if (lattice && regular && size % lattice && lattice % size)
        dc_team_say(team, DC_WARNING,
                    "the aliases of a lattice of %" PRId64
                    "^3 may spoil single bins of a mesh of %" PRId64
                    "; choose a --mesh that it divides",
                    lattice, size);
}

static dc_status write_table(dc_team *team, FILE *csv, const void *context) {
    const survey *survey = context;
    const dc_spectrum *spectrum = &survey->spectrum;
    const double noise = dc_job_has(survey->job, &opt_subtract) ? spectrum->shot_noise : 0;
    fputs("k,power,modes\n", csv);
    for (const dc_spectrum_bin *bin = spectrum->bins; bin < spectrum->bins + spectrum->count; bin++)
        fprintf(csv, "%s,%s,%" PRId64 "\n", dc_say_real(bin->k).text,
                dc_say_real(bin->power - noise).text, bin->modes);
    return DC_OK;
}

static dc_status check_line(dc_job *job) {
    const char *output = dc_job_text(job, &dc_opt_output);
    if (output && !dc_has_extension(output, ".csv"))
        return dc_refuse(&job->team->error, "%s: a spectrum is written as .csv", output);
    return dc_lcdm_check_line(job);
}

static dc_status measure(dc_job *job, survey *survey) {
    dc_team *team = job->team;
    const char *output = dc_job_text(job, &dc_opt_output);
    const dc_particles *particles = &survey->box.bodies.particles;
    dc_spectrum *spectrum = &survey->spectrum;
    DC_TRY(check_line(job));
    DC_TRY(dc_box_open(job, &survey->box));
    const int64_t total = survey->box.bodies.source.header.total;
    const bool small = (double)total + pow((double)mesh_size(job, total), 3) / 4 < GPU_BODIES;
    DC_TRY(dc_job_take_device(job, small ? DC_TOO_SMALL : NULL));
    if (dc_is_cpu(&job->device))
        DC_TRY(dc_mesh_check_library(team));
    DC_TRY(dc_box_read(job, &survey->box, need, survey));
    const int64_t bodies = sampling_bodies(&survey->box), size = mesh_size(job, bodies);
    dc_json_set_integer(job->options, "mesh", size);
    dc_json_set_integer(job->result, "mesh", size);
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    const double started = dc_now();
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    DC_TRY(dc_spectrum_measure(team, &job->device, particles, survey->box.side, size, spectrum));
    job->work_seconds = dc_now() - started;
    dc_json_set_integer(job->result, "bins", spectrum->count);
    dc_json_set_real(job->result, "shot_noise", spectrum->shot_noise);
    remark(survey, dc_lattice_size(bodies));
    if (dc_job_has(job, &dc_opt_verify)) {
        dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
        const double error = dc_spectrum_error(spectrum, particles);
        DC_TRY(dc_agree_on_device(team, &job->device));
        DC_TRY(dc_job_report_check(job, (dc_array_check){DC_SPECTRUM_SAMPLES, error, MOST_ERROR}));
    }
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    return output ? dc_save_stream(team, output, write_table, survey) : DC_OK;
}

static dc_status run(dc_job *job) {
    survey survey = {job};
    const dc_status status = measure(job, &survey);
    dc_spectrum_free(&survey.spectrum);
    dc_bodies_free(&survey.box.bodies);
    return status;
}

static const dc_table_plot plots[] = {
    {"spectrum.csv", "k,power", "Power spectrum", "power", .across = "k"}, {0}};

const dc_command dc_spectrum_command = {
    .name = "spectrum",
    .usage = "IN -o FILE.csv",
    .summary = "measure the power spectrum of the mass in a periodic box",
    .details =
        "FILE gets k, power and modes, in the input's unit of length, up to the mesh's Nyquist\n"
        "frequency. The window is divided out, and interlacing cancels the main aliases. The shot\n"
        "noise is reported, and stays in unless --subtract-shot-noise is given.",
    .examples = {"distcompute spectrum lcdm:32768 --box 100 -o spectrum.csv",
                 "distcompute spectrum snapshot.hdf5 --mesh 512 --subtract-shot-noise -o z0.csv"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_mesh, &opt_subtract, DC_BOX_INPUT_OPTIONS,
                                  DC_COMPUTE_OPTIONS),
    .scaling = {.power = 1, .sizes = 1, .output = "spectrum.csv"},
    .needs_output = true,
    .check_line = check_line,
    .run = run,
    .plots = plots,
};
