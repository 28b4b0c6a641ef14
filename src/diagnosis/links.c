#include "diagnosis/links.h"

#include "mpi/exchange.h"

#include <math.h>

typedef struct {
    dc_measure measure;
    int64_t words;
    int trips;
} trial;

/* Between ranks that share a core each trip may cost a time slice, and their speed is not compared
 * anyway. */
enum { LONG_WORDS = 1 << 19, SHARED_TRIPS = 2 };
static const trial trials[] = {{DC_BANDWIDTH, LONG_WORDS, 6}, {DC_LATENCY, 1, 200}};

enum { OUT, IN };

typedef struct {
    dc_team *team;
    dc_device *device;
    dc_exchange exchange;
    uint64_t *host[2], *card[2];
    dc_transport route; /* to the partner of the moment */
} endpoint;

static uint64_t payload(int sender, int trip, int64_t index) {
    uint64_t key = (uint64_t)sender << 32 | (uint64_t)trip << 20 | (uint64_t)index;
    return (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Under MPI, a rank whose card has failed goes on from the host, so that its links are not blamed
 * too. */
static bool from_card(const endpoint *own) {
    return own->route == DC_CUDA_AWARE_MPI ? !own->device->error.status
                                           : own->route != DC_THROUGH_HOST;
}

static void fill_payload(endpoint *own, int trip, int64_t words) {
    for (int64_t i = 0; i < words; i++)
        own->host[OUT][i] = payload(own->team->rank, trip, i);
    if (!from_card(own))
        return;
    dc_upload(own->device, DC_STREAM_UPLOAD, own->card[OUT], own->host[OUT], words * 8);
    dc_exchange_offer(&own->exchange, DC_STREAM_UPLOAD, own->card[OUT], words * 8);
    dc_exchange_await(&own->exchange);
}

static bool arrived_whole(const endpoint *own, int partner, int trip, int64_t words) {
    if (from_card(own)) {
        dc_download(own->device, DC_STREAM_DOWNLOAD, own->host[IN], own->card[IN], words * 8);
        dc_device_drain(own->device);
        if (own->device->error.status)
            return true; /* the card's fault, which is reported as such */
    }
    for (int64_t i = 0; i < words; i++)
        if (own->host[IN][i] != payload(partner, trip, i))
            return false;
    return true;
}

/* Gives the partner a flag, and returns whether either has it set. It is also a barrier for the
 * two. */
static bool either_flag(const endpoint *own, int partner, bool set) {
    char flag = (char)set, theirs;
    dc_team_sendrecv(own->team, partner, &flag, 1, partner, &theirs, 1);
    return set || theirs;
}

/* Returns half the time of a round trip, without filling and checking the payload. */
static double round_trip(endpoint *own, int partner, bool leads, int64_t bytes) {
    either_flag(own, partner, false);
    double before = dc_now();
    for (int leg = 0; leg < 2; leg++) {
        const int64_t out = leads == !leg ? bytes : 0, in = bytes - out;
        if (from_card(own))
            dc_exchange_sendrecv(&own->exchange, DC_STREAM_DOWNLOAD,
                                 (dc_message){partner, {0, out}}, (dc_message){partner, {0, in}},
                                 own->card[IN]);
        else
            dc_team_sendrecv(own->team, partner, own->host[OUT], out, partner, own->host[IN], in);
    }
    if (from_card(own))
        dc_device_drain(own->device);
    return fmax((dc_now() - before) / 2, 1e-9);
}

/* The rank that leads has the link's `reading`; its partner passes NULL. */
static void test_link(endpoint *own, int partner, bool shared, dc_reading *reading) {
    own->route = dc_route_to(own->device, partner);
    if (reading)
        reading->route = own->route;
    for (const trial *trial = trials; trial < trials + DC_COUNT(trials); trial++) {
        double seconds = INFINITY;
        bool wrong = false;
        for (int trip = 0; trip < (shared ? SHARED_TRIPS : trial->trips); trip++) {
            fill_payload(own, trip, trial->words);
            seconds = fmin(seconds, round_trip(own, partner, reading != NULL, trial->words * 8));
            wrong |= !arrived_whole(own, partner, trip, trial->words);
        }
        wrong = either_flag(own, partner, wrong);
        if (!reading)
            continue;
        double *best = &reading->value[trial->measure];
        reading->wrong[trial->measure] |= wrong;
        if (trial->measure == DC_BANDWIDTH)
            *best = fmax(*best, 8 * (double)trial->words / seconds);
        else
            *best = *best > 0 ? fmin(*best, seconds) : seconds;
    }
}

dc_status dc_measure_links(dc_team *team, dc_device *device, const dc_reading *all,
                           dc_reading *reading) {
    const int rank = team->rank, next = (rank + 1) % team->size;
    const int previous = (rank + team->size - 1) % team->size;
    DC_SCOPED_ARENA(arena);
    dc_device_mark mark = dc_device_now(device);
    endpoint own = {
        team, device,
        dc_exchange_create(team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("payload")})};
    for (int way = OUT; way <= IN; way++) {
        if (device->routes) {
            own.card[way] = dc_device_alloc(device, DC_DEVICE_MEMORY, 8 * (int64_t)LONG_WORDS);
            own.host[way] = dc_device_alloc(device, DC_PINNED_MEMORY, 8 * (int64_t)LONG_WORDS);
        }
        if (!own.host[way])
            own.host[way] = dc_arena_alloc(&arena, LONG_WORDS, 8, &team->error);
    }
    int *turns = dc_arena_alloc(&arena, team->size, sizeof *turns, &team->error);
    bool *scratch = dc_arena_alloc(&arena, team->size, sizeof *scratch, &team->error);
    int count = dc_team_agree(team) ? 0 : dc_plan_turns(all, team->size, turns, scratch);
    for (int turn = 0; turn < count; turn++) {
        if (turns[rank] == turn)
            test_link(&own, next, all[rank].shared || all[next].shared, reading);
        else if (turns[previous] == turn)
            test_link(&own, previous, all[rank].shared || all[previous].shared, NULL);
        dc_team_agree(team); /* keeps the turns apart */
    }
    dc_device_release(device, mark);
    return team->error.status;
}
