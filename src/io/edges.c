#include "io/edges.h"

#include "io/arrays/market.h"
#include "io/arrays/part.h"
#include "io/ledger.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* An edge takes so much memory while it is read and sorted, and a node with its name. */
enum { EDGE_BYTES = 4 * sizeof(dc_edge), NODE_BYTES = 256 };

enum { BATCH = 1 << 14 };

static dc_status check_memory(const dc_edge_list *list, int64_t nodes, dc_error *error) {
    if (list->count * EDGE_BYTES + nodes * NODE_BYTES <= list->memory && nodes <= INT32_MAX)
        return DC_OK;
    return dc_refuse(error,
                     "%s has at least %" PRId64 " nodes and %" PRId64
                     " edges. Each rank holds them all, and its %s are too few",
                     list->path, nodes, list->count, dc_say_bytes(list->memory).text);
}

dc_status dc_edge_list_add(dc_edge_list *list, dc_edge edge, dc_error *error) {
    if (list->count == list->room) {
        DC_TRY(check_memory(list, dc_categories_seen(&list->nodes), error));
        dc_edge *larger =
            realloc(list->edges, (size_t)(list->room += BATCH + list->room / 4) * sizeof edge);
        if (!larger)
            return dc_fail(error, "out of memory while reading %s", list->path);
        list->edges = larger;
    }
    list->edges[list->count] = edge;
    list->count += edge.weight > 0 && edge.from != edge.to;
    return DC_OK;
}

dc_status dc_edge_list_add_named(dc_edge_list *list, const char *const ends[2], double weight,
                                 const char *unit, int64_t place, dc_error *error) {
    for (int end = 0; end < 2; end++) {
        if (!*ends[end])
            return dc_refuse(error, "%s, %s %" PRId64 ": the edge has no %s; mend it, or remove it",
                             list->path, unit, place, end ? "target" : "source");
        if (dc_marks_have_text(&list->missing, dc_span_of(ends[end])))
            return dc_refuse(
                error,
                "%s, %s %" PRId64
                ": the edge has no %s, but '%s'; mend it, or if that is a name, add --missing none",
                list->path, unit, place, end ? "target" : "source", dc_excerpt(ends[end]).text);
    }
    if (!list->unweighted && !(weight >= 0 && weight < 1e100))
        return dc_refuse(
            error,
            "%s, %s %" PRId64
            ": an edge's weight must be a number from 0 to 1e100; mend it, or add --unweighted",
            list->path, unit, place);
    const int32_t from = dc_categories_add(&list->nodes, ends[0], error),
                  to = dc_categories_add(&list->nodes, ends[1], error);
    return error->status
               ? error->status
               : dc_edge_list_add(list, (dc_edge){from, to, list->unweighted ? 1 : weight}, error);
}

/* An entry's size is its weight. */
static dc_status read_matrix(const dc_array *array, dc_edge_list *list, dc_error *error) {
    if (array->rows != array->columns)
        return dc_refuse(error, "%s has the shape %s, and a graph's matrix is square", array->name,
                         dc_say_shape(&array->shape).text);
    DC_TRY(check_memory(list, array->rows, error));
    const int64_t count = dc_market_entry_count(array);
    for (int64_t first = 0; first < count; first += BATCH) {
        dc_market_entry entries[BATCH];
        const dc_range range = {first, dc_min(BATCH, count - first)};
        DC_TRY(dc_market_read_entries(array, range, entries, error));
        for (const dc_market_entry *at = entries; at < entries + range.count; at++) {
            if (!list->unweighted && !(fabs(at->value) < 1e100))
                return dc_refuse(error,
                                 "%s has %s in row %" PRIu64 ", column %" PRIu64
                                 "; mend it, or add --unweighted",
                                 array->name, dc_say_real(at->value).text, at->row, at->column);
            DC_TRY(dc_edge_list_add(list,
                                    (dc_edge){(int32_t)(at->row - 1), (int32_t)(at->column - 1),
                                              list->unweighted ? at->value != 0 : fabs(at->value)},
                                    error));
        }
    }
    return DC_OK;
}

static dc_status read_batch(const dc_array *array, const int *columns, dc_range rows,
                            dc_edge_list *list, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    char **words = (char **)dc_arena_alloc(&arena, 2 * rows.count, sizeof *words, error);
    double *weights = dc_arena_alloc(&arena, rows.count, sizeof *weights, error);
    if (!words || !weights)
        return error->status;
    const bool weighted = columns[DC_EDGE_WEIGHT] >= 0 && !list->unweighted;
    for (int end = 0; end < 2; end++)
        dc_array_read_words(array, columns[end], rows, words + end * rows.count, error);
    if (weighted && !error->status)
        dc_view_read((dc_view){array}, (dc_rectangle){rows, {columns[DC_EDGE_WEIGHT], 1}},
                     (dc_rows){weights, 1, DC_DOUBLE}, error);
    for (int64_t i = 0; i < rows.count && !error->status; i++)
        dc_edge_list_add_named(list, (const char *[]){words[i], words[rows.count + i]},
                               weighted ? weights[i] : 1, "row", rows.first + i, error);
    for (int64_t i = 0; i < 2 * rows.count; i++)
        free(words[i]);
    return error->status;
}

/* The array has only the columns that --columns has listed, if it has. */
static dc_status read_rows(const dc_array *array, dc_edge_list *list, dc_error *error) {
    const bool named = array->names && !list->columns;
    if (array->shape.dimensions != 2 || array->columns < 2 ||
        array->columns > (named ? DC_MOST_EDGE_CELLS : DC_EDGE_COLUMNS))
        return dc_refuse(
            error,
            "%s has the shape %s, and a list of edges has a source, a target and maybe a weight in "
            "each row; pick those with --columns, or save a matrix as sparse Matrix Market",
            array->name, dc_say_shape(&array->shape).text);
    dc_span names[DC_MOST_EDGE_CELLS];
    const char *name = array->names;
    for (int64_t i = 0; named && i < array->columns; name += names[i++].length + 1)
        names[i] = (dc_span){name, (int64_t)strcspn(name, "\n")};
    int columns[DC_EDGE_COLUMNS];
    list->columns = NULL;
    DC_TRY(dc_choose_edge_columns(list, named ? names : NULL, (int)array->columns, columns, error));
    if (named && array->columns > 2)
        dc_note_edge_columns(list, names, columns);
    const dc_array_part *part = array->parts;
    if (!list->unweighted && columns[DC_EDGE_WEIGHT] >= 0 && part->column &&
        part->column[part->chosen[columns[DC_EDGE_WEIGHT]]].holds)
        return dc_refuse(
            error,
            "%s has text for its weights; pick other columns with --columns, or add --unweighted",
            array->name);
    for (int64_t first = 0; first < array->rows; first += BATCH)
        DC_TRY(read_batch(array, columns, (dc_range){first, dc_min(BATCH, array->rows - first)},
                          list, error));
    return DC_OK;
}

/* Sets `nodes` if the file is a matrix. */
static dc_status read_list(dc_team *team, dc_array_request request, dc_edge_list *list,
                           int64_t *nodes) {
    dc_error *error = &team->error;
    bool is_pattern = strpbrk(request.name, "*?[") && access(request.name, F_OK);
    dc_team_broadcast(team, 0, &is_pattern, sizeof is_pattern);
    if (!is_pattern && !dc_holds_array(team, request.name)) {
        DC_SCOPED_INPUT(input);
        if (!dc_ledger_add_input(team->ledger, request.name, error) &&
            !dc_input_open(&input, request.name, error))
            dc_read_edge_text(&input, request.text, list, error);
        return error->status;
    }
    dc_array array;
    request.takes_words = true;
    request.text.missing = NULL;
    if (!dc_array_open(team, &array, request) &&
        !dc_choose_array_columns(team, &array, 1, &request)) {
        if (dc_market_entry_count(&array) < 0)
            dc_array_prepare(team, &array);
        else
            *nodes = array.rows;
        if (!error->status)
            (dc_market_entry_count(&array) < 0 ? read_rows : read_matrix)(&array, list, error);
    }
    dc_team_agree(team);
    dc_array_close(team, &array);
    return error->status;
}

/* The weights take part, so that their sum is the same for any order of the file. */
static int by_target(const void *left, const void *right) {
    const dc_edge *a = left, *b = right;
    return a->to != b->to ? a->to - b->to : (a->weight > b->weight) - (a->weight < b->weight);
}

static void merge_ends(dc_edges *graph, bool unweighted) {
    const int64_t total = graph->starts[graph->nodes];
#pragma omp parallel for schedule(dynamic, 1024)
    for (int64_t node = 0; node < graph->nodes; node++)
        qsort(graph->ends + graph->starts[node],
              (size_t)(graph->starts[node + 1] - graph->starts[node]), sizeof(dc_edge), by_target);
    memset(graph->starts, 0, (size_t)(graph->nodes + 1) * sizeof *graph->starts);
    int64_t kept = 0;
    for (const dc_edge *end = graph->ends; end < graph->ends + total; end++) {
        if (kept && graph->ends[kept - 1].from == end->from &&
            graph->ends[kept - 1].to == end->to) {
            graph->ends[kept - 1].weight += unweighted ? 0 : end->weight;
            continue;
        }
        graph->ends[kept++] = *end;
        graph->starts[end->from + 1]++;
    }
    for (int64_t node = 0; node < graph->nodes; node++)
        graph->starts[node + 1] += graph->starts[node];
    graph->count = kept / 2;
}

static void link_nodes(dc_edge_list *list, dc_edges *graph, dc_error *error) {
    int64_t *starts = graph->starts =
        dc_arena_alloc(&graph->arena, graph->nodes + 2, sizeof *starts, error);
    graph->ends = dc_arena_alloc(&graph->arena, 2 * list->count, sizeof(dc_edge), error);
    if (!starts || !graph->ends)
        return;
    for (dc_edge *edge = list->edges; edge < list->edges + list->count; edge++) {
        if (graph->names)
            *edge = (dc_edge){list->nodes.places[edge->from], list->nodes.places[edge->to],
                              edge->weight};
        starts[edge->from + 2] += edge->from != edge->to;
        starts[edge->to + 2] += edge->from != edge->to;
    }
    for (int64_t node = 0; node < graph->nodes; node++)
        starts[node + 2] += starts[node + 1];
    for (const dc_edge *edge = list->edges; edge < list->edges + list->count; edge++)
        if (edge->from != edge->to) {
            graph->ends[starts[edge->from + 1]++] = *edge;
            graph->ends[starts[edge->to + 1]++] = (dc_edge){edge->to, edge->from, edge->weight};
        }
    merge_ends(graph, list->unweighted);
}

/* A few words among many numbers are likely a title, or a spreadsheet's error. */
static void remark(dc_team *team, const dc_edge_list *list) {
    if (*list->note)
        dc_team_say(team, DC_NOTE, "%s: %s", list->path, list->note);
    const char *word = NULL;
    int64_t words = 0;
    for (int64_t i = 0; i < list->nodes.count && !list->nodes.are_numbers; i++)
        if (!dc_token_real(dc_span_of(list->nodes.names[i]), '.', &(double){0}) && !words++)
            word = list->nodes.names[i];
    if (word && 4 * words <= list->nodes.count)
        dc_team_say(team, DC_WARNING,
                    "%s: all but %" PRId64 " of the nodes are numbers; check that '%s' is a node",
                    list->path, words, dc_excerpt(word).text);
}

dc_status dc_edges_read(dc_team *team, dc_array_request request, bool unweighted, dc_edges *graph) {
    dc_error *error = &team->error;
    dc_edge_list list = {request.name, request.columns, .unweighted = unweighted, request.memory};
    const char *missing =
        request.text.missing ? request.text.missing : "NA,N/A,#N/A,NaN,nan,NULL,null";
    DC_TRY(dc_marks_parse(strcmp(missing, "none") != 0 ? missing : NULL, &list.missing, error));
    read_list(team, request, &list, &graph->nodes);
    if (!dc_categories_sort(&list.nodes, &graph->arena, error) && list.nodes.count) {
        graph->nodes = list.nodes.count;
        graph->names = list.nodes.names;
    }
    if (!graph->nodes)
        dc_error_set(error, DC_REFUSED, "%s holds no edge", request.name);
    if (!error->status) {
        link_nodes(&list, graph, error);
        remark(team, &list);
    }
    free(list.edges);
    return dc_team_agree(team);
}
