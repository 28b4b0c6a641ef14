/* A ticket is a job's file in the queue, which describes the job and never changes. Marks are small
 * files that say what has happened to the job. */
#pragma once

#include "base/sizes.h"
#include "service/spool.h"

#include <jansson.h>

enum { DC_ALL_RANKS = 0, DC_MOST_JOB_ARGUMENTS = 4096 };
#define DC_LARGEST_TICKET DC_MIB
#define DC_LARGEST_JSON (16 * DC_MIB)

typedef struct {
    const char **places; /* as uses.h describes them */
    int count;
} dc_places;

typedef struct {
    int64_t *ids; /* rising */
    int64_t count;
} dc_ids;

typedef struct {
    const char *const *arguments;
    int count;
    const char *folder;        /* absolute */
    const char *output, *name; /* either may be NULL; the first is absolute */
    int ranks;
    dc_places reads, writes; /* any output is the first that it writes */
    dc_ids after;            /* the jobs that must be done before it starts */
} dc_ticket;

/* Refuses a job with too many or too long arguments. */
dc_status dc_ticket_check(const dc_ticket *ticket, dc_error *error);

/* Two members as JSON, as the file has them. The second is NULL if the job has no predecessors. */
json_t *dc_ticket_ranks(const dc_ticket *ticket);
json_t *dc_ticket_after(const dc_ticket *ticket);

/* Returns the text of the job's file; or NULL, with `error` set. */
const char *dc_ticket_text(const dc_ticket *ticket, dc_arena *arena, dc_error *error);

/* Refuses a text that is damaged. */
dc_status dc_ticket_parse(const char *text, dc_ticket *ticket, dc_arena *arena, dc_error *error);

/* The file's text; or NULL, with `error` set unless the job is not in that state. */
const char *dc_ticket_read(const dc_spool *spool, int64_t id, dc_job_state state, dc_arena *arena,
                           dc_error *error);

/* Reads and parses. It returns false without an error if the job is not in that state. */
bool dc_ticket_load(const dc_spool *spool, int64_t id, dc_job_state state, dc_ticket *ticket,
                    dc_arena *arena, dc_error *error);

/* The same for a job that may have moved on since it was listed. False also if it is damaged. */
bool dc_ticket_find(const dc_spool *spool, dc_listed_job job, dc_ticket *ticket, dc_arena *arena);

bool dc_runs_after(const dc_ticket *ticket, int64_t id);

#define DC_MARK_BEGUN ".begun"     /* the checkpoint in its output is its own */
#define DC_MARK_CRASHES ".crashes" /* a byte for each server that died while it ran */
#define DC_MARK_PROGRESS ".progress"

static inline dc_word dc_mark_name(int64_t id, const char *mark) {
    return dc_spool_name("marks", id, mark);
}

/* NULL if the file is missing or damaged. */
json_t *dc_spool_json(const dc_spool *spool, const char *name);
dc_status dc_spool_save_json(const dc_spool *spool, const char *name, const json_t *value, int how,
                             dc_error *error);

static inline dc_word dc_record_name(int64_t id) {
    return dc_spool_name("records", id, ".json");
}

#define DC_LOGGED_WARNING "warning: " /* before such a line in the log */

static inline dc_word dc_log_name(int64_t id) {
    return dc_spool_name("logs", id, ".log");
}
