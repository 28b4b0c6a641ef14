/* The Poisson solver's loops over one tile. Compiled for each instruction set, in double only. */
#include "host/grids/poisson.h"
#include "kernels/grids/poisson_cell.h"

DC_ON_CELL void run_row(const dc_poisson_job *job, int64_t z, int64_t y, dc_range span,
                        const dc_poisson_operation operation, const int form) {
    const int64_t step = operation == DC_POISSON_RELAX ? 2 : 1;
    const int64_t first = step == 2 ? dc_first_of_colour(job, z, y, span.first) : span.first;
    const int64_t count = dc_ceil_div(dc_range_end(span) - first, step);
#pragma omp simd
    for (int64_t i = 0; i < count; i++)
        dc_poisson_cell(job, operation, form, z, y, first + i * step);
}

DC_ON_CELL void sum_row(const dc_poisson_job *job, int64_t z, int64_t y, dc_range span,
                        dc_poisson_tally *tally, const dc_poisson_operation operation,
                        const int form) {
    double terms[DC_SLICE_TERMS], low = 0, high = 0, largest = dc_double_of(tally->largest);
#pragma omp simd
    for (int64_t i = 0; i < span.count; i++)
        terms[i] = dc_poisson_cell(job, operation, form, z, y, span.first + i);
#pragma omp simd reduction(+ : low, high) reduction(max : largest)
    for (int64_t i = 0; i < span.count; i++) {
        low += dc_slices(job, terms[i]).low;
        high += dc_slices(job, terms[i]).high;
        largest = fabs(terms[i]) > largest ? fabs(terms[i]) : largest;
    }
    dc_sum_add(&tally->sum, low);
    dc_sum_add(&tally->sum, high);
    tally->largest = dc_bits_of(largest);
}

DC_ON_CELL void run_rows(const dc_poisson_job *given, dc_brick tile, dc_poisson_tally *tally,
                         const dc_poisson_operation operation, const int form, const bool sums) {
    const dc_poisson_job job = *given; /* a copy, which no store can alias */
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++)
            if (sums)
                sum_row(&job, z, y, tile.axis[2], tally, operation, form);
            else
                run_row(&job, z, y, tile.axis[2], operation, form);
}

/* A loop for each form that matters, since a test inside it would keep it from being vectorised. */
#define FORMS_1(name, bits, sums, wanted)                                                          \
    if (!((wanted) & ~(bits)) && (job->form & (bits)) == (wanted))                                 \
        run_rows(job, tile, tally, DC_POISSON_##name, wanted, sums);
#define FORMS_2(name, bits, sums, form)                                                            \
    FORMS_1(name, bits, sums, form) FORMS_1(name, bits, sums, (form) + 1)
#define FORMS_6(name, bits, sums, form)                                                            \
    FORMS_2(name, bits, sums, form)                                                                \
    FORMS_2(name, bits, sums, (form) + DC_POISSON_VARIED)                                          \
    FORMS_2(name, bits, sums, (form) + DC_POISSON_VARIED + DC_POISSON_LEAKS)
#define DEFINE_LOOPS(name, bits, sums)                                                             \
    static void run_##name(const dc_poisson_job *job, dc_brick tile, dc_poisson_tally *tally) {    \
        FORMS_6(name, bits, sums, 0)                                                               \
        FORMS_6(name, bits, sums, DC_POISSON_AXIS_1)                                               \
        FORMS_6(name, bits, sums, DC_POISSON_AXIS_2)                                               \
    }
/* NOLINTNEXTLINE(misc-redundant-expression): the forms that cannot occur make no code. */
DC_POISSON_OPERATIONS(DEFINE_LOOPS)

#define NAME_LOOPS(name, bits, sums) run_##name,

static void run_tile(const dc_poisson_job *job, dc_brick tile, dc_poisson_tally *tally) {
    static void (*const loops[])(const dc_poisson_job *, dc_brick,
                                 dc_poisson_tally *) = {DC_POISSON_OPERATIONS(NAME_LOOPS)};
    loops[job->operation](job, tile, tally);
}

const dc_poisson_loops DC_SIMD_TABLE = {run_tile};
