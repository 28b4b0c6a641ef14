#include "service/presence.h"

#include "base/profile.h"
#include "io/folder_lock.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A server touches its file this often, and is dead once that has long been overdue. */
enum { BEAT_SECONDS = 2, DEAD_SECONDS = 20 };

static dc_word own_host(void) {
    dc_word host = {""};
    gethostname(host.text, sizeof host.text - 1);
    return host;
}

static time_t last_beat(const dc_spool *spool) {
    struct stat about = {0};
    const int file = openat(spool->folder, DC_SERVER_FILE, O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        fstat(file, &about);
        close(file);
    }
    return about.st_mtime;
}

static bool is_remote(const json_t *server) {
    const char *host = json_string_value(json_object_get(server, "host"));
    return host && strcmp(host, own_host().text) != 0;
}

static bool beats(const dc_spool *spool) {
    return fabs(difftime(time(NULL), last_beat(spool))) < DEAD_SECONDS;
}

json_t *dc_live_server(const dc_spool *spool) {
    json_t *server = dc_spool_json(spool, DC_SERVER_FILE);
    const int file = openat(spool->folder, DC_LOCK_NAME, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    const bool knows = file < 0 || !fcntl(file, F_OFD_GETLK, &lock);
    const bool locked = file >= 0 && knows && lock.l_type != F_UNLCK;
    if (file >= 0)
        close(file);
    if (locked || ((!knows || is_remote(server)) && beats(spool)))
        return server;
    json_decref(server);
    return NULL;
}

bool dc_is_served(const dc_spool *spool) {
    json_t *server = dc_live_server(spool);
    const bool alive = server;
    json_decref(server);
    return alive;
}

dc_status dc_presence_announce(const dc_spool *spool, int ranks, dc_error *error) {
    json_t *other = dc_spool_json(spool, DC_SERVER_FILE);
    const time_t beat = last_beat(spool);
    for (const double since = dc_now(); is_remote(other) && beats(spool) && !error->status;
         dc_doze(since))
        if (last_beat(spool) != beat)
            dc_error_set(
                error, DC_REFUSED,
                "%s has a server on %s; end that with distcompute stop, or choose another queue",
                spool->path, json_string_value(json_object_get(other, "host")));
    json_decref(other);
    DC_TRY(error->status);
    dc_spool_remove(spool, DC_SERVER_FILE);
    dc_spool_remove(spool, DC_STOP_REQUEST);
    dc_spool_remove(spool, DC_SIGNAL_REQUEST);
    json_t *server = json_pack("{s:s, s:i, s:i}", "host", own_host().text, "process", (int)getpid(),
                               "ranks", ranks);
    dc_spool_save_json(spool, DC_SERVER_FILE, server, DC_SPOOL_WHOLE, error);
    json_decref(server);
    return error->status;
}

void dc_presence_show(const dc_spool *spool, double *last) {
    if (dc_now() < *last + BEAT_SECONDS)
        return;
    *last = dc_now();
    utimensat(spool->folder, DC_SERVER_FILE, NULL, 0);
}

void dc_doze(double since) {
    dc_watch_wait(-1, since, INFINITY);
}

int dc_watch_open(const dc_spool *spool, const char *const *names, int count) {
    const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    for (int i = 0; watch >= 0 && i < count; i++) {
        dc_word path = {""};
        dc_append(path.text, sizeof path.text, "/proc/self/fd/%d/%s", spool->folder, names[i]);
        inotify_add_watch(watch, path.text, IN_CLOSE_WRITE | IN_MOVED_TO);
    }
    return watch;
}

void dc_watch_wait(int watch, double since, double until) {
    char events[4096];
    const double now = dc_now(), seconds = fmin(fmin(0.1, (now - since) / 10), until - now);
    const int milliseconds = (int)fmax(1, ceil(1e3 * seconds));
    if (poll(&(struct pollfd){watch, POLLIN}, 1, milliseconds) > 0)
        while (read(watch, events, sizeof events) > 0)
            continue;
}

void dc_watch_close(int watch) {
    if (watch >= 0)
        close(watch);
}
