/* Which columns of a list hold an edge's source, target and weight. */
#include "io/edges.h"

#define SOURCE_NAMES "source|src|from|fromnodeid|from_id|node1|node_1|id_1|id1|start|origin"
#define WEIGHT_NAMES "weight|weights|value|w"

/* What a first column is called that only numbers the rows. */
#define INDEX_NAMES "id|index|row|no|unnamed: 0"

static int find(const dc_span *names, int count, const char *known) {
    for (int i = 0; i < count; i++)
        if (dc_span_among(names[i], known))
            return i;
    return -1;
}

/* A number is a place, and else it is a name. */
static int place_of(dc_span item, const dc_span *names, int count) {
    uint64_t number;
    if (dc_is_digits(item) && dc_token_unsigned(item, 0, &number))
        return number < (uint64_t)count ? (int)number : -1;
    for (int i = 0; names && i < count; i++)
        if (dc_same_span(item, names[i]))
            return i;
    return -1;
}

bool dc_names_edge_columns(const dc_edge_list *list, const dc_span *cells, int count) {
    dc_tokens items = dc_tokens_of(dc_span_of(list->columns ? list->columns : ""), ',');
    for (dc_span item; list->columns && dc_tokens_next(&items, &item);)
        if (!dc_is_digits(item))
            return true;
    return find(cells, count, SOURCE_NAMES) >= 0 && find(cells, count, DC_TARGET_NAMES) >= 0;
}

static dc_status follow_list(const dc_edge_list *list, const dc_span *names, int count,
                             int *columns, dc_error *error) {
    dc_tokens items = dc_tokens_of(dc_span_of(list->columns), ',');
    int listed = 0;
    for (dc_span item; dc_tokens_next(&items, &item); listed++)
        if (listed < DC_EDGE_COLUMNS && (columns[listed] = place_of(item, names, count)) < 0)
            return dc_refuse(error, "%s has no column '%s' among its %d", list->path,
                             dc_say_excerpt(item.text, item.length).text, count);
    if (listed < 2 || listed > DC_EDGE_COLUMNS || columns[0] == columns[1])
        return dc_refuse(error, "--columns must name the source, the target and maybe the weight, "
                                "as in from,to,count or 1,2");
    return DC_OK;
}

dc_status dc_choose_edge_columns(const dc_edge_list *list, const dc_span *names, int count,
                                 int columns[DC_EDGE_COLUMNS], dc_error *error) {
    columns[DC_EDGE_WEIGHT] = -1;
    if (list->columns)
        return follow_list(list, names, count, columns, error);
    const int source = names ? find(names, count, SOURCE_NAMES) : -1,
              target = names ? find(names, count, DC_TARGET_NAMES) : -1;
    const bool known = source >= 0 && target >= 0;
    columns[0] = known ? source : 0;
    columns[1] = known ? target : 1;
    columns[DC_EDGE_WEIGHT] = names ? find(names, count, WEIGHT_NAMES) : count > 2 ? 2 : -1;
    if (count < 2 ||
        (names && !known && count > 2 &&
         (columns[DC_EDGE_WEIGHT] != 2 || !names->length || dc_span_among(*names, INDEX_NAMES))))
        return dc_refuse(error,
                         "%s does not call its columns source and target; name those, and any "
                         "weight, with --columns",
                         list->path);
    return DC_OK;
}

void dc_note_edge_columns(dc_edge_list *list, const dc_span *names,
                          const int columns[DC_EDGE_COLUMNS]) {
    dc_word said[DC_EDGE_COLUMNS];
    for (int i = 0; i < DC_EDGE_COLUMNS; i++)
        said[i] = names && columns[i] >= 0
                      ? dc_say_excerpt(names[columns[i]].text, names[columns[i]].length)
                      : dc_word_printf("%d", columns[i]);
    const bool weighted = columns[DC_EDGE_WEIGHT] >= 0 && !list->unweighted;
    dc_append(list->note, sizeof list->note,
              "the nodes are in the columns %s and %s, %s%s; --columns picks others", said[0].text,
              said[1].text, weighted ? "and the weights in " : "and all edges weigh the same",
              weighted ? said[DC_EDGE_WEIGHT].text : "");
}
