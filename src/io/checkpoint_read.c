#include "io/checkpoint.h"

#include "io/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void verify_user_block(const dc_input *input, uint64_t checksum, dc_error *damage) {
    char wanted[DC_USER_BLOCK_BYTES];
    dc_checkpoint_user_block(wanted, input->size, checksum);
    const char *stated = strstr((const char *)input->head, "\nbytes ");
    long long size = stated ? strtoll(stated + strlen("\nbytes "), NULL, 10) : DC_USER_BLOCK_BYTES;
    if (input->size < size)
        dc_error_set(damage, DC_REFUSED, "%s is cut short", input->path);
    else if (memcmp(wanted, input->head, sizeof wanted) != 0)
        dc_error_set(damage, DC_REFUSED, "%s does not match its checksum", input->path);
}

/* Each rank checksums a share of the file. If it is damaged, `damage` says why, on all ranks. */
static bool is_intact(dc_team *team, const char *path, dc_error *damage) {
    dc_refresh_path(path);
    dc_input input = {.path = path, .descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    struct stat about;
    uint64_t checksum = 0;
    if (input.descriptor < 0 || fstat(input.descriptor, &about)) {
        dc_error_set(&team->error, DC_REFUSED, "%s %s%s", path,
                     errno == ENOENT ? "is missing" : "cannot be read: ",
                     errno == ENOENT ? "" : strerror(errno));
    } else {
        input.size = about.st_size;
        dc_input_read(&input, 0, input.head, dc_min(input.size, DC_USER_BLOCK_BYTES), &team->error);
        dc_range body = {DC_USER_BLOCK_BYTES, dc_max(0, input.size - DC_USER_BLOCK_BYTES)};
        dc_range words = dc_split(dc_ceil_div(body.count, 8), team->size, team->rank);
        dc_range share = {body.first + 8 * words.first, 8 * words.count};
        checksum =
            dc_checkpoint_sum(input.descriptor, path, dc_range_overlap(body, share), &team->error);
    }
    checksum = dc_team_checksum(team, checksum);
    if (!dc_team_agree(team))
        verify_user_block(&input, checksum, &team->error);
    if (input.descriptor >= 0)
        close(input.descriptor);
    dc_team_agree(team);
    *damage = team->error;
    team->error.status = DC_OK;
    return !damage->status;
}

static dc_setting stored_setting(const dc_hdf5_file *file, const char *name) {
    dc_setting setting = {.name = name};
    dc_hdf5_text(dc_hdf5_group(file->id, "Settings"), name, setting.value.text,
                 sizeof setting.value.text);
    if (!dc_hdf5_text(dc_hdf5_group(file->id, "Shown"), name, setting.shown, sizeof setting.shown))
        dc_append(setting.shown, sizeof setting.shown, "%s", setting.value.text);
    return setting;
}

dc_word dc_checkpoint_command(const char *path) {
    dc_team alone = {.size = 1};
    dc_word command = {""};
    dc_hdf5_file file;
    if (is_intact(&alone, path, &(dc_error){0}) && !dc_hdf5_open(&file, path, &alone.error)) {
        command = stored_setting(&file, DC_COMMAND_SETTING).value;
        dc_hdf5_close(&file, &alone.error);
    }
    return command;
}

static dc_status compare_settings(const dc_hdf5_file *file, const dc_state *state,
                                  dc_error *error) {
    char changes[DC_MESSAGE_SIZE / 2] = "";
    for (const dc_setting *now = state->setting; now < state->setting + state->settings; now++) {
        dc_setting then = stored_setting(file, now->name);
        if (!strcmp(then.value.text, now->value.text))
            continue;
        /* A changed checksum may be a mere result of an earlier difference, so report it only
         * alone. */
        if (strcmp(then.shown, now->shown) != 0)
            dc_append(changes, sizeof changes, "%s%s was %s, and is now %s", *changes ? "; " : "",
                      now->name, *then.shown ? then.shown : "not given",
                      *now->shown ? now->shown : "not given");
        else if (!*changes)
            dc_append(changes, sizeof changes, "%s, %s, has other values now", now->name,
                      now->shown);
        if (now == state->setting)
            break; /* the command: nothing else can be compared */
    }
    if (!*changes)
        return DC_OK;
    return dc_refuse(error,
                     "%s belongs to another run: %s. A resume may change only the ranks, the "
                     "device, the end, the outputs and the limits; else choose another folder",
                     file->name, changes);
}

static dc_status read_bookmark(const dc_hdf5_file *file, dc_state *state, dc_error *error) {
    double version = dc_hdf5_number(file->id, "Version", 0);
    if (version != DC_CHECKPOINT_VERSION)
        return dc_refuse(error,
                         "%s has format version %g, and this release reads version %d; use a later "
                         "release",
                         file->name, version, DC_CHECKPOINT_VERSION);
    DC_TRY(compare_settings(file, state, error));
    state->bookmark = (dc_bookmark){.step = (int64_t)dc_hdf5_number(file->id, "Step", 0),
                                    .observed = dc_hdf5_number(file->id, "Observed", -1),
                                    .snapshots = (int64_t)dc_hdf5_number(file->id, "Snapshots", 0),
                                    .rows = (int64_t)dc_hdf5_number(file->id, "Rows", 0),
                                    .reached = dc_hdf5_number(file->id, "Reached", 0)};
    return DC_OK;
}

dc_status dc_checkpoint_find(dc_team *team, const dc_run_folder *folder, dc_state *state,
                             const char **name) {
    dc_error newest, previous;
    bool intact = is_intact(team, dc_run_file(folder, DC_CHECKPOINT_NAME).text, &newest);
    *name = intact ? DC_CHECKPOINT_NAME : DC_PREVIOUS_CHECKPOINT_NAME;
    dc_path path = dc_run_file(folder, "%s", *name);
    if (!intact && !is_intact(team, path.text, &previous))
        return dc_refuse(
            &team->error,
            "%s, and %s; nothing was changed. Restore either, or start from a snapshot "
            "in another folder",
            newest.message, previous.message);
    if (!intact)
        dc_team_say(team, DC_WARNING, "%s, so the run goes on from the previous checkpoint",
                    newest.message);
    dc_hdf5_file file;
    if (!team->rank && !dc_hdf5_open(&file, path.text, &team->error)) {
        read_bookmark(&file, state, &team->error);
        dc_hdf5_close(&file, &team->error);
    }
    dc_team_broadcast(team, 0, &state->bookmark, sizeof state->bookmark);
    return dc_team_agree(team);
}

static dc_status lacks(const dc_hdf5_file *file, const char *name, dc_error *error) {
    return dc_refuse(error, "%s has no %s of the size that this run needs", file->name, name);
}

static dc_status read_array(const dc_hdf5_file *file, hid_t group, const dc_state_array *array,
                            dc_error *error) {
    hid_t dataset = dc_hdf5_dataset(group, array->name);
    const int skipped = DC_AXES - array->dimensions;
    const dc_hdf5_shape shape = dataset < 0 ? (dc_hdf5_shape){-1} : dc_hdf5_shape_of(dataset);
    if (shape.dimensions != array->dimensions ||
        memcmp(shape.extent, array->extent + skipped,
               (size_t)array->dimensions * sizeof *shape.extent) != 0)
        return array->optional ? DC_OK : lacks(file, array->name, error);
    if (!dc_brick_size(array->own))
        return DC_OK;
    return dc_hdf5_read_slab(file, dataset, array->own.axis + skipped, array->dimensions,
                             dc_hdf5_real(array->precision), array->values, error);
}

static dc_status read_parts(const dc_hdf5_file *file, const dc_state *state, dc_error *error) {
    hid_t group = dc_hdf5_group(file->id, "State");
    for (const dc_state_numbers *at = state->number; at < state->number + state->numbers; at++)
        if (dc_hdf5_numbers(group, at->name, at->values, at->count) != at->count && !at->optional)
            return lacks(file, at->name, error);
    for (int i = 0; state->bookmark.step && i < state->arrays; i++)
        DC_TRY(read_array(file, group, &state->array[i], error));
    return DC_OK;
}

dc_status dc_checkpoint_load(dc_team *team, const dc_run_folder *folder, const char *name,
                             const dc_state *state) {
    dc_path path = dc_run_file(folder, "%s", name);
    dc_hdf5_file file;
    if (!dc_hdf5_open(&file, path.text, &team->error)) {
        read_parts(&file, state, &team->error);
        dc_hdf5_close(&file, &team->error);
    }
    return dc_team_agree(team);
}
