#include "io/arrays/parquet.h"

#include "base/machine.h"
#include "io/arrays/part.h"
#include "io/modules.h"

#include <jansson.h>
#include <string.h>

/* Pages that are kept between reads may take a quarter of a rank's memory, and this in any case. */
#define LEAST_SPARE_BYTES (16 * DC_MIB)

typedef struct {
    const dc_parquet_module *module;
    dc_parquet_file *file;
} reader;

static bool is_parquet(const dc_input *input) {
    /* Text may begin with the same letters. A page's header or the footer follows them. */
    return dc_input_starts_with(input, "PARE\x15") ||
           (dc_input_starts_with(input, "PAR1") && !dc_text_recognise(&(dc_text){0}, input));
}

static dc_status read_columns(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                              dc_error *error) {
    const reader *reader = part->state;
    for (int64_t i = 0; i < rectangle.rows.count && !error->status; i++)
        atomic_fetch_or(&part->losses,
                        reader->module->read(reader->file, part->chosen[rectangle.rows.first + i],
                                             rectangle.columns, dc_rows_at(to, i, 0), error));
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
    part->shape = (dc_shape){2, {summary.rows, summary.columns}};
    part->fortran = true;
    part->grain_rows = summary.group_rows;
    part->column = dc_arena_alloc(&part->arena, summary.columns, sizeof *part->column, error);
    json_auto_t *pandas = summary.pandas ? json_loads(summary.pandas, 0, NULL) : NULL;
    for (int64_t i = 0; part->column && i < summary.columns; i++) {
        const dc_parquet_column column = reader->module->column(reader->file, i);
        part->column[i] = (dc_binary_column){.name = column.name,
                                             .holds = column.holds,
                                             .is_single = column.is_single,
                                             .is_index = is_index(pandas, column.name)};
    }
    return error->status;
}

const dc_array_reader dc_parquet_reader = {"Parquet", is_parquet, open_parquet};
