/* Tries and times a transport through an exchange, as a job would use it. */
#include "mpi/transports.h"

#include "mpi/communicator.h"

#include <math.h>
#include <sched.h>

#define LONG_BYTES DC_MIB
enum { PATTERN_WORDS = 1021, SHORT_TRIPS = 4, LONG_TRIPS = 2 };
enum { OUT, IN };

typedef struct {
    dc_team *team;
    dc_device *device;
    dc_device_mark mark;
    dc_exchange exchange;
    dc_parts parts[2];
    dc_message *messages[2];
    dc_event *done;
} trial;

/* Returns false on all ranks if any lacks the memory. */
static bool begin(trial *own, dc_team *team, dc_device *device, int64_t bytes) {
    *own = (trial){team, device, dc_device_now(device)};
    own->exchange = dc_exchange_create(team, device,
                                       (dc_exchange_spec){DC_EXCHANGE_NAME("trial"), bytes, bytes});
    own->done = dc_event_create(device, "trial done");
    for (int way = OUT; way <= IN; way++) {
        own->messages[way] =
            dc_arena_alloc(&device->arena, team->size, sizeof(dc_message), &device->error);
        own->parts[way] = (dc_parts){dc_device_zeros(device, bytes), own->messages[way]};
    }
    if (!dc_team_allreduce_integer(team, DC_MAX, device->error.status))
        return true;
    dc_device_release(device, own->mark);
    return false;
}

static void add_message(trial *own, int way, int peer, int64_t bytes) {
    const int index = own->parts[way].count++;
    own->messages[way][index] = (dc_message){peer, {index * bytes, bytes}};
}

static void trade(trial *own) {
    dc_exchange_start(&own->exchange, DC_STREAM_COMPUTE, own->parts[OUT], own->parts[IN]);
    dc_exchange_finish(&own->exchange, DC_STREAM_COMPUTE);
}

/* Makes this rank send to the one `shift` places on, and receive from the one as far behind. */
static void add_shift(trial *own, dc_transport transport, int shift, int64_t bytes) {
    const int rank = own->team->rank, ranks = own->team->size;
    const int peers[] = {[OUT] = (rank + shift) % ranks, [IN] = (rank - shift + ranks) % ranks};
    for (int way = OUT; way <= IN; way++)
        if (dc_route_to(own->device, peers[way]) == transport)
            add_message(own, way, peers[way], bytes);
}

/* Whether ranks fill the nodes in turn or are dealt round, one of two shifts crosses between them.
 */
static void add_partners(trial *own, dc_transport transport, int64_t bytes) {
    add_shift(own, transport, 1, bytes);
    if (own->team->size > 3)
        add_shift(own, transport, own->team->size / 2, bytes);
}

static uint64_t pattern(int sender, int receiver, int64_t index) {
    return (((uint64_t)sender << 42 | (uint64_t)receiver << 21 | (uint64_t)index) + 1) *
           UINT64_C(0x9e3779b97f4a7c15);
}

static bool ends_in_time(trial *own) {
    dc_device *device = own->device;
    dc_routes *routes = device->routes;
    const double deadline = own->team->comm->trial_deadline;
    dc_event_record(device, DC_STREAM_COMPUTE, own->done);
    if (routes->nccl)
        return dc_nccl_works(routes->nccl);
    while (!dc_event_has_fired(device, own->done) && dc_now() < deadline)
        sched_yield();
    if (dc_now() < deadline)
        return true;
    if (routes->far == DC_THROUGH_HOST)
        dc_mailboxes_give_up(routes->mailboxes, device);
    return false;
}

bool dc_try_route(dc_routes *routes, dc_device *device, dc_transport transport, bool *sound,
                  dc_error *why) {
    dc_team *team = routes->team;
    const int64_t bytes = PATTERN_WORDS * (int64_t)sizeof(uint64_t),
                  all = bytes * dc_max(2, dc_team_node(team).count);
    trial own;
    if (!begin(&own, team, device, all))
        return false;
    for (int shift = 1; transport == DC_CUDA_IPC && shift < team->size; shift++)
        add_shift(&own, transport, shift, bytes);
    if (transport != DC_CUDA_IPC)
        add_partners(&own, transport, bytes);
    uint64_t *words = dc_device_alloc(device, DC_PINNED_MEMORY, all);
    for (int64_t i = 0; words && i < (int64_t)own.parts[OUT].count * PATTERN_WORDS; i++)
        words[i] =
            pattern(team->rank, own.messages[OUT][i / PATTERN_WORDS].peer, i % PATTERN_WORDS);
    dc_upload(device, DC_STREAM_COMPUTE, own.parts[OUT].memory, words,
              own.parts[OUT].count * bytes);
    trade(&own);
    dc_download(device, DC_STREAM_COMPUTE, words, own.parts[IN].memory,
                own.parts[IN].count * bytes);
    const bool in_time = ends_in_time(&own);
    dc_device_drain(device);

    bool whole = in_time && !device->error.status;
    for (int rank = 0; rank < team->size; rank++)
        sound[rank] = whole;
    for (int64_t i = 0; words && in_time && i < (int64_t)own.parts[IN].count * PATTERN_WORDS; i++) {
        const int sender = own.messages[IN][i / PATTERN_WORDS].peer;
        if (words[i] != pattern(sender, team->rank, i % PATTERN_WORDS))
            whole = sound[sender] = false;
    }
    if (!whole)
        dc_error_set(why, DC_FAILED, "a trial of the route %s %s", dc_transport_name(transport),
                     in_time ? "brought wrong bytes" : "did not end in time");
    const bool passed = dc_team_allreduce_integer(team, DC_MIN, whole);
    dc_device_release(device, own.mark);
    return passed;
}

/* The seconds of one exchange on the slowest rank, after one that makes the connections. */
static double time_trips(trial *own, dc_transport transport, int64_t bytes, int trips) {
    own->parts[OUT].count = own->parts[IN].count = 0;
    add_partners(own, transport, bytes);
    trade(own);
    dc_device_drain(own->device);
    dc_team_allreduce_integer(own->team, DC_MAX, 0);
    const double started = dc_now();
    for (int trip = 0; trip < trips; trip++)
        trade(own);
    dc_device_drain(own->device);
    return dc_team_allreduce_real(own->team, DC_MAX, (dc_now() - started) / trips);
}

void dc_time_route(dc_routes *routes, dc_device *device, dc_transport transport) {
    dc_route_figures *figures = &routes->figures[transport];
    trial own;
    figures->latency = figures->bandwidth = NAN;
    routes->team->comm->trial_deadline = 0;
    if (!begin(&own, routes->team, device, 2 * LONG_BYTES))
        return;
    const double latency = time_trips(&own, transport, 8, SHORT_TRIPS),
                 seconds = time_trips(&own, transport, LONG_BYTES, LONG_TRIPS);
    const int64_t messages = dc_team_allreduce_integer(own.team, DC_MAX, own.parts[OUT].count);
    if (messages)
        *figures =
            (dc_route_figures){figures->pairs, latency, (double)(messages * LONG_BYTES) / seconds};
    dc_device_release(device, own.mark);
}
