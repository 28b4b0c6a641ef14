/* A list of edges as text: a source, a target and maybe a weight on each line, as SNAP, KONECT,
 * NetworkX and Gephi write them. A name may be any word, so the reader of tables does not suit. */
#include "io/edges.h"

#include <inttypes.h>

enum { LONGEST_NAME = 1024, MOST_CELLS = 32, BLOCK = 1 << 22 };

#define SOURCE_NAMES "source|src|from|fromnodeid|from_id|node1|node_1|id_1|id1|start|origin"
#define TARGET_NAMES "target|tgt|dst|dest|to|tonodeid|to_id|node2|node_2|id_2|id2|end|destination"

typedef struct {
    dc_edge_list *list;
    dc_text_options options;
    int64_t line, first_line;
    int weight_cell; /* or -1 */
    bool has_header;
    int64_t reuses; /* of the first edge's names, by later ones */
    int64_t edges;
    char first[2][LONGEST_NAME];
} reader;

static int split(dc_span line, dc_dialect dialect, dc_span cells[MOST_CELLS]) {
    dc_tokens tokens = dc_tokens_in(line, dialect);
    int count = 0;
    while (count < MOST_CELLS && dc_tokens_next(&tokens, &cells[count]))
        count++;
    for (int i = count; i < MOST_CELLS; i++)
        cells[i] = dc_span_of("");
    return count;
}

static char delimiter_of(dc_span line) {
    const char *brace = memchr(line.text, '{', (size_t)line.length);
    line.length = brace ? brace - line.text : line.length;
    for (const char *mark = "\t;,"; *mark; mark++)
        if (dc_span_has(line, *mark))
            return *mark;
    return ' ';
}

static bool is_number(dc_span cell) {
    return dc_cell_guess(cell, (dc_dialect){0}, &(double){0}) >= DC_CELL_NUMBER;
}

/* NetworkX ends a line with the edge's attributes, as in {'weight': 4}. */
static double weight_among_attributes(dc_span line) {
    static const char key[] = "'weight':";
    const char *at = memmem(line.text, (size_t)line.length, key, sizeof key - 1),
               *end = line.text + line.length;
    if (!at)
        return 1;
    dc_span number = {at + sizeof key - 1, 0};
    while (number.text + number.length < end && !strchr(",}", number.text[number.length]))
        number.length++;
    double weight;
    return dc_token_real(dc_span_trimmed(number), '.', &weight) ? weight : NAN;
}

/* Returns whether the line is a header. Only one with a third cell that is a number has weights. */
static bool read_first_line(reader *reader, dc_span line, dc_span *cells) {
    dc_dialect *dialect = &reader->options.dialect;
    if (!dialect->delimiter)
        dialect->delimiter = delimiter_of(line);
    const int count = split(line, *dialect, cells);
    reader->first_line = reader->line;
    reader->has_header =
        reader->options.header || (!dialect->no_header && dc_span_among(cells[0], SOURCE_NAMES) &&
                                   dc_span_among(cells[1], TARGET_NAMES));
    reader->weight_cell = !reader->has_header && is_number(cells[2]) ? 2 : -1;
    for (int i = count - 1; reader->has_header && i >= 2; i--)
        reader->weight_cell =
            dc_span_among(cells[i], "weight|weights|value|w") ? i : reader->weight_cell;
    return reader->has_header;
}

static dc_status read_line(reader *reader, dc_span line, dc_error *error) {
    dc_span cells[MOST_CELLS];
    if (!reader->first_line && read_first_line(reader, line, cells))
        return DC_OK;
    const dc_dialect dialect = reader->options.dialect;
    split(line, dialect, cells);
    char names[2][LONGEST_NAME];
    for (int end = 0; end < 2; end++) {
        if (cells[end].length >= LONGEST_NAME)
            return dc_refuse(error, "%s, line %" PRId64 ": a node's name may have up to %d bytes",
                             reader->list->path, reader->line, LONGEST_NAME - 1);
        dc_token_copy(names[end], cells[end]);
        reader->reuses += reader->edges && (!strcmp(names[end], reader->first[0]) ||
                                            !strcmp(names[end], reader->first[1]));
    }
    if (!reader->edges++)
        memcpy(reader->first, names, sizeof names);
    double weight = dc_span_begins(cells[2], "{") ? weight_among_attributes(line) : 1;
    if (reader->weight_cell >= 0 &&
        dc_cell_guess(cells[reader->weight_cell], dialect, &weight) < DC_CELL_NUMBER)
        weight = NAN;
    if (reader->weight_cell < 0 && !reader->has_header && !reader->list->unweighted &&
        is_number(cells[2]))
        return dc_refuse(error,
                         "%s, line %" PRId64 " has a weight, and line %" PRId64
                         " has none; add --header if that names the columns, or --unweighted",
                         reader->list->path, reader->line, reader->first_line);
    return dc_edge_list_add_named(reader->list, (const char *[]){names[0], names[1]}, weight,
                                  "line", reader->line, error);
}

/* Two words that no other edge has may as well name the columns. */
static dc_status check_first_edge(const reader *reader, dc_error *error) {
    if (reader->has_header || reader->options.dialect.no_header || reader->edges < 2 ||
        reader->reuses || is_number(dc_span_of(reader->first[0])) ||
        is_number(dc_span_of(reader->first[1])) || reader->weight_cell >= 0)
        return DC_OK;
    return dc_refuse(
        error,
        "%s, line %" PRId64
        ": '%s' and '%s' may be nodes, or name the columns; add --no-header or --header",
        reader->list->path, reader->first_line, dc_excerpt(reader->first[0]).text,
        dc_excerpt(reader->first[1]).text);
}

dc_status dc_read_edge_text(const dc_input *input, dc_text_options options, dc_edge_list *list,
                            dc_error *error) {
    reader reader = {list, options};
    dc_text text;
    if (options.mistake)
        return dc_refuse(error, "%s", options.mistake);
    if (!dc_text_recognise(&text, input))
        return dc_refuse(error, "%s is not text, Matrix Market or an array of edges", input->path);
    dc_lines whole = {0}, lines = {0};
    dc_text_decode(&text, &whole, error);
    for (int64_t from = 0; from < text.length && !error->status; from += BLOCK) {
        dc_lines_load(&lines, &text, (dc_range){from, BLOCK}, error);
        for (dc_span line; !error->status && dc_lines_next(&lines, &line);)
            if (++reader.line > options.skip_rows && !dc_comment_in(line, options.dialect).text &&
                dc_line_is_filled(line, ','))
                read_line(&reader, line, error);
    }
    dc_lines_free(&lines);
    dc_lines_free(&whole);
    return error->status ? error->status : check_first_edge(&reader, error);
}
