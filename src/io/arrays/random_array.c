/* zeros:RxC, and random:RxC with values between 0 and 1 that depend only on the seed and their
 * place. */
#include "base/words.h"
#include "io/arrays/part.h"
#include "io/random.h"

#include <unistd.h>

static dc_status generate(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                          dc_error *error) {
    const int64_t columns = dc_shape_columns(&part->shape);
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        for (int64_t column = 0; column < rectangle.columns.count; column++) {
            dc_random random = {.seed = *(const uint64_t *)part->state,
                                .index = (uint64_t)((rectangle.rows.first + row) * columns +
                                                    rectangle.columns.first + column)};
            double value = dc_random_uniform(&random);
            dc_real_set(to.reals, to.precision, row * to.stride + column,
                        part->type.width == sizeof(float) ? (float)value : value);
        }
    return DC_OK;
}

static dc_status clear(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error) {
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        memset(dc_rows_at(to, row, 0).reals, 0,
               (size_t)(rectangle.columns.count * dc_real_bytes(to.precision)));
    return DC_OK;
}

static bool starts_with(const char *name, const char *start) {
    return !strncmp(name, start, strlen(start));
}

bool dc_is_array_generator(const char *name) {
    return (starts_with(name, "random:") || starts_with(name, "zeros:")) && access(name, F_OK);
}

dc_status dc_random_open(dc_array_part *part, uint64_t seed, dc_error *error) {
    const bool single = dc_has_extension(part->path, ":f32");
    dc_span sizes = dc_span_of(strchr(part->path, ':') + 1);
    sizes.length = dc_max(0, sizes.length - (single ? 4 : 0));
    dc_tokens tokens = dc_tokens_of(sizes, 'x');
    for (dc_span token; dc_tokens_next(&tokens, &token);) {
        uint64_t extent;
        if (!dc_token_unsigned(token, '.', &extent) || extent > INT64_MAX ||
            part->shape.dimensions == DC_MOST_DIMENSIONS)
            return dc_refuse(error,
                             "%s: give whole numbers, as in random:1000x500 or random:8x8x8:f32",
                             part->path);
        part->shape.extent[part->shape.dimensions++] = (int64_t)extent;
    }
    part->type = dc_native_type(single ? DC_SINGLE : DC_DOUBLE);
    part->read = starts_with(part->path, "zeros:") ? clear : generate;
    part->state = dc_arena_alloc(&part->arena, 1, sizeof seed, error);
    if (part->state)
        *(uint64_t *)part->state = seed;
    return error->status;
}
