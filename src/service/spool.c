#include "service/spool.h"

#include "base/paths.h"
#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define FORMAT_WORDS "distcompute queue "

enum { FORMAT_VERSION = 1, MOST_ID_DIGITS = 15, PASSES = 2 };

const char *const dc_job_state_names[] = {"queued", "running", "done",
                                          "failed", "stopped", "cancelled"};

static const char *const other_folders[] = {"ids",   "drafts",   "outputs", "records", "logs",
                                            "marks", "requests", "damaged", "orders",  "replies"};

static const char *folder_name(int index) {
    return index < DC_JOB_STATES ? dc_job_state_names[index] : other_folders[index - DC_JOB_STATES];
}

/* Whoever can write in a queue can have its server write anywhere. */
static dc_status check_private(const dc_spool *spool, const char *name, dc_error *error) {
    struct stat about;
    if (fstatat(spool->folder, name, &about, AT_SYMLINK_NOFOLLOW))
        return dc_spool_cannot(spool, "read", name, error);
    const char *slash = *name == '.' ? "" : "/";
    name += *name == '.';
    if (about.st_uid != geteuid())
        return dc_refuse(error, "%s%s%s belongs to another user; use a queue of your own",
                         spool->path, slash, name);
    if (about.st_mode & (S_IWGRP | S_IWOTH))
        return dc_refuse(
            error, "other users can write in %s%s%s; check its jobs, then run chmod go-w on it",
            spool->path, slash, name);
    return DC_OK;
}

/* Several clients may create a queue at once, so the format comes first and the rest may be
 * repeated. */
static dc_status begin(const dc_spool *spool, dc_error *error) {
    if (dc_spool_holds_any(spool, ".", false, error) || error->status)
        return error->status;
    dc_word line = dc_word_printf(FORMAT_WORDS "%d\n", FORMAT_VERSION);
    fchmod(spool->folder, S_IRWXU);
    return dc_spool_write(spool, DC_FORMAT_FILE, line.text, DC_SPOOL_SYNC | DC_SPOOL_WHOLE, error);
}

static dc_status check_format(const dc_spool *spool, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const char *text = dc_spool_read(spool, DC_FORMAT_FILE, sizeof(dc_word), &arena, NULL);
    const size_t length = strlen(FORMAT_WORDS);
    const long version =
        text && !strncmp(text, FORMAT_WORDS, length) ? strtol(text + length, NULL, 10) : 0;
    if (version > FORMAT_VERSION)
        return dc_refuse(error,
                         "%s is a queue of version %ld, and this program knows up to %d; use a "
                         "newer distcompute",
                         spool->path, version, FORMAT_VERSION);
    return version > 0
               ? DC_OK
               : dc_refuse(error,
                           "%s is not a queue; submit and serve make one of a new or empty folder",
                           spool->path);
}

static dc_status complete(const dc_spool *spool, dc_error *error) {
    bool made = false;
    for (int i = 0; i < DC_JOB_STATES + DC_COUNT(other_folders); i++) {
        const char *name = folder_name(i);
        if (!mkdirat(spool->folder, name, S_IRWXU))
            made = true;
        else if (errno != EEXIST)
            return dc_spool_cannot(spool, "create", name, error);
        DC_TRY(check_private(spool, name, error));
    }
    if (!made)
        return DC_OK;
    dc_spool_sync(spool, "..", &(dc_error){0}); /* which we may not be allowed to read */
    return dc_spool_sync(spool, ".", error);
}

dc_status dc_spool_open(dc_spool *spool, const char *path, bool create, dc_error *error) {
    *spool = (dc_spool){path, -1};
    dc_refresh_path(path);
    if (create && mkdir(path, S_IRWXU) && errno != EEXIST)
        return dc_refuse(error, "cannot create %s: %s", path, strerror(errno));
    spool->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->folder < 0)
        return dc_refuse(error, "cannot open the queue %s: %s", path, strerror(errno));
    struct statfs disk;
    spool->on_nfs = !fstatfs(spool->folder, &disk) && disk.f_type == NFS_SUPER_MAGIC;
    DC_TRY(check_private(spool, ".", error));
    if (create && !dc_spool_has(spool, DC_FORMAT_FILE))
        DC_TRY(begin(spool, error));
    DC_TRY(check_format(spool, error));
    return create ? complete(spool, error) : DC_OK;
}

void dc_spool_touch_folders(const dc_spool *spool) {
    for (int i = 0; i < DC_JOB_STATES + DC_COUNT(other_folders); i++)
        utimensat(spool->folder, folder_name(i), NULL, 0);
}

void dc_spool_close(dc_spool *spool) {
    if (spool->path && spool->folder >= 0)
        close(spool->folder);
    spool->folder = -1;
}

bool dc_is_spool(const char *path) {
    DC_SCOPED(dc_spool_close)
    dc_spool spool = {path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    return dc_spool_has(&spool, DC_FORMAT_FILE) && dc_spool_has(&spool, "ids");
}

dc_word dc_spool_name(const char *folder, int64_t id, const char *suffix) {
    return dc_word_printf("%s/%" PRId64 "%s", folder, id, suffix);
}

int64_t dc_id_of(const char *name) {
    const size_t digits = strspn(name, "0123456789");
    return name[digits] || *name == '0' || digits > MOST_ID_DIGITS ? 0 : strtoll(name, NULL, 10);
}

bool dc_spool_move(const dc_spool *spool, int64_t id, dc_job_state from, dc_job_state to,
                   dc_error *error) {
    return dc_spool_rename(spool, dc_spool_name(dc_job_state_names[from], id, "").text,
                           dc_spool_name(dc_job_state_names[to], id, "").text, error);
}

/* A job that goes back to the queue can slip past one pass over the states. */
dc_job_state dc_spool_state(const dc_spool *spool, int64_t id) {
    for (int look = 0; look < PASSES * DC_JOB_STATES; look++)
        if (dc_spool_has(spool,
                         dc_spool_name(dc_job_state_names[look % DC_JOB_STATES], id, "").text))
            return look % DC_JOB_STATES;
    return DC_JOB_STATES;
}

void *dc_make_room(void *items, int64_t count, int64_t *room, size_t size) {
    if (count < *room)
        return items;
    void *larger = reallocarray(items, (size_t)(2 * count + 64), size);
    if (larger)
        *room = 2 * count + 64;
    return larger;
}

dc_status dc_add_job(dc_job_list *list, dc_listed_job job, dc_error *error) {
    dc_listed_job *jobs = dc_make_room(list->jobs, list->count, &list->room, sizeof *jobs);
    if (!jobs)
        return dc_fail(error, "out of memory while listing the jobs");
    list->jobs = jobs;
    jobs[list->count++] = job;
    return DC_OK;
}

static dc_status add_jobs(const dc_spool *spool, dc_job_state state, dc_job_list *list,
                          dc_error *error) {
    dc_listing listing = dc_spool_list(spool, dc_job_state_names[state], error);
    for (const char *name; (name = dc_next_name(&listing));)
        if (dc_id_of(name))
            dc_add_job(list, (dc_listed_job){dc_id_of(name), state, list->count}, error);
    return error->status;
}

int dc_compare_ids(const void *left, const void *right) {
    const int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static int by_id_and_mark(const void *left, const void *right) {
    const dc_listed_job *a = left, *b = right;
    return a->id != b->id ? dc_compare_ids(a, b) : dc_compare_ids(&a->mark, &b->mark);
}

dc_status dc_spool_jobs(const dc_spool *spool, dc_job_state first, dc_job_state last,
                        dc_job_list *list, dc_error *error) {
    list->count = 0;
    for (int pass = 0; pass < (first == last ? 1 : PASSES); pass++)
        for (dc_job_state state = first; state <= last; state++)
            DC_TRY(add_jobs(spool, state, list, error));
    dc_sort_jobs(list);
    return DC_OK;
}

void dc_sort_jobs(dc_job_list *list) {
    if (list->count)
        qsort(list->jobs, (size_t)list->count, sizeof *list->jobs, by_id_and_mark);
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++)
        if (i + 1 == list->count || list->jobs[i + 1].id != list->jobs[i].id)
            list->jobs[kept++] = (dc_listed_job){list->jobs[i].id, list->jobs[i].state};
    list->count = kept;
}

dc_listed_job *dc_listed(const dc_job_list *list, int64_t id) {
    return list->count
               ? bsearch(&id, list->jobs, (size_t)list->count, sizeof *list->jobs, dc_compare_ids)
               : NULL;
}
