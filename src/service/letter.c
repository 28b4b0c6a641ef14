#include "service/letter.h"

#include "base/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static size_t bytes_for(int ranks) {
    return sizeof(dc_letter) + (size_t)ranks * sizeof(int32_t);
}

static uint64_t checksum_of(const dc_letter *letter) {
    return dc_hash(&letter->serial, (int64_t)(bytes_for(letter->count) - sizeof letter->checksum),
                   0);
}

dc_word dc_letter_name(dc_letter_kind kind, int rank) {
    return dc_spool_name(kind == DC_ORDER ? "orders" : "replies", rank, "");
}

dc_letter *dc_letter_create(int ranks, dc_arena *arena, dc_error *error) {
    return dc_arena_alloc(arena, 1, (int64_t)bytes_for(ranks), error);
}

dc_status dc_letter_post(const dc_spool *spool, dc_letter_kind kind, int rank, dc_letter *letter,
                         dc_error *error) {
    const dc_word name = dc_letter_name(kind, rank);
    const size_t bytes = bytes_for(letter->count);
    letter->checksum = checksum_of(letter);
    const int file = openat(spool->folder, name.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    const ssize_t written = file < 0 ? -1 : write(file, letter, bytes);
    int cause = written < 0 ? errno : (size_t)written < bytes ? ENOSPC : 0;
    if (file >= 0 && close(file) && !cause)
        cause = errno;
    return cause ? dc_fail(error, "cannot write %s/%s: %s", spool->path, name.text, strerror(cause))
                 : DC_OK;
}

bool dc_letter_read(const dc_spool *spool, dc_letter_kind kind, int rank, int ranks,
                    dc_letter *letter) {
    const int file = openat(spool->folder, dc_letter_name(kind, rank).text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    const ssize_t got = read(file, letter, bytes_for(ranks));
    close(file);
    return got >= (ssize_t)sizeof *letter && letter->count >= 0 &&
           (size_t)got >= bytes_for(letter->count) && letter->checksum == checksum_of(letter);
}
