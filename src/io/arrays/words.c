/* A column as names, whether its file has words there or numbers. */
#include "io/arrays/part.h"

#include <inttypes.h>
#include <stdlib.h>

static dc_status spell_numbers(const dc_array *array, int64_t column, dc_range rows, char **words,
                               dc_error *error) {
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, rows.count, sizeof *values, error);
    if (!values || dc_view_read((dc_view){array}, (dc_rectangle){rows, {column, 1}},
                                (dc_rows){values, 1, DC_DOUBLE}, error))
        return error->status;
    for (int64_t i = 0; i < rows.count; i++) {
        if (fabs(values[i]) >= 0x1p53 && isfinite(values[i]))
            return dc_refuse(error,
                             "%s, row %" PRId64 " (counting from 0): a number that names something "
                             "must be below 2^53; save such names as text",
                             array->name, rows.first + i);
        const dc_word word = values[i] == floor(values[i]) ? dc_word_printf("%.0f", values[i])
                                                           : dc_say_real(values[i]);
        words[i] = strdup(isfinite(values[i]) ? word.text : "");
    }
    return DC_OK;
}

dc_status dc_array_read_words(const dc_array *array, int64_t column, dc_range rows, char **words,
                              dc_error *error) {
    for (dc_array_part *part = array->parts;
         part < array->parts + array->part_count && !error->status; part++) {
        const dc_range own =
            dc_range_overlap(rows, (dc_range){part->first_row, dc_shape_rows(&part->shape)});
        if (!own.count)
            continue;
        char **to = words + (own.first - rows.first);
        if (part->is_text || (part->column && part->column[part->chosen[column]].holds))
            part->read_words(part, column, (dc_range){own.first - part->first_row, own.count}, to,
                             error);
        else
            spell_numbers(array, column, own, to, error);
    }
    for (int64_t i = 0; i < rows.count; i++)
        if (!words[i])
            return dc_fail(error, "out of memory while reading %s", array->name);
    return error->status;
}
