/* The part of copy.h that modules call, and which therefore must not lead to MPI. */
#include "base/words.h"
#include "io/copy.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

dc_status dc_check_swelling(const char *path, int64_t packed, int64_t unpacked, dc_error *error) {
    if (unpacked - DC_FREE_SWELLING <= dc_size_product(packed, DC_MOST_SWELLING))
        return DC_OK;
    return dc_refuse(error,
                     "%s swells from %s to %s or more, and the limit is %s and %d times the packed "
                     "size; if that is no fault, unpack it first",
                     path, dc_say_bytes(packed).text, dc_say_bytes(unpacked).text,
                     dc_say_bytes(DC_FREE_SWELLING).text, DC_MOST_SWELLING);
}

dc_status dc_copy_append(dc_copy *copy, const void *bytes, int64_t count, dc_error *error) {
    DC_TRY(dc_check_swelling(copy->of, copy->packed, copy->size + count, error));
    for (int64_t done = 0; done < count;) {
        const ssize_t written = pwrite(copy->descriptor, (const char *)bytes + done,
                                       (size_t)(count - done), copy->size + done);
        if (written < 0 && errno != EINTR)
            return dc_fail(error, "cannot keep the content of %s in %s: %s", copy->of,
                           dc_folder_of(copy->draft.text).text, strerror(errno));
        done += dc_max(written, 0);
    }
    copy->size += count;
    return DC_OK;
}
