/* The unpacked bytes of an input, in a scratch file that one rank fills and all ranks then read.
 *
 * Where the file system allows, it has a name only while the other ranks need one, so that not even
 * a kill leaves it behind. */
#pragma once

#include "io/input.h"
#include "mpi/team.h"

/* What was packed may swell to DC_FREE_SWELLING bytes, and DC_MOST_SWELLING times its own size. */
#define DC_FREE_SWELLING (256 * DC_MIB)
enum { DC_MOST_SWELLING = 250 };

/* Starts zeroed. */
typedef struct {
    const char *of; /* the input's name */
    int64_t packed; /* the bytes that the content so far came from; the maker keeps it up */
    int64_t size;
    dc_path draft;
    int descriptor;
    bool is_open, is_named, is_ours;
} dc_copy;

/* Refuses so many bytes from so few. */
dc_status dc_check_swelling(const char *path, int64_t packed, int64_t unpacked, dc_error *error);

/* These two are for the maker. The file goes where dc_scratch_create would put it. */
dc_status dc_copy_begin(const dc_team *team, dc_copy *copy, const char *of, const char *beside,
                        dc_error *error);
dc_status dc_copy_append(dc_copy *copy, const void *bytes, int64_t count, dc_error *error);

/* Opens the full copy on all ranks. */
dc_status dc_copy_share(dc_team *team, dc_copy *copy, int maker);

/* A path by which this rank can open it. */
dc_path dc_copy_path(const dc_copy *copy);

/* Shares a copy that rank 0 has made, and makes an open input read that from now on. */
dc_status dc_copy_replace(dc_team *team, dc_copy *copy, dc_input *input);

/* Every rank must have done with it. Not collective. */
void dc_copy_close(dc_copy *copy);
