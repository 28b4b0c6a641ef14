#include "io/arrays/parquet.h"

#include "base/machine.h"
#include "base/missing.h"
#include "io/arrays/part.h"
#include "io/modules.h"
#include "io/text/astropy_header.h"

#include <jansson.h>
#include <string.h>

/* Pages that are kept between reads may take a quarter of a rank's memory, and this in any case. */
#define LEAST_SPARE_BYTES (16 * DC_MIB)

typedef struct {
    const dc_parquet_module *module;
    dc_parquet_file *file;
    bool *masked; /* for each column: the next one is its mask */
} reader;

static bool is_parquet(const dc_input *input) {
    /* Text may begin with the same letters. A page's header or the footer follows them. */
    return dc_input_starts_with(input, "PARE\x15") ||
           (dc_input_starts_with(input, "PAR1") && !dc_text_recognise(&(dc_text){0}, input));
}

static void apply_mask(const reader *reader, int64_t mask, dc_range rows, dc_rows to,
                       dc_error *error) {
    DC_SCOPED_ARENA(arena);
    float *hidden = dc_arena_alloc(&arena, rows.count, sizeof *hidden, error);
    if (hidden)
        reader->module->read(reader->file, mask, rows, (dc_rows){hidden, rows.count, DC_SINGLE},
                             error);
    for (int64_t i = 0; hidden && i < rows.count; i++)
        if (hidden[i] == 1)
            dc_real_set(to.reals, to.precision, i, dc_missing());
}

static dc_status read_columns(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                              dc_error *error) {
    const reader *reader = part->state;
    for (int64_t i = 0; i < rectangle.rows.count && !error->status; i++) {
        const int64_t column = part->chosen[rectangle.rows.first + i];
        const dc_rows at = dc_rows_at(to, i, 0);
        atomic_fetch_or(&part->losses,
                        reader->module->read(reader->file, column, rectangle.columns, at, error));
        if (reader->masked[column])
            apply_mask(reader, column + 1, rectangle.columns, at, error);
    }
    return error->status;
}

static dc_status read_words(dc_array_part *part, int64_t column, dc_range rows, char **words,
                            dc_error *error) {
    const reader *reader = part->state;
    reader->module->read_words(reader->file, part->chosen[column], rows, words, error);
    return error->status;
}

static void close_file(dc_team *team, dc_array_part *part) {
    const reader *reader = part->state;
    reader->module->close(reader->file);
}

static bool is_index(const json_t *pandas, const char *name) {
    const json_t *indices = json_object_get(pandas, "index_columns");
    for (size_t i = 0; i < json_array_size(indices); i++) {
        const char *index = json_string_value(json_array_get(indices, i));
        if (index && !strcmp(index, name))
            return true;
    }
    return false;
}

/* The search begins where the column is likely to be. Returns -1 if there is none. */
static int64_t place_of(const dc_array_part *part, dc_span name, int64_t likely) {
    const int64_t columns = part->shape.extent[1];
    for (int64_t i = 0; i < columns; i++)
        if (dc_same_span(name, dc_span_of(part->column[(likely + i) % columns].name)))
            return (likely + i) % columns;
    return -1;
}

/* pandas stores durations as bare integers, in a unit that only its own description gives. */
static void mark_durations(dc_array_part *part, const json_t *pandas) {
    const json_t *columns = json_object_get(pandas, "columns");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *column = json_array_get(columns, i);
        const char *name = json_string_value(json_object_get(column, "field_name"));
        const char *type = json_string_value(json_object_get(column, "numpy_type"));
        const int64_t at = name && type && dc_span_begins(dc_span_of(type), "timedelta")
                               ? place_of(part, dc_span_of(name), (int64_t)i)
                               : -1;
        if (at >= 0)
            part->column[at].holds = "dates or times";
    }
}

static void follow_astropy(dc_array_part *part, const char *yaml, dc_error *error) {
    const reader *reader = part->state;
    dc_astropy_header header = {dc_span_of(yaml)};
    const bool has_masks = dc_astropy_has_masks(header.rest);
    int64_t count = 0;
    for (dc_span name, unit; dc_next_astropy_column(&header, &name, &unit); count++) {
        const int64_t at = place_of(part, name, count);
        if (at >= 0 && unit.length)
            part->column[at].unit =
                dc_arena_format(&part->arena, error, "%.*s", (int)unit.length, unit.text);
    }
    for (int64_t i = 1; has_masks && i < part->shape.extent[1]; i++) {
        const char *name = part->column[i].name, *owner = part->column[i - 1].name;
        reader->masked[i - 1] =
            dc_span_begins(dc_span_of(name), owner) && !strcmp(name + strlen(owner), ".mask");
        part->column[i].is_mask = reader->masked[i - 1];
    }
}

static dc_status open_parquet(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    reader *reader = part->state = dc_arena_alloc(&part->arena, 1, sizeof *reader, error);
    if (!reader || !(reader->module = dc_load_format(
                         (dc_format_module){"parquet", "Apache Arrow (pip install pyarrow)"},
                         part->path, "Parquet", error)))
        return error->status;
    const int64_t memory = request->memory
                               ? request->memory
                               : dc_min(dc_machine_free_memory() / dc_team_node(team).count,
                                        dc_machine_process_room());
    dc_parquet_summary summary;
    reader->file = reader->module->open(dc_input_alias(&part->input).text, part->path,
                                        dc_max(LEAST_SPARE_BYTES, memory / 4), &summary, error);
    if (!reader->file)
        return error->status;
    part->close = close_file;
    part->read = read_columns;
    part->read_words = read_words;
    part->shape = (dc_shape){2, {summary.rows, summary.columns}};
    part->fortran = true;
    part->grain_rows = summary.group_rows;
    part->column = dc_arena_alloc(&part->arena, summary.columns, sizeof *part->column, error);
    reader->masked = dc_arena_alloc(&part->arena, summary.columns, sizeof(bool), error);
    if (!part->column || !reader->masked)
        return error->status;
    json_auto_t *pandas = summary.pandas ? json_loads(summary.pandas, 0, NULL) : NULL;
    for (int64_t i = 0; i < summary.columns; i++) {
        const dc_parquet_column column = reader->module->column(reader->file, i);
        part->column[i] = (dc_binary_column){.name = column.name,
                                             .holds = column.holds,
                                             .is_single = column.is_single,
                                             .is_index = is_index(pandas, column.name)};
    }
    mark_durations(part, pandas);
    if (summary.astropy)
        follow_astropy(part, summary.astropy, error);
    return error->status;
}

const dc_array_reader dc_parquet_reader = {"Parquet", is_parquet, open_parquet};
