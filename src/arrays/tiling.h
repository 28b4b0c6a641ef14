/* Cuts a matrix into tiles that fit the memory, and distributes them over the ranks. */
#pragma once

#include "arrays/missing.h"
#include "io/arrays/sink.h"
#include "run/pipeline.h"

/* What a job may use on each rank. */
typedef struct {
    int ranks, threads;
    bool gpu, hybrid;
    dc_memory_need room;
} dc_budget;

static inline bool dc_need_fits(dc_memory_need need, dc_memory_need room) {
    return need.host <= room.host && need.device <= room.device;
}

typedef struct {
    int64_t rows, columns;
    int64_t tile_rows, tile_columns;
    bool down_first; /* keeps the tiles within one chunk of the file together */
    dc_pipeline pipeline;
} dc_tiling;

typedef struct {
    dc_tile_sizes each_value, each_row, fixed; /* bytes that a tile takes of each buffer */
    int64_t most_rows;                         /* 0 for any number */
    bool square;     /* square tiles, because some array is accessed by columns */
    bool whole_rows; /* a tile must span whole rows, however long */
} dc_tile_spec;

/* Chooses tiles that are processed independently. The views must have the same shape. If even the
 * smallest tiles do not fit, the tiling's need exceeds the budget. */
dc_tiling dc_choose_tiling(const dc_view *views, int count, dc_tile_spec spec, dc_budget budget);

int64_t dc_tile_count(const dc_tiling *tiling);
dc_rectangle dc_tile_rectangle(const dc_tiling *tiling, int64_t tile);

/* The rows of a rectangle that one worker thread handles. */
dc_rectangle dc_rectangle_portion(dc_rectangle rectangle, dc_portion portion);

typedef enum { DC_MISSING_REFUSED, DC_MISSING_TO_NAN, DC_MISSING_KEPT } dc_on_missing;

/* Reads a worker's rows of a rectangle into a buffer that holds the whole rectangle. */
void dc_load_portion(dc_view view, dc_rectangle rectangle, dc_portion portion, void *buffer,
                     dc_precision precision, dc_on_missing on_missing, dc_error *error);

/* The same for writing. */
void dc_store_portion(const dc_array_sink *sink, dc_rectangle rectangle, dc_portion portion,
                      void *buffer, dc_error *error);

/* Reads a rectangle as doubles, with no gaps between its rows. Not collective. */
static inline dc_status dc_read_doubles(dc_view view, dc_rectangle rectangle, double *to,
                                        dc_error *error) {
    return dc_view_read(view, rectangle, (dc_rows){to, rectangle.columns.count, DC_DOUBLE}, error);
}

/* Reads a whole array on every rank, as doubles. Returns NULL after an agreed error. */
double *dc_read_whole(dc_team *team, dc_array *array, dc_arena *arena);
