#include "service/message.h"

#include "base/checksum.h"
#include "base/profile.h"
#include "service/heartbeat.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static size_t bytes_for(int ranks) {
    return sizeof(dc_server_message) + (size_t)ranks * sizeof(int32_t);
}

static uint64_t checksum_of(const dc_server_message *message) {
    return dc_hash(&message->serial,
                   (int64_t)(bytes_for(message->count) - sizeof message->checksum), 0);
}

dc_word dc_server_message_name(dc_server_message_kind kind, int rank) {
    return dc_spool_name(kind == DC_ORDER ? "orders" : "replies", rank, "");
}

dc_server_message *dc_server_message_create(int ranks, dc_arena *arena, dc_error *error) {
    return dc_arena_alloc(arena, 1, (int64_t)bytes_for(ranks), error);
}

dc_status dc_server_message_write(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                  dc_server_message *message, dc_error *error) {
    const dc_word name = dc_server_message_name(kind, rank);
    const size_t bytes = bytes_for(message->count);
    message->checksum = checksum_of(message);
    const int file = dc_spool_open_file(spool, name.text, O_WRONLY | O_CREAT);
    const ssize_t written = file < 0 ? -1 : write(file, message, bytes);
    int cause = written < 0 ? errno : (size_t)written < bytes ? ENOSPC : 0;
    if (file >= 0 && close(file) && !cause)
        cause = errno;
    errno = cause;
    return cause ? dc_spool_cannot(spool, "write", name.text, error) : DC_OK;
}

dc_status dc_server_message_send(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                 dc_server_message *message, dc_error *error) {
    for (const double since = dc_now();; dc_back_off(since)) {
        dc_error fault = {0};
        if (!dc_server_message_write(spool, kind, rank, message, &fault))
            return error->status;
        /* A file system that copies on write needs room even to overwrite. */
        if (errno == ENOENT ||
            (!dc_tells_of_full_disk(&fault) && dc_now() > since + DC_OUTAGE_SECONDS))
            return dc_error_adopt(error, &fault);
    }
}

/* An NFS client keeps its cached copy if the size and the time stamp are the same, as they are for
 * two messages within one tick of the file server's clock. O_DIRECT goes past that cache. */
bool dc_server_message_read(const dc_spool *spool, dc_server_message_kind kind, int rank, int ranks,
                            dc_server_message *message) {
    const int file = dc_spool_open_file(spool, dc_server_message_name(kind, rank).text,
                                        O_RDONLY | (spool->on_nfs ? O_DIRECT : 0));
    if (file < 0)
        return false;
    const ssize_t got = read(file, message, bytes_for(ranks));
    close(file);
    return got >= (ssize_t)sizeof *message && message->count >= 0 &&
           (size_t)got >= bytes_for(message->count) && message->checksum == checksum_of(message);
}
