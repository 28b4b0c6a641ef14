/* A caller's arrays that lie in a card's memory. */
#pragma once

#include "api/context.h"

typedef struct {
    const char *name;
    const double *values; /* or NULL */
    int64_t count;
    bool on_card;
} dc_caller_array;

/* Collective: finds out which arrays lie on this rank's card, and waits for the caller's work on
 * them. If that may be so on any rank, it returns the acquired device, which is a card. Else, and
 * with the team's error set, it returns NULL. */
dc_cached_device *dc_find_card_arrays(distcompute_context *context, dc_caller_array *arrays,
                                      int count);
