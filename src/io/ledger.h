/* The ledger lists the files that a job reads and writes, and enforces the rule for users' files:
 *
 * A job replaces a named output only with --force, and in a folder only what its own kind of job
 * wrote. It never replaces an input, and completes no output once an input has changed.
 *
 * Rank 0 keeps the ledger. Elsewhere it is NULL, and then the calls that add to it do nothing. */
#pragma once

#include "base/arena.h"
#include "io/manifest.h"

/* Starts zeroed. */
typedef struct dc_ledger {
    bool force;
    bool unwatched;        /* a change of an input can no longer harm the result */
    dc_manifest *manifest; /* of the folder that the job has locked, or NULL */
    struct dc_ledger_entry *inputs, *outputs;
    dc_arena arena;
} dc_ledger;

void dc_ledger_free(dc_ledger *ledger);

/* Call it before the file is opened. These two refuse a file that is both read and written. */
dc_status dc_ledger_add_input(dc_ledger *ledger, const char *path, dc_error *error);
dc_status dc_ledger_add_output(dc_ledger *ledger, const char *path, dc_error *error);

/* Each input's path in turn. Start with `at` as NULL; the end is NULL too. */
const char *dc_ledger_next_input(const dc_ledger *ledger, const struct dc_ledger_entry **at);

/* The input that `path` leads to, as it was named; or NULL. */
const char *dc_ledger_input_at(const dc_ledger *ledger, const char *path);

/* An input that lies anywhere below the folder; or NULL. */
const char *dc_ledger_input_below(const dc_ledger *ledger, const char *folder);

/* Fails if an input has changed since it was added. One that was only removed has not. */
dc_status dc_ledger_check_inputs(const dc_ledger *ledger, dc_error *error);

/* As dc_ledger_check_inputs, but for the last time: the job has read all that it needs. */
dc_status dc_ledger_finish_reading(dc_ledger *ledger, dc_error *error);

/* Where a draft goes once it is complete. */
typedef struct {
    char target[PATH_MAX]; /* what a link leads to, or else the output's own path */
    bool replace;          /* it may take the place of a file */
    bool in_folder;
} dc_destination;

/* Creates the draft for the output at `path`, and returns what open() does. */
int dc_ledger_begin(const dc_ledger *ledger, const char *path, dc_destination *destination,
                    char draft[PATH_MAX]);

/* Renames a complete draft. If a file that may not be replaced has taken the name meanwhile, it
 * keeps the draft under another name, and fails. */
dc_status dc_ledger_publish(dc_ledger *ledger, const char *path, const dc_destination *destination,
                            const char *draft, dc_error *error);
