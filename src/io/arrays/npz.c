/* NumPy's .npz: a zip archive of .npy files. One that is stored as it is, as numpy.savez does, is
 * read in place. A compressed one is laid out in a scratch file first. */
#include "base/words.h"
#include "io/archive.h"
#include "io/arrays/members.h"
#include "io/arrays/npy.h"

#include <string.h>

typedef struct {
    const dc_archive_module *module;
    dc_zip_entry entry;
    const char *beside;
    dc_copy copy;
} reader;

static void offer(void *members, const char *name) {
    if (strlen(name) > 4 && !strcmp(name + strlen(name) - 4, ".npy"))
        dc_members_offer(members, dc_path_printf("%.*s", (int)strlen(name) - 4, name).text, false);
}

static dc_status lay_out(dc_team *team, dc_array_part *part) {
    reader *reader = part->state;
    dc_error *error = &team->error;
    if (!team->rank && !dc_copy_begin(team, &reader->copy, part->path, reader->beside, error))
        reader->module->extract(&part->input, &reader->entry, &reader->copy, error);
    part->prepare = NULL;
    return dc_copy_replace(team, &reader->copy, &part->input);
}

static void close_copy(dc_team *team, dc_array_part *part) {
    dc_copy_close(&((reader *)part->state)->copy);
}

static dc_status read_header(dc_array_part *part, reader *reader, dc_error *error) {
    dc_npy_head head = {sizeof head.bytes};
    DC_TRY(reader->module->peek(&part->input, &reader->entry, head.bytes, &head.count, error));
    if (memcmp(head.bytes, DC_NPY_MAGIC, strlen(DC_NPY_MAGIC)) != 0)
        return dc_refuse(error, "%s is damaged: %s is not .npy", part->path, reader->entry.name);
    DC_TRY(dc_npy_parse(part, &head, error));
    if (dc_shape_bytes(&part->shape, part->type.width) > reader->entry.size - part->offset)
        return dc_refuse(error, "%s is damaged: %s is too short for the shape %s", part->path,
                         reader->entry.name, dc_say_shape(&part->shape).text);
    return DC_OK;
}

static dc_status open_npz(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    reader *reader = part->state = dc_arena_alloc(&part->arena, 1, sizeof *reader, error);
    if (!reader || !(reader->module = dc_load_format(DC_ARCHIVE_MODULE, part->path, ".npz", error)))
        return error->status;
    dc_members members = {part, "array"};
    DC_TRY(reader->module->list(&part->input, offer, &members, error));
    DC_TRY(dc_members_choose(&members, error));
    reader->entry.name = dc_arena_format(&part->arena, error, "%s.npy", members.chosen);
    if (!reader->entry.name || read_header(part, reader, error))
        return error->status;
    if (reader->entry.offset >= 0) {
        part->offset += reader->entry.offset;
        return dc_raw_check(part, error);
    }
    reader->beside = request->beside;
    part->prepare = lay_out;
    part->close = close_copy;
    return dc_check_swelling(part->path, part->input.size, reader->entry.size, error);
}

const dc_array_reader dc_npz_reader = {".npz", dc_input_is_npz, open_npz, .has_members = true};
