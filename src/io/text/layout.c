/* The last lines of a sample show the table's shape, since titles stand only at the top. The data
 * then begins at the first line of that shape. */
#include "io/text/layout.h"

#include "base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define FIRST_SAMPLE (256 * DC_KIB)
#define LAST_SAMPLE (16 * DC_MIB)
enum { SHAPE_LINES = 200, HEADER_LINES = 100, PREAMBLE_BYTES = 4096 };

typedef struct {
    const char *path;
    dc_lines block;
    dc_span *lines;
    int64_t count;
    int64_t first_number; /* of lines[0] in the file */
    int64_t known_names;  /* in the header so far */
    bool (*is_known_name)(dc_span name);
    bool has_gaps;
    int64_t shape_from; /* the first of the lines that show the shape */
    dc_arena arena;
} sample;

typedef struct {
    int64_t tokens, numbers, empty, digits;
} line_count;

static bool is_number(dc_span token, char decimal) {
    double ignored;
    return dc_token_real(token, decimal, &ignored);
}

static line_count count_line(dc_span line, dc_dialect dialect) {
    line_count count = {0};
    dc_tokens tokens = dc_tokens_of(line, dialect.delimiter);
    if (!dc_line_has_tokens(line, dialect.delimiter))
        return count;
    for (dc_span token; dc_tokens_next(&tokens, &token); count.tokens++) {
        count.empty += !token.length;
        if (!is_number(token, dialect.decimal))
            continue;
        count.numbers++;
        for (int64_t i = 0; i < token.length; i++)
            count.digits += isalnum((unsigned char)token.text[i]) != 0;
    }
    return count;
}

typedef struct {
    dc_dialect dialect;
    int64_t columns, digits, empty; /* over the lines that have that many columns */
} fit;

/* The usual number of tokens, where a line counts by its share of numbers. */
static fit try_dialect(const sample *sample, dc_dialect dialect) {
    line_count counts[SHAPE_LINES];
    int lines = 0;
    for (int64_t i = sample->shape_from; i < sample->count && lines < SHAPE_LINES; i++) {
        counts[lines] = count_line(sample->lines[i], dialect);
        lines += counts[lines].numbers > 0;
    }
    fit best = {dialect, 0, 0, 0};
    double heaviest = 0;
    for (int i = 0; i < lines; i++) {
        fit tried = {dialect, counts[i].tokens, 0, 0};
        double weight = 0;
        for (int j = 0; j < lines; j++)
            if (counts[j].tokens == tried.columns) {
                weight += (double)counts[j].numbers / (double)counts[j].tokens;
                tried.digits += counts[j].digits;
                tried.empty += counts[j].empty;
            }
        if (weight > heaviest || (weight == heaviest && tried.columns > best.columns)) {
            heaviest = weight;
            best = tried;
        }
    }
    return best;
}

/* The dialect that reads the most digits as numbers. */
static fit choose_dialect(const sample *sample, dc_dialect given) {
    const char only[] = {given.delimiter, '\0'};
    fit best = {0};
    for (const char *decimal = ".,"; *decimal; decimal++)
        for (const char *delimiter = *only ? only : "\t,; |"; *delimiter; delimiter++) {
            if ((given.decimal && given.decimal != *decimal) ||
                (given.decimal == ',' && !*only && *delimiter == ','))
                continue;
            fit tried = try_dialect(sample, (dc_dialect){*delimiter, *decimal});
            if (tried.digits > best.digits ||
                (tried.digits == best.digits && tried.empty < best.empty))
                best = tried;
        }
    return best;
}

static dc_status load_sample(sample *sample, const dc_text *text, dc_range range, dc_error *error) {
    DC_TRY(dc_lines_load(&sample->block, text, range, error));
    dc_lines counting = sample->block;
    dc_span line;
    for (sample->count = 0; dc_lines_next(&counting, &line);)
        sample->count++;
    sample->lines = dc_arena_alloc(&sample->arena, sample->count + 1, sizeof line, error);
    if (!sample->lines)
        return error->status;
    for (int64_t i = 0; i < sample->count; i++)
        dc_lines_next(&sample->block, &sample->lines[i]);
    int64_t taken = 0, bytes = 0;
    sample->shape_from = sample->count;
    while (sample->shape_from && taken < SHAPE_LINES && (taken < 2 || bytes < FIRST_SAMPLE)) {
        line = sample->lines[--sample->shape_from];
        if (dc_line_has_tokens(line, ',') && dc_line_has_tokens(line, ';')) {
            taken++;
            bytes += line.length;
        }
    }
    return DC_OK;
}

static dc_status skip_rows(sample *sample, const dc_text *text, int64_t rows, int64_t *position,
                           dc_error *error) {
    dc_lines *block = &sample->block;
    int64_t left = rows;
    *position = 0;
    for (int64_t from = 0; left && from < text->length; from += FIRST_SAMPLE) {
        DC_TRY(dc_lines_load(block, text, (dc_range){from, FIRST_SAMPLE}, error));
        for (dc_span line; left && dc_lines_next(block, &line); left--)
            *position = block->position + (block->next - block->buffer);
    }
    if (rows && *position == text->length)
        return dc_refuse(error, "%s has only %" PRId64 " lines, and --skip-rows is %" PRId64,
                         sample->path, rows - left, rows);
    sample->first_number = rows + 1;
    return DC_OK;
}

/* Such as 1,234: a decimal in Berlin, and a thousand in Boston. */
static bool could_be_thousands(dc_span token) {
    int64_t sign = *token.text == '-' || *token.text == '+', comma = token.length - 4;
    if (comma - sign < 1 || comma - sign > 3 || token.text[comma] != ',' || token.text[sign] == '0')
        return false;
    return isdigit((unsigned char)token.text[comma + 1]) &&
           isdigit((unsigned char)token.text[comma + 2]);
}

static dc_status check_decimal_commas(const sample *sample, dc_dialect dialect, dc_error *error) {
    dc_span doubtful = {NULL, 0};
    int64_t line = 0;
    for (int64_t i = 0; i < sample->count; i++) {
        dc_tokens tokens = dc_tokens_of(sample->lines[i], dialect.delimiter);
        for (dc_span token; dc_tokens_next(&tokens, &token);) {
            if (!memchr(token.text, ',', (size_t)token.length) || !is_number(token, ','))
                continue;
            if (!could_be_thousands(token))
                return DC_OK;
            if (!doubtful.text) {
                doubtful = token;
                line = sample->first_number + i;
            }
        }
    }
    if (!doubtful.text)
        return DC_OK;
    return dc_refuse(error,
                     "%s, line %" PRId64 ": the comma in '%s' could mark decimals or "
                     "thousands; give --decimal , or save the file without thousands marks",
                     sample->path, line, dc_say_excerpt(doubtful.text, doubtful.length).text);
}

typedef struct {
    int64_t numbers, words;
} column_count;

static void count_columns(const sample *sample, fit shape, column_count *columns) {
    for (int64_t i = sample->shape_from; i < sample->count; i++) {
        line_count count = count_line(sample->lines[i], shape.dialect);
        if (count.tokens != shape.columns || !count.numbers)
            continue;
        dc_tokens tokens = dc_tokens_of(sample->lines[i], shape.dialect.delimiter);
        column_count *column = columns;
        for (dc_span token; dc_tokens_next(&tokens, &token); column++) {
            bool number = is_number(token, shape.dialect.decimal);
            column->numbers += number;
            column->words += token.length && !number;
        }
    }
}

/* pandas names unnamed columns 0, 1, 2 and so on, after an empty token above its index. */
static bool is_pandas_header(dc_span line, dc_dialect dialect) {
    dc_tokens tokens = dc_tokens_of(line, dialect.delimiter);
    dc_span token;
    if (!dc_tokens_next(&tokens, &token) || token.length)
        return false;
    uint64_t expected = 0, found;
    for (; dc_tokens_next(&tokens, &token); expected++)
        if (!dc_token_unsigned(token, 0, &found) || found != expected)
            return false;
    return true;
}

/* A damaged first row counts as data too, so that it is refused rather than skipped. */
static bool is_data(dc_span line, fit shape, const column_count *columns, bool below_header) {
    line_count count = count_line(line, shape.dialect);
    if (!count.numbers || is_pandas_header(line, shape.dialect))
        return false;
    if (below_header || count.numbers + count.empty == count.tokens)
        return count.tokens > 1 || shape.columns < 3; /* a lone number is a count or a time */
    int64_t expected = 0, found = 0;
    dc_tokens tokens = dc_tokens_of(line, shape.dialect.delimiter);
    dc_span token;
    for (int64_t column = 0; column < shape.columns; column++) {
        bool present = dc_tokens_next(&tokens, &token);
        bool numeric = columns[column].numbers > columns[column].words;
        expected += numeric;
        found += numeric && present &&
                 (token.length < 2 || is_number(token, shape.dialect.decimal)); /* or a dash */
    }
    if (count.tokens == shape.columns)
        return 2 * found >= expected;
    return expected > 2 && 4 * count.numbers > 3 * expected;
}

/* A sample of which only the label is known. */
static bool is_all_gaps(dc_span line, fit shape, const column_count *columns) {
    dc_tokens tokens = dc_tokens_of(line, shape.dialect.delimiter);
    int64_t column = 0;
    for (dc_span token; dc_tokens_next(&tokens, &token); column++)
        if (column == shape.columns ||
            (columns[column].numbers && !dc_token_is_gap(token, shape.dialect.decimal)))
            return false;
    return column == shape.columns && dc_line_has_tokens(line, shape.dialect.delimiter);
}

/* Whether its numbers go one way: many of them, or a few in equal steps. */
static bool is_axis(dc_span line, dc_dialect dialect) {
    dc_tokens tokens = dc_tokens_of(line, dialect.delimiter);
    int64_t count = 0;
    double value = 0, last = 0, step = 0;
    bool even = true;
    for (dc_span token; dc_tokens_next(&tokens, &token);) {
        if (!dc_token_real(token, dialect.decimal, &value))
            continue;
        step = count == 1 ? value - last : step;
        if (count++ && !((value - last) * step > 0))
            return false;
        even &= count == 1 || fabs(value - last - step) < 1e-6 * fabs(step);
        last = value;
    }
    return count >= 8 || (even && count >= (fabs(last) < 100 ? 4 : 3));
}

static int64_t find_data(const sample *sample, fit shape, const column_count *columns) {
    bool below_header = false;
    for (int64_t i = 0; i < sample->count; i++) {
        if (is_data(sample->lines[i], shape, columns, below_header) ||
            (sample->has_gaps && below_header && is_all_gaps(sample->lines[i], shape, columns)))
            return i;
        line_count count = count_line(sample->lines[i], shape.dialect);
        if (count.tokens)
            below_header = shape.columns > 2 && count.tokens == shape.columns && !count.numbers &&
                           2 * count.empty < count.tokens;
    }
    return sample->count;
}

/* Splits a possible header into `names`, and returns their number, or -1 if it is no header. */
static int64_t split_header(dc_span line, dc_dialect dialect, dc_span *names, int64_t most) {
    dc_tokens tokens = dc_tokens_of(line, dialect.delimiter);
    int64_t count = 0, worded = 0;
    for (dc_span token; dc_tokens_next(&tokens, &token);) {
        if (dialect.delimiter == ' ' && token.length && count && strchr("[(", *token.text))
            continue; /* a unit */
        if (dialect.delimiter == ' ' && token.length && !count &&
            token.text[token.length - 1] == ':')
            continue; /* as in "columns: x y z" */
        if (count < most)
            names[count++] = token;
        else if (token.length)
            return -1;
        bool has_letter = false;
        for (int64_t i = 0; i < token.length; i++)
            has_letter |= isalpha((unsigned char)token.text[i]) || token.text[i] & 0x80;
        worded += has_letter && !is_number(token, dialect.decimal);
    }
    while (count && !names[count - 1].length)
        count--;
    return 2 * worded >= count || is_pandas_header(line, dialect) ? count : -1;
}

/* scikit-learn's tables begin with their counts of rows and columns, and then name the classes. */
static bool begins_with_counts(const dc_span *names, int64_t count) {
    uint64_t ignored;
    return count > 2 && dc_token_unsigned(names[0], 0, &ignored) &&
           dc_token_unsigned(names[1], 0, &ignored);
}

/* A row of units repeats itself, and a row of names does not. */
static bool has_repeats(const dc_span *names, int64_t count) {
    for (int64_t i = 1; i < count; i++)
        if (names[i].length == names[i - 1].length &&
            !memcmp(names[i].text, names[i - 1].text, (size_t)names[i].length))
            return true;
    return false;
}

/* Takes `line` as the header if it names each column that holds something. */
static bool take_header(sample *sample, dc_span line, int64_t most, dc_span *names, dc_arena *arena,
                        dc_layout *layout, dc_error *error) {
    dc_span comment = dc_comment_of(line);
    /* numpy.savetxt writes its header as it was given, whatever the delimiter. */
    const char delimiters[] = {layout->dialect.delimiter, comment.text ? ' ' : '\0', ',', '\0'};
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        dc_dialect dialect = {*delimiter, layout->dialect.decimal};
        int64_t count = split_header(comment.text ? comment : line, dialect, names, most);
        if (count > 1 && count == layout->columns - 1 && *line.text == '"') {
            /* R's write.table has no name above its row names. */
            memmove(names + 1, names, (size_t)count++ * sizeof *names);
            names[0].length = 0;
        }
        int64_t known = 0;
        for (int64_t i = 0; sample->is_known_name && i < count; i++)
            known += sample->is_known_name(names[i]);
        if (count < layout->columns || known < sample->known_names ||
            begins_with_counts(names, count) || (layout->names && has_repeats(names, count)))
            continue;
        sample->known_names = known;
        layout->columns = count;
        layout->names = dc_arena_alloc(arena, count, sizeof *layout->names, error);
        for (int64_t i = 0; layout->names && i < count; i++)
            layout->names[i] = dc_arena_format(arena, error, "%.*s",
                                               (int)dc_min(names[i].length, DC_KIB), names[i].text);
        return true;
    }
    return false;
}

/* The header is the last line above the data that can be one. A real line beats a comment, and
 * known names beat unknown ones. */
static dc_status read_preamble(sample *sample, int64_t data, int64_t most_columns, dc_arena *arena,
                               dc_layout *layout, dc_error *error) {
    dc_span *names = dc_arena_alloc(&sample->arena, most_columns, sizeof *names, error);
    char *preamble = dc_arena_alloc(arena, PREAMBLE_BYTES, 1, error);
    if (!names || !preamble)
        return error->status;
    bool real_header = false;
    for (int64_t i = 0; i < data && !error->status; i++) {
        dc_span line = sample->lines[i];
        bool real = dc_line_has_tokens(line, layout->dialect.delimiter);
        layout->titles += real;
        if (i < HEADER_LINES)
            dc_append(preamble, PREAMBLE_BYTES, "%.*s\n", (int)dc_min(line.length, DC_KIB),
                      line.text);
        if (i >= data - HEADER_LINES && (real || !real_header) &&
            take_header(sample, line, most_columns, names, arena, layout, error)) {
            layout->header_line = sample->first_number + i;
            layout->header_has_units = memchr(line.text, '[', (size_t)line.length) ||
                                       memchr(line.text, '(', (size_t)line.length);
            real_header = real;
        }
    }
    layout->titles -= real_header;
    layout->preamble = preamble;
    return error->status;
}

static dc_status find_layout(sample *sample, const dc_text *text, dc_text_options options,
                             dc_arena *arena, dc_layout *layout, dc_error *error) {
    dc_range range = {0, 0};
    DC_TRY(skip_rows(sample, text, options.skip_rows, &range.first, error));
    fit shape = {0};
    for (range.count = FIRST_SAMPLE; range.count <= LAST_SAMPLE; range.count *= 4) {
        DC_TRY(load_sample(sample, text, range, error));
        shape = choose_dialect(sample, options.dialect);
        if (dc_range_end(range) >= text->length || (shape.digits && sample->count > 3))
            break;
    }
    column_count *columns = dc_arena_alloc(&sample->arena, shape.columns, sizeof *columns, error);
    if (!columns)
        return error->status;
    if (shape.digits)
        count_columns(sample, shape, columns);
    int64_t data = shape.digits ? find_data(sample, shape, columns) : sample->count;
    if (data == sample->count)
        return dc_refuse(error, "%s holds no rows of numbers%s", sample->path,
                         options.dialect.delimiter ? " with that --delimiter" : "");
    if (shape.dialect.decimal == ',' && !options.dialect.decimal)
        DC_TRY(check_decimal_commas(sample, shape.dialect, error));

    *layout = (dc_layout){.dialect = shape.dialect,
                          .columns = shape.columns,
                          .first_line = sample->first_number + data,
                          .data_position = sample->block.position +
                                           (sample->lines[data].text - sample->block.buffer)};
    while (layout->columns > 1 && !columns[layout->columns - 1].numbers &&
           !columns[layout->columns - 1].words)
        layout->columns--;
    layout->worded = dc_arena_alloc(arena, shape.columns, sizeof *layout->worded, error);
    for (int64_t column = 0; layout->worded && column < shape.columns; column++)
        layout->worded[column] = columns[column].words && !columns[column].numbers;
    DC_TRY(read_preamble(sample, data, shape.columns, arena, layout, error));
    layout->begins_with_axis = !layout->names && data + 2 < sample->count &&
                               is_axis(sample->lines[data], shape.dialect) &&
                               !is_axis(sample->lines[data + 1], shape.dialect) &&
                               !is_axis(sample->lines[data + 2], shape.dialect);
    return DC_OK;
}

dc_status dc_find_layout(const dc_text *text, dc_text_options options, dc_arena *arena,
                         dc_layout *layout, dc_error *error) {
    sample sample = {.path = text->input->path,
                     .is_known_name = options.is_known_name,
                     .has_gaps = options.gaps != DC_GAPS_AS_WRITTEN};
    dc_status status = find_layout(&sample, text, options, arena, layout, error);
    dc_lines_free(&sample.block);
    dc_arena_free(&sample.arena);
    return status;
}

const char *dc_delimiter_name(char delimiter) {
    switch (delimiter) {
    case ',':
        return "commas";
    case ';':
        return "semicolons";
    case '\t':
        return "tabs";
    case ' ':
        return "spaces";
    default:
        return "marks";
    }
}
