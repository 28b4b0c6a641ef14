/* Which of a cluster's cards, CPUs and links stand out. These functions only compute, so tests can
 * give them any cluster. */
#pragma once

#include <stdbool.h>

typedef enum {
    DC_ARITHMETIC,  /* FLOP/s */
    DC_MEMORY_RATE, /* this and the next three in bytes/s */
    DC_UPLOAD_RATE,
    DC_DOWNLOAD_RATE,
    DC_BANDWIDTH, /* this and the next are of the link to the next rank */
    DC_LATENCY,   /* seconds, one way */
    DC_MEASURES
} dc_measure;

/* What one rank found. Holds no pointers, so that it can be gathered. */
typedef struct {
    char model[128]; /* of its card, or else its CPU */
    bool wrong[DC_MEASURES];
    bool card;
    bool shared; /* another rank takes time on its card or core */
    int node;    /* the lowest rank there */
    int route;   /* the dc_transport of its link */
    int ranks_on_node, threads;
    double value[DC_MEASURES]; /* the best so far; 0 if there is none */
} dc_reading;

typedef struct {
    int peers;      /* those of its kind, itself included; below 2 it was not compared */
    double typical; /* their median; of two middle values, the better */
    bool outlier;
} dc_verdict;

static inline bool dc_measures_link(dc_measure measure) {
    return measure >= DC_BANDWIDTH;
}

/* The ranks form a ring of links; two ranks have one link, and one has none. */
static inline bool dc_has_link(int ranks, int rank) {
    return ranks > 2 || rank + 1 < ranks;
}

/* `scratch` has room for a value for each rank. */
dc_verdict dc_find_outliers(const dc_reading *all, int ranks, int rank, dc_measure measure,
                            double *scratch);

/* Gives each link a turn, from 0, in which no other link touches its nodes; and -1 to a rank
 * without a link. Returns the number of turns. `scratch` has room for a flag for each rank. */
int dc_plan_turns(const dc_reading *all, int ranks, int *turns, bool *scratch);
