#include "pairs/pairs.h"

#include "host/pairs/pairs.h"

/* A thread takes so many rows of X through a tile while that is in its cache. */
enum { ROWS_AT_ONCE = 16 };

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
    return (dc_memory_need){.host = dc_row_tiles_bytes(rows, pairs->x.fields) +
                                    rows * (int64_t)(sizeof(dc_partial) + sizeof(double)) +
                                    dc_row_tiles_bytes(share + panel, pairs->y.fields)};
}

/* One thread's values for a row of X and a tile of Y. */
typedef struct {
    _Alignas(64) double terms[DC_TILE_ROWS];
    double distances[DC_TILE_ROWS], products[DC_TILE_ROWS], rows[DC_TILE_ROWS];
    double numbers[DC_MOST_SYMBOLS];
    const double *columns[DC_MOST_SYMBOLS];
} workspace;

static void give_values(const dc_pairs *pairs, const dc_pair_loops *loops, int64_t row,
                        const dc_row_tiles *panel, int64_t first, workspace *space) {
    const double *x = dc_field_at(&pairs->x, row, 0), *y = dc_field_at(panel, first, 0);
    for (const dc_pair_name *name = pairs->names; name < pairs->names + pairs->name_count; name++) {
        const double **column = &space->columns[name->symbol];
        switch (name->source) {
        case DC_PAIR_X_FIELD:
            space->numbers[name->symbol] = x[name->field * DC_TILE_ROWS];
            break;
        case DC_PAIR_X_ROW:
            space->numbers[name->symbol] = (double)(pairs->x.own.first + row);
            break;
        case DC_PAIR_Y_FIELD:
            *column = y + name->field * DC_TILE_ROWS;
            break;
        case DC_PAIR_Y_ROW:
            *column = space->rows;
            break;
        case DC_PAIR_SQUARED_DISTANCE:
            loops->squared_distances(x, y, pairs->x.fields, space->distances);
            *column = space->distances;
            break;
        case DC_PAIR_PRODUCT:
            loops->products(x, y, pairs->x.fields, space->products);
            *column = space->products;
            break;
        }
    }
}

static void meet_panel(const dc_pairs *pairs, const dc_pair_loops *loops, const dc_row_tiles *panel,
                       dc_partial *partials) {
#pragma omp parallel
    {
        workspace space;
        double *terms = space.terms;
        memcpy(space.numbers, pairs->graph.numbers, sizeof space.numbers);
#pragma omp for schedule(dynamic)
        for (int64_t top = 0; top < pairs->x.own.count; top += ROWS_AT_ONCE)
            for (int64_t first = 0; first < panel->own.count; first += DC_TILE_ROWS) {
                const int64_t count = dc_min(DC_TILE_ROWS, panel->own.count - first);
                for (int i = 0; i < DC_TILE_ROWS; i++)
                    space.rows[i] = (double)(panel->own.first + first) + i;
                for (int64_t row = top; row < dc_min(top + ROWS_AT_ONCE, pairs->x.own.count);
                     row++) {
                    give_values(pairs, loops, row, panel, first, &space);
                    dc_evaluator_run(&pairs->evaluator, count, space.columns, space.numbers,
                                     &terms);
                    loops->reduce(pairs->reduction, terms, count, panel->own.first + first,
                                  &partials[row]);
                }
            }
    }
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

dc_status dc_pairs_run(dc_job *job, const dc_pairs *pairs, double *results) {
    dc_team *team = job->team;
    const double threads = (double)dc_team_allreduce_integer(team, DC_SUM, job->threads);
    const int64_t timely = (int64_t)(PANEL_PAIRS * threads / (double)pairs->x_rows);
    const int64_t height = dc_min(most_panel_rows(pairs), dc_tiles_for(timely + 1) * DC_TILE_ROWS);
    DC_SCOPED_ARENA(arena);
    dc_partial *partials =
        dc_arena_alloc(&arena, pairs->x.own.count, sizeof *partials, &team->error);
    double *received = dc_arena_alloc(&arena, dc_row_tiles_bytes(height, pairs->y.fields),
                                      team->size > 1, &team->error);
    if (dc_team_agree(team) || !partials)
        return team->error.status;
    for (int64_t row = 0; row < pairs->x.own.count; row++)
        partials[row] = dc_no_terms(pairs->reduction);
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    const double started = dc_now();
    for (int owner = 0; owner < team->size; owner++) {
        const dc_range share = dc_pairs_share(pairs, team->size, owner);
        for (int64_t first = 0; first < share.count; first += height) {
            const dc_row_tiles panel = {owner == team->rank ? dc_field_at(&pairs->y, first, 0)
                                                            : received,
                                        {share.first + first, dc_min(height, share.count - first)},
                                        pairs->y.fields};
            dc_team_broadcast(team, owner, panel.values,
                              dc_row_tiles_bytes(panel.own.count, panel.fields));
            meet_panel(pairs, dc_host_pair_loops(job->device.isa), &panel, partials);
            DC_TRY(dc_team_agree(team));
            show_progress(team, pairs, dc_range_end(panel.own), started);
        }
    }
    for (int64_t row = 0; row < pairs->x.own.count; row++)
        results[row] = result_of(pairs->reduction, partials[row]);
    return DC_OK;
}
