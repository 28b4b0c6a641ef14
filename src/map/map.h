/* A formula at each place of an array, streamed in tiles. */
#pragma once

#include "arrays/verify.h"
#include "formula/evaluator.h"
#include "map/operand.h"

typedef struct {
    dc_graph graph;
    dc_node root;
    dc_evaluator evaluator;
    dc_operand *operands; /* one for each symbol that varies */
    int operand_count;
    dc_shape shape;
    dc_precision precision; /* of the output; the arithmetic is in double */
    bool drops_nan;         /* from the statistics */
} dc_formula_map;

/* A tile has some rows, and a range along `split`, with one index of each axis between the two. */
typedef struct {
    dc_tiling tiling;
    int split;
    int64_t step;     /* along that axis */
    int64_t sections; /* the tiles that lie side by side */
} dc_map_tiles;

/* With a `batch` other than 0, the tiles are for rounds of so many rows, and follow each other in C
 * order. */
dc_map_tiles dc_formula_map_plan(const dc_formula_map *map, int64_t batch, dc_budget budget);
int64_t dc_map_tile_count(const dc_map_tiles *tiles);

dc_card_frame dc_formula_map_frame(const dc_formula_map *map);

/* A result is missing if it is NaN where an operand is missing. */
typedef struct {
    int64_t missing, nans, infinities;
    int64_t filled;     /* results that are numbers where an operand is missing */
    int64_t clipped;    /* results beyond the levels of a video */
    dc_moments moments; /* only without an output */
} dc_map_summary;

/* A result that is worked out a few rows at a time. It starts with no rows. */
typedef struct {
    void *context;
    /* Collective. Ends a round, of whose places this rank has worked out `own`, and sets the next
     * one's rows. There are none at the end, or after an error. */
    void (*advance)(void *context, dc_range own);
    dc_range rows;
    unsigned char *levels; /* gets the round's results, rounded and clipped to 0..255; or NULL */
} dc_map_rounds;

/* `sink` and `rounds` may be NULL. */
dc_status dc_formula_map_run(dc_job *job, const dc_formula_map *map, const dc_map_tiles *tiles,
                             const dc_array_sink *sink, const dc_map_rounds *rounds,
                             dc_map_summary *summary, dc_pipeline_tally *tally);

/* Compares a sample of the result with the formula worked out one value at a time. Without a
 * result it compares the evaluator. */
dc_array_check dc_formula_map_verify(dc_team *team, const dc_formula_map *map,
                                     const dc_array *result);

/* Adds a sample of a round's levels to the check, or without levels the evaluator's results. Not
 * collective. */
void dc_formula_map_verify_round(const dc_formula_map *map, const dc_map_rounds *rounds,
                                 dc_array_check *check, dc_error *error);
