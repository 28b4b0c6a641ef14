/* Lloyd's k-means, from the start of Bahmani and others (2012). All its sums are exact, so it has
 * the same bits on any number of ranks. */
#pragma once

#include "kernels/learn/clusters.h"
#include "learn/iteration.h"
#include "learn/model.h"
#include "learn/nearest.h"

/* Starts zeroed, with the members up to `x` set. It must not be moved. */
typedef struct {
    const dc_learner *learner;
    int64_t clusters, restarts, iterations;
    uint64_t seed;
    dc_samples x;

    dc_iteration iteration;
    dc_nearest nearest;
    dc_neighbour *labels; /* of the rank's rows, with their squared distances */
    dc_clusters_job job;
    dc_twin sums;
    double *scales;      /* the job's, on the host */
    double pass_seconds; /* of all Lloyd's passes, */
    int64_t passes;      /* and their number */

    /* The results. */
    double *centres, inertia;
    int64_t *sizes;
    bool converged;
} dc_kmeans;

/* The numbers of its state. */
int64_t dc_kmeans_state(const dc_kmeans *kmeans);

/* For the share in `x`, with its values. */
dc_memory_need dc_kmeans_need(const dc_kmeans *kmeans, const dc_samples *x);

dc_status dc_kmeans_fit(dc_kmeans *kmeans);

/* Sets the labels to each row's nearest of these centres, and gives the sum of their squares. */
dc_status dc_kmeans_label(dc_kmeans *kmeans, const double *centres, int64_t count, double *inertia);

/* The first centres of one start, in kmeans_start.c. */
dc_status dc_kmeans_start(dc_kmeans *kmeans, int64_t start, double *centres);
int64_t dc_kmeans_candidates(int64_t clusters);

/* The exact sum of the labels' squared distances. */
double dc_kmeans_inertia(const dc_kmeans *kmeans);

/* Checks a sample of the labels against plain loops. With `of_fit` it also checks the inertia, and
 * that each centre is its rows' mean, but for a thousandth of the inertia. */
dc_array_check dc_verify_kmeans(const dc_kmeans *kmeans, bool of_fit);
