/* A run's state as one HDF5 file, whose bytes do not depend on the ranks.
 *
 * Its user block is a seal with the size and the checksum of all that follows, HDF5's own records
 * too. So damage anywhere shows before the library, which trusts its input, gets to see it. */
#pragma once

#include "io/run_folder.h"
#include "io/shared_file.h"
#include "io/state.h"
#include "io/stripes.h"

#define DC_COMMAND_SETTING "the command"

enum { DC_CHECKPOINT_VERSION = 1, DC_SEAL_BYTES = 512 };

/* The seal is the same in every version of the format. */
void dc_checkpoint_seal(char seal[DC_SEAL_BYTES], int64_t size, uint64_t checksum);

/* The checksum of some bytes of a file. Not collective. */
uint64_t dc_checkpoint_sum(int descriptor, const char *path, dc_range bytes, dc_error *error);

/* Writing takes three steps, so that the long middle one can run beside the computation. */
typedef struct {
    dc_shared_file file;
    const dc_state *state;
    int arrays;
    int64_t offset[DC_MOST_STATE_PARTS], size;
    uint64_t checksum; /* of this rank's part */
    dc_stripes stripes[DC_MOST_STATE_PARTS];
    dc_arena arena;
} dc_checkpoint_writer;

/* The arrays must stay as they are until the file is finished. One that is cut along more than its
 * slowest axis is spoilt. */
dc_status dc_checkpoint_begin(dc_team *team, dc_checkpoint_writer *writer,
                              const dc_run_folder *folder, const dc_state *state);

/* For any one thread, and not collective. */
void dc_checkpoint_fill(dc_checkpoint_writer *writer, dc_error *error);

/* With `keep_newest`, the checkpoint so far becomes the previous one. */
dc_status dc_checkpoint_finish(dc_team *team, dc_checkpoint_writer *writer,
                               const dc_run_folder *folder, bool keep_newest);

/* Finds the newest sound checkpoint, and reads its bookmark. Refuses where there is none, or where
 * it has other settings than the state. */
dc_status dc_checkpoint_find(dc_team *team, const dc_run_folder *folder, dc_state *state,
                             const char **name);

/* The command that wrote the file; empty unless it is a sound checkpoint. Not collective. */
dc_word dc_checkpoint_command(const char *path);

/* Reads the numbers and the arrays of the one that was found. */
dc_status dc_checkpoint_load(dc_team *team, const dc_run_folder *folder, const char *name,
                             const dc_state *state);
