#include "formula/staging.h"

#include <string.h>

static void copy(dc_device *device, dc_direction direction, char *to, const char *from,
                 int64_t bytes) {
    const dc_device_mark mark = dc_device_now(device);
    void *pinned = dc_device_alloc(device, DC_PINNED_MEMORY, dc_min(bytes, DC_STAGING_BYTES));
    for (int64_t done = 0; done < bytes && !device->error.status; done += DC_STAGING_BYTES) {
        const int64_t piece = dc_min(DC_STAGING_BYTES, bytes - done);
        if (direction == DC_UPLOAD)
            dc_upload(device, DC_STREAM_COMPUTE, to + done,
                      memcpy(pinned, from + done, (size_t)piece), piece);
        else
            dc_download(device, DC_STREAM_COMPUTE, pinned, from + done, piece);
        dc_device_drain(device);
        if (direction == DC_DOWNLOAD)
            memcpy(to + done, pinned, (size_t)piece);
    }
    dc_device_release(device, mark);
}

void *dc_copy_to_card(dc_device *device, const void *from, int64_t bytes) {
    void *to = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    copy(device, DC_UPLOAD, to, from, bytes);
    return to;
}

void dc_copy_from_card(dc_device *device, void *to, const void *from, int64_t bytes) {
    copy(device, DC_DOWNLOAD, to, from, bytes);
}
