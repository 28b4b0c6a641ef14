/* Exact statistics of a whole array, and of each of its rows or columns. */
#pragma once

#include "arrays/tiling.h"

typedef struct {
    const dc_array *array;
    int axis; /* as in NumPy: 0 gives a result for each column; -1 for the whole alone */
    int stat_count;
    dc_stat stats[DC_STATS];
    bool as_rows;   /* along axis 0, even one statistic gives a row and no vector */
    bool drops_nan; /* as well as the missing values, which are always left out */
} dc_reduce;

static inline bool dc_reduces_to_vector(const dc_reduce *reduce) {
    return reduce->stat_count == 1 && !reduce->as_rows;
}

/* With an axis, each row of this view gets one result. */
static inline dc_view dc_reduce_view(const dc_reduce *reduce) {
    return (dc_view){reduce->array, reduce->axis < 0 ? reduce->array->by_columns : !reduce->axis};
}

/* A line is a row or a column that gets one result. Short lines fit into one tile, and are finished
 * there. Long lines are processed in groups, with an accumulator for each line. */
typedef struct {
    dc_view view; /* with an axis, its rows are the lines */
    bool short_lines;
    int64_t group_lines;
    dc_tiling tiling; /* of one group, if there are groups */
    dc_memory_need need;
} dc_reduce_plan;

/* With an axis, the budget must not include a GPU. */
dc_reduce_plan dc_plan_reduce(const dc_reduce *reduce, dc_budget budget);

/* The shape of the result along an axis: a vector for one statistic, and a matrix for several. */
dc_shape dc_reduce_shape(const dc_reduce *reduce);

/* `sink` is for the lines' results, in double. */
dc_status dc_reduce_run(dc_team *team, dc_device *device, const dc_reduce *reduce,
                        const dc_reduce_plan *plan, const dc_array_sink *sink, dc_moments *whole,
                        dc_pipeline_tally *tally);
