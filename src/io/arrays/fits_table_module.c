/* Binary and ASCII tables. A field of several numbers gives a column for each: POS_0, POS_1, ... */
#include "base/words.h"
#include "io/arrays/fits_module.h"

#include <string.h>

enum { UNDEFINED_LOGICAL = 2, MOST_COLUMNS = 1 << 20 };

typedef struct {
    int number;            /* from 1 */
    int read_as;           /* CFITSIO's type */
    int64_t repeat;        /* the columns that it gives */
    dc_range text;         /* its characters in a row of an ASCII table */
    const char *undefined; /* the mark for that there */
    dc_number_type type;
    dc_coding coding;
} field;

typedef struct dc_fits_cell {
    const field *field;
    int64_t element;
} cell;

/* Returns what it holds, unless that is numbers. */
static const char *describe_type(int code, bool is_ascii, field *field) {
    static const struct {
        int code, read_as;
        dc_number_type type;
    } types[] = {{TDOUBLE, TDOUBLE, {'f', 8}},  {TFLOAT, TFLOAT, {'f', 4}},
                 {TBYTE, TBYTE, {'u', 1}},      {TSHORT, TSHORT, {'i', 2}},
                 {TLONG, TINT, {'i', 4}},       {TLONGLONG, TLONGLONG, {'i', 8}},
                 {TLOGICAL, TLOGICAL, {'u', 1}}};
    for (int i = 0; i < DC_COUNT(types); i++)
        if (types[i].code == code) {
            field->read_as = types[is_ascii ? 0 : i].read_as;
            field->type = types[is_ascii ? 0 : i].type;
            return NULL;
        }
    field->repeat = 1;
    return code < 0          ? "lists of varying length"
           : code == TSTRING ? "text"
           : code == TBIT    ? "bits"
                             : "complex numbers";
}

static const char *text_of(dc_array_part *part, const char *key, int number, dc_error *error) {
    char text[FLEN_VALUE] = "";
    fits_read_key_str(((dc_fits_file *)part->state)->file, dc_word_printf("%s%d", key, number).text,
                      text, NULL, &(int){0});
    return dc_arena_format(&part->arena, error, "%s", text);
}

static dc_status describe_field(dc_array_part *part, field *field, dc_binary_column *column,
                                dc_error *error) {
    const dc_fits_file *fits = part->state;
    const int number = field->number;
    int code, status = 0;
    long start = 1;
    LONGLONG repeat, width;
    fits_get_coltypell(fits->file, number, &code, &repeat, &width, &status);
    fits_set_tscale(fits->file, number, 1, 0, &status);
    if (fits->is_ascii)
        fits_get_acolparms(fits->file, number, NULL, &start, NULL, NULL, NULL, NULL, NULL, NULL,
                           &status);
    DC_TRY(dc_fits_check(status, part, error));
    field->repeat = dc_max(0, repeat);
    field->text = (dc_range){start - 1, width};
    column->holds = describe_type(code, fits->is_ascii, field);
    column->name = text_of(part, "TTYPE", number, error);
    field->undefined = text_of(part, "TNULL", number, error);
    column->unit = text_of(part, "TUNIT", number, error);
    field->coding = dc_fits_coding(fits->file, field->type, dc_word_printf("TSCAL%d", number).text,
                                   dc_word_printf("TZERO%d", number).text,
                                   dc_word_printf("TNULL%d", number).text);
    if (code == TLOGICAL) {
        field->coding = dc_plain_coding();
        field->coding.mark[field->coding.marks++] = UNDEFINED_LOGICAL;
    }
    field->type.coding = &field->coding;
    column->is_single = dc_is_single(field->type);
    return error->status;
}

static bool is_between_blanks(const char *text, const char *word) {
    text += strspn(text, " ");
    word += strspn(word, " ");
    return !strncmp(text, word, strlen(word)) &&
           !text[strlen(word) + strspn(text + strlen(word), " ")];
}

/* Catalogues leave unknown values blank, which CFITSIO reads as 0. It also knows the mark for them
 * only at the left of a cell. */
static int read_ascii(fitsfile *file, const field *field, dc_range rows, double *to) {
    char text[FLEN_VALUE + 1] = "";
    int status = 0;
    for (int64_t row = 0; row < rows.count && !status; row++) {
        fits_read_tblbytes(file, rows.first + row + 1, field->text.first + 1,
                           dc_min(field->text.count, FLEN_VALUE), (unsigned char *)text, &status);
        to[row] = NAN;
        if (!is_between_blanks(text, "") && !is_between_blanks(text, field->undefined))
            fits_read_col_dbl(file, field->number, rows.first + row + 1, 1, 1, 0, &to[row], NULL,
                              &status);
    }
    return status;
}

static int read_field(const dc_fits_file *fits, const field *field, dc_range rows, void *to) {
    if (fits->is_ascii)
        return read_ascii(fits->file, field, rows, to);
    char undefined = UNDEFINED_LOGICAL;
    return fits_read_col(fits->file, field->read_as, field->number, rows.first + 1, 1,
                         rows.count * field->repeat, field->read_as == TLOGICAL ? &undefined : NULL,
                         to, &(int){0}, &(int){0});
}

/* In bands that fit the library's buffers, so that each row comes from the disk once. */
static dc_status read_rows(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                           dc_error *error) {
    const dc_fits_file *fits = part->state;
    const int64_t *chosen = part->chosen + rectangle.columns.first;
    long height = 1;
    int64_t repeat = 1;
    fits_get_rowsize(fits->file, &height, &(int){0});
    height = dc_max(1, dc_min(height, rectangle.rows.count));
    for (int64_t i = 0; i < rectangle.columns.count; i++)
        repeat = dc_max(repeat, fits->cells[chosen[i]].field->repeat);
    DC_SCOPED_ARENA(arena);
    void *stored = dc_arena_alloc(&arena, height * repeat, sizeof(double), error);
    const dc_rows reals = {dc_arena_alloc(&arena, height * repeat, sizeof(double), error), 0,
                           to.precision};
    for (int64_t top = 0; top < rectangle.rows.count && !error->status; top += height) {
        const dc_range band = {rectangle.rows.first + top,
                               dc_min(height, rectangle.rows.count - top)};
        const field *held = NULL;
        for (int64_t i = 0; i < rectangle.columns.count; i++) {
            const cell cell = fits->cells[chosen[i]];
            if (!held || cell.field != held) {
                held = cell.field;
                DC_TRY(dc_fits_check(read_field(fits, held, band, stored), part, error));
                dc_decode_numbers(part, held->type, stored, band.count * held->repeat, reals);
            }
            for (int64_t row = 0; row < band.count; row++)
                dc_real_set(
                    to.reals, to.precision, (top + row) * to.stride + i,
                    dc_real_at(reals.reals, to.precision, row * held->repeat + cell.element));
        }
    }
    return error->status;
}

dc_status dc_fits_open_table(dc_array_part *part, dc_error *error) {
    dc_fits_file *fits = part->state;
    int count = 0, status = 0;
    LONGLONG rows = 0;
    fits_get_num_cols(fits->file, &count, &status);
    DC_TRY(dc_fits_check(fits_get_num_rowsll(fits->file, &rows, &status), part, error));
    field *fields = dc_arena_alloc(&part->arena, count, sizeof *fields, error);
    dc_binary_column *described = dc_arena_alloc(&part->arena, count, sizeof *described, error);
    int64_t columns = 0;
    for (int i = 0; i < count && !error->status; i++) {
        fields[i].number = i + 1;
        describe_field(part, &fields[i], &described[i], error);
        columns += dc_min(fields[i].repeat, MOST_COLUMNS + 1);
    }
    if (columns > MOST_COLUMNS)
        return dc_refuse(error, "%s has more columns than the limit of %d", part->path,
                         MOST_COLUMNS);
    part->shape = (dc_shape){2, {rows, columns}};
    part->column = dc_arena_alloc(&part->arena, columns, sizeof *part->column, error);
    fits->cells = dc_arena_alloc(&part->arena, columns, sizeof *fits->cells, error);
    for (int i = 0, at = 0; i < count && !error->status; i++)
        for (int element = 0; element < fields[i].repeat; element++, at++) {
            fits->cells[at] = (cell){&fields[i], element};
            part->column[at] = described[i];
            if (fields[i].repeat > 1)
                part->column[at].name =
                    dc_arena_format(&part->arena, error, "%s_%d", described[i].name, element);
        }
    part->grain_columns = columns;
    part->main_thread_only = true;
    part->read = read_rows;
    return error->status;
}
