/* A wave's loops over one tile. Compiled for each instruction set and precision (host/simd.h). */
#include "host/grids/wave.h"
#include "host/simd.h"

#include "kernels/grids/wave_cell.h"

#define INLINED static inline __attribute__((always_inline))

typedef struct {
    real weight[DC_AXES][DC_LONGEST_REACH], blend[3];
    int64_t plane, pitch;
    const real *in, *before, *speed;
} stencil;

/* The hardware does not foresee rows that are short and many, so they are asked for early. */
enum { ROWS_AHEAD = 2, SHORT_ROWS_AHEAD = 8, LINE = 64 / sizeof(real) };

/* The cells may lie beyond the field, where no pointer may be moved to. */
INLINED void prefetch(const real *field, int64_t at, int64_t count) {
    for (int64_t x = 0; field && x < count + LINE - 1; x += LINE)
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        __builtin_prefetch((const void *)((uintptr_t)field + sizeof(real) * (uintptr_t)(at + x)));
}

/* The index of the cell 0 of a row that the tile takes a little later. */
INLINED int64_t row_ahead(const dc_wave_job *job, dc_brick tile, int64_t z, int64_t y, int rows) {
    const dc_range up = tile.axis[1];
    if (up.count < rows)
        return ((z + rows) * job->extent[1] + y) * job->extent[2];
    const bool wraps = y + rows >= dc_range_end(up);
    return ((z + wraps) * job->extent[1] + y + rows - wraps * up.count) * job->extent[2];
}

INLINED real add_axis(const stencil *stencil, const real *u, int axis, int64_t stride, real sum,
                      const int reach) {
    DC_UNROLLED
    for (int64_t j = 1; j <= reach; j++)
        sum = dc_diffuse(sum, stencil->weight[axis][j - 1], u[-j * stride], *u, u[j * stride]);
    return sum;
}

INLINED void step_cells(const stencil *stencil, int64_t at, int64_t count, real *out,
                        const int reach, const bool three, const bool varied) {
#pragma omp simd
    for (int64_t x = 0; x < count; x++) {
        const real *u = stencil->in + at + x;
        real sum = add_axis(stencil, u, 2, 1, 0, reach);
        if (three)
            sum = add_axis(stencil, u, 1, stencil->pitch, sum, reach);
        sum = add_axis(stencil, u, 0, stencil->plane, sum, reach);
        out[x] = dc_leapfrog(stencil->before[at + x], *u, varied ? stencil->speed[at + x] : 1, sum,
                             stencil->blend);
    }
}

/* The middle of the row goes in aligned vectors. An unaligned one at each end overlaps them. Those
 * two are computed first and stored last, since the row may overwrite the wave before. */
INLINED void step_row(const stencil *given, int64_t at, int64_t count, real *out, const int reach,
                      const bool three, const bool varied) {
    const stencil own = *given; /* a copy, which no store can alias */
    if (count < LANES) {
        for (int64_t x = 0; x < count; x++)
            step_cells(&own, at + x, 1, out + x, reach, three, varied);
        return;
    }
    real ends[2][LANES];
    const int64_t first = (int64_t)(-(uintptr_t)out % VECTOR_BYTES / sizeof(real));
    for (int end = 0; end < 2; end++)
        step_cells(&own, at + end * (count - LANES), LANES, ends[end], reach, three, varied);
    step_cells(&own, at + first, (count - first) & -(int64_t)LANES, out + first, reach, three,
               varied);
    memcpy(out, ends[0], sizeof *ends);
    memcpy(out + count - LANES, ends[1], sizeof *ends);
}

/* A loop for each form, since a test inside it would keep it from being vectorised. */
#define FORM(reach, three, varied) (4 * (reach) + 2 * (three) + (varied))
#define EACH_FORM_OF(X, reach) X(reach, 0, 0) X(reach, 0, 1) X(reach, 1, 0) X(reach, 1, 1)
#define EACH_FORM(X) EACH_FORM_OF(X, 1) EACH_FORM_OF(X, 2) EACH_FORM_OF(X, 4)
#define DEFINE_ROW(reach, three, varied)                                                           \
    static void step_row_##reach##three##varied(const stencil *stencil, int64_t at, int64_t count, \
                                                real *out) {                                       \
        step_row(stencil, at, count, out, reach, three, varied);                                   \
    }
#define LIST_ROW(reach, three, varied)                                                             \
    [FORM(reach, three, varied)] = step_row_##reach##three##varied,

EACH_FORM(DEFINE_ROW)

static void step_tile(const dc_wave_job *job, dc_brick tile) {
    static void (*const rows[])(const stencil *, int64_t, int64_t, real *) = {EACH_FORM(LIST_ROW)};
    stencil stencil = {.plane = dc_wave_stride(job, 0),
                       .pitch = dc_wave_stride(job, 1),
                       .in = job->in,
                       .before = job->before,
                       .speed = job->speed};
    for (int i = 0; i < 3; i++) {
        stencil.blend[i] = (real)job->blend[i];
        for (int j = 0; j < job->reach; j++)
            stencil.weight[i][j] = (real)job->weight[i][j];
    }
    const dc_range span = tile.axis[2], active = dc_range_overlap(span, job->active.axis[2]);
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++) {
            const int64_t at = z * stencil.plane + y * stencil.pitch;
            const bool moves = active.count && dc_range_holds(job->active.axis[0], z) &&
                               dc_range_holds(job->active.axis[1], y);
            const dc_range moving = moves ? active : (dc_range){span.first, 0};
            if (job->three) {
                const int64_t ahead = row_ahead(job, tile, z, y, ROWS_AHEAD) + span.first;
                prefetch(stencil.in, ahead + job->reach * stencil.plane, span.count);
                prefetch(stencil.in, ahead + job->reach * stencil.pitch, span.count);
                prefetch(stencil.before, ahead, span.count);
                prefetch(stencil.speed, ahead, span.count);
            }
            real *out = (real *)job->out + (at - job->out_shift);
            for (int64_t x = span.first; x < moving.first; x++)
                out[x] = stencil.in[at + x];
            for (int64_t x = dc_range_end(moving); x < dc_range_end(span); x++)
                out[x] = stencil.in[at + x];
            rows[FORM(job->reach, job->three, job->speed != NULL)](
                &stencil, at + moving.first, moving.count, out + moving.first);
        }
}

/* Across the last axis a layer's rows are short, so its vectors are. */
INLINED void absorb_rows(const dc_wave_edge_job *given, dc_brick tile, const bool last_axis,
                         const int reach, const bool varied, const bool trial) {
    const dc_wave_edge_job job = *given;
    const int64_t first = tile.axis[2].first, end = dc_range_end(tile.axis[2]);
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++) {
            const dc_layer_row row = dc_layer_row_at(given, z, y, job.axis);
            const int64_t ahead =
                row_ahead(&job.wave, tile, z, y, last_axis ? SHORT_ROWS_AHEAD : ROWS_AHEAD) + first;
            prefetch(job.wave.in, ahead + (last_axis ? -reach : reach * row.stride),
                     end - first + 2 * (int64_t)reach);
            prefetch(job.wave.before, ahead, end - first);
            prefetch(job.wave.speed, ahead, end - first);
            if (last_axis) {
#pragma omp simd simdlen(4)
                for (int64_t x = first; x < end; x++)
                    dc_absorb(&job, job.wave.in, &row, x, true, reach, varied, trial);
                continue;
            }
#pragma omp simd
            for (int64_t x = first; x < end; x++)
                dc_absorb(&job, job.wave.in, &row, x, false, reach, varied, trial);
        }
}

#define ABSORB_FORM(reach, last, varied)                                                           \
    case FORM(reach, last, varied):                                                                \
        absorb_rows(job, tile, last, reach, varied, false);                                        \
        break;

static void absorb_tile(const dc_wave_edge_job *job, dc_brick tile) {
    const bool last_axis = job->axis == 2, varied = job->wave.speed != NULL;
    switch (job->wave.trial ? 0 : FORM(job->wave.reach, last_axis, varied)) {
        EACH_FORM(ABSORB_FORM)
    default:
        absorb_rows(job, tile, last_axis, job->wave.reach, varied, true);
    }
}

INLINED void weigh_rows(const dc_wave_job *given, dc_brick tile, const int reach, const bool three,
                        const bool varied) {
    const dc_wave_job job = *given;
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++) {
            const int64_t first = dc_wave_index(&job, (int64_t[]){z, y, tile.axis[2].first});
#pragma omp simd
            for (int64_t at = first; at < first + tile.axis[2].count; at++)
                dc_weigh(&job, job.in, at, reach, three, varied);
        }
}

#define WEIGH_FORM(reach, three, varied)                                                           \
    case FORM(reach, three, varied):                                                               \
        weigh_rows(job, tile, reach, three, varied);                                               \
        break;

static void weigh_tile(const dc_wave_job *job, dc_brick tile) {
    switch (FORM(job->reach, job->three, job->speed != NULL)) {
        EACH_FORM(WEIGH_FORM)
    default:
        break;
    }
}

INLINED void run_cells(const dc_wave_edge_job *given, dc_brick tile,
                       const dc_wave_operation operation) {
    const dc_wave_edge_job job = *given;
    for (int64_t z = tile.axis[0].first; z < dc_range_end(tile.axis[0]); z++)
        for (int64_t y = tile.axis[1].first; y < dc_range_end(tile.axis[1]); y++)
            for (int64_t x = tile.axis[2].first; x < dc_range_end(tile.axis[2]); x++)
                dc_edge_cell(&job, operation, job.wave.out, z, y, x);
}

/* The operations that come with every step have loops of their own. */
static void edge_tile(const dc_wave_edge_job *job, dc_brick tile) {
    if (job->operation == DC_WAVE_ABSORB)
        absorb_tile(job, tile);
    else if (job->operation == DC_WAVE_WEIGH)
        weigh_tile(&job->wave, tile);
    else if (job->operation == DC_WAVE_REFLECT)
        run_cells(job, tile, DC_WAVE_REFLECT);
    else if (job->operation == DC_WAVE_BOUNCE)
        run_cells(job, tile, DC_WAVE_BOUNCE);
    else
        run_cells(job, tile, job->operation);
}

const dc_wave_loops DC_SIMD_TABLE = {step_tile, edge_tile};
