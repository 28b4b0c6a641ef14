#include "fit/passes.h"

#include "host/fit/triangle.h"

/* A shorter fit shows no progress. */
#define QUIET_SECONDS 2.0

/* Fewer tiles do not repay waking the threads. */
enum { FEW_TILES = 8 };

enum { CACHE_LINE_DOUBLES = 8 };

static int64_t totals_of(const dc_pass *pass) {
    return (int64_t)pass->width * pass->width + pass->sums;
}

/* Between two threads' or ranks' totals. */
static int64_t stride_of(const dc_pass *pass) {
    return dc_ceil_div(totals_of(pass), CACHE_LINE_DOUBLES) * CACHE_LINE_DOUBLES;
}

static double *tile_of(const dc_pass *pass, int64_t thread) {
    return pass->tiles + thread * (pass->width + pass->sums) * DC_COLUMN_STRIDE;
}

dc_status dc_pass_create(dc_pass *pass, dc_fit *fit, const dc_node *results, int width, int sums,
                         double runs) {
    dc_job *job = fit->job;
    dc_error *error = &job->team->error;
    *pass = (dc_pass){fit, .width = width, .sums = sums};
    const int64_t bytes = stride_of(pass) * (int64_t)sizeof(double);
    pass->totals = dc_arena_alloc(&pass->arena, 1, bytes, error);
    pass->partials =
        dc_arena_alloc(&pass->arena, dc_max(job->threads, job->team->size), bytes, error);
    pass->tiles = dc_arena_alloc(&pass->arena, (int64_t)job->threads * (width + sums),
                                 sizeof(double[DC_COLUMN_STRIDE]), error);
    dc_evaluator_create(&pass->evaluator, job, &fit->graph, results, width + sums);
    return runs > 1 ? dc_evaluator_speed_up(&pass->evaluator, job, runs * (double)fit->row_count)
                    : dc_team_agree(job->team);
}

void dc_pass_free(dc_pass *pass) {
    dc_evaluator_free(&pass->evaluator);
    dc_arena_free(&pass->arena);
}

void dc_fit_set_point(dc_fit *fit, const double *point) {
    for (int k = 0; k < fit->size; k++)
        fit->graph.numbers[dc_parameter_symbol(fit, k) - fit->graph.symbols] = point[k];
}

void dc_fit_row(const dc_fit *fit, int64_t row, double *symbols) {
    memcpy(symbols, fit->graph.numbers, (size_t)fit->graph.symbol_count * sizeof *symbols);
    for (int field = 0; field < fit->rows.fields; field++)
        symbols[fit->fields[field].symbol] = *dc_field_at(&fit->rows, row, field);
}

int64_t dc_fit_tile(const dc_fit *fit, int64_t first, const double **columns) {
    for (int field = 0; field < fit->rows.fields; field++)
        columns[fit->fields[field].symbol] = dc_field_at(&fit->rows, first, field);
    return dc_min(DC_TILE_ROWS, fit->rows.own.count - first);
}

static void append_value(dc_value_list *list, const dc_symbol *symbol, double value) {
    dc_append(list->text, sizeof list->text, "%s%s=%.6g", *list->text ? "," : "",
              dc_excerpt(symbol->name).text, value);
}

dc_value_list dc_say_row(const dc_fit *fit, int64_t row) {
    dc_value_list list = {""};
    for (int field = 0; field < fit->rows.fields; field++)
        append_value(&list, &fit->graph.symbols[fit->fields[field].symbol],
                     *dc_field_at(&fit->rows, row, field));
    return list;
}

dc_value_list dc_say_point(const dc_fit *fit, const double *point) {
    dc_value_list list = {""};
    for (int k = 0; k < fit->size; k++)
        append_value(&list, dc_parameter_symbol(fit, k), point[k]);
    return list;
}

static void pass_over(const dc_pass *pass, dc_range tiles, double *tile, double *totals) {
    const dc_fit *fit = pass->fit;
    const dc_triangle_loops *loops = dc_host_triangle_loops(fit->job->device.isa);
    const double *columns[DC_MOST_SYMBOLS];
    double *results[DC_MOST_RESULTS], *sums = totals + (int64_t)pass->width * pass->width;
    for (int64_t i = 0; i < pass->width + pass->sums; i++)
        results[i] = tile + i * DC_COLUMN_STRIDE;
    for (int64_t at = tiles.first; at < dc_range_end(tiles); at++) {
        const int64_t count = dc_fit_tile(fit, at * DC_TILE_ROWS, columns);
        dc_evaluator_run(&pass->evaluator, count, columns, fit->graph.numbers, results);
        for (int i = 0; i < pass->sums; i++)
            sums[i] += loops->sum(results[pass->width + i], count);
        loops->absorb(totals, pass->width, tile, count);
    }
}

/* A triangle stands for its rows, so joining two is one more tile. */
static void join(dc_pass *pass, int parts) {
    const int64_t width = pass->width;
    memcpy(pass->totals, pass->partials, (size_t)totals_of(pass) * sizeof(double));
    for (int part = 1; part < parts; part++) {
        const double *other = pass->partials + part * stride_of(pass);
        for (int64_t at = 0; at < width * width; at++)
            pass->tiles[at % width * DC_COLUMN_STRIDE + at / width] = other[at];
        dc_host_triangle_loops(pass->fit->job->device.isa)
            ->absorb(pass->totals, pass->width, pass->tiles, width);
        for (int64_t at = width * width; at < totals_of(pass); at++)
            pass->totals[at] += other[at];
    }
}

static void show_progress(const dc_fit *fit) {
    const double elapsed = dc_now() - fit->started;
    if (elapsed > QUIET_SECONDS && fit->evaluations < fit->most_evaluations)
        dc_team_progress(fit->job->team,
                         (dc_progress){fit->evaluations, fit->most_evaluations, NAN,
                                       elapsed / (double)fit->evaluations *
                                           (double)(fit->most_evaluations - fit->evaluations)});
}

dc_status dc_pass_run(dc_pass *pass, const double *point) {
    dc_fit *fit = pass->fit;
    dc_team *team = fit->job->team;
    const int64_t tiles = dc_tiles_for(fit->rows.own.count), stride = stride_of(pass);
    const int threads = tiles < FEW_TILES ? 1 : fit->job->threads;
    dc_fit_set_point(fit, point);
    memset(pass->partials, 0, (size_t)(threads * stride) * sizeof(double));
#pragma omp parallel for num_threads(threads)
    for (int thread = 0; thread < threads; thread++)
        pass_over(pass, dc_split(tiles, threads, thread), tile_of(pass, thread),
                  pass->partials + thread * stride);
    join(pass, threads);
    dc_team_allgather(team, pass->totals, pass->partials, (int)(stride * (int64_t)sizeof(double)));
    join(pass, team->size);
    fit->evaluations++;
    show_progress(fit);
    return dc_team_agree(team);
}

dc_status dc_sum_nodes(dc_fit *fit, const dc_node *nodes, int count, double *sums) {
    DC_SCOPED(dc_pass_free) dc_pass pass = {0};
    DC_TRY(dc_pass_create(&pass, fit, nodes, 0, count, 1));
    DC_TRY(dc_pass_run(&pass, fit->point));
    memcpy(sums, dc_pass_sums(&pass), (size_t)count * sizeof *sums);
    return DC_OK;
}

bool dc_all_finite(const double *values, int64_t count) {
    while (count && isfinite(values[count - 1]))
        count--;
    return !count;
}
