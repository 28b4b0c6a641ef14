#include "io/shared_file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

static bool is_on_nfs(const dc_shared_file *file) {
    struct statfs system;
    return !fstatfs(file->descriptor, &system) && system.f_type == NFS_SUPER_MAGIC;
}

/* Rank 0 puts the draft's name into it, for the other ranks to find there. */
static void sign_draft(dc_team *team, const dc_shared_file *file) {
    const char *name = dc_name_of(file->draft);
    dc_shared_write(file, 0, name, (int64_t)strlen(name), &team->error);
    if (is_on_nfs(file) || dc_team_node(team).count < team->size)
        dc_shared_sync(file, &team->error);
}

static void open_draft(dc_shared_file *file, dc_error *error) {
    file->descriptor = open(file->draft, O_RDWR | O_CLOEXEC);
    if (file->descriptor < 0) {
        dc_refresh_path(file->draft); /* its folder may be new */
        file->descriptor = open(file->draft, O_RDWR | O_CLOEXEC);
    }
    char found[NAME_MAX + 1] = "";
    if (file->descriptor < 0 || pread(file->descriptor, found, NAME_MAX, 0) < 0)
        dc_error_set(error, DC_FAILED, "cannot write %s: %s; all hosts must share its folder",
                     file->path, strerror(errno));
    else if (strcmp(found, dc_name_of(file->draft)) != 0)
        dc_error_set(error, DC_FAILED,
                     "cannot write %s: the ranks do not see the same file; all hosts must share "
                     "its folder",
                     file->path);
    else
        posix_fadvise(file->descriptor, 0, 0, POSIX_FADV_DONTNEED);
}

static void share_draft(dc_team *team, dc_shared_file *file) {
    if (!team->rank && !team->error.status)
        sign_draft(team, file);
    dc_team_broadcast(team, 0, file->draft, sizeof file->draft);
    if (team->rank)
        open_draft(file, &team->error);
    if (dc_team_agree(team))
        return;
    if (!team->rank && ftruncate(file->descriptor, 0))
        dc_cannot_write(&team->error, DC_FAILED, file->path);
    file->needs_locks = is_on_nfs(file);
}

dc_status dc_shared_begin(dc_team *team, dc_shared_file *file, const char *path) {
    *file = (dc_shared_file){.descriptor = -1};
    snprintf(file->path, sizeof file->path, "%s", path);
    if (!team->rank && !team->error.status &&
        (file->descriptor = dc_ledger_begin(team->ledger, path, &file->destination, file->draft)) <
            0)
        dc_cannot_write(&team->error, DC_FAILED, file->path);
    if (team->size > 1)
        share_draft(team, file);
    file->begun = true;
    return dc_team_agree(team) ? dc_shared_finish(team, file) : DC_OK;
}

/* An NFS client writes back whole pages, unless a lock tells it that others write nearby. A mount
 * without locks refuses them, and then there is nothing better to do than to go on. */
static void lock_range(const dc_shared_file *file, short type, int64_t offset, int64_t count) {
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = count};
    while (file->needs_locks && fcntl(file->descriptor, F_OFD_SETLKW, &lock) && errno == EINTR)
        continue;
}

void dc_shared_write(const dc_shared_file *file, int64_t offset, const void *bytes, int64_t count,
                     dc_error *error) {
    if (error->status || !count)
        return;
    lock_range(file, F_WRLCK, offset, count);
    for (int64_t done = 0; done < count && !error->status;) {
        ssize_t written = pwrite(file->descriptor, (const char *)bytes + done,
                                 (size_t)(count - done), offset + done);
        if (written >= 0)
            done += written;
        else if (errno != EINTR)
            dc_cannot_write(error, DC_FAILED, file->path);
    }
    lock_range(file, F_UNLCK, offset, count);
}

void dc_shared_sync(const dc_shared_file *file, dc_error *error) {
    if (!error->status && fsync(file->descriptor) && errno != EINVAL)
        dc_cannot_write(error, DC_FAILED, file->path);
}

void dc_shared_extend(const dc_shared_file *file, int64_t size, dc_error *error) {
    if (!error->status && lseek(file->descriptor, 0, SEEK_END) < size &&
        ftruncate(file->descriptor, size))
        dc_cannot_write(error, DC_FAILED, file->path);
}

dc_status dc_shared_publish_writes(dc_team *team, const dc_shared_file *file) {
    if (file->needs_locks)
        dc_shared_sync(file, &team->error);
    DC_TRY(dc_team_agree(team));
    /* An NFS client trusts its cache of a file that it has open for writing, even when the file is
     * opened again. Taking a lock makes it drop that cache. */
    lock_range(file, F_RDLCK, 0, 0);
    lock_range(file, F_UNLCK, 0, 0);
    return DC_OK;
}

dc_status dc_shared_finish(dc_team *team, dc_shared_file *file) {
    if (!file->begun)
        return dc_team_agree(team);
    bool created = !team->rank && file->descriptor >= 0;
    if (file->descriptor >= 0 && close(file->descriptor))
        dc_cannot_write(&team->error, DC_FAILED, file->path);
    file->begun = false;
    if (!dc_team_agree(team))
        team->cancelled = NULL; /* a job that has begun to leave results finishes */
    if (!team->error.status && created) {
        if (team->listener.written)
            team->listener.written(team->listener.context, file->draft, file->path);
        dc_ledger_publish(team->ledger, file->path, &file->destination, file->draft, &team->error);
    }
    if (created && team->error.status)
        unlink(file->draft);
    return dc_team_agree(team);
}

void dc_shared_discard(const dc_team *team, dc_shared_file *file) {
    if (!file->begun)
        return;
    close(file->descriptor);
    if (!team->rank)
        unlink(file->draft);
    file->begun = false;
}

dc_status dc_shared_save(dc_team *team, const char *path, const void *bytes, int64_t count) {
    dc_shared_file file;
    DC_TRY(dc_shared_begin(team, &file, path));
    if (!team->rank) {
        dc_shared_write(&file, 0, bytes, count, &team->error);
        dc_shared_sync(&file, &team->error);
    }
    return dc_shared_finish(team, &file);
}
