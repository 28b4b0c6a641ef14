/* The formats in which arrays are read. */
#include "base/words.h"
#include "io/arrays/part.h"

static bool is_text(const dc_input *input) {
    return dc_text_recognise(&(dc_text){0}, input);
}

static dc_status open_text(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_text text;
    dc_text_recognise(&text, &part->input);
    return dc_table_array_open(team, part, &text, request);
}

static const dc_array_reader text_reader = {"text", is_text, open_text};

/* The first that recognises a file reads it. So a format that is built on HDF5 or on text comes
 * before that. */
static const dc_array_reader *const readers[] = {
    &dc_npy_reader,         /* .npy */
    &dc_npz_reader,         /* .npz */
    &dc_parquet_reader,     /* .parquet */
    &dc_fits_reader,        /* .fits */
    &dc_matlab_hdf5_reader, /* .mat, version 7.3 */
    &dc_matlab_reader,      /* .mat, versions 5 to 7 */
    &dc_netcdf_reader,      /* .nc */
    &dc_hdf5_reader,        /* .h5 */
    &dc_segy_reader,        /* .sgy */
    &dc_market_reader,      /* .mtx */
    &dc_esri_reader,        /* .asc */
    &text_reader,
};

enum { UNKNOWN = DC_COUNT(readers), GENERATED };

static int format_of(const dc_input *input) {
    int format = 0;
    while (format < UNKNOWN && !readers[format]->recognise(input))
        format++;
    return format;
}

bool dc_is_array_file(const dc_input *input) {
    const int format = format_of(input);
    return format != UNKNOWN && readers[format] != &text_reader;
}

bool dc_holds_array(dc_team *team, const char *name) {
    const dc_path path = dc_path_printf("%.*s", (int)dc_input_path_length(name), name);
    DC_SCOPED_INPUT(input);
    bool holds = dc_is_array_generator(name);
    if (!team->rank && !dc_input_open(&input, path.text, &(dc_error){0}))
        holds = dc_is_array_file(&input);
    dc_team_broadcast(team, 0, &holds, sizeof holds);
    return holds;
}

static dc_status refuse_unknown(const char *path, dc_error *error) {
    char names[256] = "";
    for (int format = 0; format < UNKNOWN; format++)
        dc_append_item(names, sizeof names, readers[format]->name);
    return dc_refuse(error, "%s is none of these, judging by its first bytes: %s", path, names);
}

static void take_marks(dc_array_part *part, const char *list, dc_error *error) {
    dc_missing_marks *marks = dc_arena_alloc(&part->arena, 1, sizeof *marks, error);
    if (marks && !dc_marks_parse(list, marks, error))
        part->marks = marks;
}

dc_status dc_part_open(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    int format = GENERATED;
    if (!dc_is_array_generator(part->path) &&
        !dc_ledger_add_input(team->ledger, part->path, error) &&
        !dc_input_open(&part->input, part->path, error))
        format = format_of(&part->input);
    int64_t most[] = {format, part->input.size};
    dc_team_allreduce_integers(team, DC_MAX, most, DC_COUNT(most));
    if (most[0] != format || most[1] != part->input.size)
        dc_error_set(error, DC_REFUSED, "%s differs from host to host, or is still being written",
                     part->path);
    DC_TRY(dc_team_agree(team));
    if (format == UNKNOWN)
        return refuse_unknown(part->path, error);
    if (part->member && (format == GENERATED || !readers[format]->has_members))
        return dc_refuse(error, "%s holds one array, without a name; leave out :%s", part->path,
                         part->member);
    if (format == GENERATED)
        dc_random_open(part, request->seed, error);
    else
        readers[format]->open(team, part, request);
    if (part->column && !error->status)
        dc_part_choose(part, request, error);
    if (request->text.missing && !part->is_text && !error->status)
        take_marks(part, request->text.missing, error);
    DC_TRY(dc_team_agree(team));
    if (*part->note && !part->follows_another)
        dc_team_say(team, DC_NOTE, "%s: %s", part->path, part->note);
    if (part->warning)
        dc_team_say(team, DC_WARNING, "%s: %s", part->path, part->warning);
    return DC_OK;
}
