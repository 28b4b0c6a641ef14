/* Matrix Market. Entries come in any order, so they are first laid out in a dense scratch file.
 *
 * In each round the ranks parse consecutive runs of entries and allgather them, and each adds those
 * in its part of the scratch file. Repeated entries add up in the file's order on any number of
 * ranks. */
#include "io/arrays/market.h"

#include "base/words.h"
#include "io/arrays/part.h"
#include "io/output.h"
#include "io/text/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum { ROUND = 1 << 16, WINDOW = 1 << 13, LONGEST_GAP = 512 };
#define LONGEST_PREAMBLE (16 * DC_MIB)

typedef enum { GENERAL, SYMMETRIC, SKEW } symmetry;

typedef struct {
    bool coordinate, pattern;
    symmetry symmetry;
    int64_t rows, columns, entries;
    dc_layout layout;
} banner;

static bool is_market(const dc_input *input) {
    const char *head = (const char *)input->head;
    head += strspn(head, "\xef\xbb\xbf \t\r\n%") % (DC_HEAD_BYTES / 2);
    return head > (const char *)input->head && head[-1] == '%' &&
           !strncasecmp(head, "MatrixMarket", 12) && dc_text_recognise(&(dc_text){0}, input);
}

static dc_status parse_banner(dc_span line, const char *path, banner *banner, dc_error *error) {
    enum { MARK, OBJECT, FORMAT, FIELD, SYMMETRY, WORDS };
    dc_span word[WORDS] = {{"", 0}, {"", 0}, {"", 0}, {"", 0}, {"", 0}};
    dc_tokens tokens = dc_tokens_of(line, ' ');
    for (int i = 0; i < WORDS && dc_tokens_next(&tokens, &word[i]);)
        i++;
    if (dc_span_is(word[FIELD], "complex"))
        return dc_refuse(error,
                         "%s holds complex numbers; save the real and imaginary parts as two "
                         "matrices",
                         path);
    banner->coordinate = dc_span_is(word[FORMAT], "coordinate");
    banner->pattern = dc_span_is(word[FIELD], "pattern");
    banner->symmetry = dc_span_is(word[SYMMETRY], "skew-symmetric")           ? SKEW
                       : dc_span_among(word[SYMMETRY], "symmetric|hermitian") ? SYMMETRIC
                                                                              : GENERAL;
    bool numbers = dc_span_among(word[FIELD], "real|double|integer|unsigned-integer");
    if (!dc_span_is(word[OBJECT], "matrix") || !dc_span_among(word[FORMAT], "coordinate|array") ||
        !(numbers || (banner->pattern && banner->coordinate)) ||
        (banner->symmetry == GENERAL && !dc_span_is(word[SYMMETRY], "general")))
        return dc_refuse(error,
                         "%s: the banner must say matrix, then coordinate or array, then real, "
                         "integer or pattern, then general, symmetric or skew-symmetric",
                         path);
    return DC_OK;
}

static dc_status parse_sizes(dc_span line, const char *path, banner *banner, dc_error *error) {
    uint64_t size[4] = {0};
    int count = 0;
    bool good = true;
    dc_tokens tokens = dc_tokens_of(line, ' ');
    for (dc_span token; count < DC_COUNT(size) && dc_tokens_next(&tokens, &token); count++)
        good &= dc_token_unsigned(token, '.', &size[count]) && size[count] <= DC_MOST_VALUES;
    if (!good || count != 2 + banner->coordinate ||
        (banner->symmetry != GENERAL && size[0] != size[1]))
        return dc_refuse(error, "%s, line %" PRId64 ": '%s' must give the rows, the columns%s%s",
                         path, banner->layout.first_line - 1,
                         dc_say_excerpt(line.text, line.length).text,
                         banner->coordinate ? " and the entries" : "",
                         banner->symmetry != GENERAL ? ", of a square matrix" : "");
    banner->rows = (int64_t)size[0];
    banner->columns = (int64_t)size[1];
    int64_t all = dc_size_product(banner->rows, banner->columns);
    if (all > DC_MOST_VALUES)
        return dc_refuse(error,
                         "%s is %" PRId64 " by %" PRId64 ", so its dense form would fit no disk; "
                         "use a sparse library",
                         path, banner->rows, banner->columns);
    banner->entries = banner->coordinate            ? (int64_t)size[2]
                      : banner->symmetry == GENERAL ? all
                      : banner->symmetry == SKEW    ? (all - banner->rows) / 2
                                                    : (all + banner->rows) / 2;
    return DC_OK;
}

static dc_status read_banner(const dc_text *text, banner *banner, dc_error *error) {
    const char *path = text->input->path;
    dc_lines lines = {0};
    dc_span line;
    dc_layout *layout = &banner->layout;
    bool seen = false, sized = false;
    *layout = (dc_layout){.dialect = {' ', '.'}, .first_line = 1};
    for (int64_t from = 0;
         !sized && !error->status && from < dc_min(text->length, LONGEST_PREAMBLE);
         from += 64 * DC_KIB) {
        dc_lines_load(&lines, text, (dc_range){from, 64 * DC_KIB}, error);
        while (!sized && !error->status && dc_lines_next(&lines, &line)) {
            layout->first_line++;
            layout->data_position = lines.position + (lines.next - lines.buffer);
            if (!seen && dc_comment_of(line).text)
                seen = !parse_banner(dc_comment_of(line), path, banner, error);
            else if (dc_line_has_tokens(line, ' '))
                sized = !parse_sizes(line, path, banner, error);
        }
    }
    dc_lines_free(&lines);
    layout->columns = banner->coordinate ? 3 - banner->pattern : 1;
    if (!sized)
        dc_error_set(error, DC_REFUSED, "%s is cut short: no line gives its size", path);
    return error->status;
}

typedef dc_market_entry entry;

typedef struct {
    int64_t place, order;
    double value;
} update;

typedef struct {
    dc_array_part *part;
    banner banner;
    dc_table table;
    const char *beside;
    dc_shared_file scratch;
    dc_range own; /* places in the scratch file, which runs down the columns */
    entry next;   /* of the array format, from 0 */
    entry *entries;
    int64_t *lines;
    update *updates;
    double *window;
} reader;

static void parse_entries(reader *reader, dc_range rows, entry *to, dc_error *error) {
    const banner *banner = &reader->banner;
    const int64_t stride = sizeof *to / sizeof(double);
    const dc_column_sink sinks[] = {{&to->row, stride, DC_AS_UNSIGNED},
                                    {&to->column, stride, DC_AS_UNSIGNED},
                                    {&to->value, stride, DC_AS_DOUBLE}};
    dc_table_read(&reader->table, rows, NULL, banner->coordinate ? sinks : sinks + 2, reader->lines,
                  &reader->part->losses, error);
    for (int64_t i = 0; banner->coordinate && i < rows.count && !error->status; i++)
        if (to[i].row - 1 >= (uint64_t)banner->rows ||
            to[i].column - 1 >= (uint64_t)banner->columns)
            dc_error_set(error, DC_REFUSED,
                         "%s, line %" PRId64 ": row %" PRIu64 ", column %" PRIu64
                         " lies outside a matrix of %" PRId64 " by %" PRId64 ", counting from 1",
                         reader->part->path, reader->lines[i], to[i].row, to[i].column,
                         banner->rows, banner->columns);
}

static int64_t list_updates(reader *reader, int64_t entries) {
    const banner *banner = &reader->banner;
    int64_t count = 0;
    for (const entry *at = reader->entries; at < reader->entries + entries; at++) {
        entry *next = &reader->next;
        int64_t row = (int64_t)(banner->coordinate ? at->row - 1 : next->row);
        int64_t column = (int64_t)(banner->coordinate ? at->column - 1 : next->column);
        if (++next->row == (uint64_t)banner->rows) {
            next->column++;
            next->row = banner->symmetry == GENERAL ? 0 : next->column + (banner->symmetry == SKEW);
        }
        double value = banner->pattern ? 1 : at->value;
        const update both[] = {
            {column * banner->rows + row, count, value},
            {row * banner->rows + column, count, banner->symmetry == SKEW ? -value : value}};
        for (int side = 0; side < 1 + (banner->symmetry != GENERAL && row != column); side++)
            if (dc_range_holds(reader->own, both[side].place))
                reader->updates[count++] = both[side];
    }
    return count;
}

static int by_place(const void *left, const void *right) {
    const update *a = left, *b = right;
    return a->place != b->place ? (a->place > b->place) - (a->place < b->place)
                                : (a->order > b->order) - (a->order < b->order);
}

/* Reads, changes and writes each run of nearby places. */
static void apply_updates(reader *reader, const dc_shared_file *scratch, int64_t count,
                          dc_error *error) {
    const update *updates = reader->updates;
    const dc_input input = {
        .path = scratch->path, .descriptor = scratch->descriptor, .size = INT64_MAX};
    qsort(reader->updates, (size_t)count, sizeof *updates, by_place);
    for (int64_t first = 0, end = 1; first < count && !error->status; first = end++) {
        const int64_t start = updates[first].place, word = sizeof(double);
        while (end < count && updates[end].place < start + WINDOW &&
               updates[end].place < updates[end - 1].place + LONGEST_GAP)
            end++;
        int64_t bytes = (updates[end - 1].place - start + 1) * word;
        dc_input_read(&input, start * word, reader->window, bytes, error);
        for (int64_t i = first; i < end; i++) {
            double *place = &reader->window[updates[i].place - start];
            *place = reader->banner.coordinate ? *place + updates[i].value : updates[i].value;
        }
        dc_shared_write(scratch, start * word, reader->window, bytes, error);
    }
}

static dc_status fill_scratch(dc_team *team, reader *reader, const dc_shared_file *scratch) {
    dc_error *error = &team->error;
    dc_arena *arena = &reader->table.arena;
    const int64_t entries = reader->banner.entries, most = dc_min(ROUND, entries);
    reader->own = dc_split(reader->banner.rows * reader->banner.columns, team->size, team->rank);
    reader->next.row = reader->banner.symmetry == SKEW;
    reader->entries = dc_arena_alloc(arena, most, sizeof *reader->entries, error);
    reader->lines = dc_arena_alloc(arena, most, sizeof *reader->lines, error);
    reader->updates = dc_arena_alloc(arena, 2 * most, sizeof *reader->updates, error);
    reader->window = dc_arena_alloc(arena, WINDOW, sizeof *reader->window, error);
    DC_TRY(dc_team_agree(team));
    for (int64_t first = 0; first < entries; first += ROUND) {
        int64_t count = dc_min(ROUND, entries - first), bytes = count * (int64_t)sizeof(entry);
        dc_range share = dc_split(count, team->size, team->rank);
        memset(reader->entries, 0, (size_t)bytes);
        parse_entries(reader, (dc_range){first + share.first, share.count},
                      reader->entries + share.first, error);
        DC_TRY(dc_team_agree(team));
        dc_team_allgather_in_place(team, reader->entries, bytes);
        apply_updates(reader, scratch, list_updates(reader, count), error);
    }
    return dc_shared_publish_writes(team, scratch);
}

static void close_market(dc_team *team, dc_array_part *part) {
    reader *reader = part->state;
    dc_table_close(&reader->table);
    dc_shared_discard(team, &reader->scratch);
}

static dc_status densify(dc_team *team, dc_array_part *part) {
    reader *reader = part->state;
    const dc_path what = dc_path_printf("the dense form of %s", part->path);
    int64_t bytes = reader->banner.rows * reader->banner.columns * (int64_t)sizeof(double);
    DC_TRY(dc_scratch_create(team, &reader->scratch, reader->beside, bytes, what.text));
    DC_TRY(fill_scratch(team, reader, &reader->scratch));
    dc_table_close(&reader->table);
    dc_input_close(&part->input);
    dc_scratch_input(&reader->scratch, bytes, &part->input, &team->error);
    return dc_team_agree(team);
}

static dc_status open_market(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_text text;
    dc_text_recognise(&text, &part->input);
    reader *reader = part->state = dc_arena_alloc(&part->arena, 1, sizeof *reader, &team->error);
    if (reader)
        read_banner(&text, &reader->banner, &team->error);
    if (dc_team_agree(team) || !reader)
        return team->error.status;
    const banner *banner = &reader->banner;
    reader->part = part;
    reader->beside = request->beside;
    reader->table = (dc_table){.text = text, .layout = banner->layout};
    part->shape = (dc_shape){2, {banner->rows, banner->columns}};
    part->type = dc_native_type(DC_DOUBLE);
    part->fortran = true;
    part->prepare = densify;
    part->read = dc_raw_read;
    part->close = close_market;
    DC_TRY(dc_table_index(team, &reader->table));
    if (reader->table.rows != banner->entries)
        return dc_refuse(&team->error,
                         "%s has %" PRId64 " entries, and its size line calls for %" PRId64 "%s",
                         part->path, reader->table.rows, banner->entries,
                         reader->table.rows < banner->entries ? "; it is cut short" : "");
    return DC_OK;
}

int64_t dc_market_entry_count(const dc_array *array) {
    if (array->part_count != 1 || array->parts->close != close_market)
        return -1;
    const banner *banner = &((const reader *)array->parts->state)->banner;
    return banner->coordinate ? banner->entries : -1;
}

dc_status dc_market_read_entries(const dc_array *array, dc_range range, dc_market_entry *entries,
                                 dc_error *error) {
    reader own = *(const reader *)array->parts->state;
    DC_SCOPED_ARENA(arena);
    own.lines = dc_arena_alloc(&arena, range.count, sizeof *own.lines, error);
    for (int64_t i = 0; i < range.count; i++)
        entries[i].value = 1;
    if (own.lines)
        parse_entries(&own, range, entries, error);
    return error->status;
}

const dc_array_reader dc_market_reader = {"Matrix Market", is_market, open_market};
