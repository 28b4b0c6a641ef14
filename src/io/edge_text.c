/* A list of edges as text: a source, a target and maybe a weight on each line, as SNAP, KONECT,
 * NetworkX and Gephi write them. A name may be any word, so the reader of tables does not suit. */
#include "io/edges.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONGEST_NAME = 1024, BLOCK = 1 << 22 };

/* KONECT's lists have a time after the weight. */
enum { MOST_UNNAMED_CELLS = 4 };

typedef struct {
    dc_edge_list *list;
    dc_text_options options;
    int64_t line, first_line;
    int cells; /* of the first line */
    bool has_header;
    int columns[DC_EDGE_COLUMNS];
    int64_t edges, reuses; /* of the first edge's names, by later ones */
    char first[2][LONGEST_NAME];
} reader;

/* NetworkX ends a line with the edge's attributes, as in {'weight': 4}. They are no cells. */
static dc_span attributes_of(dc_span line) {
    line = dc_span_trimmed(line);
    const char *brace = line.length && line.text[line.length - 1] == '}'
                            ? memchr(line.text + 1, '{', (size_t)line.length - 1)
                            : NULL;
    return brace && (brace[1] == '}' || brace[1] == '\'')
               ? (dc_span){brace, line.text + line.length - brace}
               : (dc_span){0};
}

static dc_span without_attributes(dc_span line) {
    const char *brace = attributes_of(line).text;
    return (dc_span){line.text, brace ? brace - 1 - line.text : line.length};
}

static double weight_among(dc_span attributes) {
    static const char key[] = "'weight':";
    const char *at = attributes.text
                         ? memmem(attributes.text, (size_t)attributes.length, key, sizeof key - 1)
                         : NULL;
    if (!at)
        return 1;
    at += sizeof key - 1;
    double weight;
    return dc_token_real(dc_span_trimmed((dc_span){at, (int64_t)strcspn(at, ",}")}), '.', &weight)
               ? weight
               : NAN;
}

static dc_dialect dialect_for(dc_span line, dc_dialect dialect) {
    for (const char *mark = "\t;, "; !dialect.delimiter; mark++)
        if (*mark == ' ' || dc_span_has(without_attributes(line), *mark))
            dialect.delimiter = *mark;
    return dialect;
}

static int split(dc_span line, dc_dialect dialect, dc_span cells[DC_MOST_EDGE_CELLS]) {
    dc_tokens tokens = dc_tokens_in(without_attributes(line), dialect);
    int count = 0;
    while (count < DC_MOST_EDGE_CELLS && dc_tokens_next(&tokens, &cells[count]))
        count++;
    for (int i = count; i < DC_MOST_EDGE_CELLS; i++)
        cells[i] = dc_span_of("");
    return count;
}

static bool is_number(dc_span cell) {
    return dc_cell_guess(cell, (dc_dialect){0}, &(double){0}) >= DC_CELL_NUMBER;
}

static dc_status read_first_line(reader *reader, dc_span line, dc_error *error) {
    dc_edge_list *list = reader->list;
    dc_span cells[DC_MOST_EDGE_CELLS];
    const dc_dialect dialect = reader->options.dialect = dialect_for(line, reader->options.dialect);
    const int count = reader->cells = split(line, dialect, cells);
    reader->first_line = reader->line;
    reader->has_header =
        reader->options.header || (!dialect.no_header && dc_names_edge_columns(list, cells, count));
    if (count < 2 ||
        (!reader->has_header && !list->columns && (!cells[0].length || count > MOST_UNNAMED_CELLS)))
        return dc_refuse(error,
                         "%s, line %" PRId64 " is no edge, which is a source, a target and maybe a "
                         "weight; pass over a title with --skip-rows, "
                         "pick among more columns with --columns and --header, or save a matrix as "
                         "sparse Matrix Market",
                         list->path, reader->line);
    DC_TRY(dc_choose_edge_columns(list, reader->has_header ? cells : NULL, count, reader->columns,
                                  error));
    if (!reader->has_header && !list->columns && !is_number(cells[2]))
        reader->columns[DC_EDGE_WEIGHT] = -1;

    if (count > 2)
        dc_note_edge_columns(list, reader->has_header ? cells : NULL, reader->columns);
    return DC_OK;
}

static dc_status read_edge(reader *reader, dc_span line, dc_error *error) {
    const dc_edge_list *list = reader->list;
    dc_span cells[DC_MOST_EDGE_CELLS];
    const int count = split(line, reader->options.dialect, cells), *columns = reader->columns;
    if (count > reader->cells && cells[reader->cells].length)
        return dc_refuse(
            error,
            "%s, line %" PRId64 " has %d cells, and line %" PRId64
            " has %d; each line must be one edge, and --skip-rows passes over what is none",
            list->path, reader->line, count, reader->first_line, reader->cells);
    char names[2][LONGEST_NAME];
    for (int end = 0; end < 2; end++) {
        if (cells[columns[end]].length >= LONGEST_NAME)
            return dc_refuse(error, "%s, line %" PRId64 ": a node's name may have up to %d bytes",
                             list->path, reader->line, LONGEST_NAME - 1);
        dc_token_copy(names[end], cells[columns[end]]);
        reader->reuses += reader->edges && (!strcmp(names[end], reader->first[0]) ||
                                            !strcmp(names[end], reader->first[1]));
    }
    if (!reader->edges++)
        memcpy(reader->first, names, sizeof names);
    double weight = weight_among(attributes_of(line));
    if (columns[DC_EDGE_WEIGHT] >= 0 &&
        dc_cell_guess(cells[columns[DC_EDGE_WEIGHT]], reader->options.dialect, &weight) <
            DC_CELL_NUMBER)
        weight = NAN;
    return dc_edge_list_add_named(reader->list, (const char *[]){names[0], names[1]}, weight,
                                  "line", reader->line, error);
}

/* A name may begin with a comment's mark, as a hashtag does. */
static dc_status check_comment(const reader *reader, dc_span line, dc_span comment,
                               dc_error *error) {
    dc_dialect dialect = dialect_for(line, reader->options.dialect);
    const bool declared = dialect.comment;
    dc_span cells[DC_MOST_EDGE_CELLS];
    dialect.comment = DC_NO_COMMENTS;
    const dc_span whole = dc_span_trimmed(line);
    if (declared || !comment.length || whole.length < 2 || isspace((unsigned char)whole.text[1]) ||
        whole.text[1] == whole.text[0])
        return DC_OK;
    const int count = split(line, dialect, cells);
    const bool fits = reader->first_line
                          ? count == reader->cells
                          : count == 2 &&
                                (dialect.delimiter == ',' || dc_span_begins(cells[1], "#")) &&
                                !dc_span_among(cells[1], DC_TARGET_NAMES);
    return fits ? dc_refuse(
                      error,
                      "%s, line %" PRId64
                      ": '%s' may be an edge or a comment; add --comment none, or --comment '%c'",
                      reader->list->path, reader->line,
                      dc_say_excerpt(whole.text, whole.length).text, *whole.text)
                : DC_OK;
}

static dc_status read_line(reader *reader, dc_span line, dc_error *error) {
    const dc_span comment = dc_comment_in(line, reader->options.dialect);
    if (comment.text)
        return check_comment(reader, line, comment, error);
    if (!dc_line_is_filled(line, dialect_for(line, reader->options.dialect).delimiter))
        return DC_OK;
    if (!reader->first_line && (read_first_line(reader, line, error) || reader->has_header))
        return error->status;
    return read_edge(reader, line, error);
}

/* Two words that no other edge has may as well name the columns. */
static dc_status check_first_edge(const reader *reader, dc_error *error) {
    if (reader->has_header || reader->options.dialect.no_header || reader->edges < 2 ||
        reader->reuses || is_number(dc_span_of(reader->first[0])) ||
        is_number(dc_span_of(reader->first[1])) || reader->columns[DC_EDGE_WEIGHT] >= 0)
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
            if (++reader.line > options.skip_rows)
                read_line(&reader, line, error);
    }
    dc_lines_free(&lines);
    dc_lines_free(&whole);
    return error->status ? error->status : check_first_edge(&reader, error);
}
