/* Checks of a caller's arguments. They only set this rank's error, until DC_AGREE_ON_CALL. */
#pragma once

#include "mpi/team.h"

#include <stddef.h>

/* Copies a struct that starts with its size, or NULL, into one of this release. Callers that were
 * compiled against the first release pass `first_size` bytes, and get the later members as 0. */
void dc_take_options(dc_team *team, void *options, size_t size, size_t first_size,
                     const void *given);

/* These return true if this rank has no error so far. */
bool dc_check_count(dc_team *team, const char *name, int64_t count, int64_t least, int64_t most);
bool dc_check_array(dc_team *team, const char *name, const double *values, int64_t rows,
                    int64_t columns);
/* An array whose values must also be finite, and `least` or more. */
bool dc_check_values(dc_team *team, const char *name, const double *values, int64_t rows,
                     int64_t columns, double least);

bool dc_buffers_overlap(const double *one, int64_t count, const double *other, int64_t other_count);

typedef struct {
    const char *name;
    const void *bytes;
    size_t size;
} dc_common_argument;

#define DC_SAME(value)                                                                             \
    { #value, &(value), sizeof(value) }

/* Every call starts with this collective. It shares the errors, and then refuses ranks that are in
 * different functions (each has its own file), or whose arguments differ. The list ends with a
 * zeroed item. */
dc_status dc_agree_on_call(dc_team *team, const char *file, const dc_common_argument *common);

#define DC_AGREE_ON_CALL(team, ...)                                                                \
    dc_agree_on_call((team), __FILE__, (const dc_common_argument[]){__VA_ARGS__, {0}})

/* Collective: where this rank's rows lie among all ranks', and how many those are. */
dc_range dc_own_rows(dc_team *team, int64_t rows, int64_t *total);
