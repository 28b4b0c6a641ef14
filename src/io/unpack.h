/* Compressed inputs and the standard input can be read only from start to end. So before a job
 * runs, each is laid out in a scratch file, which then stands in for it with every reader.
 * Only a video on the standard input is left as it is. */
#pragma once

#include "base/arena.h"
#include "io/copy.h"

#define DC_STANDARD_INPUT "/dev/stdin"

/* Starts zeroed. */
typedef struct {
    int64_t count;
    dc_stand_in *stand_ins;
    dc_copy *copies;
    bool in_use;
    dc_stand_ins former;
    dc_arena arena;
} dc_unpacking;

/* Lists the compressed files among the ledger's inputs, and the standard input if that is read. */
dc_status dc_unpacking_plan(dc_team *team, dc_unpacking *unpacking, bool standard_input);

/* The ranks take the files in turn. `beside` is as for dc_scratch_create. */
dc_status dc_unpacking_run(dc_team *team, dc_unpacking *unpacking, const char *beside);

/* Every rank must have done with the files. Not collective. */
void dc_unpacking_free(dc_unpacking *unpacking);
