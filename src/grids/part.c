#include "grids/part.h"

#include <string.h>

#define LARGEST_SLAB (16 * DC_MIB)

enum { FEWEST_SLABS = 32, SMALL_SLAB = 1 << 16 };

static int64_t plane_bytes(const dc_storage *storage, dc_precision precision) {
    return dc_size_product(storage->extent[1] * storage->extent[2], dc_real_bytes(precision));
}

static int64_t slab_planes(const dc_storage *storage, dc_precision precision) {
    const int64_t plane = dc_max(1, plane_bytes(storage, precision));
    const int64_t share = dc_size_product(plane, storage->extent[0]) / FEWEST_SLABS;
    return dc_max(1, dc_min(LARGEST_SLAB, dc_max(SMALL_SLAB, share)) / plane);
}

int64_t dc_slab_bytes(const dc_storage *storage, dc_precision precision) {
    return slab_planes(storage, precision) * plane_bytes(storage, precision);
}

void dc_part_create(dc_grid_part *part, dc_device *device, dc_storage storage,
                    dc_precision precision) {
    *part = (dc_grid_part){device, precision, storage, slab_planes(&storage, precision)};
    const int64_t bytes = dc_slab_bytes(&storage, precision);
    for (int i = 0; i < 2 && !dc_is_cpu(device); i++) {
        part->staging[i] = dc_device_alloc(device, DC_PINNED_MEMORY, bytes);
        part->moved[i] = dc_event_create(device, "slab moved");
        if (part->staging[i])
            memset(part->staging[i], 0, (size_t)bytes);
    }
}

static int64_t slab_count(const dc_grid_part *part) {
    return dc_ceil_div(part->storage.own.axis[0].count, part->slab_planes);
}

static dc_range planes_of(const dc_grid_part *part, int64_t slab) {
    const dc_range own = dc_storage_brick(&part->storage, part->storage.own).axis[0];
    return dc_range_overlap(own,
                            (dc_range){own.first + slab * part->slab_planes, part->slab_planes});
}

static void copy_rows(const dc_grid_part *part, int64_t slab, char *stored, char *host,
                      dc_direction direction) {
    const dc_storage *storage = &part->storage;
    const dc_brick own = dc_storage_brick(storage, storage->own);
    const int64_t bytes = dc_real_bytes(part->precision), rows = own.axis[1].count,
                  row = own.axis[2].count * bytes, count = planes_of(part, slab).count * rows;
    host += slab * part->slab_planes * rows * row;
#pragma omp parallel for if (count * row > SMALL_SLAB)
    for (int64_t i = 0; i < count; i++) {
        int64_t y = i / rows * storage->extent[1] + own.axis[1].first + i % rows;
        char *cells = stored + (y * storage->extent[2] + own.axis[2].first) * bytes;
        memcpy(direction == DC_UPLOAD ? cells : host + i * row,
               direction == DC_UPLOAD ? host + i * row : cells, (size_t)row);
    }
}

void dc_part_upload(dc_grid_part *part, void *field, const void *host) {
    dc_device *device = part->device;
    const int64_t plane = plane_bytes(&part->storage, part->precision);
    for (int64_t slab = 0; slab < slab_count(part) && !device->error.status; slab++) {
        const dc_range planes = planes_of(part, slab);
        char *to = (char *)field + planes.first * plane, *staging = part->staging[slab % 2];
        if (staging)
            dc_host_wait(device, part->moved[slab % 2]);
        copy_rows(part, slab, staging ? staging : to, (char *)host, DC_UPLOAD);
        if (staging) {
            dc_upload(device, DC_STREAM_COMPUTE, to, staging, planes.count * plane);
            dc_event_record(device, DC_STREAM_COMPUTE, part->moved[slab % 2]);
        }
    }
    dc_device_drain(device);
}

void dc_part_download_from(dc_grid_part *part, dc_slab_source source, void *context, void *host) {
    dc_device *device = part->device;
    const int64_t plane = plane_bytes(&part->storage, part->precision), slabs = slab_count(part);
    for (int64_t slab = 0; !part->staging[0] && slab < slabs && !device->error.status; slab++)
        copy_rows(part, slab, (char *)source(part, context, planes_of(part, slab)), host,
                  DC_DOWNLOAD);
    for (int64_t slab = 0; part->staging[0] && slab <= slabs && !device->error.status; slab++) {
        if (slab < slabs) {
            const dc_range planes = planes_of(part, slab);
            dc_download(device, DC_STREAM_COMPUTE, part->staging[slab % 2],
                        source(part, context, planes), planes.count * plane);
            dc_event_record(device, DC_STREAM_COMPUTE, part->moved[slab % 2]);
        }
        if (slab) {
            dc_host_wait(device, part->moved[(slab - 1) % 2]);
            copy_rows(part, slab - 1, part->staging[(slab - 1) % 2], host, DC_DOWNLOAD);
        }
    }
}

static const void *stored_slab(const dc_grid_part *part, void *field, dc_range planes) {
    return (char *)field + planes.first * plane_bytes(&part->storage, part->precision);
}

void dc_part_download(dc_grid_part *part, const void *field, void *host) {
    dc_part_download_from(part, stored_slab, (void *)field, host);
}
