/* The files of a queue, as seen from any node.
 *
 * An NFS client remembers for up to a minute which file a name leads to, or that it leads to none,
 * unless it sees the name's folder change. Opening a folder or a file makes it ask the file server
 * (close-to-open consistency, in nfs(5)). So every use of a name here first opens its folder. */
#include "service/spool.h"

#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* The pauses double from 1 ms, so these take a second in all. */
enum { MOST_RETRIES = 10 };

enum { PROBE_BYTES = 16384 };

dc_status dc_spool_cannot(const dc_spool *spool, const char *verb, const char *name,
                          dc_error *error) {
    const int cause = errno;
    dc_error_set(error, DC_FAILED, "cannot %s %s/%s: %s", verb, spool->path, name, strerror(cause));
    errno = cause;
    return DC_FAILED;
}

bool dc_tells_of_full_disk(const dc_error *error) {
    static const int full_causes[] = {ENOSPC, EDQUOT, EFBIG};
    for (int i = 0; error->status && i < DC_COUNT(full_causes); i++)
        if (dc_has_extension(error->message, strerror(full_causes[i])))
            return true;
    return false;
}

/* After a call has failed: pauses and returns true if the fault may pass. It keeps errno. */
static bool worth_retrying(int *retries) {
    static const int transient[] = {ESTALE, EIO, ETIMEDOUT, EINTR, EAGAIN, EMFILE, ENFILE, ENOMEM};
    for (int i = 0; i < DC_COUNT(transient) && *retries < MOST_RETRIES; i++)
        if (errno == transient[i]) {
            poll(NULL, 0, 1 << (*retries)++);
            return true;
        }
    return false;
}

static void refresh(const dc_spool *spool, const char *name) {
    const char *slash = strrchr(name, '/');
    dc_word folder = dc_word_printf("./%.*s", slash ? (int)(slash - name) : 0, name);
    const int listing = openat(spool->folder, folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (listing >= 0)
        close(listing);
}

int dc_spool_open_file(const dc_spool *spool, const char *name, int flags) {
    for (int retries = 0;;) {
        refresh(spool, name);
        const int descriptor = openat(
            spool->folder, name, flags | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW, S_IRUSR | S_IWUSR);
        if (descriptor >= 0 || !worth_retrying(&retries))
            return descriptor;
    }
}

dc_listing dc_spool_list(const dc_spool *spool, const char *folder, dc_error *error) {
    const int descriptor = dc_spool_open_file(spool, folder, O_RDONLY | O_DIRECTORY);
    DIR *stream = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!stream && errno != ENOENT)
        dc_spool_cannot(spool, "read", folder, error);
    if (!stream && descriptor >= 0)
        close(descriptor);
    return (dc_listing){spool, folder, error, stream};
}

const char *dc_next_name(dc_listing *listing) {
    while (listing->stream) {
        errno = 0;
        const struct dirent *entry = readdir(listing->stream);
        if (entry && *entry->d_name != '.')
            return entry->d_name;
        if (entry || worth_retrying(&listing->retries))
            continue;
        if (errno)
            dc_spool_cannot(listing->spool, "read", listing->folder, listing->error);
        closedir(listing->stream);
        listing->stream = NULL;
    }
    return NULL;
}

bool dc_spool_holds_any(const dc_spool *spool, const char *folder, bool only_ids, dc_error *error) {
    dc_listing listing = dc_spool_list(spool, folder, error);
    for (const char *name; (name = dc_next_name(&listing));)
        if (!only_ids || dc_id_of(name)) {
            closedir(listing.stream);
            return true;
        }
    return false;
}

bool dc_spool_has(const dc_spool *spool, const char *name) {
    const int descriptor = dc_spool_open_file(spool, name, O_PATH);
    return descriptor >= 0 && !close(descriptor);
}

/* A handle that stays stale belongs to a folder that another node has removed. */
bool dc_spool_lacks(const dc_spool *spool, const char *name) {
    return !dc_spool_has(spool, name) && (errno == ENOENT || errno == ESTALE);
}

void dc_spool_remove(const dc_spool *spool, const char *name) {
    refresh(spool, name);
    unlinkat(spool->folder, name, 0);
}

/* A file that another node replaces while it is open here can be read no further. */
char *dc_spool_read(const dc_spool *spool, const char *name, int64_t most, dc_arena *arena,
                    int64_t *size) {
    for (int retries = 0;;) {
        const int descriptor = dc_spool_open_file(spool, name, O_RDONLY);
        if (descriptor < 0)
            return NULL;
        const int64_t whole = lseek(descriptor, 0, SEEK_END), count = dc_min(whole, most);
        char *text = whole < 0 ? NULL : dc_arena_alloc(arena, count + 1, 1, &(dc_error){0});
        const ssize_t got = text ? pread(descriptor, text, (size_t)count, whole - count) : -1;
        const int cause = errno;
        close(descriptor);
        errno = cause;
        if (size)
            *size = got < count ? got : whole;
        if (got >= 0 || !worth_retrying(&retries))
            return got < 0 ? NULL : text;
    }
}

/* A client sends a rename again if the answer was lost, and the second one fails since the first
 * has worked (see BUGS in rename(2)). So the names decide, and not the result. */
static bool rename_checked(const dc_spool *spool, const char *from, const char *to) {
    for (int retries = 0;;) {
        /* A stale name that leads to the same file would make the rename do nothing. */
        refresh(spool, to);
        if (!renameat(spool->folder, from, spool->folder, to))
            return true;
        const int cause = errno;
        /* Only its writer knows of a draft, and a job may have moved on at once. */
        const bool drafted = !strncmp(from, "drafts/", strlen("drafts/"));
        if (dc_spool_lacks(spool, from) &&
            (dc_spool_has(spool, to) || (drafted && dc_spool_has(spool, "drafts"))))
            return true;
        errno = cause;
        if (!worth_retrying(&retries))
            return false;
    }
}

bool dc_spool_rename(const dc_spool *spool, const char *from, const char *to, dc_error *error) {
    if (dc_spool_lacks(spool, from))
        return false;
    if (rename_checked(spool, from, to))
        return true;
    const int cause = errno;
    if (!dc_spool_lacks(spool, from)) {
        errno = cause;
        dc_spool_cannot(spool, "write", to, error);
    }
    return false;
}

static bool write_all(int descriptor, const char *text) {
    for (size_t left = strlen(text); left;) {
        const ssize_t written = write(descriptor, text, left);
        if (written < 0)
            return false;
        text += written;
        left -= (size_t)written;
    }
    return true;
}

/* No name is used twice, so none can lead to an earlier file. */
static dc_word draft_for(const char *name) {
    uint64_t token = 0;
    while (getrandom(&token, sizeof token, 0) < 0 && errno == EINTR)
        continue;
    return dc_word_printf("%s.%d-%" PRIx64, strchr(name, '/') ? "drafts/" : "", (int)gettid(),
                          token);
}

dc_status dc_spool_write(const dc_spool *spool, const char *name, const char *text, int how,
                         dc_error *error) {
    const dc_word draft = how & DC_SPOOL_WHOLE ? draft_for(name) : (dc_word){""};
    const char *first = how & DC_SPOOL_WHOLE ? draft.text : name;
    const int descriptor = dc_spool_open_file(
        spool, first, O_WRONLY | O_CREAT | (how & DC_SPOOL_APPEND ? O_APPEND : O_TRUNC));
    if (descriptor < 0)
        return dc_spool_cannot(spool, "write", name, error);
    int cause = !write_all(descriptor, text) ||
                        (how & DC_SPOOL_SYNC && fsync(descriptor) && errno != EINVAL)
                    ? errno
                    : 0;
    if (close(descriptor) && !cause)
        cause = errno;
    if (!cause && first != name && !rename_checked(spool, first, name))
        cause = errno;
    if (cause && !(how & DC_SPOOL_APPEND))
        dc_spool_remove(spool, first);
    errno = cause;
    return cause ? dc_spool_cannot(spool, "write", name, error) : DC_OK;
}

bool dc_spool_is_full(const dc_spool *spool) {
    char text[PROBE_BYTES + 1] = "";
    memset(text, ' ', PROBE_BYTES);
    const dc_word name = draft_for("drafts/");
    dc_error fault = {0};
    dc_spool_write(spool, name.text, text, 0, &fault);
    dc_spool_remove(spool, name.text);
    return dc_tells_of_full_disk(&fault);
}

dc_status dc_spool_sync(const dc_spool *spool, const char *name, dc_error *error) {
    const int descriptor = dc_spool_open_file(spool, name, O_RDONLY);
    if (descriptor < 0 || (fsync(descriptor) && errno != EINVAL))
        dc_spool_cannot(spool, "write", name, error);
    if (descriptor >= 0)
        close(descriptor);
    return error->status;
}
