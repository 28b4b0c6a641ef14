#include "io/checkpoint.h"

#include "base/checksum.h"
#include "io/hdf5.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void dc_checkpoint_user_block(char user_block[DC_USER_BLOCK_BYTES], int64_t size,
                              uint64_t checksum) {
    memset(user_block, 0, DC_USER_BLOCK_BYTES);
    dc_append(user_block, DC_USER_BLOCK_BYTES,
              "distcompute checkpoint\nbytes %" PRId64 "\nchecksum %016" PRIx64 "\n", size,
              checksum);
}

uint64_t dc_checkpoint_sum(int descriptor, const char *path, dc_range bytes, dc_error *error) {
    const dc_input input = {.path = path, .descriptor = descriptor, .size = dc_range_end(bytes)};
    char chunk[1 << 18];
    uint64_t sum = 0;
    for (int64_t at = bytes.first, count; (count = dc_min(sizeof chunk, input.size - at)) > 0;
         at += count) {
        if (dc_input_read(&input, at, chunk, count, error))
            break;
        sum += dc_checksum(chunk, count, at);
    }
    return sum;
}

static void describe(dc_hdf5_file *file, const dc_state *state) {
    const dc_bookmark *bookmark = &state->bookmark;
    dc_hdf5_add_attribute(file, file->id, "Version", H5T_NATIVE_INT, &(int){DC_CHECKPOINT_VERSION},
                          0);
    dc_hdf5_add_attribute(file, file->id, "Step", H5T_NATIVE_INT64, &bookmark->step, 0);
    dc_hdf5_add_real(file, file->id, "Observed", bookmark->observed);
    dc_hdf5_add_attribute(file, file->id, "Snapshots", H5T_NATIVE_INT64, &bookmark->snapshots, 0);
    dc_hdf5_add_attribute(file, file->id, "Rows", H5T_NATIVE_INT64, &bookmark->rows, 0);
    if (bookmark->reached > 0)
        dc_hdf5_add_real(file, file->id, "Reached", bookmark->reached);
    hid_t values = dc_hdf5_add_group(file, "Settings"), shown = dc_hdf5_add_group(file, "Shown");
    for (const dc_setting *at = state->setting; at < state->setting + state->settings; at++) {
        if (*at->value.text)
            dc_hdf5_add_text(file, values, at->name, at->value.text);
        if (strcmp(at->shown, at->value.text) != 0)
            dc_hdf5_add_text(file, shown, at->name, at->shown);
    }
}

static void lay_out(dc_checkpoint_writer *writer, dc_error *error) {
    const dc_state *state = writer->state;
    dc_hdf5_file file;
    if (dc_hdf5_create(&file, writer->file.draft, writer->file.path, DC_USER_BLOCK_BYTES, error))
        return;
    describe(&file, state);
    hid_t group = dc_hdf5_add_group(&file, "State");
    for (const dc_state_numbers *at = state->number; at < state->number + state->numbers; at++)
        dc_hdf5_add_attribute(&file, group, at->name, H5T_NATIVE_DOUBLE, at->values, at->count);
    for (int i = 0; i < writer->arrays; i++) {
        const dc_state_array *array = &state->array[i];
        writer->offset[i] =
            dc_hdf5_add_dataset(&file, group, array->name, dc_hdf5_real(array->precision),
                                array->dimensions, array->extent + DC_AXES - array->dimensions);
    }
    dc_hdf5_close(&file, error);
    writer->size = lseek(writer->file.descriptor, 0, SEEK_END);
}

/* Adds the checksum of HDF5's metadata, which is all that lies between the arrays. */
static void sum_metadata(dc_checkpoint_writer *writer, dc_error *error) {
    for (int64_t at = DC_USER_BLOCK_BYTES; at < writer->size;) {
        dc_range next = {writer->size, 0};
        for (int i = 0; i < writer->arrays; i++) {
            int64_t bytes = dc_state_array_bytes(&writer->state->array[i]);
            if (bytes && writer->offset[i] >= at && writer->offset[i] < next.first)
                next = (dc_range){writer->offset[i], bytes};
        }
        writer->checksum += dc_checkpoint_sum(writer->file.descriptor, writer->file.path,
                                              (dc_range){at, next.first - at}, error);
        at = dc_range_end(next);
    }
}

dc_status dc_checkpoint_begin(dc_team *team, dc_checkpoint_writer *writer,
                              const dc_run_folder *folder, const dc_state *state) {
    *writer =
        (dc_checkpoint_writer){.state = state, .arrays = state->bookmark.step ? state->arrays : 0};
    DC_TRY(dc_shared_begin(team, &writer->file, dc_run_file(folder, DC_CHECKPOINT_NAME).text));
    if (!team->rank)
        lay_out(writer, &team->error);
    if (!team->rank && !team->error.status)
        sum_metadata(writer, &team->error);
    dc_team_broadcast(team, 0, writer->offset, sizeof writer->offset);
    dc_team_agree(team);
    for (int i = 0; i < writer->arrays && !team->error.status; i++) {
        const dc_state_array *array = &state->array[i];
        dc_stripes_gather(team, &writer->stripes[i], array->extent, array->own,
                          dc_real_bytes(array->precision), array->values, &writer->arena);
    }
    if (!team->error.status)
        return DC_OK;
    dc_arena_free(&writer->arena);
    return dc_shared_finish(team, &writer->file);
}

void dc_checkpoint_fill(dc_checkpoint_writer *writer, dc_error *error) {
    for (int i = 0; i < writer->arrays; i++) {
        const int64_t item = dc_real_bytes(writer->state->array[i].precision);
        for (int64_t k = 0; k < writer->stripes[i].count; k++) {
            const dc_stripe stripe = writer->stripes[i].stripe[k];
            const int64_t at = writer->offset[i] + stripe.cells.first * item;
            dc_shared_write(&writer->file, at, stripe.values, stripe.cells.count * item, error);
            writer->checksum += dc_checksum(stripe.values, stripe.cells.count * item, at);
        }
    }
    dc_shared_sync(&writer->file, error);
}

dc_status dc_checkpoint_finish(dc_team *team, dc_checkpoint_writer *writer,
                               const dc_run_folder *folder, bool keep_newest) {
    dc_arena_free(&writer->arena);
    char user_block[DC_USER_BLOCK_BYTES];
    dc_checkpoint_user_block(user_block, writer->size, dc_team_checksum(team, writer->checksum));
    if (!dc_team_agree(team) && !team->rank) {
        dc_shared_write(&writer->file, 0, user_block, sizeof user_block, &team->error);
        dc_shared_sync(&writer->file, &team->error);
        dc_path previous = dc_run_file(folder, DC_PREVIOUS_CHECKPOINT_NAME);
        if (keep_newest && !team->error.status && rename(writer->file.path, previous.text) &&
            errno != ENOENT)
            dc_cannot_write(&team->error, DC_FAILED, previous.text);
    }
    return dc_shared_finish(team, &writer->file);
}
