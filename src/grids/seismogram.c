#include "grids/seismogram.h"

#include "io/arrays/sink.h"
#include "mpi/agree.h"

#include <string.h>

enum { CHUNK_VALUES = 1 << 18, MOST_CHUNK_ROWS = 1024 };

dc_status dc_traces_create(dc_traces *traces, dc_team *team, dc_grid_part *part, int64_t rows) {
    dc_device *device = part->device;
    const int64_t count = traces->count, bytes = dc_real_bytes(part->precision);
    traces->team = team;
    traces->part = part;
    traces->share = dc_split(rows, team->size, team->rank);
    traces->kept =
        dc_arena_alloc(&device->arena, traces->share.count, count * bytes, &device->error);
    traces->chunk_rows = dc_min(MOST_CHUNK_ROWS, dc_ceil_div(CHUNK_VALUES, count));
    traces->chunk = dc_device_alloc(device, DC_DEVICE_MEMORY, traces->chunk_rows * count * bytes);
    traces->pinned = dc_device_alloc(device, DC_PINNED_MEMORY, traces->chunk_rows * count * bytes);
    dc_clear(device, DC_STREAM_COMPUTE, traces->chunk, traces->chunk_rows * count * bytes);
    dc_piece *listed = dc_device_alloc(device, DC_PINNED_MEMORY, count * (int64_t)sizeof *listed);
    int64_t own = 0;
    for (int64_t i = 0; listed && i < count; i++) {
        const int64_t *cell = traces->cells[i];
        if (dc_brick_find(part->storage.own, cell) >= 0)
            listed[own++] = (dc_piece){
                {dc_storage_index(&part->storage, cell[0], cell[1], cell[2])}, {i}, {1, 1, 1}};
    }
    dc_piece *pieces = dc_device_alloc(device, DC_DEVICE_MEMORY, own * (int64_t)sizeof *pieces);
    dc_upload(device, DC_STREAM_COMPUTE, pieces, listed, own * (int64_t)sizeof *pieces);
    traces->sample = (dc_move_job){part->precision, .pieces = pieces, .count = own, .largest = 1};
    return dc_agree_on_device(team, device);
}

void dc_traces_sample(dc_traces *traces, const void *field) {
    if (!traces->count)
        return;
    dc_move_job job = traces->sample;
    job.from = field;
    job.to = (char *)traces->chunk + traces->waiting * traces->count * dc_real_bytes(job.precision);
    if (job.count)
        DC_LAUNCH(traces->part->device, grid->move, DC_STREAM_COMPUTE, &job);
    if (++traces->waiting == traces->chunk_rows)
        dc_traces_collect(traces);
}

void dc_traces_collect(dc_traces *traces) {
    if (!traces->waiting)
        return;
    dc_device *device = traces->part->device;
    const int64_t row = traces->count * dc_real_bytes(traces->part->precision);
    dc_download(device, DC_STREAM_COMPUTE, traces->pinned, traces->chunk, traces->waiting * row);
    dc_device_drain(device);
    dc_team_pool(traces->team, traces->pinned, traces->waiting * row);
    for (int64_t i = 0; i < traces->waiting; i++, traces->rows++)
        if (dc_range_holds(traces->share, traces->rows))
            memcpy((char *)traces->kept + (traces->rows - traces->share.first) * row,
                   (char *)traces->pinned + i * row, (size_t)row);
    traces->waiting = 0;
}

dc_brick dc_traces_own(const dc_traces *traces) {
    const dc_range rows = dc_range_overlap(traces->share, (dc_range){0, traces->rows});
    return (dc_brick){{{0, 1}, rows, {0, traces->count}}};
}

dc_status dc_traces_save(const dc_traces *traces, const char *path) {
    dc_team *team = traces->team;
    const dc_precision precision = traces->part->precision;
    dc_array_sink sink;
    dc_arena arena = {0};
    dc_stripes stripes;
    if (!dc_sink_create(team, &sink, path, (dc_shape){2, {traces->rows, traces->count}},
                        precision) &&
        !dc_stripes_gather(team, &stripes, (int64_t[]){1, traces->rows, traces->count},
                           dc_traces_own(traces), dc_real_bytes(precision), traces->kept, &arena))
        dc_sink_write_stripes(&sink, stripes, &team->error);
    dc_arena_free(&arena);
    return dc_sink_finish(team, &sink);
}
