/* An undirected graph, from a list of edges or a Matrix Market file. Every rank holds all of it. */
#pragma once

#include "io/arrays/array.h"
#include "io/categories.h"

typedef struct {
    int32_t from, to;
    double weight;
} dc_edge;

/* Starts zeroed. Edges between the same two nodes are one, with the sum of their weights. None has
 * the weight 0, or joins a node to itself. */
typedef struct {
    int64_t nodes, count;
    const char **names; /* of the nodes; NULL for a matrix's, which count from 1 */
    int64_t *starts;    /* of each node's ends, and the end of the last */
    dc_edge *ends;      /* each edge twice, by `from` and then by `to` */
    dc_arena arena;
} dc_edges;

/* It refuses a graph that needs more than the request's `memory`. With `unweighted` each edge
 * counts as 1. */
dc_status dc_edges_read(dc_team *team, dc_array_request request, bool unweighted, dc_edges *graph);

/* For the readers of the formats. Nothing below is collective. */

/* The edges as they come. */
typedef struct {
    const char *path;
    const char *columns;      /* as in a request */
    dc_missing_marks missing; /* names that stand for none */
    bool unweighted;
    int64_t memory;
    dc_categories nodes;
    dc_edge *edges; /* from malloc */
    int64_t count, room;
    char note[DC_MESSAGE_SIZE / 2]; /* on how it was read */
} dc_edge_list;

dc_status dc_edge_list_add(dc_edge_list *list, dc_edge edge, dc_error *error);

/* `unit` and `place` say where the edge stands, as in line 3. The weight is NaN if it is no number.
 */
dc_status dc_edge_list_add_named(dc_edge_list *list, const char *const ends[2], double weight,
                                 const char *unit, int64_t place, dc_error *error);

dc_status dc_read_edge_text(const dc_input *input, dc_text_options options, dc_edge_list *list,
                            dc_error *error);

/* An edge's columns are its two nodes and this, which is -1 if there is none. */
enum { DC_EDGE_WEIGHT = 2, DC_EDGE_COLUMNS, DC_MOST_EDGE_CELLS = 64 };

#define DC_TARGET_NAMES                                                                            \
    "target|tgt|dst|dest|to|tonodeid|to_id|node2|node_2|id_2|id2|end|destination"

/* Whether a first line must be a header. */
bool dc_names_edge_columns(const dc_edge_list *list, const dc_span *cells, int count);

/* For both, `names` is NULL for columns without names. */
dc_status dc_choose_edge_columns(const dc_edge_list *list, const dc_span *names, int count,
                                 int columns[DC_EDGE_COLUMNS], dc_error *error);
void dc_note_edge_columns(dc_edge_list *list, const dc_span *names,
                          const int columns[DC_EDGE_COLUMNS]);
