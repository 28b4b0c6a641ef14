#include "host/pairs/pairs.h"

#include "host/variants.h"

#include <string.h>

DC_SIMD_DOUBLE_LOOPS(const dc_pair_loops, pairs);

/* A thread takes so many rows of X through a tile while that is in its cache. */
enum { ROWS_AT_ONCE = 16 };

/* One thread's values for a row of X and a tile of Y. */
typedef struct {
    _Alignas(64) double terms[DC_TILE_ROWS];
    double distances[DC_TILE_ROWS], products[DC_TILE_ROWS], rows[DC_TILE_ROWS];
    double numbers[DC_MOST_SYMBOLS];
    const double *columns[DC_MOST_SYMBOLS];
} workspace;

static void give_values(dc_isa isa, const dc_pairs_job *job, int64_t row, int64_t first,
                        workspace *space) {
    const double *x = dc_field_at(&job->x, row, 0), *y = dc_field_at(&job->y, first, 0);
    for (int symbol = 0; symbol < job->code.symbols; symbol++) {
        const int place = job->code.places[symbol], field = place / DC_PAIR_SOURCES;
        const double **column = &space->columns[symbol];
        switch (place % DC_PAIR_SOURCES) {
        case DC_PAIR_X_FIELD:
            space->numbers[symbol] = x[(int64_t)field * DC_TILE_ROWS];
            break;
        case DC_PAIR_X_ROW:
            space->numbers[symbol] = (double)(job->x.own.first + row);
            break;
        case DC_PAIR_Y_FIELD:
            *column = y + (int64_t)field * DC_TILE_ROWS;
            break;
        case DC_PAIR_Y_ROW:
            *column = space->rows;
            break;
        case DC_PAIR_SQUARED_DISTANCE:
            loops[isa]->squared_distances(x, y, job->x.fields, space->distances);
            *column = space->distances;
            break;
        case DC_PAIR_PRODUCT:
            loops[isa]->products(x, y, job->x.fields, space->products);
            *column = space->products;
            break;
        default: /* a number */
            break;
        }
    }
}

void dc_host_pairs_meet(dc_isa isa, const dc_pairs_job *job) {
#pragma omp parallel
    {
        workspace space;
        double *terms = space.terms;
        memcpy(space.numbers, job->code.numbers, sizeof space.numbers);
#pragma omp for schedule(dynamic)
        for (int64_t top = 0; top < job->x.own.count; top += ROWS_AT_ONCE)
            for (int64_t first = 0; first < job->y.own.count; first += DC_TILE_ROWS) {
                const int64_t count = dc_min(DC_TILE_ROWS, job->y.own.count - first);
                for (int i = 0; i < DC_TILE_ROWS; i++)
                    space.rows[i] = (double)(job->y.own.first + first) + i;
                for (int64_t row = top; row < dc_min(top + ROWS_AT_ONCE, job->x.own.count); row++) {
                    give_values(isa, job, row, first, &space);
                    dc_formula_run(&job->code, count, space.columns, space.numbers, &terms);
                    loops[isa]->reduce(job->reduction, terms, count, job->y.own.first + first,
                                       &job->partials[row]);
                }
            }
    }
}

DC_KERNEL(pairs_meet) {
    dc_host_pairs_meet(device->isa, job);
}
