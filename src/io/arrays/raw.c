/* Numbers of any plain type that lie one after another in a file. */
#include "io/arrays/part.h"

#include <inttypes.h>

/* Rows up to SHORT_ROW bytes are read whole, since a call for each would cost more. */
enum { BUFFER_BYTES = 1 << 16, SHORT_ROW = 2048 };

static dc_status read_run(dc_array_part *part, int64_t first, int64_t count, dc_rows to,
                          dc_error *error) {
    const dc_number_type type = part->type;
    int64_t offset = part->offset + first * type.width;
    if (dc_decodes_in_place(type, to.precision)) {
        DC_TRY(dc_input_read(&part->input, offset, to.reals, count * type.width, error));
        dc_decode_numbers(part, type, to.reals, count, to);
        return DC_OK;
    }
    char buffer[BUFFER_BYTES];
    for (int64_t done = 0, size; done < count; done += size) {
        size = dc_min(count - done, BUFFER_BYTES / type.width);
        DC_TRY(dc_input_read(&part->input, offset + done * type.width, buffer, size * type.width,
                             error));
        dc_decode_numbers(part, type, buffer, size, dc_rows_at(to, 0, done));
    }
    return DC_OK;
}

static dc_status read_short_rows(dc_array_part *part, int64_t length, dc_rectangle rectangle,
                                 dc_rows to, dc_error *error) {
    const int64_t width = part->type.width, row_bytes = length * width;
    char buffer[BUFFER_BYTES];
    for (int64_t done = 0, rows; done < rectangle.rows.count; done += rows) {
        rows = dc_min(rectangle.rows.count - done, BUFFER_BYTES / row_bytes);
        DC_TRY(dc_input_read(&part->input, part->offset + (rectangle.rows.first + done) * row_bytes,
                             buffer, rows * row_bytes, error));
        for (int64_t row = 0; row < rows; row++)
            dc_decode_numbers(part, part->type,
                              buffer + row * row_bytes + rectangle.columns.first * width,
                              rectangle.columns.count, dc_rows_at(to, done + row, 0));
    }
    return DC_OK;
}

dc_status dc_raw_read(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error) {
    const dc_shape *shape = &part->shape;
    const int64_t length = part->fortran ? dc_shape_rows(shape) : dc_shape_columns(shape);
    const bool shuffled = part->fortran && shape->dimensions > 2;
    if (!shuffled && rectangle.columns.count == length && to.stride == length)
        return read_run(part, rectangle.rows.first * length, dc_rectangle_size(rectangle), to,
                        error);
    if (!shuffled && length * part->type.width <= SHORT_ROW)
        return read_short_rows(part, length, rectangle, to, error);
    for (int64_t i = 0; i < rectangle.rows.count; i++) {
        int64_t row = shuffled ? dc_fortran_column(shape, rectangle.rows.first + i)
                               : rectangle.rows.first + i;
        DC_TRY(read_run(part, row * length + rectangle.columns.first, rectangle.columns.count,
                        dc_rows_at(to, i, 0), error));
    }
    return DC_OK;
}

dc_status dc_raw_check(const dc_array_part *part, dc_error *error) {
    const int64_t bytes = dc_shape_bytes(&part->shape, part->type.width);
    if (part->offset >= 0 && bytes <= part->input.size - part->offset)
        return DC_OK;
    return dc_refuse(error,
                     "%s is cut short: the shape %s needs %" PRId64 " bytes, and it has %" PRId64
                     " after its header; copy it again",
                     part->path, dc_say_shape(&part->shape).text, bytes,
                     dc_max(0, part->input.size - dc_max(0, part->offset)));
}
