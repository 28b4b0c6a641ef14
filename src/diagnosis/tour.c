#include "diagnosis/summary.h"

enum { MOST_ARGUMENTS = 24 };

/* Each is sized to take a second or two: on two cores, on one GPU, and where it differs on ranks
 * that share one, whose every exchange waits for its turn on the card. */
static const struct {
    const char *method, *on_cpu, *on_gpu, *options, *on_shared_gpu;
} samples[] = {
    {"direct, double", "forces collision:20000", "forces collision:200000",
     "--softening 0.02 --method direct"},
    {"direct, double", "nbody plummer:8192", "nbody plummer:131072",
     "--softening 0.02 --method direct --dt 0.005 --steps 20"},
    {"direct, single", "nbody plummer:8192", "nbody plummer:131072",
     "--softening 0.02 --method direct --dt 0.005 --steps 40 --precision single"},
    {"tree, single", "nbody plummer:70000", "nbody plummer:2000000",
     "--softening 0.02 --dt 0.005 --steps 3"},
    {"Hermite", "nbody plummer:2048 --until 0.125", "nbody plummer:32768 --until 0.125",
     "--integrator hermite --energy-every 1", "nbody plummer:32768 --until 0.001"},
    {"explicit", "heat random:2000x2000", "heat random:8192x8192",
     "--steps 200 --boundary periodic"},
    {"order 8", "wave random:150x150x150", "wave random:400x400x400", "--steps 50 --speed 340"},
    {"multigrid", "poisson random:1000x777", "poisson random:2049x2049", ""},
    {"tiles", "add random:2000x2000 random:2000x2000", "add random:4000x4000 random:4000x4000", ""},
    {"tiles", "transpose random:2000x3000", "transpose random:4000x4000", ""},
    {"BLAS", "matmul random:1500x1500 random:1500x1500", "matmul random:4000x4000 random:4000x4000",
     ""},
    {"exact sums", "reduce random:3000x3000", "reduce random:6000x6000", ""},
    {"covariance", "pca random:50000x100", "pca random:200000x200", "--components 8"},
    {"L-BFGS", "nlpca random:20000x2", "nlpca random:2000000x2", "--restarts 1 --iterations 100"},
};

/* Runs one command line as a job of its own, and returns its record. */
static json_t *run_line(dc_job *tour, const char *line) {
    dc_team *team = tour->team;
    char words[256] = "", *rest;
    const char *arguments[MOST_ARGUMENTS];
    int count = 0;
    dc_append(words, sizeof words, "%s", line);
    for (char *word = strtok_r(words, " ", &rest); word && count < MOST_ARGUMENTS;
         word = strtok_r(NULL, " ", &rest))
        arguments[count++] = word;
    dc_invocation invocation;
    dc_parse(count, arguments, &invocation, &team->error);

    dc_profile profile = team->profile;
    dc_listener listener = team->listener;
    team->profile = dc_profile_start();
    team->listener = (dc_listener){0};
    json_t *record = dc_job_run(team, &invocation, tour->resources, true);
    team->profile = profile;
    team->listener = listener;
    return record;
}

static dc_status run(dc_job *job) {
    json_auto_t *devices = run_line(job, "devices");
    json_t *runs = json_array();
    json_object_update(job->result, json_object_get(devices, "result"));
    json_object_set_new(job->result, "runs", runs);

    const json_t *placement = json_object_get(job->result, "placement");
    bool cards = true, shared = false;
    for (size_t rank = 0; rank < json_array_size(placement); rank++) {
        cards &= json_is_object(json_object_get(json_array_get(placement, rank), "gpu"));
        shared |= dc_number_at(json_array_get(placement, rank), "gpu.ranks") > 1;
    }
    const char *device = dc_opt_device.choices[job->resources.device];
    if (job->resources.device == DC_DEVICE_AUTO)
        device = cards ? "gpu" : "cpu";

    dc_profile_enter(&job->team->profile, DC_PHASE_COMPUTE);
    double started = dc_now();
    for (int i = 0; i < DC_COUNT(samples) && !job->team->error.status; i++) {
        char line[256] = "";
        dc_append(line, sizeof line, "%s %s --verify --device %s",
                  !strcmp(device, "cpu")               ? samples[i].on_cpu
                  : shared && samples[i].on_shared_gpu ? samples[i].on_shared_gpu
                                                       : samples[i].on_gpu,
                  samples[i].options, device);
        json_array_append_new(runs, run_line(job, line));
    }
    job->work_seconds = dc_now() - started;
    return job->team->error.status;
}

static void summarize(const json_t *record) {
    const json_t *runs = dc_json_at(record, "result.runs");
    printf("distcompute " DC_VERSION "\n\n");
    dc_summarize_devices(record);
    printf("\n");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i);
        const dc_word rate = dc_word_printf("%8.2e %s", dc_number_at(run, "rate.value"),
                                            dc_text_at(run, "rate.unit"));
        printf("%-9s %-18s %-14s %s %6.2f s  %-24s check ", dc_text_at(run, "command"),
               json_string_value(json_array_get(json_object_get(run, "inputs"), 0)),
               samples[i].method, dc_text_at(run, "device"), dc_number_at(run, "seconds.work"),
               json_object_get(run, "rate") ? rate.text : "");
        dc_print_verdict(json_object_get(run, "verify"));
        printf("\n");
    }
    printf("\nTry next:\n"
           "  mpirun -np 8 ./distcompute nbody collision:20000 --softening 0.03 --dt 0.04 --until "
           "14 \\\n"
           "      --precision single --snapshot-every 2 --pictures --types 2 -o run\n"
           "  ./distcompute forces YOUR_FILE --verify\n"
           "  ./distcompute reduce YOUR_TABLE.csv\n"
           "  ./distcompute --help\n");
}

const dc_command dc_tour_command = {
    .name = "tour",
    .usage = "",
    .summary = "check and time each workload here; this is what runs with no command",
    .details = "Shows the placement, then makes a short, verified run of each workload. It leaves "
               "no files.",
    .examples = {"mpirun -np 8 distcompute"},
    .options = DC_COMMAND_OPTIONS(&dc_opt_device, &dc_opt_threads),
    .run = run,
    .summarize = summarize,
};
