#include "base/words.h"
#include "io/arrays/array.h"

#include <inttypes.h>
#include <string.h>

int64_t dc_shape_rows(const dc_shape *shape) {
    return shape->dimensions ? shape->extent[0] : 1;
}

int64_t dc_shape_columns(const dc_shape *shape) {
    int64_t columns = 1;
    for (int axis = 1; axis < shape->dimensions; axis++)
        columns = dc_size_product(columns, shape->extent[axis]);
    return columns;
}

int64_t dc_shape_bytes(const dc_shape *shape, int64_t width) {
    return dc_size_product(dc_size_product(dc_shape_rows(shape), dc_shape_columns(shape)), width);
}

bool dc_same_shape(const dc_shape *a, const dc_shape *b) {
    return a->dimensions == b->dimensions &&
           !memcmp(a->extent, b->extent, (size_t)a->dimensions * sizeof a->extent[0]);
}

dc_shape_text dc_say_shape(const dc_shape *shape) {
    dc_shape_text said = {"("};
    for (int axis = 0; axis < shape->dimensions; axis++)
        dc_append(said.text, sizeof said.text, "%s%" PRId64, axis ? ", " : "", shape->extent[axis]);
    dc_append(said.text, sizeof said.text, shape->dimensions == 1 ? ",)" : ")");
    return said;
}

dc_word dc_say_column(const char *names, int64_t column) {
    for (int64_t i = 0; names && i < column; i++)
        names = strchr(names, '\n') + 1;
    dc_word number = dc_word_printf("%" PRId64, column);
    return names ? dc_say_excerpt(names, (int64_t)strcspn(names, "\n")) : number;
}

int64_t dc_fortran_column(const dc_shape *shape, int64_t column) {
    int64_t place = 0;
    for (int axis = shape->dimensions - 1; axis > 0; axis--) {
        place = place * shape->extent[axis] + column % shape->extent[axis];
        column /= shape->extent[axis];
    }
    return place;
}
