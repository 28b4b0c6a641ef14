/* A run's answer in a few numbers, so that no output has to be kept. */
#include "base/words.h"
#include "io/arrays/array.h"
#include "study/scale/recipe.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PIECE = 1 << 20 };

/* The tolerances are shares of the array's norm. */
#define SINGLE_TOLERANCE 1e-4
#define DOUBLE_TOLERANCE 1e-10

static dc_status note_checksum(const char *path, void *buffer, json_t *study, dc_error *error) {
    DC_SCOPED_INPUT(input);
    DC_TRY(dc_input_open(&input, path, error));
    uint64_t hash = 0;
    for (int64_t at = 0; at < input.size; at += PIECE) {
        int64_t count = dc_min(PIECE, input.size - at);
        if (dc_input_read(&input, at, buffer, count, error))
            break;
        hash = XXH64(buffer, (size_t)count, hash);
    }
    json_object_set_new(study, "checksum", json_sprintf("%016" PRIx64, hash));
    return error->status;
}

/* The sum of the values under random signs. Between two arrays it differs by about the norm of
 * their difference, however that is spread. */
typedef struct {
    double sum, norm;
    int64_t not_finite;
} sketch;

static void add_to_sketch(sketch *sketch, const double *values, int64_t count, int64_t first) {
    double largest = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(values[i]) ? fmax(largest, fabs(values[i])) : largest;
    for (int64_t i = 0; i < count; i++) {
        int64_t index = first + i;
        if (!isfinite(values[i])) {
            sketch->not_finite++;
        } else if (largest > 0) {
            sketch->sum += XXH64(&index, sizeof index, 0) & 1 ? values[i] : -values[i];
            squares += (values[i] / largest) * (values[i] / largest);
        }
    }
    sketch->norm = hypot(sketch->norm, largest * sqrt(squares));
}

static dc_status note_sketch(const dc_array *array, double *buffer, json_t *study,
                             dc_error *error) {
    sketch sketch = {0};
    const int64_t width = dc_max(1, dc_min(array->columns, PIECE)), height = PIECE / width;
    for (int64_t row = 0; row < array->rows; row += height)
        for (int64_t column = 0; column < array->columns; column += width) {
            dc_rectangle rectangle = {{row, dc_min(height, array->rows - row)},
                                      {column, dc_min(width, array->columns - column)}};
            DC_TRY(dc_view_read((dc_view){array}, rectangle,
                                (dc_rows){.reals = buffer,
                                          .precision = DC_DOUBLE,
                                          .stride = rectangle.columns.count},
                                error));
            add_to_sketch(&sketch, buffer, rectangle.rows.count * rectangle.columns.count,
                          row * array->columns + column);
        }
    double tolerance =
        sketch.norm * (array->precision == DC_SINGLE ? SINGLE_TOLERANCE : DOUBLE_TOLERANCE);
    json_object_set_new(study, "sketch",
                        json_pack("{s:o, s:o, s:I}", "sum", dc_json_real(sketch.sum), "tolerance",
                                  dc_json_real(tolerance), "not_finite",
                                  (json_int_t)sketch.not_finite));
    return DC_OK;
}

dc_status dc_answer_summarize(dc_team *team, const dc_recipe *recipe, const char *path,
                              json_t *study) {
    DC_SCOPED_ARENA(arena);
    dc_array array = {0};
    double *buffer = dc_arena_alloc(&arena, PIECE, sizeof *buffer, &team->error);
    if (buffer && recipe->likeness == DC_SAME_BITS)
        note_checksum(path, buffer, study, &team->error);
    else if (buffer && recipe->likeness == DC_SAME_TO_ROUNDING &&
             !dc_array_open(team, &array, (dc_array_request){.name = path}) &&
             !dc_array_prepare(team, &array))
        note_sketch(&array, buffer, study, &team->error);
    dc_array_close(team, &array);
    return team->error.status;
}

static void compare_bits(const json_t *earlier, const json_t *record, char *text, size_t size) {
    const char *key;
    json_t *value;
    json_object_foreach(json_object_get(earlier, "result"), key, value) {
        const json_t *now = json_object_get(json_object_get(record, "result"), key);
        if (json_equal(value, now))
            continue;
        dc_append(text, size, "%s is ", key);
        dc_append_json(text, size, value);
        dc_append(text, size, " and ");
        dc_append_json(text, size, now);
        return;
    }
    if (strcmp(dc_text_at(earlier, "study.checksum"), dc_text_at(record, "study.checksum")) != 0)
        dc_append(text, size, "the outputs have different bits");
}

static void compare_sketches(const json_t *earlier, const json_t *record, char *text, size_t size) {
    const json_t *a = dc_json_at(earlier, "study.sketch"), *b = dc_json_at(record, "study.sketch");
    double apart = fabs(dc_number_at(a, "sum") - dc_number_at(b, "sum"));
    if (dc_number_at(a, "not_finite") != dc_number_at(b, "not_finite"))
        dc_append(text, size, "the outputs hold %.0f and %.0f values that are not finite",
                  dc_number_at(a, "not_finite"), dc_number_at(b, "not_finite"));
    else if (apart > dc_number_at(a, "tolerance"))
        dc_append(text, size, "the outputs lie %.2g apart, where rounding explains %.2g", apart,
                  dc_number_at(a, "tolerance"));
}

static void compare_energies(const json_t *earlier, const json_t *record, char *text, size_t size) {
    static const char *const keys[] = {"result.kinetic", "result.potential"};
    const double scale =
        fabs(dc_number_at(earlier, keys[0])) + fabs(dc_number_at(earlier, keys[1]));
    /* The floor is for rounding in single. */
    const double allowed = fmax(1e-6, dc_number_at(earlier, "result.force_error_p99"));
    for (int i = 0; i < DC_COUNT(keys) && !*text; i++) {
        const double apart = fabs(dc_number_at(earlier, keys[i]) - dc_number_at(record, keys[i]));
        if (apart > allowed * scale)
            dc_append(text, size,
                      "the %s energies lie %.2g apart, where the force error explains %.2g",
                      strchr(keys[i], '.') + 1, apart, allowed * scale);
    }
}

void dc_answer_compare(const dc_recipe *recipe, const json_t *earlier, json_t *record) {
    json_t *study = json_object_get(record, "study");
    static const struct {
        const char *name;
        void (*compare)(const json_t *, const json_t *, char *, size_t);
    } likenesses[] = {[DC_SAME_BITS] = {"bits", compare_bits},
                      [DC_SAME_TO_FORCE_ERROR] = {"force_error", compare_energies},
                      [DC_SAME_TO_ROUNDING] = {"rounding", compare_sketches}};
    char text[512] = "";
    likenesses[recipe->likeness].compare(earlier, record, text, sizeof text);
    if (*text)
        json_object_set_new(study, "difference",
                            json_sprintf("between runs on %.0f and %.0f ranks, %s",
                                         dc_number_at(earlier, "ranks"),
                                         dc_number_at(record, "ranks"), text));
    else
        json_object_set_new(study, "agreement", json_string(likenesses[recipe->likeness].name));
}
