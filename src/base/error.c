#include "base/error.h"

#include <errno.h>
#include <string.h>

void dc_error_set(dc_error *error, dc_status status, const char *format, ...) {
    if (error->status)
        return;
    DC_FORMAT_ARGUMENTS(error->message, sizeof error->message, format);
    error->status = status;
    error->has_caret = false;
}

dc_status dc_cannot_write(dc_error *error, dc_status status, const char *path) {
    dc_error_set(error, status, "cannot write %s: %s", path, strerror(errno));
    return status;
}

dc_status dc_error_adopt(dc_error *error, const dc_error *other) {
    if (!error->status && other->status)
        *error = *other;
    return error->status;
}
