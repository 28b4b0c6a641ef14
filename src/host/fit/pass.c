#include "host/fit/pass.h"

#include "host/fit/triangle.h"

#include <omp.h>
#include <string.h>

static void pass_over(dc_isa isa, const dc_pass_job *job, dc_range tiles, double *totals) {
    const dc_triangle_loops *loops = dc_host_triangle_loops(isa);
    const int64_t width = job->width, count = width + job->sums;
    double *tile = job->workspace + omp_get_thread_num() * count * DC_COLUMN_STRIDE;
    const double *columns[DC_MOST_SYMBOLS];
    double *results[DC_MOST_RESULTS];
    for (int64_t i = 0; i < count; i++)
        results[i] = tile + i * DC_COLUMN_STRIDE;
    memset(totals, 0, (size_t)job->stride * sizeof *totals);
    for (int64_t first = tiles.first * DC_TILE_ROWS; first < dc_range_end(tiles) * DC_TILE_ROWS;
         first += DC_TILE_ROWS) {
        const int64_t rows = dc_min(DC_TILE_ROWS, job->rows.own.count - first);
        for (int symbol = 0; symbol < job->code.symbols; symbol++)
            if (job->code.places[symbol] >= 0)
                columns[symbol] = dc_field_at(&job->rows, first, job->code.places[symbol]);
        dc_formula_run(&job->code, rows, columns, job->code.numbers, results);
        for (int i = 0; i < job->sums; i++)
            totals[width * width + i] += loops->sum(results[width + i], rows);
        loops->absorb(totals, job->width, tile, rows);
    }
}

void dc_host_fit_pass(dc_isa isa, const dc_pass_job *job) {
#pragma omp parallel for num_threads(job->threads)
    for (int part = 0; part < job->parts; part++)
        pass_over(isa, job, dc_split(dc_tiles_for(job->rows.own.count), job->parts, part),
                  job->totals + part * job->stride);
}

DC_KERNEL(fit_pass) {
    dc_host_fit_pass(device->isa, job);
}
