/* The main thread's side of the tile pipeline. */
#include "run/pipeline.h"

#include "base/overlap.h"
#include "run/tile_queue.h"

#include <math.h>

/* Ranks that share tiles look for each other's errors this often. */
enum { AGREE_EVERY = 32 };

enum { MOST_TIMED_TILES = 16384 };

/* A shorter job shows no progress, so a refusal of its input still stands alone. */
#define QUIET_SECONDS 2.0

typedef enum { UPLOAD, KERNEL, DOWNLOAD, STAGES } stage;

static const dc_stream stream_of[STAGES] = {DC_STREAM_UPLOAD, DC_STREAM_COMPUTE,
                                            DC_STREAM_DOWNLOAD};

typedef struct {
    dc_slot buffers;
    dc_event *began[STAGES], *ended[STAGES];
} device_slot;

typedef struct {
    dc_team *team;
    dc_device *device;
    dc_tile_queue queue;
    dc_tile_worker *workers; /* the first is the main thread's */
    int worker_count;
    device_slot slots[DC_MOST_SLOTS];
    dc_event *origin;
    dc_interval *timed[STAGES];
    int64_t retired;
    double started;
    dc_arena arena;
} run;

/* With slots, the main thread only queues work for the device, so it needs a worker even if it has
 * but one core. */
static int worker_count(const dc_pipeline *pipeline) {
    return pipeline->slots ? (int)dc_max(2, pipeline->threads) : pipeline->threads;
}

dc_memory_need dc_pipeline_need(const dc_pipeline *pipeline, bool gpu) {
    int64_t tile = 0;
    for (dc_slot_buffer buffer = 0; buffer < DC_BUFFERS; buffer++)
        tile += pipeline->largest.bytes[buffer];
    int64_t host_workers = pipeline->host_takes_tiles ? worker_count(pipeline) : 0;
    return (dc_memory_need){.host = (pipeline->slots + host_workers) * tile,
                            .device = gpu ? pipeline->slots * tile : 0};
}

static void create_slot(run *run, int index) {
    static const char *const names[STAGES] = {"tile uploaded", "tile computed", "tile downloaded"};
    dc_device *device = run->device;
    device_slot *slot = &run->slots[index];
    for (dc_slot_buffer buffer = 0; buffer < DC_BUFFERS; buffer++) {
        int64_t bytes = run->queue.pipeline->largest.bytes[buffer];
        void *host = dc_device_alloc(device, DC_PINNED_MEMORY, bytes);
        run->queue.slots[index].host.buffer[buffer] = host;
        slot->buffers.buffer[buffer] =
            dc_is_cpu(device) ? host : dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    }
    for (stage stage = 0; stage < STAGES; stage++) {
        slot->began[stage] = dc_timer_create(device, "stage began");
        slot->ended[stage] = dc_timer_create(device, names[stage]);
    }
}

static void allocate(run *run) {
    const dc_pipeline *pipeline = run->queue.pipeline;
    dc_error *error = &run->team->error;
    run->workers = dc_arena_alloc(&run->arena, run->worker_count, sizeof *run->workers, error);
    for (int i = 0; run->workers && i < run->worker_count; i++) {
        run->workers[i].queue = &run->queue;
        for (dc_slot_buffer buffer = 0; pipeline->host_takes_tiles && buffer < DC_BUFFERS; buffer++)
            run->workers[i].own.buffer[buffer] =
                dc_arena_alloc(&run->arena, pipeline->largest.bytes[buffer], 1, error);
    }
    const dc_tile_work *work = run->queue.work;
    for (int slot = 0; slot < pipeline->slots && (work->next_round || slot < work->tiles); slot++)
        create_slot(run, slot);
    for (stage stage = 0; stage < STAGES; stage++)
        run->timed[stage] =
            dc_arena_alloc(&run->arena, MOST_TIMED_TILES, sizeof(dc_interval), error);
    run->origin = dc_timer_create(run->device, "pipeline started");
    dc_error_adopt(error, &run->device->error);
}

static void note_progress(run *run, int64_t done) {
    int64_t tiles = run->queue.work->tiles;
    double elapsed = dc_now() - run->started;
    dc_error cancelled = {0};
    if (dc_team_check_cancelled(run->team, &cancelled))
        dc_queue_fail(&run->queue, &cancelled);
    if (elapsed > QUIET_SECONDS && done && !run->queue.work->next_round)
        dc_team_progress(run->team, (dc_progress){.step = done,
                                                  .steps = tiles,
                                                  .time = NAN,
                                                  .seconds_left = elapsed * (double)(tiles - done) /
                                                                  (double)done});
}

/* A slot comes round again only after its download has ended, so it needs no other waits. */
static void queue_tile(run *run, device_slot *slot, const dc_slot *host) {
    dc_device *device = run->device;
    const dc_tile_work *work = run->queue.work;
    void *const *buffer = slot->buffers.buffer;
    /* The CPU computes in the host's buffers, so it copies nothing. */
    const dc_tile_sizes sizes =
        dc_is_cpu(device) ? (dc_tile_sizes){{0}} : work->sizes(work->work, host->index);
    slot->buffers.index = host->index;
    for (stage stage = 0; stage < STAGES; stage++) {
        dc_stream stream = stream_of[stage];
        if (stage)
            dc_stream_wait(device, stream, slot->ended[stage - 1]);
        dc_event_record(device, stream, slot->began[stage]);
        if (stage == UPLOAD && work->upload)
            work->upload(work->work, host, &slot->buffers);
        for (dc_slot_buffer in = 0; stage == UPLOAD && !work->upload && in < DC_OUT; in++)
            dc_upload(device, stream, buffer[in], host->buffer[in], sizes.bytes[in]);
        if (stage == KERNEL)
            work->compute(work->work, device, &slot->buffers);
        if (stage == DOWNLOAD)
            dc_download(device, stream, host->buffer[DC_OUT], buffer[DC_OUT], sizes.bytes[DC_OUT]);
        dc_event_record(device, stream, slot->ended[stage]);
    }
}

static void retire_tile(run *run) {
    dc_device *device = run->device;
    const dc_tile_work *work = run->queue.work;
    int64_t index = run->retired % run->queue.pipeline->slots;
    const device_slot *slot = &run->slots[index];
    dc_queue_slot *queued = &run->queue.slots[index];
    dc_host_wait(device, slot->ended[DOWNLOAD]);
    for (stage stage = 0; stage < STAGES && run->retired < MOST_TIMED_TILES; stage++)
        run->timed[stage][run->retired] =
            (dc_interval){dc_seconds_between(device, run->origin, slot->began[stage]),
                          dc_seconds_between(device, run->origin, slot->ended[stage])};
    run->retired++;
    dc_queue_fail(&run->queue, &device->error);
    if (work->collect)
        work->collect(work->work, &queued->host);
    note_progress(run, queued->host.index + 1);
    dc_queue_release(&run->queue, queued);
}

static void drive_slots(run *run) {
    const dc_tile_work *work = run->queue.work;
    const int slots = run->queue.pipeline->slots;
    /* Some slots load and store while the others wait on the device. */
    const int64_t ahead = !dc_is_cpu(run->device) || work->share ? dc_max(1, (slots - 1) / 2) : 0;
    int64_t queued = 0;
    for (dc_queue_slot *slot; (slot = dc_queue_await(&run->queue, queued));) {
        bool failed = dc_queue_fail(&run->queue, &run->device->error);
        if (work->share && queued % AGREE_EVERY == 0 &&
            dc_team_allreduce_integer(run->team, DC_MAX, failed))
            break;
        if (work->share)
            work->share(work->work, &slot->host);
        if (!failed || work->upload)
            queue_tile(run, &run->slots[queued % slots], &slot->host);
        if (++queued - run->retired > ahead)
            retire_tile(run);
    }
    while (run->retired < queued)
        retire_tile(run);
}

static void add_to_tally(const run *run, dc_pipeline_tally *tally) {
    int64_t timed = dc_min(run->retired, MOST_TIMED_TILES);
    tally->device_tiles += run->retired;
    tally->host_tiles += run->queue.host_tiles;
    for (stage stage = 0; stage < STAGES; stage++) {
        for (int64_t i = 0; i < timed; i++)
            *(stage == KERNEL ? &tally->kernel_seconds : &tally->copy_seconds) +=
                run->timed[stage][i].end - run->timed[stage][i].start;
        if (stage != KERNEL)
            tally->hidden_seconds +=
                dc_overlap(run->timed[stage], timed, run->timed[KERNEL], timed);
    }
}

static void stream_tiles(run *run) {
    run->started = dc_now();
    if (run->queue.pipeline->slots)
        drive_slots(run);
    else
        while (dc_queue_take_tile(run->workers))
            note_progress(run, run->workers->own.index + 1);
}

static dc_status run_round(run *run, int64_t tiles, dc_pipeline_tally *tally) {
    dc_team *team = run->team;
    dc_tile_queue *queue = &run->queue;
    const int slots = queue->pipeline->slots;
    dc_queue_open(queue, tiles);
    run->retired = 0;
    if (!team->error.status)
        dc_event_record(run->device, DC_STREAM_UPLOAD, run->origin);
    int started = 1;
    for (; !team->error.status && started < dc_min(run->worker_count, slots ? INT32_MAX : tiles);
         started++)
        if (!dc_worker_try(&run->workers[started].worker, dc_tile_worker_task,
                           &run->workers[started]))
            break;
    if (slots && started == 1)
        dc_error_set(&team->error, DC_FAILED, "cannot start a thread; see ulimit -u and -v");
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    if (!dc_team_agree(team))
        stream_tiles(run);
    dc_queue_close(queue);
    for (int i = 1; i < started; i++)
        dc_worker_join(&run->workers[i].worker, &team->error);
    dc_error_adopt(&team->error, &queue->error);
    if (!team->error.status)
        add_to_tally(run, tally);
    return team->error.status;
}

dc_status dc_pipeline_run(dc_team *team, dc_device *device, const dc_pipeline *pipeline,
                          const dc_tile_work *work, dc_pipeline_tally *tally) {
    run run = {.team = team, .device = device, .worker_count = worker_count(pipeline)};
    run.queue = (dc_tile_queue){.pipeline = pipeline,
                                .work = work,
                                .isa = device->isa,
                                .portions = (int)dc_max(1, run.worker_count - 1),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .changed = PTHREAD_COND_INITIALIZER};
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_START);
    dc_device_mark mark = dc_device_now(device);
    allocate(&run);
    for (int64_t tiles = work->tiles; tiles >= 0;) {
        run_round(&run, tiles, tally);
        tiles = work->next_round && !dc_team_agree(team) ? work->next_round(work->work) : -1;
    }
    dc_device_release(device, mark);
    dc_arena_free(&run.arena);
    dc_profile_enter(&team->profile, outer);
    return dc_team_agree(team);
}
