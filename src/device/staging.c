#include "device/staging.h"

#include <string.h>

void dc_copy_staged(dc_device *device, dc_direction direction, void *to, const void *from,
                    int64_t bytes, int64_t piece) {
    const dc_device_mark mark = dc_device_now(device);
    void *pinned = dc_device_alloc(device, DC_PINNED_MEMORY, dc_min(bytes, piece));
    for (int64_t done = 0; done < bytes && !device->error.status; done += piece) {
        const int64_t part = dc_min(piece, bytes - done);
        if (direction == DC_UPLOAD)
            dc_upload(device, DC_STREAM_COMPUTE, (char *)to + done,
                      memcpy(pinned, (const char *)from + done, (size_t)part), part);
        else
            dc_download(device, DC_STREAM_COMPUTE, pinned, (const char *)from + done, part);
        dc_device_drain(device);
        if (direction == DC_DOWNLOAD)
            memcpy((char *)to + done, pinned, (size_t)part);
    }
    dc_device_release(device, mark);
}

void *dc_copy_to_card(dc_device *device, const void *from, int64_t bytes) {
    void *to = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    dc_copy_staged(device, DC_UPLOAD, to, from, bytes, DC_STAGING_BYTES);
    return to;
}

const void *dc_lend_to_device(dc_device *device, const void *from, int64_t bytes) {
    return dc_is_cpu(device) ? from : dc_copy_to_card(device, from, bytes);
}

void dc_copy_from_card(dc_device *device, void *to, const void *from, int64_t bytes) {
    dc_copy_staged(device, DC_DOWNLOAD, to, from, bytes, DC_STAGING_BYTES);
}

dc_twin dc_twin_create(dc_device *device, int64_t bytes) {
    void *memory = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    return (dc_twin){dc_is_cpu(device) ? memory : dc_device_alloc(device, DC_PINNED_MEMORY, bytes),
                     memory};
}

void dc_twin_send(dc_device *device, dc_twin twin, int64_t bytes) {
    if (twin.host != twin.device)
        dc_upload(device, DC_STREAM_COMPUTE, twin.device, twin.host, bytes);
}

void dc_twin_fetch(dc_device *device, dc_twin twin, int64_t bytes) {
    if (twin.host != twin.device)
        dc_download(device, DC_STREAM_COMPUTE, twin.host, twin.device, bytes);
    dc_device_drain(device);
}
