/* One pair of tiles on one core. Compiled for each instruction set and precision (host/simd.h).
 *
 * Two row bodies at a time meet whole vectors of column bodies. Their sums stay in registers, and
 * the columns' reactions in the first-level cache. */
#include "host/particles/gravity.h"
#include "host/simd.h"
#include "kernels/particles/gravity_math.h"
#include "kernels/particles/spline.h"

#define PRECISION (DC_SIMD_DOUBLE ? DC_DOUBLE : DC_SINGLE)
#define FORCE_INLINE static inline __attribute__((always_inline))

enum { TILE = DC_FIELD_BYTES / sizeof(real), VECTORS = TILE / LANES, ROWS = 2 };

typedef enum { MUTUAL, ONE_SIDED, DIAGONAL } pair_kind;

/* The columns' masses and softenings as one row body sees them. */
typedef struct {
    vector mass[VECTORS], softening2[VECTORS];
} column_view;

FORCE_INLINE inverse_distance invert_spline(vector r2, vector softening2) {
    const vector reach2 = dc_spline_reach2(softening2);
    const inverse_distance inverse = invert(larger(reach2, r2));
    if (!any_below(r2, reach2))
        return inverse;
    vector shape[DC_SHAPES];
    dc_spline_shapes(r2, reach2, inverse.plain, shape);
    return (inverse_distance){inverse.cubed * shape[DC_SHAPE_PULL],
                              inverse.plain * shape[DC_SHAPE_DEPTH]};
}

FORCE_INLINE void meet_rows(const dc_body_tile *rows, int first, const dc_body_tile *columns,
                            const column_view *const views[ROWS], int components, pair_kind kind,
                            bool spline, dc_partial_sums *action,
                            vector (*restrict reaction)[VECTORS]) {
    const vector *position = dc_tile_array(columns, DC_X);
    const int vectors = ((int)columns->count + LANES - 1) / LANES;
    vector body[ROWS][DC_TILE_FIELDS], sum[ROWS][4] = {{{0}}};
    for (int row = 0; row < ROWS; row++)
        for (int field = 0; field < DC_TILE_FIELDS; field++)
            body[row][field] = splat(((const real *)dc_tile_array(rows, field))[first + row]);

    for (int v = 0; v < vectors; v++) {
        vector back[4] = {{0}};
        for (int c = 0; kind == MUTUAL && c < components; c++)
            back[c] = reaction[c][v];
#pragma GCC unroll 2
        for (int row = 0; row < ROWS; row++) {
            const column_view *view = views[kind == DIAGONAL ? row : 0];
            const vector softening2 = larger(body[row][DC_SOFTENING2], view->softening2[v]);
            vector gap[3], r2 = spline ? splat(0) : softening2;
            for (int axis = 0; axis < 3; axis++) {
                gap[axis] = position[axis * VECTORS + v] - body[row][axis];
                r2 = mul_add(gap[axis], gap[axis], r2);
            }
            inverse_distance inverse = spline ? invert_spline(r2, softening2) : invert(r2);
            vector pull = view->mass[v] * inverse.cubed, push = body[row][DC_MASS] * inverse.cubed;
            for (int axis = 0; axis < 3; axis++) {
                sum[row][axis] = mul_add(pull, gap[axis], sum[row][axis]);
                back[axis] = mul_add(-push, gap[axis], back[axis]);
            }
            sum[row][3] = mul_add(view->mass[v], inverse.plain, sum[row][3]);
            back[3] = mul_add(body[row][DC_MASS], inverse.plain, back[3]);
        }
        for (int c = 0; kind == MUTUAL && c < components; c++)
            reaction[c][v] = back[c];
    }
    for (int row = 0; row < ROWS; row++)
        for (int c = 0; c < components; c++)
            action->value[c][first + row] = lane_sum(sum[row][c]);
}

/* On the diagonal, each row body sees a copy of its own tile in which it has no mass. */
FORCE_INLINE void meet_itself(const dc_body_tile *tile, int components, bool spline,
                              dc_partial_sums *action) {
    const column_view *real_view = dc_tile_array(tile, DC_MASS);
    size_t used = sizeof(vector) * (size_t)((tile->count + LANES - 1) / LANES);
    column_view copy[ROWS];
    const column_view *const views[ROWS] = {&copy[0], &copy[1]};
    for (int row = 0; row < ROWS; row++) {
        memcpy(copy[row].mass, real_view->mass, used);
        memcpy(copy[row].softening2, real_view->softening2, used);
    }
    for (int first = 0; first < tile->count; first += ROWS) {
        int v = first / LANES;
        for (int row = 0; row < ROWS; row++) {
            copy[row].mass[v][(first + row) % LANES] = 0;
            copy[row].softening2[v][(first + row) % LANES] = 1;
        }
        meet_rows(tile, first, tile, views, components, DIAGONAL, spline, action, NULL);
        for (int row = 0; row < ROWS; row++) {
            copy[row].mass[v] = real_view->mass[v];
            copy[row].softening2[v] = real_view->softening2[v];
        }
    }
}

FORCE_INLINE void meet_tiles(const dc_body_tile *rows, const dc_body_tile *columns, int components,
                             bool spline, dc_partial_sums *action, dc_partial_sums *reaction) {
    const column_view *const views[ROWS] = {dc_tile_array(columns, DC_MASS)};
    if (rows == columns) {
        meet_itself(rows, components, spline, action);
    } else if (!reaction) {
        for (int first = 0; first < rows->count; first += ROWS)
            meet_rows(rows, first, columns, views, components, ONE_SIDED, spline, action, NULL);
    } else {
        vector back[4][VECTORS] = {{{0}}};
        for (int first = 0; first < rows->count; first += ROWS)
            meet_rows(rows, first, columns, views, components, MUTUAL, spline, action, back);
        for (int c = 0; c < components; c++)
            for (int lane = 0; lane < TILE; lane++)
                reaction->value[c][lane] = ((const real *)back[c])[lane];
    }
}

static void interact_plummer(const dc_body_tile *rows, const dc_body_tile *columns, int components,
                             dc_partial_sums *action, dc_partial_sums *reaction) {
    if (components == 4)
        meet_tiles(rows, columns, 4, false, action, reaction);
    else
        meet_tiles(rows, columns, 3, false, action, reaction);
}

static void interact_spline(const dc_body_tile *rows, const dc_body_tile *columns, int components,
                            dc_partial_sums *action, dc_partial_sums *reaction) {
    if (components == 4)
        meet_tiles(rows, columns, 4, true, action, reaction);
    else
        meet_tiles(rows, columns, 3, true, action, reaction);
}

static int deposit(int64_t *restrict sums, const dc_partial_sums *restrict partial, int components,
                   int count) {
    int64_t unfit = TILE;
    for (int c = 0; c < components; c++, sums += dc_component_words(PRECISION)) {
#pragma omp simd reduction(min : unfit)
        for (int64_t lane = 0; lane < count; lane++) {
            double rest = partial->value[c][lane], unit = dc_top_limb_unit(PRECISION);
            bool fits = dc_fits_sum(rest, PRECISION);
            int64_t blamed = fits ? TILE : lane;
            unfit = blamed < unfit ? blamed : unfit;
            rest = fits ? rest : 0;
#pragma GCC unroll 5
            for (int64_t limb = 0; limb < dc_limbs(PRECISION); limb++) {
                sums[limb * TILE + lane] += dc_take_limb(&rest, unit);
                unit *= 1 / DC_LIMB_RADIX;
            }
        }
    }
    return unfit < TILE ? (int)unfit : -1;
}

const dc_tile_kernels DC_SIMD_TABLE = {interact_plummer, interact_spline, deposit};
