/* Opens each file of an array, in the format that its content shows, and stacks the files by
 * rows. */
#include "base/missing.h"
#include "base/words.h"
#include "io/arrays/part.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PARTS = 16384 };

/* A transposing read goes through a buffer of this many reals. */
enum { TRANSPOSE_REALS = 1 << 16, TRANSPOSE_SIDE = 32 };

/* Numbers in names sort by value: 9 before 10. */
static int by_version(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* The paths that a name stands for, each ended by a zero. `sizes` gets their number and bytes. */
static char *expand(const char *name, dc_arena *arena, int64_t sizes[2], dc_error *error) {
    glob_t found = {0};
    dc_refresh_path(name);
    if (!access(name, F_OK) || !strpbrk(name, "*?[")) {
        sizes[0] = 1;
        sizes[1] = (int64_t)strlen(name) + 1;
        return dc_arena_format(arena, error, "%s", name);
    }
    if (glob(name, GLOB_NOSORT, NULL, &found))
        dc_error_set(error, DC_REFUSED, "no file matches %s", name);
    else if (found.gl_pathc > MOST_PARTS)
        dc_error_set(error, DC_REFUSED, "%s matches %zu files, and the limit is %d", name,
                     found.gl_pathc, MOST_PARTS);
    else
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, by_version);
    sizes[0] = error->status ? 0 : (int64_t)found.gl_pathc;
    for (int64_t i = 0; i < sizes[0]; i++)
        sizes[1] += (int64_t)strlen(found.gl_pathv[i]) + 1;
    char *paths = dc_arena_alloc(arena, sizes[1], 1, error), *to = paths;
    for (int64_t i = 0; to && i < sizes[0]; i++)
        to = stpcpy(to, found.gl_pathv[i]) + 1;
    globfree(&found);
    return paths;
}

/* For two lists that differ only in letter case: whether the first differing name of `other` occurs
 * elsewhere in `names`, as with t, T and T, t. */
static bool names_are_swapped(const char *names, const char *other) {
    if (!names || !other)
        return false;
    const char *differing = other;
    int64_t at = 0;
    for (; names[at] && names[at] == other[at]; at++)
        differing = other[at] == '\n' ? other + at + 1 : differing;
    const size_t length = strcspn(differing, "\n") + 1;
    for (const char *name = names; other[at] && *name; name += strcspn(name, "\n") + 1)
        if (!strncmp(name, differing, length))
            return true;
    return false;
}

static dc_status check_stacking(const dc_array_part *first, const dc_array_part *part,
                                dc_error *error) {
    const dc_shape top = dc_part_shape(first), shape = dc_part_shape(part);
    dc_shape alike = shape;
    alike.extent[0] = top.extent[0];
    if (!dc_same_shape(&alike, &top) || (part != first && !alike.dimensions))
        return dc_refuse(error, "%s has the shape %s and %s has %s, so they do not stack by rows",
                         first->path, dc_say_shape(&top).text, part->path,
                         dc_say_shape(&shape).text);
    if (dc_names_clash(first->names, part->names) || names_are_swapped(first->names, part->names))
        return dc_refuse(
            error, "%s and %s name their columns differently; pick them by name with --columns",
            first->path, part->path);
    if (first->units && part->units && strcmp(first->units, part->units) != 0)
        return dc_refuse(error, "%s and %s give their columns different units; convert one of them",
                         first->path, part->path);
    return DC_OK;
}

static dc_status stack_parts(dc_array *array, dc_error *error) {
    const dc_array_part *first = array->parts;
    array->shape = dc_part_shape(first);
    array->rows = 0;
    array->columns = dc_shape_columns(&array->shape);
    array->precision = DC_SINGLE;
    array->by_columns = first->fortran;
    array->grain_rows = dc_max(1, first->grain_rows);
    array->grain_columns = dc_max(1, first->grain_columns);
    array->names = first->names;
    array->units = first->units;
    for (dc_array_part *part = array->parts; part < array->parts + array->part_count; part++) {
        DC_TRY(check_stacking(first, part, error));
        if (dc_size_product(dc_max(1, dc_shape_rows(&part->shape)), dc_max(1, array->columns)) >
            DC_MOST_VALUES - array->rows * array->columns)
            return dc_refuse(error, "%s has the shape %s, and the limit is 2^50 values", part->path,
                             dc_say_shape(&part->shape).text);
        array->is_text |= part->is_text;
        array->is_table |= part->is_text || part->column;
        part->first_row = array->rows;
        array->shape.extent[0] = array->rows += dc_shape_rows(&part->shape);
        array->main_thread_only |= part->main_thread_only;
        if (!dc_is_single(part->type))
            array->precision = DC_DOUBLE;
    }
    return DC_OK;
}

dc_status dc_array_open(dc_team *team, dc_array *array, dc_array_request request) {
    *array = (dc_array){.name = request.name};
    dc_error *error = &team->error;
    const char *member = NULL;
    char *paths = NULL;
    enum { PARTS, BYTES, PATH_LENGTH };
    int64_t sizes[] = {[PARTS] = 0, [BYTES] = 0, [PATH_LENGTH] = 0};
    if (!team->rank) {
        sizes[PATH_LENGTH] = dc_input_path_length(request.name);
        const char *name =
            dc_arena_format(&array->arena, error, "%.*s", (int)sizes[PATH_LENGTH], request.name);
        paths = name ? expand(name, &array->arena, sizes, error) : NULL;
    }
    dc_team_broadcast(team, 0, sizes, sizeof sizes);
    if (request.name[sizes[PATH_LENGTH]])
        member = request.name + sizes[PATH_LENGTH] + 1;
    if (team->rank)
        paths = dc_arena_alloc(&array->arena, sizes[BYTES], 1, error);
    array->parts = dc_arena_alloc(&array->arena, sizes[PARTS], sizeof *array->parts, error);
    if (dc_team_agree(team) || !paths)
        return error->status;
    dc_team_broadcast(team, 0, paths, sizes[BYTES]);
    for (; array->part_count < sizes[PARTS]; paths += strlen(paths) + 1) {
        dc_array_part *part = &array->parts[array->part_count++];
        part->path = paths;
        part->member = member;
        part->follows_another = part > array->parts;
        DC_TRY(dc_part_open(team, part, &request));
    }
    if (array->part_count > 1)
        dc_team_say(team, DC_NOTE, "%s stacks %d files, from %s to %s", request.name,
                    array->part_count, array->parts[0].path,
                    array->parts[array->part_count - 1].path);
    stack_parts(array, error);
    return dc_team_agree(team);
}

dc_status dc_choose_array_columns(dc_team *team, dc_array *arrays, int count,
                                  const dc_array_request *request) {
    bool needed = request->columns || request->excluded_columns, chosen = false;
    for (const dc_array *array = arrays; array < arrays + count; array++)
        needed &= !array->is_table;
    for (dc_array *array = arrays; needed && array < arrays + count; array++) {
        if (array->shape.dimensions != 2)
            continue;
        chosen = true;
        for (int i = 0; i < array->part_count && !team->error.status; i++)
            dc_part_choose(&array->parts[i], request, &team->error);
        stack_parts(array, &team->error);
    }
    if (needed && !chosen)
        dc_error_set(&team->error, DC_REFUSED,
                     "%s has the shape %s, and only a matrix has columns to choose", arrays->name,
                     dc_say_shape(&arrays->shape).text);
    return dc_team_agree(team);
}

dc_status dc_array_prepare(dc_team *team, dc_array *array) {
    for (int i = 0; i < array->part_count; i++) {
        if (array->parts[i].prepare)
            DC_TRY(array->parts[i].prepare(team, &array->parts[i]));
        array->parts[i].prepare = NULL;
    }
    return DC_OK;
}

typedef struct {
    dc_rows values;
    dc_rectangle block;
} memory_block;

static dc_status read_memory(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                             dc_error *error) {
    const memory_block *held = part->state;
    const dc_range rows = held->block.rows, columns = held->block.columns;
    if (dc_range_overlap(rectangle.rows, rows).count != rectangle.rows.count ||
        dc_range_overlap(rectangle.columns, columns).count != rectangle.columns.count)
        return dc_fail(error, "a rank was asked for a part of %s that another one holds",
                       part->path);
    const dc_rows from = dc_rows_at(held->values, rectangle.rows.first - rows.first,
                                    rectangle.columns.first - columns.first);
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        dc_decode_numbers(part, part->type, dc_rows_at(from, row, 0).reals, rectangle.columns.count,
                          dc_rows_at(to, row, 0));
    return DC_OK;
}

dc_status dc_array_of_part(dc_array *array, const dc_array_part *part, dc_error *error) {
    array->parts = dc_arena_alloc(&array->arena, 1, sizeof *part, error);
    if (!array->parts)
        return error->status;
    memcpy(array->parts, part, sizeof *part);
    array->part_count = 1;
    return stack_parts(array, error);
}

dc_status dc_array_of_block(dc_array *array, dc_rows values, dc_rectangle block, dc_shape shape,
                            dc_error *error) {
    memory_block *kept = dc_arena_alloc(&array->arena, 1, sizeof *kept, error);
    if (!kept)
        return error->status;
    *kept = (memory_block){values, block};
    dc_array_part part = {.path = array->name,
                          .shape = shape,
                          .type = dc_native_type(values.precision),
                          .read = read_memory,
                          .state = kept};
    return dc_array_of_part(array, &part, error);
}

dc_status dc_array_in_memory(dc_array *array, dc_rows values, dc_shape shape, dc_error *error) {
    *array = (dc_array){.name = "an array in memory"};
    const dc_rectangle whole = {{0, dc_shape_rows(&shape)}, {0, dc_shape_columns(&shape)}};
    return dc_array_of_block(array, values, whole, shape, error);
}

void dc_array_close(dc_team *team, dc_array *array) {
    int losses = 0;
    for (int i = 0; i < array->part_count; i++)
        losses |= atomic_load(&array->parts[i].losses);
    int64_t seen[] = {losses & DC_ROUNDED_INTEGER, losses & DC_BEYOND_SINGLE};
    /* This is also a barrier, after which no rank reads a scratch file any more. */
    if (array->part_count)
        dc_team_allreduce_integers(team, DC_MAX, seen, DC_COUNT(seen));
    if (seen[0])
        dc_team_say(team, DC_WARNING, "%s has integers beyond 2^53, which were rounded",
                    array->name);
    if (seen[1])
        dc_team_say(team, DC_WARNING,
                    "%s has values beyond single precision, which became infinite", array->name);
    for (dc_array_part *part = array->parts; part && part < array->parts + array->part_count;
         part++) {
        if (part->close)
            part->close(team, part);
        dc_input_close(&part->input);
        dc_arena_free(&part->arena);
    }
    dc_arena_free(&array->arena);
    *array = (dc_array){0};
}

/* A float32 matches a mark that rounds to it. */
static void find_marks(const dc_array_part *part, int64_t rows, int64_t columns, dc_rows values) {
    dc_missing_marks marks = *part->marks;
    if (dc_is_single(part->type) || values.precision == DC_SINGLE)
        for (int i = 0; i < marks.count; i++)
            marks.value[i] = (float)marks.value[i];
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = row * values.stride; at < row * values.stride + columns; at++)
            if (dc_marks_have_value(&marks, dc_real_at(values.reals, values.precision, at)))
                dc_real_set(values.reals, values.precision, at, dc_missing());
}

/* Reads a rectangle of the stored matrix into `to` as its transpose. */
static dc_status read_transposed(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                                 dc_error *error) {
    const dc_rectangle grain = dc_stored_grain(part);
    int64_t width = dc_min(rectangle.columns.count,
                           dc_max(TRANSPOSE_REALS / TRANSPOSE_SIDE, grain.columns.count));
    int64_t height =
        dc_min(rectangle.rows.count, dc_max(TRANSPOSE_REALS / width, grain.rows.count));
    DC_SCOPED_ARENA(arena);
    dc_rows stored = {dc_arena_alloc(&arena, width * height, dc_real_bytes(to.precision), error), 0,
                      to.precision};
    for (int64_t top = 0; top < rectangle.rows.count && !error->status; top += height)
        for (int64_t left = 0; left < rectangle.columns.count && !error->status; left += width) {
            dc_rectangle piece = {
                {rectangle.rows.first + top, dc_min(height, rectangle.rows.count - top)},
                {rectangle.columns.first + left, dc_min(width, rectangle.columns.count - left)}};
            stored.stride = piece.columns.count;
            if (!dc_part_read(part, piece, stored, error))
                dc_rows_transpose(dc_rows_at(to, left, top), stored, piece.rows.count,
                                  piece.columns.count);
        }
    return error->status;
}

dc_status dc_view_read(dc_view view, dc_rectangle rectangle, dc_rows to, dc_error *error) {
    const dc_array *array = view.array;
    dc_rectangle whole = view.transposed ? dc_rectangle_transposed(rectangle) : rectangle;
    for (dc_array_part *part = array->parts; part < array->parts + array->part_count; part++) {
        dc_rectangle own = whole;
        own.rows =
            dc_range_overlap(whole.rows, (dc_range){part->first_row, dc_shape_rows(&part->shape)});
        if (!dc_rectangle_size(own))
            continue;
        int64_t skipped = own.rows.first - whole.rows.first;
        dc_rows at = view.transposed ? dc_rows_at(to, 0, skipped) : dc_rows_at(to, skipped, 0);
        own.rows.first -= part->first_row;
        dc_rectangle stored = part->fortran ? dc_rectangle_transposed(own) : own;
        DC_TRY((part->fortran == view.transposed ? dc_part_read : read_transposed)(part, stored, at,
                                                                                   error));
        const dc_rectangle read = view.transposed ? dc_rectangle_transposed(own) : own;
        if (part->marks)
            find_marks(part, read.rows.count, read.columns.count, at);
    }
    return DC_OK;
}
