#include "io/folder_lock.h"

#include "base/paths.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Long enough for the ranks of a killed job to end. */
#define TIMEOUT_SECONDS 3.0

static bool set_lock(int descriptor, short type) {
    return !fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = type, .l_whence = SEEK_SET});
}

/* The last holder removes the file; a lock on a removed file keeps nobody out. */
static bool still_named(const dc_folder_lock *lock) {
    struct stat held, named;
    dc_refresh_path(lock->path);
    return !fstat(lock->descriptor, &held) && !stat(lock->path, &named) &&
           held.st_ino == named.st_ino;
}

static dc_status take_exclusively(dc_team *team, dc_folder_lock *lock, const char *folder) {
    for (double end = dc_now() + TIMEOUT_SECONDS;;) {
        dc_refresh_path(lock->path);
        lock->file_was_there = !access(lock->path, F_OK);
        lock->descriptor = open(lock->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
        if (lock->descriptor < 0)
            return dc_cannot_write(&team->error, DC_REFUSED, folder);
        bool locked = set_lock(lock->descriptor, F_WRLCK);
        if (!locked && errno != EAGAIN && errno != EACCES) {
            dc_team_say(team, DC_WARNING,
                        "%s cannot be locked (%s), so see to it that no other run uses it", folder,
                        strerror(errno));
            return DC_OK;
        }
        if (locked && still_named(lock)) {
            set_lock(lock->descriptor, F_RDLCK); /* which the other ranks can share */
            return DC_OK;
        }
        close(lock->descriptor);
        if (dc_now() > end)
            return dc_refuse(
                &team->error,
                "another run is using %s; wait for it to end, or choose another folder", folder);
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    }
}

dc_status dc_folder_lock_take(dc_team *team, dc_folder_lock *lock, const char *folder) {
    *lock = (dc_folder_lock){0};
    dc_append(lock->path, sizeof lock->path, "%s/" DC_LOCK_NAME, folder);
    if (!team->rank)
        take_exclusively(team, lock, folder);
    DC_TRY(dc_team_agree(team));
    dc_refresh_path(lock->path);
    if (team->rank && (lock->descriptor = open(lock->path, O_RDONLY | O_CLOEXEC)) >= 0)
        set_lock(lock->descriptor, F_RDLCK);
    lock->held = true;
    return DC_OK;
}

void dc_folder_lock_release(dc_team *team, dc_folder_lock *lock, bool always_remove) {
    if (!lock->held)
        return;
    if (team->rank && lock->descriptor >= 0)
        close(lock->descriptor);
    dc_team_allreduce_integer(team, DC_MAX, 0); /* NFS keeps a removed file while it is open */
    if (!team->rank && (always_remove || !lock->file_was_there))
        unlink(lock->path);
    if (!team->rank)
        close(lock->descriptor);
    lock->held = false;
}
