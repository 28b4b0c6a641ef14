/* A queue's folder, and the files in it. docs/service.md describes them.
 *
 * Nothing here is collective, and any thread may call it. Names are relative to the folder. Every
 * call sees what other nodes have done; spool_files.c says how. */
#pragma once

#include "base/arena.h"
#include "base/words.h"

#include <dirent.h>

#define DC_FORMAT_FILE "format"

/* A job's file lies in the folder of its state. The states from DC_JOB_DONE on are final. */
typedef enum {
    DC_JOB_QUEUED,
    DC_JOB_RUNNING,
    DC_JOB_DONE,
    DC_JOB_FAILED,
    DC_JOB_STOPPED,
    DC_JOB_CANCELLED,
    DC_JOB_STATES /* also: there is no such job */
} dc_job_state;

extern const char *const dc_job_state_names[DC_JOB_STATES];

typedef struct {
    const char *path;
    int folder; /* open, so that no later rename or change of the working folder matters */
    bool on_nfs;
} dc_spool;

/* Refuses a folder that is no queue, or that another user could change. Close it in any case. */
dc_status dc_spool_open(dc_spool *spool, const char *path, bool create, dc_error *error);
void dc_spool_close(dc_spool *spool);

bool dc_is_spool(const char *path);

/* For example, dc_spool_name("logs", 7, ".log") is logs/7.log. */
dc_word dc_spool_name(const char *folder, int64_t id, const char *suffix);

/* Parses a file's name as a job's id; returns 0 if it is none. */
int64_t dc_id_of(const char *name);

typedef struct {
    const dc_spool *spool;
    const char *folder;
    dc_error *error;
    DIR *stream;
    int retries;
} dc_listing;

/* Starts a listing of a folder's names that are not hidden. A missing folder counts as empty. */
dc_listing dc_spool_list(const dc_spool *spool, const char *folder, dc_error *error);

/* Returns NULL after the last name or an error, and the listing is closed then. */
const char *dc_next_name(dc_listing *listing);

/* Whether a folder holds a name that is not hidden; with `only_ids`, one that is a job's id. */
bool dc_spool_holds_any(const dc_spool *spool, const char *folder, bool only_ids, dc_error *error);

/* Other nodes notice a change in a folder by its time stamp, and so miss the second of two within
 * one tick of the file server's clock. This makes them look again. */
void dc_spool_touch_folders(const dc_spool *spool);

/* As open(2). It never blocks on a FIFO, follows no link, and tries again after a transient fault.
 */
int dc_spool_open_file(const dc_spool *spool, const char *name, int flags);

/* Fails with the text of errno, and keeps errno. */
dc_status dc_spool_cannot(const dc_spool *spool, const char *verb, const char *name,
                          dc_error *error);

/* Whether an error tells of a full disk or quota. */
bool dc_tells_of_full_disk(const dc_error *error);

/* Whether the disk lacks room for a job's record. It writes a file to find out, since a quota shows
 * in no other way. */
bool dc_spool_is_full(const dc_spool *spool);

/* Both are false if the file system gives no answer. */
bool dc_spool_has(const dc_spool *spool, const char *name);
bool dc_spool_lacks(const dc_spool *spool, const char *name);

void dc_spool_remove(const dc_spool *spool, const char *name);

/* The last `most` bytes as a string; or NULL, with errno set. `size` may be NULL. */
char *dc_spool_read(const dc_spool *spool, const char *name, int64_t most, dc_arena *arena,
                    int64_t *size);

/* These flags say how a file is written: with fsync, through a draft that is renamed, or by
 * appending. Appending is not atomic between nodes, so such a file has one writer at a time. */
enum { DC_SPOOL_SYNC = 1, DC_SPOOL_WHOLE = 2, DC_SPOOL_APPEND = 4 };

dc_status dc_spool_write(const dc_spool *spool, const char *name, const char *text, int how,
                         dc_error *error);

/* Makes a file's content, or a folder's names, outlast a power cut. */
dc_status dc_spool_sync(const dc_spool *spool, const char *name, dc_error *error);

/* False if nothing had the first name, which is no error. */
bool dc_spool_rename(const dc_spool *spool, const char *from, const char *to, dc_error *error);

/* False if the job was not in the first state, which is no error. */
bool dc_spool_move(const dc_spool *spool, int64_t id, dc_job_state from, dc_job_state to,
                   dc_error *error);

dc_job_state dc_spool_state(const dc_spool *spool, int64_t id);

typedef struct {
    int64_t id;
    dc_job_state state;
    int64_t mark; /* for the caller's own use */
} dc_listed_job;

/* For an array that grows: returns it with room for one more item, or NULL if memory is short. */
void *dc_make_room(void *items, int64_t count, int64_t *room, size_t size);

/* Starts zeroed. Free its `jobs`. */
typedef struct {
    dc_listed_job *jobs;
    int64_t count, room;
} dc_job_list;

dc_status dc_add_job(dc_job_list *list, dc_listed_job job, dc_error *error);

/* The jobs whose state lies in this range, by their ids. */
dc_status dc_spool_jobs(const dc_spool *spool, dc_job_state first, dc_job_state last,
                        dc_job_list *list, dc_error *error);

/* Sorts a list by its ids. Of several entries for one job, that with the highest mark stays. */
void dc_sort_jobs(dc_job_list *list);

/* For qsort and bsearch, on ids or on items that start with one. */
int dc_compare_ids(const void *left, const void *right);

/* Finds a job in a sorted list, or returns NULL. */
dc_listed_job *dc_listed(const dc_job_list *list, int64_t id);
