#include "run/route_choice.h"

#include "run/record.h"

DC_DEFINE_OPTION(dc_opt_mpi_buffers, "Running", "mpi-buffers", DC_CHOICE, "NAME",
                 "the route between cards: the host, CUDA-aware MPI, CUDA IPC or NCCL", "auto",
                 DC_CHOICES(DC_TRANSPORT_NAMES));

static json_t *figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

/* The option's value becomes the route between neighbours on a node. */
static void describe_routes(dc_job *job, dc_transport named) {
    json_auto_t *routes = json_array();
    for (dc_transport transport = DC_THROUGH_HOST; transport < DC_TRANSPORTS; transport++) {
        const dc_route_figures figures = dc_route_figures_of(&job->device, transport);
        if (!figures.pairs)
            continue;
        named = json_array_size(routes) && named == DC_CUDA_IPC ? named : transport;
        json_array_append_new(
            routes, json_pack("{s:s, s:I, s:o, s:o}", "route", dc_transport_name(transport),
                              "pairs", (json_int_t)figures.pairs, "latency",
                              figure(figures.latency), "bandwidth", figure(figures.bandwidth)));
    }
    if (json_object_get(job->options, "mpi-buffers"))
        dc_record_tuning(job, &dc_opt_mpi_buffers, json_string(dc_transport_name(named)),
                         job->resources.transport == DC_BEST_TRANSPORT);
    if (json_array_size(routes))
        json_object_set(job->sections, "routes", routes);
    else
        json_object_del(job->sections, "routes"); /* those of a card that the job has given up */
}

static dc_status check_mpi(dc_team *team) {
    const char *why_not = dc_mpi_why_no_device_memory();
    if (why_not)
        dc_error_set(&team->error, DC_REFUSED,
                     "--mpi-buffers device needs an MPI that takes GPU memory, but on %s %s; "
                     "use --mpi-buffers host, or a CUDA-aware MPI",
                     team->node_name, why_not);
    return dc_team_agree(team);
}

dc_status dc_job_open_routes(dc_job *job) {
    dc_team *team = job->team;
    const dc_transport wanted = job->resources.transport;
    const bool skips_host = wanted != DC_BEST_TRANSPORT && wanted != DC_THROUGH_HOST;
    if (wanted == DC_CUDA_AWARE_MPI)
        DC_TRY(check_mpi(team));
    const bool on_gpu = dc_team_allreduce_integer(team, DC_MIN, dc_job_on_gpu(job));
    const char *why_host = on_gpu ? job->why_through_host : "the job runs on the CPU";
    dc_error fallback = {0};
    if (!why_host || (on_gpu && job->shares_on_cards))
        DC_TRY(dc_routes_open(team, &job->device, wanted, &fallback));
    why_host = dc_routes_avoid_mpi(&job->device) ? NULL : why_host;
    if (why_host)
        dc_routes_close(&job->device);
    if (why_host && skips_host)
        dc_team_say(team, DC_NOTE, "using --mpi-buffers host, as %s", why_host);
    if (fallback.status)
        dc_team_say(team, DC_NOTE, "some messages between cards take a slower route, as %s",
                    fallback.message);
    describe_routes(job, skips_host && !why_host ? wanted : DC_THROUGH_HOST);
    return DC_OK;
}

void dc_job_close_device(dc_job *job) {
    dc_routes_close(&job->device);
    dc_device_close(&job->device);
}
