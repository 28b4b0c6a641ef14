/* Which files a job has written itself, so that a rerun replaces those and no others. */
#pragma once

#include "service/ticket.h"

/* Notes a file that is whole, before it gets its name. */
dc_status dc_note_written(const dc_spool *spool, int64_t id, const char *draft, dc_error *error);

/* Whether something lies at these paths, and all of it is as the job wrote it. A folder counts by
 * its files, and a NULL not at all. */
bool dc_only_own_files(const dc_spool *spool, int64_t id, const char *const *paths, int count);
