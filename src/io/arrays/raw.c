/* Numbers of any plain type that lie one after another in a file. */
#include "io/arrays/part.h"
#include "io/scalar.h"

#include <inttypes.h>
#include <math.h>

/* Rows up to SHORT_ROW bytes are read whole, since a call for each would cost more. */
enum { BUFFER_BYTES = 1 << 16, SHORT_ROW = 2048 };

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction != 0 ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static double from_integer(uint64_t bits, dc_number_type type, int *losses) {
    int unused = 64 - 8 * type.width;
    int64_t with_sign = (int64_t)(bits << unused) >> unused;
    bool negative = type.kind == 'i' && with_sign < 0;
    uint64_t size = negative ? -(uint64_t)with_sign : bits;
    *losses |= size >> 53 && size >> __builtin_ctzll(size) >> 53 ? DC_ROUNDED_INTEGER : 0;
    return negative ? -(double)size : (double)size;
}

void dc_decode_numbers(dc_array_part *part, dc_number_type type, const void *from, int64_t count,
                       dc_rows to) {
    if (type.kind == 'f' && !type.swap && type.width == dc_real_bytes(to.precision)) {
        memcpy(to.reals, from, (size_t)(count * type.width));
        return;
    }
    int losses = 0;
    const char *at = from;
    for (int64_t i = 0; i < count; i++, at += type.width) {
        uint64_t bits = dc_load_unsigned(at, type.width, type.swap);
        double value = type.kind == 'b'   ? bits != 0
                       : type.kind != 'f' ? from_integer(bits, type, &losses)
                       : type.width == 2  ? from_half(bits)
                                          : dc_load_real(at, type.width, type.swap);
        losses |= dc_overflow_in(to.precision, value);
        dc_real_set(to.reals, to.precision, i, value);
    }
    if (losses)
        atomic_fetch_or(&part->losses, losses);
}

static dc_status read_run(dc_array_part *part, int64_t first, int64_t count, dc_rows to,
                          dc_error *error) {
    const dc_number_type type = part->type;
    int64_t offset = part->offset + first * type.width;
    if (type.kind == 'f' && !type.swap && type.width == dc_real_bytes(to.precision))
        return dc_input_read(&part->input, offset, to.reals, count * type.width, error);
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

/* Where a column, counted in C order over the later axes, stands in Fortran's order. */
static int64_t fortran_index(const dc_shape *shape, int64_t column) {
    int64_t place = 0;
    for (int axis = shape->dimensions - 1; axis > 0; axis--) {
        place = place * shape->extent[axis] + column % shape->extent[axis];
        column /= shape->extent[axis];
    }
    return place;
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
        int64_t row =
            shuffled ? fortran_index(shape, rectangle.rows.first + i) : rectangle.rows.first + i;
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
