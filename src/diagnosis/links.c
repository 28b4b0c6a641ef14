#include "diagnosis/links.h"

#include "mpi/exchange.h"

#include <math.h>

typedef struct {
    dc_measure measure;
    int64_t words;
    int trips;
} trial;

/* Between ranks that share a core each trip may cost a time slice, and is not judged anyway. */
enum { LONG_WORDS = 1 << 19, SHARED_TRIPS = 2 };
static const trial trials[] = {{DC_BANDWIDTH, LONG_WORDS, 6}, {DC_LATENCY, 1, 200}};

enum { OUT, IN };

typedef struct {
    dc_team *team;
    dc_device *device;
    dc_exchange exchange;
    uint64_t *host[2], *card[2];
} ends;

static uint64_t payload(int sender, int trip, int64_t index) {
    uint64_t key = (uint64_t)sender << 32 | (uint64_t)trip << 20 | (uint64_t)index;
    return (key + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

/* A rank whose card has failed goes on from the host, so that its links are not blamed too. */
static bool from_card(const ends *ends) {
    return dc_exchange_is_direct(&ends->exchange);
}

static void load(ends *ends, int trip, int64_t words) {
    for (int64_t i = 0; i < words; i++)
        ends->host[OUT][i] = payload(ends->team->rank, trip, i);
    if (!from_card(ends))
        return;
    dc_upload(ends->device, DC_STREAM_UPLOAD, ends->card[OUT], ends->host[OUT], words * 8);
    dc_exchange_offer(&ends->exchange, DC_STREAM_UPLOAD, ends->card[OUT], words * 8);
    dc_exchange_await(&ends->exchange);
}

static bool arrived_whole(const ends *ends, int partner, int trip, int64_t words) {
    if (from_card(ends)) {
        dc_download(ends->device, DC_STREAM_DOWNLOAD, ends->host[IN], ends->card[IN], words * 8);
        dc_device_drain(ends->device);
        if (ends->device->error.status)
            return true; /* the card's fault, which is reported as such */
    }
    for (int64_t i = 0; i < words; i++)
        if (ends->host[IN][i] != payload(partner, trip, i))
            return false;
    return true;
}

/* Gives the partner a flag, and returns whether either has it set. It also makes the two meet. */
static bool either(const ends *ends, int partner, bool own) {
    char flag = (char)own, theirs;
    dc_team_sendrecv(ends->team, partner, &flag, 1, partner, &theirs, 1);
    return own || theirs;
}

/* The seconds of one way. Filling and checking lie outside them. */
static double round_trip(ends *ends, int partner, bool leads, int64_t bytes) {
    either(ends, partner, false);
    double before = dc_now();
    for (int leg = 0; leg < 2; leg++) {
        const int64_t out = leads == !leg ? bytes : 0, in = bytes - out;
        if (from_card(ends))
            dc_exchange_sendrecv(&ends->exchange, DC_STREAM_DOWNLOAD,
                                 (dc_message){partner, {0, out}}, (dc_message){partner, {0, in}},
                                 ends->card[IN]);
        else
            dc_team_sendrecv(ends->team, partner, ends->host[OUT], out, partner, ends->host[IN],
                             in);
    }
    return fmax((dc_now() - before) / 2, 1e-9);
}

/* The rank that leads has the link's `reading`; its partner passes NULL. */
static void test_link(ends *ends, int partner, bool shared, dc_reading *reading) {
    for (const trial *trial = trials; trial < trials + DC_COUNT(trials); trial++) {
        double seconds = INFINITY;
        bool wrong = false;
        for (int trip = 0; trip < (shared ? SHARED_TRIPS : trial->trips); trip++) {
            load(ends, trip, trial->words);
            seconds = fmin(seconds, round_trip(ends, partner, reading != NULL, trial->words * 8));
            wrong |= !arrived_whole(ends, partner, trip, trial->words);
        }
        wrong = either(ends, partner, wrong);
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
    dc_arena arena = {0};
    dc_device_mark mark = dc_device_now(device);
    ends ends = {team, device,
                 dc_exchange_create(team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("payload")})};
    for (int way = OUT; way <= IN; way++) {
        if (from_card(&ends)) {
            ends.card[way] = dc_device_alloc(device, DC_DEVICE_MEMORY, 8 * (int64_t)LONG_WORDS);
            ends.host[way] = dc_device_alloc(device, DC_PINNED_MEMORY, 8 * (int64_t)LONG_WORDS);
        }
        if (!ends.host[way])
            ends.host[way] = dc_arena_alloc(&arena, LONG_WORDS, 8, &team->error);
    }
    int *turns = dc_arena_alloc(&arena, team->size, sizeof *turns, &team->error);
    bool *scratch = dc_arena_alloc(&arena, team->size, sizeof *scratch, &team->error);
    int count = dc_team_agree(team) ? 0 : dc_plan_turns(all, team->size, turns, scratch);
    for (int turn = 0; turn < count; turn++) {
        if (turns[rank] == turn)
            test_link(&ends, next, all[rank].shared || all[next].shared, reading);
        else if (turns[previous] == turn)
            test_link(&ends, previous, all[rank].shared || all[previous].shared, NULL);
        dc_team_agree(team); /* keeps the turns apart */
    }
    dc_device_release(device, mark);
    dc_arena_free(&arena);
    return team->error.status;
}
