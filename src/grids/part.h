/* A rank's block of a grid: its fields on the device, and their transfers to and from the host.
 *
 * On the host a block has no halo and no padding. It is copied in slabs of whole planes. Nothing
 * here is collective, and errors go to the device. */
#pragma once

#include "device/device.h"
#include "grids/grid.h"

/* Its memory belongs to the device. */
typedef struct {
    dc_device *device;
    dc_precision precision;
    dc_storage storage;
    int64_t slab_planes;
    void *staging[2]; /* pinned; NULL on the CPU */
    dc_event *moved[2];
} dc_grid_part;

void dc_part_create(dc_grid_part *part, dc_device *device, dc_storage storage,
                    dc_precision precision);

int64_t dc_slab_bytes(const dc_storage *storage, dc_precision precision);

static inline int64_t dc_part_field_bytes(const dc_grid_part *part) {
    return part->storage.size * dc_real_bytes(part->precision);
}

static inline int64_t dc_part_host_bytes(const dc_grid_part *part) {
    return dc_brick_size(part->storage.own) * dc_real_bytes(part->precision);
}

/* These work on the first compute stream, and wait for it. An upload leaves the halo invalid. */
void dc_part_upload(dc_grid_part *part, void *field, const void *host);
void dc_part_download(dc_grid_part *part, const void *field, void *host);

/* Queues the computation of some stored planes, and returns where on the device they will begin. */
typedef const void *(*dc_slab_source)(const dc_grid_part *part, void *context, dc_range planes);

void dc_part_download_from(dc_grid_part *part, dc_slab_source source, void *context, void *host);
