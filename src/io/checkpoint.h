/* A run's state as one HDF5 file, whose bytes do not depend on the ranks.
 *
 * Its user block holds the file's size and the checksum of all that follows, including HDF5's
 * metadata. So damage anywhere is found before the library, which trusts its input, reads it. */
#pragma once

#include "io/run_folder.h"
#include "io/shared_file.h"
#include "io/state.h"
#include "io/stripes.h"

#define DC_COMMAND_SETTING "the command"

enum { DC_CHECKPOINT_VERSION = 1, DC_USER_BLOCK_BYTES = 512 };

/* Formats the user block, which is the same in every version of the format. */
void dc_checkpoint_user_block(char user_block[DC_USER_BLOCK_BYTES], int64_t size,
                              uint64_t checksum);

/* The checksum of some bytes of a file. Not collective. */
uint64_t dc_checkpoint_sum(int descriptor, const char *path, dc_range bytes, dc_error *error);

/* Writing takes three steps, so that the long middle one can overlap with the computation. */
typedef struct {
    dc_shared_file file;
    const dc_state *state;
    int arrays;
    int64_t offset[DC_MOST_STATE_PARTS], size;
    uint64_t checksum; /* of this rank's part */
    dc_stripes stripes[DC_MOST_STATE_PARTS];
    dc_arena arena;
} dc_checkpoint_writer;

/* The arrays must not change until the file is finished. An array that is split along more than its
 * slowest axis is overwritten; see dc_stripes_gather. */
dc_status dc_checkpoint_begin(dc_team *team, dc_checkpoint_writer *writer,
                              const dc_run_folder *folder, const dc_state *state);

/* Writes this rank's data. It may run on any one thread, and is not collective. */
void dc_checkpoint_fill(dc_checkpoint_writer *writer, dc_error *error);

/* With `keep_newest`, the existing checkpoint is kept as the previous one. */
dc_status dc_checkpoint_finish(dc_team *team, dc_checkpoint_writer *writer,
                               const dc_run_folder *folder, bool keep_newest);

/* Finds the newest intact checkpoint, and reads its bookmark. Refuses if there is none, or if its
 * settings differ from the state's. */
dc_status dc_checkpoint_find(dc_team *team, const dc_run_folder *folder, dc_state *state,
                             const char **name);

/* The command that wrote the file; empty unless it is an intact checkpoint. Not collective. */
dc_word dc_checkpoint_command(const char *path);

/* Reads the numbers and the arrays of the one that was found. */
dc_status dc_checkpoint_load(dc_team *team, const dc_run_folder *folder, const char *name,
                             const dc_state *state);
