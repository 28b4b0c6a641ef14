#include "api/card_arrays.h"

#include "api/cached_device.h"
#include "mpi/agree.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

void distcompute_await_stream(distcompute_context *context, void *stream) {
    if (context && context->stream_count <= DC_MOST_CALLER_STREAMS)
        context->streams[context->stream_count++ % DC_MOST_CALLER_STREAMS] = (uintptr_t)stream;
}

static bool has_values(const dc_caller_array *array) {
    return array->values && array->count;
}

/* Asking CUDA would start it, which a call on the host's arrays must not pay for. Containers often
 * forbid process_vm_readv, so this writes a byte into a pipe. */
static bool host_can_read(const dc_caller_array *array) {
    int ends[2];
    if (!has_values(array) || pipe2(ends, O_CLOEXEC))
        return true;
    const bool readable = write(ends[1], array->values, 1) == 1 || errno != EFAULT;
    close(ends[0]);
    close(ends[1]);
    return readable;
}

static void locate(dc_team *team, dc_device *device, dc_caller_array *array) {
    const int card = has_values(array) ? dc_device_card_of(device, array->values) : -1;
    array->on_card = card >= 0;
    if (array->on_card && card != device->card)
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, %s is on GPU %d, and the context computes on GPU %d; move it, or "
                     "make the context with that card",
                     team->rank, array->name, card, device->card);
    if (array->on_card && (uintptr_t)array->values % sizeof(double))
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, %s is on the GPU, and not aligned to 8 bytes; pass a copy",
                     team->rank, array->name);
    if (!array->on_card && !host_can_read(array))
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, %s is not in the host's memory, %s",
                     team->rank, array->name,
                     dc_is_cpu(device) ? "and the context has no GPU; copy it to the host"
                                       : "nor in a GPU's");
}

dc_cached_device *dc_find_card_arrays(distcompute_context *context, dc_caller_array *arrays,
                                      int count) {
    dc_team *team = &context->team;
    bool may_be = context->stream_count > 0;
    for (int i = 0; i < count; i++)
        may_be |= !host_can_read(&arrays[i]);
    dc_cached_device *cached = dc_team_allreduce_integer(team, DC_MAX, may_be)
                                   ? dc_cached_device_acquire(context, true)
                                   : NULL;
    if (!cached)
        return NULL;
    dc_device *device = &cached->job.device;
    for (int i = 0; i < count; i++)
        locate(team, device, &arrays[i]);
    if (context->stream_count && dc_is_cpu(device))
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, the arrays come from a CUDA stream, and the context has no GPU; "
                     "copy them to the host",
                     team->rank);
    if (context->stream_count > DC_MOST_CALLER_STREAMS)
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, a call awaits %d streams at most",
                     team->rank, DC_MOST_CALLER_STREAMS);
    for (int i = 0; !team->error.status && i < dc_max(1, context->stream_count); i++)
        dc_device_await_caller(device, context->stream_count ? context->streams[i] : 0);
    if (!dc_agree_on_device(team, device))
        return cached;
    dc_cached_device_release(cached);
    return NULL;
}
