/* A rectangle of the matrix as boxes of the array, for libraries that read those. */
#include "io/arrays/part.h"

void dc_part_set_chunks(dc_array_part *part, const dc_shape *chunk) {
    const dc_shape *shape = &part->shape;
    if (shape->dimensions > 0)
        part->grain_rows = dc_min(chunk->extent[0], shape->extent[0]);
    if (shape->dimensions > 1 && shape->extent[1])
        part->grain_columns = dc_size_product(dc_shape_columns(shape) / shape->extent[1],
                                              dc_min(chunk->extent[1], shape->extent[1]));
}

/* The largest box that holds the columns from `first` on, and none from `end` on. */
static dc_shape next_box(const dc_shape *shape, dc_range rows, int64_t first, int64_t end,
                         dc_range *box) {
    dc_shape sides = {shape->dimensions, {rows.count}};
    box[0] = rows;
    int64_t inner = 1;
    bool whole = true; /* the later axes are all taken whole */
    for (int axis = shape->dimensions - 1; axis > 0; inner *= shape->extent[axis--]) {
        const int64_t at = first / inner % shape->extent[axis];
        sides.extent[axis] =
            whole ? dc_max(1, dc_min(shape->extent[axis] - at, (end - first) / inner)) : 1;
        box[axis] = (dc_range){at, sides.extent[axis]};
        whole &= sides.extent[axis] == shape->extent[axis];
    }
    return sides;
}

/* Reads the stored type first, so that rounding and overflow are noticed. */
static dc_status read_box(dc_array_part *part, const dc_range *box, const dc_shape *sides,
                          dc_rows to, dc_error *error) {
    const int64_t rows = dc_shape_rows(sides), columns = dc_shape_columns(sides);
    const int64_t lines = part->fortran ? columns : rows, length = part->fortran ? rows : columns;
    const bool in_order = to.stride == length && !(part->fortran && sides->dimensions > 2);
    DC_SCOPED_ARENA(arena);
    char *stored = in_order && dc_decodes_in_place(part->type, to.precision)
                       ? to.reals
                       : dc_arena_alloc(&arena, rows * columns, part->type.width, error);
    if (!stored || part->read_box(part, box, stored, error))
        return error->status;
    if (in_order)
        dc_decode_numbers(part, part->type, stored, rows * columns, to);
    for (int64_t line = 0; !in_order && line < lines; line++) {
        const int64_t place = part->fortran ? dc_fortran_column(sides, line) : line;
        dc_decode_numbers(part, part->type, stored + place * length * part->type.width, length,
                          dc_rows_at(to, line, 0));
    }
    return DC_OK;
}

dc_status dc_read_boxes(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error) {
    const dc_rectangle wanted = part->fortran ? dc_rectangle_transposed(rectangle) : rectangle;
    for (int64_t done = 0; done < wanted.columns.count;) {
        dc_range box[DC_MOST_DIMENSIONS];
        const dc_shape sides = next_box(&part->shape, wanted.rows, wanted.columns.first + done,
                                        dc_range_end(wanted.columns), box);
        DC_TRY(read_box(part, box, &sides,
                        part->fortran ? dc_rows_at(to, done, 0) : dc_rows_at(to, 0, done), error));
        done += dc_shape_columns(&sides);
    }
    return DC_OK;
}
