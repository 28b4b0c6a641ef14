/* Steps one tile of a grid. Compiled for each instruction set and precision (host/simd.h). */
#include "host/grids/grid.h"
#include "host/simd.h"

#include "kernels/grids/stencil.h"

/* Returns the active cells of a row, and copies the other cells of `span`. `in` and `out` point at
 * the start of `span`. */
static inline dc_range copy_frozen(const dc_stencil_job *job, int64_t z, int64_t y, dc_range span,
                                   const real *in, real *out) {
    dc_range active = dc_range_overlap(span, job->active.axis[2]);
    if (!dc_range_holds(job->active.axis[0], z) || !dc_range_holds(job->active.axis[1], y) ||
        !active.count)
        active = (dc_range){span.first, 0};
    for (int64_t x = 0; x < active.first - span.first; x++)
        out[x] = in[x];
    for (int64_t x = dc_range_end(active) - span.first; x < span.count; x++)
        out[x] = in[x];
    return active;
}

static inline __attribute__((always_inline)) void step_row(const dc_stencil_job *given, int64_t z,
                                                           int64_t y, dc_range span, real *out,
                                                           const int form) {
    const dc_stencil_job job = *given; /* a copy, which no store can alias */
#pragma omp simd
    for (int64_t x = 0; x < span.count; x++)
        out[x] = dc_stencil_cell(&job, job.in, z, y, span.first + x, form);
}

#define FORMS_1(form)                                                                              \
    case form:                                                                                     \
        step_row(job, z, y, span, out, form);                                                      \
        break;
#define FORMS_4(form) FORMS_1(form) FORMS_1((form) + 1) FORMS_1((form) + 2) FORMS_1((form) + 3)
#define FORMS_16(form) FORMS_4(form) FORMS_4((form) + 4) FORMS_4((form) + 8) FORMS_4((form) + 12)

/* A loop for each form, since a test inside it would keep it from being vectorised. */
static void step_any_row(const dc_stencil_job *job, int64_t z, int64_t y, dc_range span,
                         real *out) {
    switch (job->form) {
        FORMS_16(0)
        FORMS_4(DC_FORM_LOSS | DC_FORM_SOURCE)
        FORMS_4(DC_FORM_LOSS | DC_FORM_SOURCE | DC_FORM_CAPACITY)
    default:
        step_row(job, z, y, span, out, job->form);
    }
}

static void step_once(const dc_stencil_job *job, dc_brick tile) {
    const dc_range span = tile.axis[2];
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++) {
            int64_t at = (z * job->extent[1] + y) * job->extent[2] + span.first;
            real *out = (real *)job->out + (at - job->out_shift);
            dc_range active = copy_frozen(job, z, y, span, (const real *)job->in + at, out);
            step_any_row(job, z, y, active, out + (active.first - span.first));
        }
}

/* Plain heat keeps three planes of each step between the first and the last. */
enum {
    KEPT_PITCH_2D = DC_TILE_WIDTH_2D + 3 * LANES + 2 * DC_MOST_FUSED_2D,
    KEPT_PITCH_3D = DC_TILE_WIDTH_3D + 3 * LANES + 2 * DC_MOST_FUSED_3D,
    KEPT_REALS =
        3 * (DC_MOST_FUSED_3D - 1) * (DC_TILE_ROWS_3D + 2 * DC_MOST_FUSED_3D) * KEPT_PITCH_3D
};
_Static_assert(3 * (DC_MOST_FUSED_2D - 1) * KEPT_PITCH_2D <= KEPT_REALS, "2-D needs more room");

/* The field after some of a tile's steps. */
typedef struct {
    real *reals;
    int64_t shift, plane, pitch;
    bool is_ring;
} level;

static inline real *cell_of(const level *level, int64_t z, int64_t y, int64_t x) {
    return level->reals +
           ((level->is_ring ? z % 3 : z) * level->plane + y * level->pitch + x - level->shift);
}

typedef struct {
    real weight[DC_AXES];
    const real *below, *centre, *above;
    int64_t pitch;
    real *out;
} row;

static inline __attribute__((always_inline)) void diffuse_cells(const row *row, int64_t first,
                                                                int64_t count, const bool three) {
    const real *centre = row->centre;
#pragma omp simd
    for (int64_t x = first; x < first + count; x++) {
        real sum = dc_diffuse(centre[x], row->weight[2], centre[x - 1], centre[x], centre[x + 1]);
        if (three)
            sum = dc_diffuse(sum, row->weight[1], centre[x - row->pitch], centre[x],
                             centre[x + row->pitch]);
        row->out[x] = dc_diffuse(sum, row->weight[0], row->below[x], centre[x], row->above[x]);
    }
}

/* The middle of the row goes in aligned vectors. One unaligned vector at each end overlaps them,
 * which only computes some cells twice. */
static inline __attribute__((always_inline)) void diffuse_row(const row row, int64_t count,
                                                              const bool three) {
    if (count < LANES) {
        diffuse_cells(&row, 0, count, three);
        return;
    }
    const int64_t first = (int64_t)(-(uintptr_t)row.out % VECTOR_BYTES / sizeof(real));
    diffuse_cells(&row, 0, LANES, three);
    diffuse_cells(&row, first, (count - first) & -(int64_t)LANES, three);
    diffuse_cells(&row, count - LANES, LANES, three);
}

static void diffuse_plane(const dc_stencil_job *job, const level *from, const level *to, int64_t z,
                          dc_range rows, dc_range span) {
    const real *below = cell_of(from, z - 1, rows.first, span.first),
               *centre = cell_of(from, z, rows.first, span.first),
               *above = cell_of(from, z + 1, rows.first, span.first);
    real *out = cell_of(to, z, rows.first, span.first);
    for (int64_t y = 0; y < rows.count; y++) {
        int64_t in = y * from->pitch, at = y * to->pitch;
        dc_range active = copy_frozen(job, z, rows.first + y, span, centre + in, out + at);
        in += active.first - span.first;
        at += active.first - span.first;
        const row row = {{(real)job->weight[0], (real)job->weight[1], (real)job->weight[2]},
                         below + in,
                         centre + in,
                         above + in,
                         from->pitch,
                         out + at};
        if (job->form & DC_FORM_3D)
            diffuse_row(row, active.count, true);
        else
            diffuse_row(row, active.count, false);
    }
}

/* Prefetches part of a row, so that memory stays busy during the steps that work in the cache. */
static void prefetch(const real *cells, int64_t count, int share, int shares) {
    enum { LINE = 64 / sizeof(real) };
    const int length = (int)count / shares;
    for (int x = share * length; x < (share + 1) * length; x += LINE)
        __builtin_prefetch(cells + x, 0, 2);
}

/* A wavefront: each new plane of the input lets every step advance by a plane. The earlier steps
 * cover a wider area, so that the tile needs nothing from its neighbours. */
static void diffuse_tile(const dc_stencil_job *job, dc_brick tile) {
    _Alignas(VECTOR_BYTES) real kept[KEPT_REALS];
    const int steps = job->steps, three = job->form & DC_FORM_3D;
    const int64_t pitch = (three ? KEPT_PITCH_3D : KEPT_PITCH_2D) / LANES * (int64_t)LANES;
    const dc_range rows = dc_range_grown(tile.axis[1], three ? steps : 0);
    const int64_t plane = job->extent[1] * job->extent[2];
    level levels[DC_MOST_FUSED_2D + 1] = {{(real *)job->in, 0, plane, job->extent[2], false}};
    for (int step = 1; step < steps; step++)
        levels[step] = (level){kept + 3 * rows.count * pitch * (step - 1),
                               rows.first * pitch + (tile.axis[2].first - steps) / LANES * LANES,
                               rows.count * pitch, pitch, true};
    levels[steps] = (level){job->out, job->out_shift, plane, job->extent[2], false};
    const dc_range fronts = dc_range_grown(tile.axis[0], steps - 1);
    for (int64_t front = fronts.first; front < dc_range_end(fronts); front++)
        for (int step = 1; step <= steps; step++) {
            const int64_t z = front - (step - 1), margin = steps - step;
            if (steps > 1 && !three && front + 1 < dc_range_end(fronts)) {
                const dc_range span = tile.axis[2];
                const int64_t next = dc_max(tile.axis[0].first, front + 2 - steps);
                prefetch(cell_of(&levels[0], front + 2, 0, span.first), span.count, step - 1,
                         steps);
                prefetch(cell_of(&levels[steps], next, 0, span.first), span.count, step - 1, steps);
            }
            if (z >= tile.axis[0].first - margin)
                diffuse_plane(job, &levels[step - 1], &levels[step], z,
                              dc_range_grown(tile.axis[1], three ? margin : 0),
                              dc_range_grown(tile.axis[2], margin));
        }
}

static void step_tile(const dc_stencil_job *job, dc_brick tile) {
    (dc_is_plain_heat(job) ? diffuse_tile : step_once)(job, tile);
}

const dc_grid_loops DC_SIMD_TABLE = {.step_tile = step_tile};
