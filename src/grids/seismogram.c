#include "grids/seismogram.h"

#include "grids/quantity.h"
#include "io/picture/plot.h"
#include "io/png.h"
#include "mpi/agree.h"

#include <string.h>

enum { CHUNK_VALUES = 1 << 18, MOST_CHUNK_ROWS = 1024 };

/* Lists those of this rank, unless `listed` is NULL, and counts them. */
static int64_t list_receivers(const dc_seismogram *seismogram, const dc_grid *grid, int reach,
                              dc_receiver *listed) {
    const dc_storage *storage = &seismogram->part->storage;
    int64_t own = 0, cell[DC_AXES];
    for (int64_t i = 0; i < seismogram->count; i++) {
        dc_nearest_cell(&seismogram->places[i], cell);
        if (dc_brick_find(storage->own, cell) < 0)
            continue;
        for (int axis = 0; listed && axis < DC_AXES; axis++) {
            listed[own].column = i;
            listed[own].taps[axis] = dc_taps_at(grid, axis, seismogram->places[i].at[axis], reach);
            listed[own].taps[axis].first -= storage->origin[axis];
        }
        own++;
    }
    return own;
}

dc_status dc_seismogram_create(dc_seismogram *seismogram, dc_team *team, dc_grid_part *part,
                               const dc_grid *grid, int reach, int64_t rows) {
    dc_device *device = part->device;
    const int64_t count = seismogram->count, bytes = dc_real_bytes(part->precision);
    seismogram->team = team;
    seismogram->part = part;
    seismogram->share = dc_split(rows, team->size, team->rank);
    seismogram->kept =
        dc_arena_alloc(&device->arena, seismogram->share.count, count * bytes, &device->error);
    seismogram->chunk_rows = dc_min(MOST_CHUNK_ROWS, dc_ceil_div(CHUNK_VALUES, count));
    const int64_t chunk_bytes = seismogram->chunk_rows * count * bytes;
    seismogram->chunk = dc_device_zeros(device, chunk_bytes);
    seismogram->pinned = dc_device_alloc(device, DC_PINNED_MEMORY, chunk_bytes);
    const int64_t own = list_receivers(seismogram, grid, reach, NULL),
                  *extent = part->storage.extent;
    dc_receiver *listed = dc_device_alloc(device, DC_PINNED_MEMORY, own * (int64_t)sizeof *listed),
                *receivers =
                    dc_device_alloc(device, DC_DEVICE_MEMORY, own * (int64_t)sizeof *listed);
    list_receivers(seismogram, grid, reach, listed);
    dc_upload(device, DC_STREAM_COMPUTE, receivers, listed, own * (int64_t)sizeof *listed);
    seismogram->sample = (dc_sample_job){
        part->precision, {extent[0], extent[1], extent[2]}, .receivers = receivers, .count = own};
    return dc_agree_on_device(team, device);
}

void dc_seismogram_sample(dc_seismogram *seismogram, const void *field) {
    if (!seismogram->count)
        return;
    dc_sample_job job = seismogram->sample;
    job.field = field;
    job.row = (char *)seismogram->chunk +
              seismogram->waiting * seismogram->count * dc_real_bytes(job.precision);
    if (job.count)
        DC_LAUNCH(seismogram->part->device, DC_STREAM_COMPUTE, grid_sample, &job);
    if (++seismogram->waiting == seismogram->chunk_rows)
        dc_seismogram_collect(seismogram);
}

void dc_seismogram_collect(dc_seismogram *seismogram) {
    if (!seismogram->waiting)
        return;
    dc_device *device = seismogram->part->device;
    const int64_t row = seismogram->count * dc_real_bytes(seismogram->part->precision);
    dc_download(device, DC_STREAM_COMPUTE, seismogram->pinned, seismogram->chunk,
                seismogram->waiting * row);
    dc_device_drain(device);
    dc_team_allgather_in_place(seismogram->team, seismogram->pinned, seismogram->waiting * row);
    for (int64_t i = 0; i < seismogram->waiting; i++, seismogram->rows++)
        if (dc_range_holds(seismogram->share, seismogram->rows))
            memcpy((char *)seismogram->kept + (seismogram->rows - seismogram->share.first) * row,
                   (char *)seismogram->pinned + i * row, (size_t)row);
    seismogram->waiting = 0;
}

dc_brick dc_seismogram_own(const dc_seismogram *seismogram) {
    const dc_range rows = dc_range_overlap(seismogram->share, (dc_range){0, seismogram->rows});
    return (dc_brick){{{0, 1}, rows, {0, seismogram->count}}};
}

dc_status dc_seismogram_save(const dc_seismogram *seismogram, const char *path) {
    dc_team *team = seismogram->team;
    const dc_shape shape = {2, {seismogram->rows, seismogram->count}};
    dc_array_sink sink;
    if (!dc_sink_create(team, &sink, path, shape, seismogram->part->precision))
        dc_brick_write(team, &sink, 0, (int64_t[]){1, seismogram->rows, seismogram->count},
                       dc_seismogram_own(seismogram), seismogram->kept);
    return dc_sink_finish(team, &sink);
}

/* The extremes of each stretch of time, which do not depend on how the ranks share the rows. */
static void thin(const dc_seismogram *seismogram, const dc_time_plot *plot, double *low,
                 double *high) {
    const int64_t cells = (int64_t)plot->stretches * plot->columns;
    const dc_range own = dc_seismogram_own(seismogram).axis[1];
    for (int64_t i = 0; i < cells; i++) {
        low[i] = INFINITY;
        high[i] = -INFINITY;
    }
    for (int64_t row = 0; row < own.count; row++)
        for (int64_t column = 0; column < plot->columns; column++) {
            const int64_t at =
                (own.first + row) * plot->stretches / seismogram->rows * plot->columns + column;
            const double value =
                dc_real_at(seismogram->kept, seismogram->part->precision,
                           row * seismogram->count + column * seismogram->count / plot->columns);
            low[at] = fmin(low[at], value + 0.0); /* -0 and 0 have no order */
            high[at] = fmax(high[at], value + 0.0);
        }
    dc_team_allreduce_reals(seismogram->team, DC_MIN, low, cells);
    dc_team_allreduce_reals(seismogram->team, DC_MAX, high, cells);
}

dc_status dc_seismogram_plot(const dc_seismogram *seismogram, const char *path, double interval,
                             int width, dc_colour_map map) {
    enum { MOST_ALONG = 1000 };
    dc_team *team = seismogram->team;
    dc_time_plot plot = {.series = seismogram->count,
                         .columns = (int)dc_min(seismogram->count, MOST_ALONG),
                         .stretches = (int)dc_min(seismogram->rows, MOST_ALONG),
                         .duration = (double)(seismogram->rows - 1) * interval,
                         .series_name = "receiver",
                         .map = map};
    const int64_t cells = (int64_t)plot.stretches * plot.columns;
    DC_SCOPED_ARENA(arena);
    dc_canvas canvas = {width, width * 3 / 4};
    double *low = dc_arena_alloc(&arena, 2 * cells, sizeof *low, &team->error);
    float *levels = dc_arena_alloc(&arena, cells, sizeof *levels, &team->error);
    canvas.pixel = dc_arena_alloc(&arena, team->rank ? 0 : (int64_t)canvas.width * canvas.height,
                                  sizeof *canvas.pixel, &team->error);
    DC_TRY(dc_team_agree(team));
    plot.low = low;
    plot.high = low + cells;
    thin(seismogram, &plot, low, low + cells);
    int64_t bytes = 0;
    const void *png = NULL;
    if (!team->rank) {
        dc_paint_time_plot(&canvas, &plot, levels);
        png = dc_png_of_canvas(&canvas, &arena, &bytes, &team->error);
    }
    return dc_shared_save(team, path, png, bytes);
}
