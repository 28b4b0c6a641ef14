/* MATLAB 5 to 7. A compressed variable can be read only from its start, so rank 0 lays it out in a
 * scratch file. */
#include "io/arrays/matlab.h"

#include "io/modules.h"

#include <string.h>

typedef struct {
    const dc_matlab_module *module; /* on rank 0 */
    dc_matlab_variable variable;
    const char *beside;
    dc_copy copy;
} reader;

static bool is_matlab(const dc_input *input) {
    enum { VERSION_AT = 124 };
    return !memcmp(input->head + VERSION_AT, "\0\1IM", 4) ||
           !memcmp(input->head + VERSION_AT, "\1\0MI", 4);
}

static dc_status lay_out(dc_team *team, dc_array_part *part) {
    reader *reader = part->state;
    dc_error *error = &team->error;
    if (!team->rank && !dc_copy_begin(team, &reader->copy, part->path, reader->beside, error))
        reader->module->load(&part->input, &reader->variable, &reader->copy, error);
    part->prepare = NULL;
    return dc_copy_replace(team, &reader->copy, &part->input);
}

static void close_copy(dc_team *team, dc_array_part *part) {
    dc_copy_close(&((reader *)part->state)->copy);
}

static dc_status open_matlab(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    reader *reader = part->state = dc_arena_alloc(&part->arena, 1, sizeof *reader, error);
    if (reader && !team->rank &&
        (reader->module = dc_load_format((dc_format_module){"matlab", "matio (libmatio-dev)"},
                                         part->path, "a MATLAB file", error)))
        reader->module->describe(part, &reader->variable, error);
    if (dc_team_agree(team) || !reader)
        return error->status;
    dc_team_broadcast(team, 0, &reader->variable, sizeof reader->variable);
    reader->beside = request->beside;
    part->shape = reader->variable.shape;
    part->type = reader->variable.type;
    part->fortran = true;
    part->prepare = lay_out;
    part->read = dc_raw_read;
    part->close = close_copy;
    return DC_OK;
}

const dc_array_reader dc_matlab_reader = {"MATLAB", is_matlab, open_matlab, .has_members = true};
