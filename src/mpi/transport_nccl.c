/* NCCL's sends and receives. Its kernels spin until the other side comes, so the host must never
 * block while one is pending. It polls until each transfer is done, and listens for a rank's notice
 * that it has failed. Every rank then aborts NCCL, and goes on without data to the next agreement.
 */
#include "mpi/transports.h"

#include "device/peers.h"
#include "mpi/communicator.h"

#include <math.h>
#include <sched.h>

struct dc_nccl_transport {
    dc_team *team;
    const dc_nccl *calls;
    void *communicator; /* NULL once it is aborted */
    void *last;         /* an event after the last transfer */
    bool has_told;
    int64_t serial; /* a notice with another is left over from an earlier job */
    dc_nccl_message *messages;
};

static void abandon(dc_nccl_transport *nccl) {
    if (nccl->communicator)
        nccl->calls->abort(nccl->communicator);
    nccl->communicator = NULL;
}

/* Nobody waits for a notice, since a rank that is done with NCCL never takes it. */
static void tell_of_failure(dc_nccl_transport *nccl) {
    const dc_team *team = nccl->team;
    MPI_Request *request = team->comm->requests;
    for (int rank = 0; rank < team->size && !nccl->has_told; rank++) {
        if (rank == team->rank)
            continue;
        // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it knows no MPI_Request_free
        MPI_Isend(&nccl->serial, 1, MPI_INT64_T, rank, DC_TAG_FAILURE, team->comm->all, request);
        MPI_Request_free(request);
    }
    nccl->has_told = true;
}

static bool hears_of_failure(const dc_nccl_transport *nccl) {
    MPI_Comm all = nccl->team->comm->all;
    int64_t serial = 0;
    int arrived;
    MPI_Iprobe(MPI_ANY_SOURCE, DC_TAG_FAILURE, all, &arrived, MPI_STATUS_IGNORE);
    if (arrived)
        MPI_Recv(&serial, 1, MPI_INT64_T, MPI_ANY_SOURCE, DC_TAG_FAILURE, all, MPI_STATUS_IGNORE);
    return serial == nccl->serial;
}

/* When a rank aborts, its peers' NCCL may fail before its notice comes. So NCCL's own error counts
 * only if no notice follows soon. */
static void blame(dc_nccl_transport *nccl, dc_device *device, const dc_error *problem) {
    for (const double end = dc_now() + 2; dc_now() < end; sched_yield())
        if (hears_of_failure(nccl))
            return;
    dc_error_adopt(&device->error, problem);
}

/* Waits until the host's part of the last call is done, and with `wholly` the card's too. During a
 * trial, a problem only ends the use of NCCL. */
static void follow(dc_nccl_transport *nccl, dc_device *device, bool wholly, dc_error *problem) {
    const double deadline = nccl->team->comm->trial_deadline;
    while (nccl->communicator && !device->error.status && !problem->status) {
        if (!nccl->calls->is_busy(nccl->communicator, problem) && !problem->status &&
            (!wholly || device->backend->has_fired(device, nccl->last)))
            return;
        if (hears_of_failure(nccl))
            abandon(nccl);
        if (deadline && dc_now() > deadline)
            dc_error_set(problem, DC_FAILED, "NCCL did not answer in time");
        sched_yield();
    }
    if (problem->status && !deadline)
        blame(nccl, device, problem);
    if (device->error.status || (problem->status && deadline))
        tell_of_failure(nccl);
    abandon(nccl);
}

bool dc_nccl_works(const dc_nccl_transport *nccl) {
    return nccl->communicator;
}

dc_nccl_transport *dc_nccl_open(dc_routes *routes, dc_device *device, dc_error *why) {
    dc_team *team = routes->team;
    const dc_nccl *calls = device->backend->nccl;
    dc_nccl_transport *nccl = dc_arena_alloc(&routes->arena, 1, sizeof *nccl, why);
    dc_nccl_message *messages =
        dc_arena_alloc(&routes->arena, 2 * (int64_t)team->size, sizeof *messages, why);
    struct {
        dc_nccl_id id;
        int64_t serial;
    } shared = {.serial = llround(dc_now() * 1e6) + 1};
    if (calls)
        calls->load(why);
    else
        dc_error_set(why, DC_REFUSED, "this GPU module has no NCCL");
    if (calls && !team->rank && !why->status)
        calls->make_id(&shared.id, why);
    if (dc_team_allreduce_integer(team, DC_MAX, why->status) || !calls)
        return NULL;
    dc_team_broadcast(team, 0, &shared, sizeof shared);
    *nccl = (dc_nccl_transport){team, calls, .serial = shared.serial, .messages = messages};
    nccl->last = device->backend->create_event(device, "NCCL done", false);
    nccl->communicator = calls->start(&shared.id, team->rank, team->size, why);
    follow(nccl, device, false, why);
    if (dc_team_allreduce_integer(team, DC_MIN, nccl->communicator != NULL))
        return nccl;
    dc_nccl_close(nccl, device);
    return NULL;
}

void dc_nccl_close(dc_nccl_transport *nccl, dc_device *device) {
    if (!nccl)
        return;
    abandon(nccl);
    if (nccl->last)
        device->backend->destroy_event(device, nccl->last);
}

static int list(dc_nccl_transport *nccl, dc_device *device, dc_parts parts, bool sends, int count) {
    for (const dc_message *at = parts.messages; at < parts.messages + parts.count; at++) {
        if (!dc_takes_route(nccl->team, device, at, DC_NCCL))
            continue;
        nccl->messages[count++] = (dc_nccl_message){
            at->peer, sends, (char *)parts.memory + at->bytes.first, at->bytes.count};
        if (sends)
            dc_count_sent(nccl->team, 1, at->bytes.count);
    }
    return count;
}

void dc_nccl_transfer(dc_nccl_transport *nccl, dc_device *device, dc_parts out, dc_parts in) {
    const int count = list(nccl, device, in, false, list(nccl, device, out, true, 0));
    if (!count)
        return;
    dc_error problem = {0};
    dc_team *team = nccl->team;
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_EXCHANGE);
    dc_trace_span *span = dc_span_begin(&team->profile, (dc_trace_span){"NCCL", DC_ROW_MPI});
    if (nccl->communicator && !device->error.status)
        nccl->calls->post(device, DC_TRANSFER_STREAM, nccl->communicator, nccl->messages, count,
                          &problem);
    follow(nccl, device, false, &problem);
    if (nccl->communicator) {
        device->backend->record(device, DC_TRANSFER_STREAM, nccl->last);
        follow(nccl, device, true, &problem);
    }
    dc_span_end(&team->profile, span);
    dc_profile_enter(&team->profile, outer);
}
