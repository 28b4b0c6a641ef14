/* ESRI's ASCII grids: a header of keys and numbers, and then the cells, row by row from the north.
 *
 * Line ends mean nothing there. So the ranks count the words in each block of the text, and a read
 * starts from the block that holds its first cell. */
#include "base/missing.h"
#include "base/words.h"
#include "io/arrays/part.h"

#include <inttypes.h>

enum { BLOCK = 1 << 15, LONGEST_WORD = 512, LONGEST_HEADER = 1 << 12 };

/* ESRI's default, for a header without NODATA_value. */
#define USUAL_NODATA (-9999.0)

typedef struct {
    dc_text text;
    dc_lines decoded;
    double nodata;
    int64_t start, blocks; /* of the cells */
    int64_t *before;       /* the cells before each block, and after the last */
} grid;

typedef struct {
    const char *next, *last, *end; /* words begin before `last` */
} words;

/* A spreadsheet or DOS may have left a control character at the end. */
static bool is_space(char c) {
    return (unsigned char)c <= ' ';
}

static bool next_word(words *words, dc_span *word) {
    while (words->next < words->last && is_space(*words->next))
        words->next++;
    if (words->next >= words->last)
        return false;
    word->text = words->next;
    while (words->next < words->end && !is_space(*words->next))
        words->next++;
    word->length = words->next - word->text;
    return true;
}

/* The words that begin within `range`. */
static words load_words(const dc_text *text, dc_range range, dc_lines *buffer, dc_error *error) {
    const dc_range wider = dc_range_overlap((dc_range){range.first - 1, range.count + LONGEST_WORD},
                                            (dc_range){0, text->length});
    dc_span span;
    if (!wider.count || dc_lines_load_span(buffer, text, wider, &span, error))
        return (words){0};
    words words = {span.text, span.text + dc_min(span.length, dc_range_end(range) - wider.first),
                   span.text + span.length};
    while (range.first && words.next < words.last && !is_space(*words.next))
        words.next++;
    return words;
}

static words load_block(const grid *grid, int64_t block, dc_lines *buffer, dc_error *error) {
    return load_words(&grid->text, (dc_range){grid->start + block * BLOCK, BLOCK}, buffer, error);
}

/* ArcGIS writes the decimal mark of its user's language. */
static bool parse_number(dc_span word, double *value) {
    return word.length < LONGEST_WORD - 1 &&
           dc_token_real(word, memchr(word.text, ',', (size_t)word.length) ? ',' : '.', value);
}

enum { COLUMNS, ROWS, NODATA, PLACE, KEYS };

static int key_of(dc_span word) {
    static const char *const keys[KEYS] = {
        "ncols", "nrows", "nodata_value|nodata",
        "xllcorner|xllcenter|yllcorner|yllcenter|cellsize|dx|dy|xdim|ydim"};
    int key = 0;
    while (key < KEYS && !dc_span_among(word, keys[key]))
        key++;
    return key;
}

/* Sets the bit of each key that it finds. */
static unsigned read_header(grid *grid, double value[KEYS], dc_error *error) {
    dc_lines buffer = {0};
    words words = load_words(&grid->text, (dc_range){0, LONGEST_HEADER}, &buffer, error);
    const char *origin = words.next;
    unsigned found = 0;
    for (dc_span name, number; next_word(&words, &name) && key_of(name) < KEYS;) {
        if (!next_word(&words, &number) || !parse_number(number, &value[key_of(name)]))
            dc_error_set(error, DC_REFUSED, "%s: in the header, no number follows %.*s",
                         grid->text.input->path, (int)name.length, name.text);
        found |= 1U << key_of(name);
        grid->start = words.next - origin;
    }
    dc_lines_free(&buffer);
    return found;
}

static bool open_text(grid *grid, const dc_input *input, dc_error *error) {
    return dc_text_recognise(&grid->text, input) &&
           !dc_text_decode(&grid->text, &grid->decoded, error);
}

static void close_esri(dc_team *team, dc_array_part *part) {
    grid *grid = part->state;
    dc_lines_free(&grid->decoded);
}

static bool is_esri(const dc_input *input) {
    const unsigned needed = 1 << COLUMNS | 1 << ROWS;
    grid grid = {0};
    dc_error ignored = {0};
    /* A table may have such names for its columns, but then no numbers stand between them. */
    double value[KEYS] = {NAN, NAN};
    const bool has_keys = open_text(&grid, input, &ignored) &&
                          (read_header(&grid, value, &ignored) & needed) == needed;
    dc_lines_free(&grid.decoded);
    return has_keys && !isnan(value[COLUMNS]) && !isnan(value[ROWS]);
}

/* The largest float is a common mark, which the header and the cells may round differently. */
static bool is_nodata(double value, double nodata) {
    return value == nodata || (isnan(value) && isnan(nodata)) ||
           (fabs(nodata) > 1e30 && fabs(value / nodata - 1) < 1e-5);
}

static int64_t block_of(const grid *grid, int64_t cell) {
    int64_t low = 0, high = grid->blocks - 1;
    while (low < high) {
        const int64_t middle = (low + high + 1) / 2;
        if (grid->before[middle] <= cell)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

static void store_cell(dc_array_part *part, dc_span word, int64_t row, int64_t column, dc_rows to,
                       dc_error *error) {
    double value = 0;
    if (!parse_number(word, &value))
        dc_error_set(error, DC_REFUSED,
                     "%s, row %" PRId64 ", column %" PRId64
                     " (counting from 0): '%s' is not a number",
                     part->path, row, column, dc_say_excerpt(word.text, word.length).text);
    value = is_nodata(value, ((const grid *)part->state)->nodata) ? dc_missing() : value;
    if (dc_overflow_in(to.precision, value))
        atomic_fetch_or(&part->losses, DC_BEYOND_SINGLE);
    dc_real_set(to.reals, to.precision, 0, value);
}

static dc_status read_cells(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                            dc_error *error) {
    const grid *grid = part->state;
    const int64_t width = part->shape.extent[1];
    dc_lines buffer = {0};
    words words = {0};
    dc_span word = {"", 0};
    int64_t block = -1, next = 0;
    for (int64_t r = 0; r < rectangle.rows.count && !error->status; r++)
        for (int64_t c = 0; c < rectangle.columns.count && !error->status; c++) {
            const int64_t row = rectangle.rows.first + r, column = rectangle.columns.first + c;
            const int64_t cell = row * width + column;
            if (block < 0 || cell >= grid->before[block + 1]) {
                block = block_of(grid, cell);
                words = load_block(grid, block, &buffer, error);
                next = grid->before[block];
            }
            while (next <= cell && next_word(&words, &word))
                next++;
            if (next > cell)
                store_cell(part, word, row, column, dc_rows_at(to, r, c), error);
            else
                dc_error_set(error, DC_FAILED, "%s changed while it was read", part->path);
        }
    dc_lines_free(&buffer);
    return error->status;
}

static dc_status count_cells(dc_team *team, grid *grid) {
    const dc_range own = dc_split(grid->blocks, team->size, team->rank);
#pragma omp parallel
    {
        dc_lines buffer = {0};
        dc_error error = {0};
#pragma omp for
        for (int64_t block = own.first; block < dc_range_end(own); block++) {
            words words = load_block(grid, block, &buffer, &error);
            int64_t count = 0;
            for (dc_span word; next_word(&words, &word);)
                count++;
            grid->before[block + 1] = count;
        }
        dc_lines_free(&buffer);
#pragma omp critical
        dc_error_adopt(&team->error, &error);
    }
    dc_team_allreduce_integers(team, DC_SUM, grid->before, grid->blocks + 1);
    for (int64_t block = 0; block < grid->blocks; block++)
        grid->before[block + 1] += grid->before[block];
    return dc_team_agree(team);
}

static dc_status describe(dc_array_part *part, dc_error *error) {
    grid *grid = part->state = dc_arena_alloc(&part->arena, 1, sizeof *grid, error);
    if (!grid)
        return error->status;
    double value[KEYS] = {[NODATA] = USUAL_NODATA};
    part->close = close_esri;
    if (!open_text(grid, &part->input, error))
        return dc_refuse(error, "%s changed while it was read", part->path);
    read_header(grid, value, error);
    for (int key = COLUMNS; key <= ROWS; key++)
        if (!(value[key] >= 1 && value[key] <= DC_MOST_VALUES) || value[key] != rint(value[key]))
            return dc_refuse(error, "%s: ncols and nrows must be whole numbers above 0",
                             part->path);
    part->shape = (dc_shape){2, {(int64_t)value[ROWS], (int64_t)value[COLUMNS]}};
    grid->nodata = value[NODATA];
    grid->blocks = dc_ceil_div(grid->text.length - grid->start, BLOCK);
    grid->before = dc_arena_alloc(&part->arena, grid->blocks + 1, sizeof *grid->before, error);
    return error->status;
}

static dc_status open_esri(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    describe(part, &team->error);
    DC_TRY(dc_team_agree(team));
    grid *grid = part->state;
    DC_TRY(count_cells(team, grid));
    const int64_t held = grid->before[grid->blocks], cells = dc_shape_bytes(&part->shape, 1);
    if (held != cells)
        return dc_refuse(&team->error,
                         "%s has %" PRId64 " cells, and its header calls for %" PRId64
                         " rows of %" PRId64 "; %s",
                         part->path, held, part->shape.extent[0], part->shape.extent[1],
                         held < cells ? "it is cut short" : "remove what does not belong");
    part->type = dc_native_type(DC_DOUBLE);
    part->read = read_cells;
    part->grain_columns = dc_min(part->shape.extent[1], cells / grid->blocks);
    part->grain_rows = part->shape.extent[0] / grid->blocks;
    return DC_OK;
}

const dc_array_reader dc_esri_reader = {"an ESRI grid", is_esri, open_esri};
