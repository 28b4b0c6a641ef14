#include "io/record_log.h"

#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { LOCK_SECONDS = 60, READER_SECONDS = 10 };

static dc_status open_stream(dc_record_log *log, dc_error *error) {
    log->descriptor = open(log->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (log->descriptor < 0 && errno == ENXIO)
        return dc_refuse(error, "cannot write %s: nothing reads it; start its reader first",
                         log->path);
    if (log->descriptor < 0)
        return dc_cannot_write(error, DC_REFUSED, log->path);
    log->is_stream = true;
    return DC_OK;
}

dc_status dc_record_log_open(dc_record_log *log, const char *path, dc_error *error) {
    *log = (dc_record_log){.path = path};
    struct stat about;
    dc_refresh_path(path);
    if (!stat(path, &about) && !S_ISREG(about.st_mode))
        return open_stream(log, error);
    int descriptor = open(path, O_RDWR | O_APPEND | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? dc_output_check_file(path, true, error)
                               : dc_cannot_write(error, DC_REFUSED, path);
    char start[2];
    if (pread(descriptor, start, sizeof start, 0) == sizeof start && memcmp(start, "{\"", 2) != 0)
        dc_error_set(error, DC_REFUSED,
                     "%s holds something other than records, one to a line; name another file",
                     path);
    close(descriptor);
    return error->status;
}

/* O_APPEND is not atomic between NFS clients. A lock makes it so, since taking one also refreshes
 * the file's size. Where there are no locks, or the wait times out, the line is written
 * unlocked. */
static void lock_whole_file(int descriptor) {
    const double end = dc_now() + LOCK_SECONDS;
    while (fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}) &&
           (errno == EAGAIN || errno == EACCES) && dc_now() < end)
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
}

static void write_stream(const dc_record_log *log, const char *line, dc_error *error) {
    /* A reader that has gone is an error of this job, and must not end the process. */
    sigset_t broken_pipe, before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);
    while (*line && !error->status) {
        const ssize_t written = write(log->descriptor, line, strlen(line));
        if (written >= 0)
            line += written;
        else if (errno != EAGAIN && errno != EINTR)
            dc_cannot_write(error, DC_FAILED, log->path);
        else if (!poll(&(struct pollfd){log->descriptor, POLLOUT}, 1, 1000 * READER_SECONDS))
            dc_error_set(error, DC_FAILED, "cannot write %s: its reader took nothing for %d s",
                         log->path, READER_SECONDS);
    }
    sigtimedwait(&broken_pipe, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void dc_record_log_append(const dc_record_log *log, const char *line, dc_error *error) {
    if (log->is_stream) {
        write_stream(log, line, error);
        return;
    }
    dc_refresh_path(log->path);
    int descriptor = open(log->path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
    if (descriptor >= 0)
        lock_whole_file(descriptor);
    dc_output_append(descriptor, log->path, line, error);
}

void dc_record_log_close(dc_record_log *log) {
    if (log->is_stream)
        close(log->descriptor);
    log->is_stream = false;
}
