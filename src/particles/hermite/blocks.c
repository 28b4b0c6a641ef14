#include "particles/hermite/blocks.h"

#include "kernels/particles/hermite_math.h"
#include "mpi/agree.h"

/* None of these has a bearing on any result. */
enum {
    MOST_GATHERED = 8192,
    USUAL_TARGETS = 512 /* that are offered before their count is known */
};

#define STREAM DC_STREAM_COMPUTE

enum { TARGET = sizeof(dc_target), SUMS = sizeof(dc_target_sums), STEP = sizeof(dc_block_step) };

/* When a rank's next bodies are due, and how many they are. */
typedef struct dc_next_step {
    double time;
    int64_t count;
    int32_t late, failed;
} next_step;

dc_memory_need dc_blocks_need(int64_t slots, int ranks) {
    const int64_t shared = ranks > 1 ? (int64_t)MOST_GATHERED * (TARGET + SUMS) : 0;
    return (dc_memory_need){.host = slots * TARGET + shared +
                                    (ranks > 1 ? dc_min(slots, MOST_GATHERED) * TARGET : 0),
                            .device = slots * TARGET + (ranks > 1 ? shared : slots * SUMS)};
}

void dc_blocks_create(dc_blocks *blocks, dc_team *team, dc_device *device,
                      const dc_partition *partition, dc_arena *arena) {
    const int64_t slots =
        (partition->own_tiles[DC_SOURCES] + partition->own_tiles[DC_TARGETS]) * DC_HERMITE_TILE;
    const int64_t room = team->size > 1 ? MOST_GATHERED : slots;
    *blocks = (dc_blocks){
        .team = team, .device = device, .batch = 1, .room = room, .period = DC_ENDLESS_STEP};
    blocks->batch_done = dc_event_create(device, "batch done");
    blocks->steps = dc_device_alloc(device, DC_DEVICE_MEMORY, (int64_t)DC_LONGEST_BATCH * STEP);
    blocks->seen_steps =
        dc_device_alloc(device, DC_PINNED_MEMORY, (int64_t)DC_LONGEST_BATCH * STEP);
    blocks->own = dc_device_alloc(device, DC_DEVICE_MEMORY, slots * TARGET);
    blocks->seen_own = dc_device_alloc(device, DC_PINNED_MEMORY, slots * TARGET);
    blocks->job.targets = blocks->own;
    blocks->job.sums = dc_device_alloc(device, DC_DEVICE_MEMORY, room * SUMS);
    dc_clear(device, STREAM, blocks->own, slots * TARGET);
    dc_clear(device, STREAM, blocks->job.sums, room * SUMS);
    blocks->next_steps = dc_arena_alloc(arena, team->size, sizeof(next_step), &team->error);
    if (team->size == 1)
        return;
    blocks->gathered = dc_device_alloc(device, DC_DEVICE_MEMORY, room * TARGET);
    blocks->targets_exchange = dc_exchange_create(
        team, device,
        (dc_exchange_spec){DC_EXCHANGE_NAME("targets"), dc_min(slots, room) * TARGET, room * TARGET,
                           .for_collectives = true});
    blocks->sums_exchange = dc_exchange_create(
        team, device,
        (dc_exchange_spec){DC_EXCHANGE_NAME("sums"), 0, room * SUMS, .for_collectives = true});
}

void dc_blocks_predict(dc_blocks *blocks, dc_hermite_job *job, bool list, bool tiles) {
    job->fills_list = list;
    job->fills_tiles = tiles;
    DC_LAUNCH(blocks->device, STREAM, hermite_predict, job);
}

void dc_blocks_pull(dc_blocks *blocks, const dc_hermite_job *job) {
    DC_LAUNCH(blocks->device, STREAM, hermite_pull, job);
    if (job->radius && job->stage == DC_HERMITE_STEP)
        DC_LAUNCH(blocks->device, STREAM, hermite_touch, job);
}

static void evaluate_alone(dc_blocks *blocks, dc_hermite_job *job) {
    dc_blocks_predict(blocks, job, true, true);
    dc_blocks_pull(blocks, job);
    DC_LAUNCH(blocks->device, STREAM, hermite_correct, job);
}

static void offer_targets(dc_blocks *blocks, dc_range listed) {
    dc_exchange_offer(&blocks->targets_exchange, STREAM,
                      blocks->own + (listed.count ? listed.first : 0), listed.count * TARGET);
}

/* Offers this rank's targets in the part that starts at `first`. That and `own` count along all
 * ranks' lists in a row. */
static void offer_part(dc_blocks *blocks, int64_t first, dc_range own) {
    const dc_range mine = dc_range_overlap((dc_range){first, blocks->room}, own);
    offer_targets(blocks, (dc_range){mine.first - own.first, mine.count});
}

/* Its targets have been offered. The tiles and the lists were all predicted before, so one part's
 * corrections do not reach the next. */
static void evaluate_part(dc_blocks *blocks, dc_hermite_job job, dc_range part, dc_range own,
                          bool last) {
    const dc_range mine = dc_range_overlap(part, own);
    const int64_t offset = mine.first - part.first, words = SUMS / (int64_t)sizeof(int64_t);
    job.targets = blocks->gathered;
    job.count = part.count;
    dc_exchange_allgatherv(&blocks->targets_exchange, STREAM,
                           (dc_range){offset * TARGET, mine.count * TARGET}, job.targets,
                           part.count * TARGET);
    if (!last)
        offer_part(blocks, dc_range_end(part), own);
    dc_blocks_pull(blocks, &job);
    dc_exchange_allreduce(&blocks->sums_exchange, STREAM, (int64_t *)job.sums, part.count * words,
                          (dc_range){offset * words, mine.count * words});
    if (mine.count) {
        /* A failed rank may have spoilt the gathered list, and with it the slots. */
        job.targets = blocks->own + (mine.first - own.first);
        job.sums += offset;
        job.count = mine.count;
        DC_LAUNCH(blocks->device, STREAM, hermite_correct, &job);
    }
    dc_clear(blocks->device, STREAM, blocks->job.sums, part.count * SUMS);
}

/* Returns the soonest time on any rank, and how many bodies are due then. `own` gets this rank's
 * place among them. */
static next_step find_next_block(dc_blocks *blocks, double time, int64_t count, bool late,
                                 dc_range *own) {
    dc_team *team = blocks->team;
    dc_team_allgather(team, &(next_step){time, count, late, blocks->device->error.status != DC_OK},
                      blocks->next_steps, sizeof(next_step));
    next_step all = {.time = INFINITY};
    for (const next_step *at = blocks->next_steps; at < blocks->next_steps + team->size; at++)
        all =
            (next_step){fmin(all.time, at->time), 0, all.late | at->late, all.failed | at->failed};
    for (int rank = 0; rank < team->size && !all.failed; rank++) {
        int64_t due =
            blocks->next_steps[rank].time == all.time ? blocks->next_steps[rank].count : 0;
        if (rank == team->rank)
            *own = (dc_range){all.count, due};
        all.count += due;
    }
    return all;
}

static void evaluate_together(dc_blocks *blocks, dc_hermite_job *job, int64_t count, dc_range own) {
    dc_blocks_predict(blocks, job, false, true);
    for (int64_t first = 0; first < count; first += blocks->room)
        evaluate_part(blocks, *job, (dc_range){first, dc_min(blocks->room, count - first)}, own,
                      first + blocks->room >= count);
}

static dc_hermite_job job_for_all(const dc_blocks *blocks, dc_hermite_stage stage, double time) {
    dc_hermite_job job = blocks->job;
    job.stage = stage;
    job.time = time;
    job.count = dc_hermite_bodies(&job);
    return job;
}

void dc_blocks_list_all(dc_blocks *blocks) {
    dc_hermite_job job = job_for_all(blocks, DC_HERMITE_LOOK, blocks->clock);
    dc_blocks_predict(blocks, &job, true, false);
    dc_download(blocks->device, STREAM, blocks->seen_own, blocks->own, job.count * TARGET);
    dc_device_drain(blocks->device);
}

const double *dc_blocks_fetch_steps(dc_blocks *blocks) {
    const dc_hermite_job *job = &blocks->job;
    dc_download(blocks->device, STREAM, blocks->seen_own, job->state.step,
                dc_slot_of(job, dc_hermite_bodies(job)) * (int64_t)sizeof(double));
    dc_device_drain(blocks->device);
    return (const double *)blocks->seen_own;
}

int64_t dc_blocks_nearest_source(const dc_blocks *blocks, int64_t body, dc_target *target,
                                 double *distance2) {
    *target = body >= 0 ? blocks->seen_own[body] : (dc_target){0};
    dc_team_allgather_in_place(blocks->team, target, sizeof *target);
    double nearest = INFINITY;
    int64_t found = INT64_MAX;
    for (const dc_target *at = blocks->seen_own; at < blocks->seen_own + blocks->job.sources;
         at++) {
        double r2 = fmax(target->softening2, at->softening2);
        for (int axis = 0; axis < 3; axis++)
            r2 += pow(at->position[axis] - target->position[axis], 2);
        if (r2 < nearest && at->source != target->source) {
            nearest = r2;
            found = at->source;
        }
    }
    *distance2 = dc_team_allreduce_real(blocks->team, DC_MIN, nearest);
    return dc_team_allreduce_integer(blocks->team, DC_MIN,
                                     nearest == *distance2 ? found : INT64_MAX);
}

void dc_blocks_evaluate(dc_blocks *blocks, dc_hermite_stage stage, double time) {
    dc_hermite_job job = job_for_all(blocks, stage, time);
    if (blocks->team->size == 1) {
        evaluate_alone(blocks, &job);
        blocks->targets += (double)job.count;
        return;
    }
    blocks->replica.stale |= stage == DC_HERMITE_START;
    dc_blocks_predict(blocks, &job, true, false);
    dc_range own = {0};
    next_step all = find_next_block(blocks, time, job.count, false, &own);
    offer_part(blocks, 0, own);
    evaluate_together(blocks, &job, all.count, own);
    blocks->targets += (double)all.count;
}

void dc_blocks_count_step(dc_blocks *blocks, double time, int64_t count, dc_advance *advance) {
    blocks->clock = time;
    blocks->body_steps += (double)count;
    blocks->targets += (double)count;
    advance->steps++;
}

/* These two return whether to go on. */
static bool take_batch(dc_blocks *blocks, double until, int64_t most, double deadline,
                       dc_advance *advance) {
    dc_device *device = blocks->device;
    const int64_t batch = dc_min(blocks->batch, most);
    const double began = dc_now();
    dc_hermite_job job = blocks->job;
    job.until = until;
    dc_clear(device, STREAM, blocks->steps, batch * STEP);
    for (job.block = blocks->steps; job.block < blocks->steps + batch; job.block++) {
        DC_LAUNCH(device, STREAM, hermite_schedule, &job);
        evaluate_alone(blocks, &job);
    }
    dc_download(device, STREAM, blocks->seen_steps, blocks->steps, batch * STEP);
    dc_event_record(device, STREAM, blocks->batch_done);
    dc_host_wait(device, blocks->batch_done);
    if (device->error.status)
        return false;
    for (const dc_block_step *at = blocks->seen_steps; at < blocks->seen_steps + batch; at++) {
        advance->arrived = dc_block_time(at) > until;
        if (!dc_block_runs(at, until))
            return false;
        dc_blocks_count_step(blocks, dc_block_time(at), at->count, advance);
    }
    /* A batch is there to hide a wait of microseconds; a long one would only delay a stop. */
    const double now = dc_now();
    blocks->batch =
        now - began < 0.005 ? dc_min(2 * blocks->batch, DC_LONGEST_BATCH) : dc_max(1, batch / 2);
    return now < deadline;
}

static void find_soonest(dc_blocks *blocks, dc_hermite_job *job) {
    job->block = blocks->steps;
    dc_clear(blocks->device, STREAM, job->block, STEP);
    DC_LAUNCH(blocks->device, STREAM, hermite_schedule, job);
}

/* Each rank lists the bodies for its own soonest time before it knows whether that is the block's.
 * So one wait for the device and one message settle both the time and the counts. */
static bool take_step_together(dc_blocks *blocks, double until, double deadline,
                               dc_advance *advance) {
    dc_hermite_job job = blocks->job;
    dc_block_step *seen = blocks->seen_steps;
    const int64_t usual = dc_min(USUAL_TARGETS, dc_hermite_bodies(&job));
    job.until = until;
    find_soonest(blocks, &job);
    dc_blocks_predict(blocks, &job, true, false);
    dc_download(blocks->device, STREAM, seen, job.block, STEP);
    offer_targets(blocks, (dc_range){0, usual});
    dc_exchange_await(&blocks->targets_exchange);
    dc_range own = {0};
    next_step all =
        find_next_block(blocks, dc_block_time(seen), seen->count, dc_now() > deadline, &own);
    advance->arrived = !all.failed && all.time > until;
    if (!all.count)
        return false;
    if (own.count > usual)
        offer_part(blocks, 0, own);
    job.block = NULL;
    job.time = all.time;
    evaluate_together(blocks, &job, all.count, own);
    dc_blocks_count_step(blocks, all.time, all.count, advance);
    return !all.late;
}

void dc_blocks_advance(dc_blocks *blocks, double until, int64_t most, double seconds,
                       dc_advance *advance) {
    const double deadline = dc_now() + seconds;
    if (blocks->replica.partition) {
        dc_blocks_take_rounds(blocks, until, most, deadline, advance);
        return;
    }
    for (bool more = true; more && advance->steps < most;)
        more = blocks->team->size > 1
                   ? take_step_together(blocks, until, deadline, advance)
                   : take_batch(blocks, until, most - advance->steps, deadline, advance);
}

dc_status dc_blocks_settle(dc_blocks *blocks) {
    dc_hermite_job job = blocks->job;
    find_soonest(blocks, &job);
    dc_download(blocks->device, STREAM, blocks->seen_steps, job.block, STEP);
    DC_TRY(dc_agree_on_device(blocks->team, blocks->device));
    blocks->collapsed =
        dc_team_allreduce_integer(blocks->team, DC_MAX, dc_block_time(blocks->seen_steps) == 0);
    return DC_OK;
}

void dc_blocks_upload_masses(dc_blocks *blocks, const double *mass, double unit) {
    double *staged = (double *)blocks->seen_own;
    for (int64_t first = 0; first < blocks->job.sources; first += DC_HERMITE_TILE) {
        for (int64_t slot = first; slot < first + DC_HERMITE_TILE; slot++)
            staged[slot] = mass[slot] / unit;
        dc_upload(blocks->device, DC_STREAM_COMPUTE,
                  dc_lane_at(blocks->job.tiles, DC_LANE_MASS, first), staged + first,
                  (int64_t)DC_HERMITE_TILE * (int64_t)sizeof *staged);
    }
    dc_device_drain(blocks->device);
}
