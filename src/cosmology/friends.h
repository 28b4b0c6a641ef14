/* Friends-of-friends groups in a periodic box, across the ranks. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef struct {
    double side, length;
    /* A bit for each type that links. A body of another type joins the nearest that does, if that
     * is within the linking length. */
    unsigned types;
} dc_linking;

/* About the memory for each body, beside the bodies themselves. A catalogue takes no more. */
enum { DC_FRIENDS_BODY_BYTES = 160 };

/* Labels each own body with the place in the input of its group's first linking body, or else with
 * its own. The positions must be wrapped. */
dc_status dc_find_friends(dc_team *team, const dc_particles *particles, dc_linking linking,
                          int64_t *label);

/* Compares some bodies with all others, and counts those whose labels contradict that. */
enum { DC_FRIENDS_SAMPLES = 64 };
int64_t dc_count_wrong_labels(dc_team *team, const dc_particles *particles, dc_linking linking,
                              const int64_t *label);
