/* Block steps on ranks that keep a replica: one reduction for each.
 *
 * The size of a reduction must not come from a card, since a rank whose card has failed could not
 * follow it. So the ranks agree on a batch of rounds, and queue it without a wait. Its first round
 * is the block that they know to be next. The others have room for a small block each, as most
 * blocks are. Once one does not fit, the rest of the batch does nothing. */
#include "particles/hermite/blocks.h"

#include "base/checksum.h"
#include "kernels/particles/hermite_math.h"

#define STREAM DC_STREAM_COMPUTE

/* None of these has a bearing on any result. */
enum { SMALL_BLOCK = 128 };
#define MOST_INTERACTIONS 2e8 /* of a CPU's batch, which delays a stop */

/* Queues the search for the next block, and its list if it has at most `room` bodies. */
static void find_block(dc_blocks *blocks, dc_hermite_job *all, dc_block_step *block, int64_t room) {
    all->block = block;
    all->room = room;
    DC_LAUNCH(blocks->device, STREAM, hermite_survey, all);
    DC_LAUNCH(blocks->device, STREAM, hermite_list, all);
}

/* Queues the block that find_block has listed, with reductions for `room` bodies. The list and the
 * tiles are predicted first, so one part's corrections do not reach the next. */
static void take_block(dc_blocks *blocks, dc_hermite_job all, int64_t room) {
    dc_hermite_job own = dc_replica_own_sources(&blocks->replica);
    own.block = all.block;
    own.until = all.until;
    dc_blocks_predict(blocks, &own, false, true);
    if (room > blocks->room) {
        own.block = all.block = NULL;
        own.time = all.time;
    }
    for (int64_t first = 0; first < room; first += blocks->room) {
        own.count = all.count = dc_min(blocks->room, room - first);
        own.targets = all.targets = blocks->replica.list + first;
        const int64_t words = all.count * (int64_t)(sizeof *all.sums / sizeof(int64_t));
        dc_blocks_pull(blocks, &own);
        dc_exchange_allreduce(&blocks->sums_exchange, STREAM, (int64_t *)all.sums, words,
                              (dc_range){0, words});
        DC_LAUNCH(blocks->device, STREAM, hermite_correct, &all);
    }
}

/* The longest power of two that divides a block's time. The bodies with steps up to that are due.
 */
static double level_of(double time) {
    int exponent;
    const uint64_t digits = (uint64_t)ldexp(frexp(time, &exponent), 53);
    return ldexp(1, exponent - 53 + __builtin_ctzll(digits));
}

static void learn_period(dc_blocks *blocks, const dc_block_step *block) {
    const double level = level_of(dc_block_time(block));
    if (block->due > SMALL_BLOCK)
        blocks->period = fmin(blocks->period, level);
    else
        blocks->period = fmax(blocks->period, 2 * level);
}

/* How many small blocks are likely to follow the one at `time`. */
static int64_t guess_rounds(const dc_blocks *blocks, double time, double until) {
    const double gap = time - blocks->clock,
                 large = (floor(time / blocks->period) + 1) * blocks->period;
    const double rounds = fmin((large - time) / gap - 1, (until - time) / gap);
    return rounds >= 1 ? (int64_t)fmin(rounds, DC_LONGEST_BATCH) : 0;
}

/* A CPU cannot fail as a card does, and its work is done at once, so each round gets just the room
 * that it needs. That relies on the same bits on all ranks. */
static int64_t take_known_rounds(dc_blocks *blocks, dc_hermite_job *all, int64_t most) {
    int64_t rounds = 1;
    double work = 0;
    for (; rounds < most && work < MOST_INTERACTIONS * blocks->team->size; rounds++) {
        find_block(blocks, all, blocks->steps + rounds, blocks->room);
        if (!all->block->count)
            break;
        take_block(blocks, *all, all->block->count);
        work += (double)all->block->count * (double)all->sources;
    }
    return rounds;
}

/* Returns the number of rounds, from 1 to `most`. */
static int64_t queue_batch(dc_blocks *blocks, dc_hermite_job *all, dc_block_step next,
                           int64_t most) {
    all->time = dc_block_time(&next);
    find_block(blocks, all, blocks->steps, next.due);
    take_block(blocks, *all, next.due);
    if (dc_is_cpu(blocks->device))
        return take_known_rounds(blocks, all, most);
    const int64_t rounds = dc_min(most, 1 + guess_rounds(blocks, all->time, all->until)),
                  room = dc_min(SMALL_BLOCK, dc_hermite_bodies(all));
    for (int64_t round = 1; round < rounds; round++) {
        find_block(blocks, all, blocks->steps + round, room);
        take_block(blocks, *all, room);
    }
    return rounds;
}

/* Finds the block after so many rounds, and waits for them all. Returns whether every rank's device
 * is sound, and has seen the same. */
static bool agree_on_batch(dc_blocks *blocks, dc_hermite_job *all, int64_t rounds, bool *late) {
    dc_device *device = blocks->device;
    const int64_t bytes = (rounds + 1) * (int64_t)sizeof(dc_block_step);
    find_block(blocks, all, blocks->steps + rounds, 0);
    dc_download(device, STREAM, blocks->seen_steps, blocks->steps, bytes);
    dc_event_record(device, STREAM, blocks->batch_done);
    dc_clear(device, STREAM, blocks->steps, bytes);
    dc_host_wait(device, blocks->batch_done);
    const int64_t hash = (int64_t)(dc_hash(blocks->seen_steps, bytes, 0) >> 1);
    enum { FAILED, LATE, MOST, LEAST };
    int64_t votes[] = {
        [FAILED] = device->error.status != DC_OK, [LATE] = *late, [MOST] = hash, [LEAST] = -hash};
    dc_team_allreduce_integers(blocks->team, DC_MAX, votes, DC_COUNT(votes));
    if (!votes[FAILED] && votes[MOST] != -votes[LEAST])
        dc_error_set(&device->error, DC_FAILED,
                     "the ranks found different block steps from the same forces; check their "
                     "hardware with `distcompute devices --test`");
    *late = votes[LATE];
    return !votes[FAILED] && !device->error.status;
}

void dc_blocks_take_rounds(dc_blocks *blocks, double until, int64_t most, double deadline,
                           dc_advance *advance) {
    dc_replica_renew(&blocks->replica);
    dc_hermite_job all = dc_replica_job(&blocks->replica);
    all.until = until;
    dc_clear(blocks->device, STREAM, blocks->steps,
             DC_LONGEST_BATCH * (int64_t)sizeof(dc_block_step));
    const int64_t before = advance->steps;
    for (int64_t rounds = 0;;) {
        bool late = rounds && dc_now() > deadline;
        if (!agree_on_batch(blocks, &all, rounds, &late))
            break;
        const dc_block_step *next = blocks->seen_steps + rounds;
        for (const dc_block_step *at = blocks->seen_steps; at < next && at->count; at++) {
            learn_period(blocks, at);
            dc_blocks_count_step(blocks, dc_block_time(at), at->count, advance);
        }
        if (late || advance->steps >= most)
            break;
        advance->arrived = dc_block_time(next) > until;
        if (!dc_block_runs(next, until))
            break;
        rounds =
            queue_batch(blocks, &all, *next, dc_min(most - advance->steps, DC_LONGEST_BATCH - 1));
    }
    if (advance->steps > before)
        dc_replica_hand_back(&blocks->replica);
}
