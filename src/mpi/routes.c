/* Chooses the routes: IPC for each pair on a node that passes its trial, and one transport for all
 * other pairs. */
#include "mpi/transports.h"

#include "base/words.h"
#include "mpi/communicator.h"

#include <math.h>
#include <stdlib.h>

enum { TRIAL_SECONDS = 30 };

const char *dc_transport_name(dc_transport transport) {
    static const char *const names[DC_TRANSPORTS] = {DC_TRANSPORT_NAMES};
    return names[transport];
}

dc_transport dc_route_to(const dc_device *device, int peer) {
    const dc_routes *routes = device->routes;
    return !routes                                       ? DC_THROUGH_HOST
           : dc_mailboxes_reach(routes->mailboxes, peer) ? DC_CUDA_IPC
                                                         : routes->far;
}

bool dc_routes_avoid_mpi(const dc_device *device) {
    return device->routes && (device->routes->all_near || device->routes->far == DC_NCCL);
}

dc_route_figures dc_route_figures_of(const dc_device *device, dc_transport transport) {
    return device->routes ? device->routes->figures[transport] : (dc_route_figures){0, NAN, NAN};
}

static void count_pairs(dc_routes *routes, const dc_device *device) {
    dc_team *team = routes->team;
    int64_t pairs[DC_TRANSPORTS] = {0};
    for (int peer = 0; peer < team->rank; peer++)
        pairs[dc_route_to(device, peer)]++;
    dc_team_allreduce_integers(team, DC_SUM, pairs, DC_TRANSPORTS);
    for (dc_transport transport = 0; transport < DC_TRANSPORTS; transport++)
        routes->figures[transport].pairs = pairs[transport];
    routes->all_near = !pairs[routes->far];
}

static void start_trial(dc_team *team) {
    const int64_t seconds = dc_environment_integer("DISTCOMPUTE_TRIAL_SECONDS");
    team->comm->trial_deadline = dc_now() + (double)(seconds > 0 ? seconds : TRIAL_SECONDS);
}

static void open_near(dc_routes *routes, dc_device *device, bool *sound, dc_error *why) {
    routes->mailboxes = dc_mailboxes_open(routes, device, why);
    count_pairs(routes, device);
    if (!routes->figures[DC_CUDA_IPC].pairs)
        return;
    start_trial(routes->team);
    dc_try_route(routes, device, DC_CUDA_IPC, sound, why);
    if (routes->mailboxes)
        dc_mailboxes_keep(routes->mailboxes, sound);
    count_pairs(routes, device);
}

static void go_through_host(dc_routes *routes, dc_device *device) {
    dc_nccl_close(routes->nccl, device);
    routes->nccl = NULL;
    routes->far = DC_THROUGH_HOST;
    count_pairs(routes, device);
}

/* Returns whether the pairs without IPC now have that transport. */
static bool open_far(dc_routes *routes, dc_device *device, dc_transport transport, bool *sound,
                     dc_error *why) {
    start_trial(routes->team);
    if (transport == DC_NCCL && !(routes->nccl = dc_nccl_open(routes, device, why)))
        return false;
    routes->far = transport;
    count_pairs(routes, device);
    if (dc_try_route(routes, device, transport, sound, why))
        return true;
    go_through_host(routes, device);
    return false;
}

/* NCCL beside a CUDA-aware MPI can deadlock, so only one of them is tried. Either may lack a fast
 * way over this network, and must beat the host's. That it is missing is no news. */
static void choose_far(dc_routes *routes, dc_device *device, bool *sound, dc_error *why) {
    dc_team *team = routes->team;
    const bool aware = dc_team_allreduce_integer(team, DC_MIN, !dc_mpi_why_no_device_memory());
    const dc_transport other = aware ? DC_CUDA_AWARE_MPI : DC_NCCL;
    dc_time_route(routes, device, DC_THROUGH_HOST);
    dc_error problem = {0};
    if ((aware || dc_team_node(team).count < team->size) &&
        open_far(routes, device, other, sound, &problem)) {
        dc_time_route(routes, device, other);
        if (routes->figures[other].bandwidth < routes->figures[DC_THROUGH_HOST].bandwidth)
            go_through_host(routes, device);
    }
    if (problem.status == DC_FAILED)
        dc_error_adopt(why, &problem);
}

static void choose(dc_routes *routes, dc_device *device, dc_transport wanted, bool *sound,
                   dc_error *why) {
    count_pairs(routes, device);
    if (wanted == DC_BEST_TRANSPORT || wanted == DC_CUDA_IPC)
        open_near(routes, device, sound, why);
    if (routes->figures[DC_CUDA_IPC].pairs)
        dc_time_route(routes, device, DC_CUDA_IPC);
    if (routes->all_near)
        return;
    if (wanted == DC_BEST_TRANSPORT) {
        choose_far(routes, device, sound, why);
        return;
    }
    if (wanted == DC_CUDA_AWARE_MPI || wanted == DC_NCCL)
        open_far(routes, device, wanted, sound, why);
    dc_time_route(routes, device, routes->far);
}

dc_status dc_routes_open(dc_team *team, dc_device *device, dc_transport wanted,
                         dc_error *fallback) {
    if (team->size == 1 ||
        !dc_team_allreduce_integer(team, DC_MIN, !dc_is_cpu(device) && !device->error.status))
        return DC_OK;
    dc_arena arena = {0};
    dc_routes *routes = dc_arena_alloc(&arena, 1, sizeof *routes, &team->error);
    bool *sound = dc_arena_alloc(&arena, team->size, sizeof *sound, &team->error);
    if (dc_team_agree(team)) {
        dc_arena_free(&arena);
        return team->error.status;
    }
    *routes =
        (dc_routes){team, .far = DC_THROUGH_HOST, .latest = DC_TRANSFER_STREAM, .arena = arena};
    device->routes = routes;

    /* The trials are no part of the job's traffic, trace or memory. */
    const dc_profile profile = team->profile;
    const int64_t peak_bytes = device->peak_bytes;
    team->profile = dc_profile_start();
    choose(routes, device, wanted, sound, fallback);
    team->comm->trial_deadline = 0;
    team->profile = profile;
    device->peak_bytes = peak_bytes;

    if (fallback->status)
        dc_append(fallback->message, sizeof fallback->message, " for rank %d on %s", team->rank,
                  team->node_name);
    dc_team_share_first(team, fallback->status, fallback, sizeof *fallback);
    if (fallback->status && wanted != DC_BEST_TRANSPORT)
        return dc_refuse(&team->error,
                         "--mpi-buffers %s does not work here, as %s; use --mpi-buffers auto",
                         dc_transport_name(wanted), fallback->message);
    return team->error.status;
}

void dc_routes_close(dc_device *device) {
    dc_routes *routes = device->routes;
    if (!routes)
        return;
    dc_device_drain(device);
    dc_nccl_close(routes->nccl, device);
    dc_mailboxes_close(routes->mailboxes, device);
    device->routes = NULL;
    dc_arena arena = routes->arena;
    dc_arena_free(&arena);
}
