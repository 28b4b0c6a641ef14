#include "pairs/pairs.h"

#include "host/pairs/pairs.h"
#include "mpi/agree.h"
#include "pairs/card.h"

/* Between panels the ranks look for errors and show progress. */
#define PANEL_BYTES DC_MIB
#define PANEL_PAIRS 2e8

/* A shorter job shows no progress. */
#define QUIET_SECONDS 2.0

dc_range dc_pairs_share(const dc_pairs *pairs, int ranks, int rank) {
    const dc_range tiles = dc_split(dc_tiles_for(pairs->y_rows), ranks, rank);
    return dc_range_overlap((dc_range){tiles.first * DC_TILE_ROWS, tiles.count * DC_TILE_ROWS},
                            (dc_range){0, pairs->y_rows});
}

static int64_t most_panel_rows(const dc_pairs *pairs) {
    return dc_max(1, PANEL_BYTES / dc_row_tiles_bytes(1, pairs->y.fields)) * DC_TILE_ROWS;
}

dc_memory_need dc_pairs_need(const void *problem, int ranks) {
    const dc_pairs *pairs = problem;
    const int64_t rows = dc_ceil_div(pairs->x_rows, ranks),
                  share = dc_pairs_share(pairs, ranks, 0).count;
    const int64_t panel = ranks > 1 ? dc_min(share, most_panel_rows(pairs)) : 0;
    dc_memory_need need = pairs->has_card ? dc_pairs_card_need(pairs, ranks) : (dc_memory_need){0};
    need.host += dc_row_tiles_bytes(rows, pairs->x.fields) +
                 rows * (int64_t)(sizeof(dc_partial) + sizeof(double)) +
                 dc_row_tiles_bytes(share + panel, pairs->y.fields);
    return need;
}

static double result_of(dc_pair_reduction how, dc_partial partial) {
    if (!isfinite(partial.value) && (isnan(partial.value) || !dc_gives_rows(how)))
        return isnan(partial.value) ? NAN : partial.value;
    return how == DC_PAIRS_SUM         ? partial.value + partial.rest
           : how == DC_PAIRS_LOGSUMEXP ? partial.value + dc_log(partial.rest)
           : dc_gives_rows(how)        ? partial.rest
                                       : partial.value;
}

static void show_progress(dc_team *team, const dc_pairs *pairs, int64_t rows_met, double started) {
    const double elapsed = dc_now() - started;
    if (elapsed > QUIET_SECONDS)
        dc_team_progress(
            team, (dc_progress){dc_tiles_for(rows_met), dc_tiles_for(pairs->y_rows), NAN,
                                elapsed * (double)(pairs->y_rows - rows_met) / (double)rows_met});
}

/* `card` is NULL for the CPU. */
static dc_status meet_all(dc_job *job, const dc_pairs *pairs, dc_pairs_job on_host,
                          dc_pairs_card *card) {
    dc_team *team = job->team;
    const double threads = (double)dc_team_allreduce_integer(team, DC_SUM, job->threads);
    const int64_t timely = (int64_t)(PANEL_PAIRS * threads / (double)pairs->x_rows);
    const int64_t height =
        card ? card->height
             : dc_min(most_panel_rows(pairs), dc_tiles_for(timely + 1) * DC_TILE_ROWS);
    DC_SCOPED_ARENA(arena);
    double *received = dc_arena_alloc(&arena, dc_row_tiles_bytes(height, pairs->y.fields),
                                      team->size > 1, &team->error);
    DC_TRY(dc_agree_on_device(team, &job->device));
    const double started = dc_now();
    for (int owner = 0; owner < team->size; owner++) {
        const dc_range share = dc_pairs_share(pairs, team->size, owner);
        for (int64_t first = 0; first < share.count; first += height) {
            dc_row_tiles *panel = &on_host.y;
            panel->values = owner == team->rank ? dc_field_at(&pairs->y, first, 0) : received;
            panel->own = (dc_range){share.first + first, dc_min(height, share.count - first)};
            dc_team_broadcast(team, owner, panel->values,
                              dc_row_tiles_bytes(panel->own.count, panel->fields));
            if (card)
                dc_pairs_card_meet(card, panel);
            else
                dc_host_pairs_meet(job->device.isa, &on_host);
            dc_error_adopt(&team->error, &job->device.error);
            DC_TRY(dc_team_agree(team));
            show_progress(team, pairs, dc_range_end(panel->own), started);
        }
    }
    return DC_OK;
}

dc_status dc_pairs_run(dc_job *job, const dc_pairs *pairs, double *results,
                       dc_pipeline_tally *tally) {
    dc_team *team = job->team;
    DC_SCOPED_ARENA(arena);
    dc_partial *partials =
        dc_arena_alloc(&arena, pairs->x.own.count, sizeof *partials, &team->error);
    if (dc_team_agree(team) || !partials)
        return team->error.status;
    for (int64_t row = 0; row < pairs->x.own.count; row++)
        partials[row] = dc_no_terms(pairs->reduction);
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    const dc_pairs_job on_host = {pairs->evaluator.code, pairs->reduction, pairs->x, pairs->y,
                                  partials};
    if (pairs->evaluator.card) {
        dc_pairs_card card = dc_pairs_card_begin(pairs, team->size, on_host);
        DC_TRY(meet_all(job, pairs, on_host, &card));
        tally->kernel_seconds = dc_pairs_card_end(&card, partials);
    } else {
        DC_TRY(meet_all(job, pairs, on_host, NULL));
    }
    for (int64_t row = 0; row < pairs->x.own.count; row++)
        results[row] = result_of(pairs->reduction, partials[row]);
    return dc_agree_on_device(team, &job->device);
}
