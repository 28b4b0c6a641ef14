#include "grids/poisson/verify.h"

#include <float.h>

enum { SLAB_CELLS = 1 << 18, SIDES = 2 * DC_AXES };

/* The most that |mean| / rms may be, for a solution whose mean should be 0. */
#define MEAN_LIMIT 1e-12

typedef struct {
    dc_brick brick;
    double *u, *k[DC_AXES], *mask;
} piece;

/* Some planes of the rank's block, and the cells beside each of their sides. */
typedef struct {
    piece middle, side[SIDES];
    double *f, *boundary_values, *transfer, *ambient, *flux;
    const double *removed; /* or NULL */
} slab;

typedef enum {
    RESIDUALS,
    RESIDUAL_SQUARES,
    SOURCES,
    SOURCE_SQUARES,
    BOUNDARY_SQUARES, /* of the residual with all unknowns at 0 */
    VALUES,
    VALUE_SQUARES,
    MISFIT_SQUARES, /* of the fixed cells */
    DIAGONAL,       /* the largest, not a sum */
    TOTALS
} total;

static int64_t slab_planes(dc_brick own) {
    return dc_min(own.axis[0].count,
                  dc_ceil_div(SLAB_CELLS, dc_max(1, own.axis[1].count * own.axis[2].count)));
}

int64_t dc_poisson_verify_need(const dc_grid *grid) {
    dc_brick brick = dc_grid_block(grid, 0);
    brick.axis[0].count = slab_planes(brick);
    int64_t values = 10 * dc_brick_size(brick);
    for (int axis = 0; axis < DC_AXES; axis++)
        if (dc_grid_has_axis(grid, axis))
            values += 10 * dc_brick_size(brick) / brick.axis[axis].count;
    return values * (int64_t)sizeof(double);
}

/* The index of the neighbour along an axis, or -1 if there is none. */
static int64_t neighbour(const dc_grid *grid, int axis, int64_t place, int high) {
    const int64_t extent = grid->extent[axis], next = place + (high ? 1 : -1);
    if (grid->face[axis][0] == DC_PERIODIC && extent > 1)
        return (next + extent) % extent;
    return next < extent ? next : -1;
}

static double *read_brick(const dc_grid *grid, const dc_quantity *quantity, dc_brick brick,
                          dc_arena *arena, dc_error *error) {
    double *values = dc_arena_alloc(arena, dc_brick_size(brick), sizeof *values, error);
    if (values && quantity->is_field)
        dc_brick_read(&quantity->array, grid, brick, DC_DOUBLE, values, error);
    for (int64_t i = 0; values && !quantity->is_field && i < dc_brick_size(brick); i++)
        values[i] = quantity->number;
    return values;
}

static piece read_piece(const dc_poisson_problem *problem, const dc_array *u, dc_brick brick,
                        dc_arena *arena, dc_error *error) {
    piece piece = {brick, dc_arena_alloc(arena, dc_brick_size(brick), sizeof(double), error),
                   .mask =
                       read_brick(&problem->grid, &problem->boundary.mask, brick, arena, error)};
    for (int axis = 0; axis < DC_AXES; axis++) {
        const dc_quantity *k =
            dc_conductivity_along(problem, dc_grid_has_axis(&problem->grid, axis) ? axis : 0);
        piece.k[axis] = axis && k == dc_conductivity_along(problem, 0)
                            ? piece.k[0]
                            : read_brick(&problem->grid, k, brick, arena, error);
    }
    if (piece.u)
        dc_brick_read(u, &problem->grid, brick, DC_DOUBLE, piece.u, error);
    return piece;
}

static slab read_slab(const dc_poisson_problem *problem, const dc_array *u, dc_brick brick,
                      dc_arena *arena, dc_error *error) {
    const dc_grid *grid = &problem->grid;
    slab slab = {.middle = read_piece(problem, u, brick, arena, error)};
    slab.f = read_brick(grid, &problem->f, brick, arena, error);
    slab.boundary_values = read_brick(grid, &problem->boundary.values, brick, arena, error);
    slab.transfer = read_brick(grid, &problem->boundary.transfer, brick, arena, error);
    slab.ambient = read_brick(grid, &problem->boundary.ambient, brick, arena, error);
    slab.flux = read_brick(grid, &problem->boundary.flux, brick, arena, error);
    for (int side = 0; side < SIDES; side++) {
        const int axis = side / 2, high = side % 2;
        const dc_range range = brick.axis[axis];
        dc_brick next = brick;
        next.axis[axis] =
            (dc_range){neighbour(grid, axis, range.first + high * (range.count - 1), high), 1};
        if (next.axis[axis].first >= 0 && !dc_range_holds(range, next.axis[axis].first))
            slab.side[side] = read_piece(problem, u, next, arena, error);
    }
    return slab;
}

static void add_unknown(const dc_grid *grid, dc_brick unknowns, const slab *slab,
                        const int64_t cell[DC_AXES], double mean, long double totals[TOTALS]) {
    const int64_t at = dc_brick_find(slab->middle.brick, cell);
    const long double u = slab->middle.u[at];
    /* What the mask and the walls bring at u = 0 counts as a source. */
    long double inflow = 0, from_fixed = 0, diagonal = 0,
                f = (long double)slab->f[at] - mean - (slab->removed ? slab->removed[at] : 0);
    for (int side = 0; side < SIDES; side++) {
        const int axis = side / 2;
        int64_t next[] = {cell[0], cell[1], cell[2]};
        next[axis] = neighbour(grid, axis, cell[axis], side % 2);
        const long double dx = grid->spacing[axis], k = slab->middle.k[axis][at];
        const dc_face kind = grid->face[axis][side % 2];
        if (next[axis] < 0 && k > 0 && kind == DC_FLUX)
            f -= slab->flux[at] / dx;
        if (next[axis] < 0 && k > 0 && kind == DC_CONVECTIVE) {
            const long double wall =
                2 * k * slab->transfer[at] / (dx * (2 * k + dx * slab->transfer[at]));
            f -= wall * slab->ambient[at];
            inflow -= wall * u;
            diagonal += wall;
        }
        if (next[axis] < 0 || k == 0)
            continue;
        const piece *in = dc_range_holds(slab->middle.brick.axis[axis], next[axis])
                              ? &slab->middle
                              : &slab->side[side];
        const int64_t there = dc_brick_find(in->brick, next);
        const long double beyond = in->k[axis][there],
                          face = 2 * k * beyond / ((k + beyond) * dx * dx);
        const bool masked = in->mask[there] != 0 && dc_range_holds(unknowns.axis[axis], next[axis]);
        f -= masked ? face * in->u[there] : 0;
        inflow += face * ((masked ? 0 : in->u[there]) - u);
        from_fixed += dc_range_holds(unknowns.axis[axis], next[axis]) ? 0 : face * in->u[there];
        diagonal += face;
    }
    totals[RESIDUALS] += f - inflow;
    totals[RESIDUAL_SQUARES] += (f - inflow) * (f - inflow);
    totals[SOURCES] += f;
    totals[SOURCE_SQUARES] += f * f;
    totals[BOUNDARY_SQUARES] += from_fixed * from_fixed;
    totals[DIAGONAL] = diagonal > totals[DIAGONAL] ? diagonal : totals[DIAGONAL];
}

static void add_slab(const dc_grid *grid, const slab *slab, double mean,
                     long double totals[TOTALS]) {
    const dc_brick unknowns = dc_grid_unknowns(grid);
    const dc_range *range = slab->middle.brick.axis;
    int64_t cell[DC_AXES], at = 0;
    for (cell[0] = range[0].first; cell[0] < dc_range_end(range[0]); cell[0]++)
        for (cell[1] = range[1].first; cell[1] < dc_range_end(range[1]); cell[1]++)
            for (cell[2] = range[2].first; cell[2] < dc_range_end(range[2]); cell[2]++, at++) {
                const long double u = slab->middle.u[at], misfit = u - slab->boundary_values[at];
                totals[VALUES] += u;
                totals[VALUE_SQUARES] += u * u;
                double *const *k = slab->middle.k;
                if (dc_brick_find(unknowns, cell) >= 0 && slab->middle.mask[at] == 0 &&
                    k[0][at] + k[1][at] + k[2][at] > 0)
                    add_unknown(grid, unknowns, slab, cell, mean, totals);
                else
                    totals[MISFIT_SQUARES] += misfit * misfit;
            }
}

/* Sums of squares may overflow a double, so the ranks exchange long doubles. */
static dc_status reduce_totals(dc_team *team, long double totals[TOTALS]) {
    DC_SCOPED_ARENA(arena);
    long double(*all)[TOTALS] = dc_arena_alloc(&arena, team->size, sizeof *all, &team->error);
    if (!dc_team_agree(team)) {
        dc_team_allgather(team, totals, all, sizeof *all);
        for (total which = 0; which < TOTALS; which++) {
            totals[which] = 0;
            for (int rank = 0; rank < team->size; rank++)
                totals[which] = which == DIAGONAL ? fmaxl(totals[which], all[rank][which])
                                                  : totals[which] + all[rank][which];
        }
    }
    return team->error.status;
}

static dc_array_check check_totals(const dc_poisson_problem *problem, bool singular,
                                   long double totals[TOTALS]) {
    const long double cells = (long double)dc_grid_cells(&problem->grid);
    const long double size = sqrtl(totals[VALUE_SQUARES]);
    bool anchored = sqrtl(totals[MISFIT_SQUARES]) <= DBL_EPSILON * size;
    if (singular) {
        totals[RESIDUAL_SQUARES] -= totals[RESIDUALS] * totals[RESIDUALS] / cells;
        totals[SOURCE_SQUARES] -= totals[SOURCES] * totals[SOURCES] / cells;
        anchored = fabsl(totals[VALUES]) <= MEAN_LIMIT * size * sqrtl(cells);
    }
    const long double reference = totals[SOURCE_SQUARES] > 0     ? sqrtl(totals[SOURCE_SQUARES])
                                  : totals[BOUNDARY_SQUARES] > 0 ? sqrtl(totals[BOUNDARY_SQUARES])
                                                                 : 1;
    const long double rounding = DBL_EPSILON * 2 * totals[DIAGONAL] * size / reference;
    const long double residual = sqrtl(fabsl(totals[RESIDUAL_SQUARES])) / reference;
    /* The solver's own residual has a rounding error too, so the limit allows for one more. */
    return (dc_array_check){dc_grid_cells(&problem->grid),
                            anchored || isnan(residual) ? (double)residual : INFINITY,
                            (double)(fmaxl(problem->rtol, 4 * rounding) + rounding)};
}

dc_array_check dc_poisson_verify(dc_team *team, const dc_poisson_solver *solver,
                                 const dc_array *u) {
    const dc_poisson_problem *problem = solver->system.problem;
    const dc_brick own = dc_grid_block(&problem->grid, team->rank);
    long double totals[TOTALS] = {0};
    dc_brick brick = own;
    for (int64_t first = own.axis[0].first;
         first < dc_range_end(own.axis[0]) && !team->error.status; first += slab_planes(own)) {
        DC_SCOPED_ARENA(arena);
        brick.axis[0] = dc_range_overlap(own.axis[0], (dc_range){first, slab_planes(own)});
        slab slab = read_slab(problem, u, brick, &arena, &team->error);
        if (solver->removed)
            slab.removed = solver->removed +
                           (first - own.axis[0].first) * own.axis[1].count * own.axis[2].count;
        if (!team->error.status)
            add_slab(&problem->grid, &slab, solver->mean, totals);
    }
    return reduce_totals(team, totals) ? (dc_array_check){0}
                                       : check_totals(problem, solver->system.singular, totals);
}
