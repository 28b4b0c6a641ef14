/* Which files the jobs of a queue read and write, and which jobs share a file.
 *
 * A place is an absolute path without links, as dc_resolve_path gives it. A folder that a job
 * writes ends in a slash. A pattern has two slashes before its first part with a wildcard, as in
 * /data//part-?.npy, since the folder before it may have such characters in its name. */
#pragma once

#include "service/ticket.h"

#define DC_PATTERN_SIGN "//"

typedef enum { DC_READS = 'r', DC_NEEDS_FOLDER = 'f', DC_WRITES = 'w' } dc_use_kind;

typedef struct {
    const char *place;
    int64_t job;
    dc_use_kind kind;
    /* These are for the caller's own use; each is a job's id, or 0. */
    int64_t last_writer, first_reader, conflict;
} dc_use;

/* Starts zeroed. Free its `uses`. */
typedef struct {
    dc_use *uses;
    int64_t count, room;
} dc_use_list;

void dc_add_use(dc_use_list *list, dc_use use, dc_error *error);
void dc_add_uses(dc_use_list *list, const dc_ticket *ticket, int64_t job, dc_error *error);

/* Fills an empty list with the uses of the jobs that are queued or running. */
dc_status dc_live_uses(const dc_spool *spool, dc_use_list *list, dc_arena *arena, dc_error *error);

/* Whether two places are one, be it a file or a folder. */
bool dc_places_equal(const char *a, const char *b);

/* Visits each pair of uses by two jobs, one of them a write, that may touch the same file. It sorts
 * the list by kind and place, and visits the pairs with a read before those of two writes. */
dc_status dc_visit_overlaps(dc_use_list *list,
                            void (*visit)(void *context, dc_use *earlier, dc_use *later),
                            void *context, dc_error *error);
