#include "fit/passes.h"

#include "device/staging.h"
#include "host/fit/pass.h"
#include "host/fit/triangle.h"
#include "mpi/agree.h"

/* A shorter fit shows no progress. */
#define QUIET_SECONDS 2.0

/* Fewer tiles do not repay waking the threads. */
enum { FEW_TILES = 8 };

enum { CACHE_LINE_DOUBLES = 8 };

/* A card has so many parts, if their totals fit into so many bytes. The host joins them. */
enum { CARD_PARTS = 2048 };
#define CARD_TOTALS_BYTES (4 * DC_MIB)

dc_memory_need dc_passes_card_need(void) {
    return (dc_memory_need){CARD_TOTALS_BYTES + DC_STAGING_BYTES, CARD_TOTALS_BYTES};
}

static int64_t totals_of(const dc_pass *pass) {
    return (int64_t)pass->width * pass->width + pass->sums;
}

/* Between two threads' or ranks' totals. */
static int64_t stride_of(const dc_pass *pass) {
    return dc_ceil_div(totals_of(pass), CACHE_LINE_DOUBLES) * CACHE_LINE_DOUBLES;
}

/* The first pass that has a kernel takes the rows to the card, where they stay. */
static dc_status move_to_card(dc_fit *fit) {
    dc_device *card = &fit->job->device;
    if (fit->card.seen_totals)
        return DC_OK;
    fit->card.rows = dc_copy_to_card(card, fit->rows.values,
                                     dc_row_tiles_bytes(fit->rows.own.count, fit->rows.fields));
    fit->card.totals = dc_device_alloc(card, DC_DEVICE_MEMORY, CARD_TOTALS_BYTES);
    fit->card.seen_totals = dc_device_alloc(card, DC_PINNED_MEMORY, CARD_TOTALS_BYTES);
    return dc_agree_on_device(fit->job->team, card);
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
    for (int field = 0; field < fit->rows.fields; field++)
        fit->graph.places[fit->fields[field].symbol] = field;
    dc_evaluator_create(&pass->evaluator, job, &fit->graph, results, width + sums);
    if (runs <= 1)
        return dc_team_agree(job->team);
    dc_card_frame frame = {"kernels/fit/fit_pass.cuh"};
    dc_append(frame.settings, sizeof frame.settings, "#define DC_WIDTH %d\n#define DC_SUMS %d\n",
              width, sums);
    DC_TRY(dc_evaluator_speed_up(&pass->evaluator, job, runs * (double)fit->row_count, &frame));
    return pass->evaluator.card ? move_to_card(fit) : DC_OK;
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

/* A triangle stands for its rows, so joining two is one more tile. */
static void join(dc_pass *pass, const double *partials, int parts) {
    const int64_t width = pass->width;
    memcpy(pass->totals, partials, (size_t)totals_of(pass) * sizeof(double));
    for (int part = 1; part < parts; part++) {
        const double *other = partials + part * stride_of(pass);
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

static void run_on_card(dc_pass *pass, dc_pass_job job) {
    const dc_fit *fit = pass->fit;
    dc_device *card = pass->evaluator.card;
    const int64_t bytes = job.stride * (int64_t)sizeof(double);
    job.parts = (int)dc_max(
        1, dc_min(dc_tiles_for(job.rows.own.count), dc_min(CARD_PARTS, CARD_TOTALS_BYTES / bytes)));
    job.rows.values = fit->card.rows;
    job.totals = fit->card.totals;
    dc_card_send_numbers(card, &job.code, &pass->evaluator.card_numbers);
    DC_LAUNCH(card, DC_STREAM_COMPUTE, fit_pass, &job);
    dc_download(card, DC_STREAM_COMPUTE, fit->card.seen_totals, job.totals, job.parts * bytes);
    dc_device_drain(card);
    dc_error_adopt(&fit->job->team->error, &card->error);
    join(pass, fit->card.seen_totals, job.parts);
}

dc_status dc_pass_run(dc_pass *pass, const double *point) {
    dc_fit *fit = pass->fit;
    dc_team *team = fit->job->team;
    const int64_t stride = stride_of(pass);
    const int threads = dc_tiles_for(fit->rows.own.count) < FEW_TILES ? 1 : fit->job->threads;
    const dc_pass_job job = {pass->evaluator.code, fit->rows, pass->width, pass->sums, threads,
                             pass->partials,       stride,    threads,     pass->tiles};
    dc_fit_set_point(fit, point);
    if (pass->evaluator.card) {
        run_on_card(pass, job);
    } else {
        dc_host_fit_pass(fit->job->device.isa, &job);
        join(pass, pass->partials, threads);
    }
    dc_team_allgather(team, pass->totals, pass->partials, (int)(stride * (int64_t)sizeof(double)));
    join(pass, pass->partials, team->size);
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
