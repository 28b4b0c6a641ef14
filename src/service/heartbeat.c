#include "service/heartbeat.h"

#include "base/profile.h"
#include "io/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

/* A server touches its file this often, and counts as dead if the file is older than DEAD_SECONDS
 * and does not change within WATCH_SECONDS. */
enum { HEARTBEAT_SECONDS = 1, WATCH_SECONDS = 3, DEAD_SECONDS = 20 };

static dc_word own_node(void) {
    dc_word node = {""};
    gethostname(node.text, sizeof node.text - 1);
    return node;
}

/* Returns a file's modification time, after touching it if asked to; or 0. */
static double time_stamp(const dc_spool *spool, const char *name, bool touch) {
    struct stat about = {0};
    const int file = dc_spool_open_file(spool, name, O_RDONLY);
    if (file < 0)
        return 0;
    if (!touch || !futimens(file, NULL))
        fstat(file, &about);
    close(file);
    return (double)about.st_mtim.tv_sec + 1e-9 * (double)about.st_mtim.tv_nsec;
}

static double last_heartbeat(const dc_spool *spool) {
    return time_stamp(spool, DC_SERVER_FILE, false);
}

static bool is_remote(const json_t *server) {
    const char *node = json_string_value(json_object_get(server, "host"));
    return node && strcmp(node, own_node().text) != 0;
}

/* Nodes' clocks differ, so the present is the stamp that the file system gives to a touch. */
static bool is_recent(const dc_spool *spool, double beat) {
    return fabs(time_stamp(spool, DC_FORMAT_FILE, true) - beat) < DEAD_SECONDS;
}

/* Where each node stamps with its own clock, as on Lustre, only a change proves anything. */
static bool heartbeat_changes(const dc_spool *spool, double beat, bool while_recent) {
    for (const double since = dc_now();
         dc_now() < since + WATCH_SECONDS || (while_recent && is_recent(spool, beat));
         dc_back_off(since)) {
        const double latest = last_heartbeat(spool);
        if (latest != beat)
            return latest != 0;
    }
    return false;
}

static bool has_heartbeat(const dc_spool *spool) {
    const double beat = last_heartbeat(spool);
    return beat != 0 && (is_recent(spool, beat) || heartbeat_changes(spool, beat, false));
}

/* The lock is trusted only on the server's node: another node's lock may be invisible here, or may
 * outlive its node. */
static bool is_alive(const dc_spool *spool, const json_t *server) {
    if (is_remote(server))
        return has_heartbeat(spool);
    const int file = dc_spool_open_file(spool, DC_LOCK_NAME, O_RDONLY);
    if (file < 0)
        return errno != ENOENT && has_heartbeat(spool);
    struct flock lock = {.l_type = F_WRLCK};
    const bool knows = !fcntl(file, F_OFD_GETLK, &lock);
    close(file);
    return knows ? lock.l_type != F_UNLCK : has_heartbeat(spool);
}

json_t *dc_live_server(const dc_spool *spool) {
    json_auto_t *server = dc_spool_json(spool, DC_SERVER_FILE);
    return server && is_alive(spool, server) ? json_incref(server) : NULL;
}

bool dc_is_served(const dc_spool *spool) {
    json_auto_t *server = dc_live_server(spool);
    return server;
}

dc_status dc_register_server(const dc_spool *spool, int ranks, dc_error *error) {
    json_auto_t *other = dc_spool_json(spool, DC_SERVER_FILE);
    if (is_remote(other) && heartbeat_changes(spool, last_heartbeat(spool), true))
        dc_error_set(
            error, DC_REFUSED,
            "%s has a server on %s; end that with distcompute stop, or choose another queue",
            spool->path, json_string_value(json_object_get(other, "host")));
    DC_TRY(error->status);
    dc_spool_remove(spool, DC_SERVER_FILE);
    dc_spool_remove(spool, DC_STOP_REQUEST);
    dc_spool_remove(spool, DC_SIGNAL_REQUEST);
    json_auto_t *server = json_pack("{s:s, s:i, s:i}", "host", own_node().text, "process",
                                    (int)getpid(), "ranks", ranks);
    dc_spool_save_json(spool, DC_SERVER_FILE, server, DC_SPOOL_WHOLE, error);
    return error->status;
}

void dc_send_heartbeat(const dc_spool *spool, double *last) {
    if (dc_now() < *last + HEARTBEAT_SECONDS)
        return;
    *last = dc_now();
    utimensat(spool->folder, DC_SERVER_FILE, NULL, 0);
    if (spool->on_nfs)
        dc_spool_touch_folders(spool);
}

bool dc_may_be_stale(const dc_spool *spool, double since) {
    return spool->on_nfs && dc_now() < since + WATCH_SECONDS;
}

dc_job_state dc_find_job(const dc_spool *spool, int64_t id) {
    for (const double since = dc_now();; dc_back_off(since)) {
        const dc_job_state state = dc_spool_state(spool, id);
        if (state < DC_JOB_STATES || !dc_may_be_stale(spool, since))
            return state;
    }
}

void dc_back_off(double since) {
    dc_watch_wait(-1, since, INFINITY);
}

int dc_watch_open(const dc_spool *spool, const char *const *names, int count) {
    const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    for (int i = 0; watch >= 0 && i < count; i++) {
        dc_word path = dc_word_printf("/proc/self/fd/%d/%s", spool->folder, names[i]);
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
