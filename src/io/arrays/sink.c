#include "io/arrays/sink.h"

#include "base/words.h"
#include "io/arrays/part.h"
#include "io/arrays/text_export.h"
#include "io/output.h"

static const struct dc_array_format {
    const char *extension;
    int64_t (*plan)(const dc_shared_file *, const dc_shape *, dc_number_type, dc_error *);
    char delimiter; /* for text; Matrix Market has one number to a line */
} formats[] = {{".npy", dc_npy_plan},   {".h5", dc_hdf5_array_plan}, {".hdf5", dc_hdf5_array_plan},
               {".nc", dc_netcdf_plan}, {".mtx", NULL, '\n'},        {".csv", NULL, ','},
               {".tsv", NULL, '\t'},    {".txt", NULL, ' '}};

static const struct dc_array_format *format_of(const char *path) {
    for (int i = 0; i < DC_COUNT(formats); i++)
        if (dc_has_extension(path, formats[i].extension))
            return &formats[i];
    return NULL;
}

dc_status dc_sink_check(const char *path, const dc_shape *shape, dc_error *error) {
    const struct dc_array_format *format = format_of(path);
    char known[128] = "";
    for (int i = 0; i < DC_COUNT(formats); i++)
        dc_append_item(known, sizeof known, formats[i].extension);
    if (!format)
        return dc_refuse(error, "%s: the extension names no array format; use one of %s", path,
                         known);
    if (!format->plan && shape->dimensions > 2)
        return dc_refuse(error,
                         "%s can hold two dimensions, and the shape is %s; write .npy or .h5", path,
                         dc_say_shape(shape).text);
    return DC_OK;
}

dc_status dc_sink_check_name(const char *path, dc_error *error) {
    return dc_sink_check(path, &(dc_shape){0}, error);
}

bool dc_sink_has_captions(const char *path) {
    const struct dc_array_format *format = path ? format_of(path) : NULL;
    return format && format->delimiter && format->delimiter != '\n';
}

char dc_sink_delimiter(const char *path) {
    return (char)(dc_sink_has_captions(path) ? format_of(path)->delimiter : 0);
}

static int64_t raw_bytes(const dc_array_sink *sink) {
    return dc_shape_bytes(&sink->shape, dc_real_bytes(sink->precision));
}

static const dc_shared_file *raw_file(const dc_array_sink *sink) {
    return sink->scratch.begun ? &sink->scratch : &sink->file;
}

static dc_number_type type_of(const dc_array_sink *sink) {
    return sink->integers ? (dc_number_type){'i', sizeof(int64_t)}
                          : dc_native_type(sink->precision);
}

static dc_status create(dc_team *team, dc_array_sink *sink, const char *path) {
    if (!path)
        return dc_scratch_create(team, &sink->scratch, NULL, raw_bytes(sink), "the result");
    sink->format = format_of(path);
    DC_TRY(dc_sink_check(path, &sink->shape, &team->error));
    DC_TRY(dc_output_check_room(team, path, raw_bytes(sink), path));
    DC_TRY(dc_shared_begin(team, &sink->file, path));
    if (!sink->format->plan)
        return dc_scratch_create(team, &sink->scratch, path, raw_bytes(sink), path);
    if (!team->rank) {
        sink->offset = sink->format->plan(&sink->file, &sink->shape, type_of(sink), &team->error);
        dc_shared_extend(&sink->file, sink->offset + raw_bytes(sink), &team->error);
    }
    dc_team_broadcast(team, 0, &sink->offset, sizeof sink->offset);
    return dc_team_agree(team);
}

dc_status dc_sink_create(dc_team *team, dc_array_sink *sink, const char *path, dc_shape shape,
                         dc_precision precision) {
    *sink = (dc_array_sink){shape, precision};
    return create(team, sink, path);
}

dc_status dc_sink_create_integers(dc_team *team, dc_array_sink *sink, const char *path,
                                  dc_shape shape) {
    *sink = (dc_array_sink){shape, DC_DOUBLE, .integers = true};
    return create(team, sink, path);
}

static void write_elements(const dc_array_sink *sink, dc_range elements, const void *values,
                           dc_error *error) {
    const int64_t width = dc_real_bytes(sink->precision), offset = elements.first * width;
    if (sink->memory)
        memcpy((char *)sink->memory + offset, values, (size_t)(elements.count * width));
    else
        dc_shared_write(raw_file(sink), sink->offset + offset, values, elements.count * width,
                        error);
}

void dc_sink_write(const dc_array_sink *sink, dc_rectangle rectangle, const void *values,
                   dc_error *error) {
    const int64_t width = dc_real_bytes(sink->precision), columns = dc_shape_columns(&sink->shape);
    const int64_t rows_at_once = rectangle.columns.count == columns ? rectangle.rows.count : 1;
    const int64_t count = rows_at_once * rectangle.columns.count;
    for (int64_t row = 0; count && row < rectangle.rows.count; row += rows_at_once)
        write_elements(
            sink,
            (dc_range){(rectangle.rows.first + row) * columns + rectangle.columns.first, count},
            (const char *)values + row * rectangle.columns.count * width, error);
}

void dc_sink_write_stripes(const dc_array_sink *sink, dc_stripes stripes, dc_error *error) {
    for (int64_t i = 0; i < stripes.count; i++)
        write_elements(sink, stripes.stripe[i].cells, stripes.stripe[i].values, error);
}

dc_status dc_sink_read_back(dc_team *team, const dc_array_sink *sink, dc_array *array) {
    *array = (dc_array){.name = raw_file(sink)->path};
    DC_TRY(dc_shared_publish_writes(team, raw_file(sink)));
    dc_array_part part = {.path = array->name,
                          .shape = sink->shape,
                          .type = type_of(sink),
                          .offset = sink->offset,
                          .read = dc_raw_read};
    dc_scratch_input(raw_file(sink), sink->offset + raw_bytes(sink), &part.input, &team->error);
    dc_array_of_part(array, &part, &team->error);
    return dc_team_agree(team);
}

dc_status dc_sink_finish(dc_team *team, dc_array_sink *sink) {
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (!dc_team_agree(team) && sink->scratch.begun && sink->file.begun) {
        dc_array numbers;
        if (!dc_sink_read_back(team, sink, &numbers))
            dc_export_text(team, &numbers, sink->format->delimiter, sink->captions, &sink->file);
        dc_array_close(team, &numbers);
    }
    dc_shared_discard(team, &sink->scratch);
    if (sink->file.begun)
        dc_shared_sync(&sink->file, &team->error);
    dc_shared_finish(team, &sink->file);
    dc_profile_enter(&team->profile, outer);
    return team->error.status;
}
