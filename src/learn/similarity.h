/* A support vector machine's kernel function, and its weighted sums over rows on the device.
 * Nothing here is collective, and but for the parser's, errors stay in the device. */
#pragma once

#include "device/staging.h"
#include "formula/graph.h"
#include "kernels/learn/similarity.h"
#include "learn/strips.h"

/* Starts zeroed. */
typedef struct {
    dc_graph graph;
    dc_node root;
    bool has_gamma, has_product; /* in its formula */

    dc_device *device;
    dc_similarity_job job;
    int64_t columns, tile_room;
} dc_similarity;

/* `formula` is of d, d2, dot and gamma. */
dc_status dc_similarity_parse(dc_similarity *similarity, const char *formula, double gamma,
                              dc_arena *arena, dc_error *error);

/* The device's memory for sums over up to `most` rows. */
int64_t dc_similarity_bytes(int64_t most, bool gpu);

/* For rows of so many columns. */
void dc_similarity_start(dc_similarity *similarity, dc_device *device, int64_t columns,
                         int64_t most);

/* Rows on the device, with their squared norms. */
typedef struct {
    const double *values, *norms;
    int64_t count;
} dc_normed_rows;

static inline dc_normed_rows dc_normed_part(dc_normed_rows rows, dc_range part, int64_t columns) {
    return (dc_normed_rows){rows.values + part.first * columns, rows.norms + part.first,
                            part.count};
}

/* Returns the norms of rows on the host. */
double *dc_find_norms(const double *rows, int64_t count, int64_t columns, double *norms);

/* Queues the function of each row of `a` with each of `b`. */
void dc_similarity_values(const dc_similarity *similarity, dc_normed_rows a, dc_normed_rows b,
                          double *values);

/* Queues those values times a matrix of weights, with `width` of them for each row of `b`. */
void dc_similarity_sums(const dc_similarity *similarity, dc_normed_rows a, dc_normed_rows b,
                        const double *weights, int64_t width, double *sums);

/* One value by plain loops, for --verify. `scratch` has room for a value for each node of the
 * graph. */
double dc_plain_similarity(const dc_similarity *similarity, const double *a, const double *b,
                           double *scratch);
