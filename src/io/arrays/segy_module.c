/* A file's samples lie along axis 0, so depth or time goes down, as in a run's traces.npy. */
#include "io/arrays/segy.h"

#include "base/words.h"

#include <inttypes.h>
#include <math.h>
#include <segyio/segy.h>
#include <string.h>

/* The part's state. */
typedef struct {
    segy_file *file;
    int format, traces, trace_bytes;
    long first_trace;
    int64_t stride[2]; /* in traces, along the axes after the first */
    char *samples;     /* of one trace */
} model;

static dc_status check(int code, const dc_array_part *part, dc_error *error) {
    if (code == SEGY_OK)
        return DC_OK;
    return dc_refuse(error,
                     "%s is cut short or damaged, or its traces differ in length; copy it again",
                     part->path);
}

static dc_status read_box(dc_array_part *part, const dc_range *box, void *to, dc_error *error) {
    const model *segy = part->state;
    const dc_range last = part->shape.dimensions == 3 ? box[2] : (dc_range){0, 1};
    const int64_t traces = box[1].count * last.count, width = part->type.width;
    for (int64_t i = 0; i < traces; i++) {
        const int64_t trace = (box[1].first + i / last.count) * segy->stride[0] +
                              (last.first + i % last.count) * segy->stride[1];
        DC_TRY(check(segy_readsubtr(segy->file, (int)trace, (int)box[0].first,
                                    (int)dc_range_end(box[0]), 1, segy->samples, NULL,
                                    segy->first_trace, segy->trace_bytes),
                     part, error));
        segy_to_native(segy->format, box[0].count, segy->samples);
        for (int64_t sample = 0; sample < box[0].count; sample++)
            memcpy((char *)to + (sample * traces + i) * width, segy->samples + sample * width,
                   (size_t)width);
    }
    return DC_OK;
}

/* The length of the first run of equal numbers. */
static int64_t first_run(const int *numbers, int64_t count) {
    int64_t run = 1;
    while (run < count && numbers[run] == numbers[0])
        run++;
    return run;
}

/* Whether the traces fill lines of this length, in which `slow` stays and `fast` repeats. */
static bool is_cube(const int *slow, const int *fast, int64_t count, int64_t length) {
    bool regular = count % length == 0;
    for (int64_t i = 1; regular && i < count; i++)
        regular = fast[i] == fast[i % length] &&
                  (i % length ? slow[i] == slow[i - 1] && fast[i] != fast[i - 1]
                              : slow[i] != slow[i - 1]);
    return regular;
}

static dc_status find_geometry(dc_array_part *part, int samples, dc_error *error) {
    model *segy = part->state;
    const int count = segy->traces;
    DC_SCOPED_ARENA(arena);
    int *numbers[2] = {0};
    for (int axis = 0; axis < 2; axis++) {
        numbers[axis] = dc_arena_alloc(&arena, count, sizeof(int), error);
        if (!numbers[axis])
            return error->status;
        DC_TRY(
            check(segy_field_forall(segy->file, axis ? SEGY_TR_CROSSLINE : SEGY_TR_INLINE, 0, count,
                                    1, numbers[axis], segy->first_trace, segy->trace_bytes),
                  part, error));
    }
    part->shape = (dc_shape){2, {samples, count}};
    segy->stride[0] = 1;
    for (int slow = 0; slow < 2; slow++) {
        const int64_t length = first_run(numbers[slow], count);
        if (length == 1 || length == count)
            continue;
        if (is_cube(numbers[slow], numbers[!slow], count, length)) {
            part->shape.dimensions = 3;
            part->shape.extent[1 + slow] = count / length;
            part->shape.extent[2 - slow] = length;
            segy->stride[slow] = length;
            segy->stride[!slow] = 1;
        } else {
            part->warning =
                "its inline and crossline numbers fill no cube, so its traces lie in one row";
        }
    }
    dc_part_note(part, "its shape is %s, for %s", dc_say_shape(&part->shape).text,
                 part->shape.dimensions == 3 ? "samples, inlines and crosslines"
                                             : "samples and traces");
    return DC_OK;
}

static void close_model(dc_team *team, dc_array_part *part) {
    model *segy = part->state;
    if (segy->file)
        segy_close(segy->file);
    segy->file = NULL;
}

static dc_status open_model(dc_array_part *part, dc_error *error) {
    static const int widths[] = {[SEGY_IBM_FLOAT_4_BYTE] = 4,
                                 [SEGY_SIGNED_INTEGER_4_BYTE] = 4,
                                 [SEGY_SIGNED_SHORT_2_BYTE] = 2,
                                 [SEGY_IEEE_FLOAT_4_BYTE] = 4,
                                 [SEGY_SIGNED_CHAR_1_BYTE] = 1};
    model *segy = part->state = dc_arena_alloc(&part->arena, 1, sizeof *segy, error);
    if (!segy)
        return error->status;
    bool little_endian;
    segy->format = dc_segy_format(&part->input, &little_endian);
    if (segy->format >= DC_COUNT(widths) || !widths[segy->format])
        return dc_refuse(error,
                         "%s has SEG-Y's sample format %d; save it with IBM or IEEE floats of 4 "
                         "bytes, or with signed integers",
                         part->path, segy->format);
    const bool real =
        segy->format == SEGY_IBM_FLOAT_4_BYTE || segy->format == SEGY_IEEE_FLOAT_4_BYTE;
    part->type = (dc_number_type){real ? 'f' : 'i', widths[segy->format]};
    part->close = close_model;
    segy->file = segy_open(dc_input_alias(&part->input).text, "rb");
    char header[SEGY_BINARY_HEADER_SIZE];
    DC_TRY(check(
        !segy->file ||
            segy_set_format(segy->file, segy->format | (little_endian ? SEGY_LSB : SEGY_MSB)) ||
            segy_binheader(segy->file, header),
        part, error));
    const int samples = (uint16_t)segy_samples(header);
    segy->first_trace = segy_trace0(header);
    segy->trace_bytes = samples * part->type.width;
    DC_TRY(check(!samples || segy->first_trace < SEGY_TEXT_HEADER_SIZE ||
                     part->input.size / SEGY_TRACE_HEADER_SIZE > INT_MAX ||
                     segy_traces(segy->file, &segy->traces, segy->first_trace, segy->trace_bytes) ||
                     segy->traces < 1,
                 part, error));
    DC_TRY(find_geometry(part, samples, error));
    segy->samples = dc_arena_alloc(&part->arena, samples, part->type.width, error);
    dc_part_set_chunks(part, &(dc_shape){part->shape.dimensions, {samples, 1, 1}});
    part->main_thread_only = true;
    part->read = dc_read_boxes;
    part->read_box = read_box;
    return error->status;
}

enum {
    FIRST_TRACE = SEGY_TEXT_HEADER_SIZE + SEGY_BINARY_HEADER_SIZE,
    TEXT_LINE = 80,
    REVISION_1 = 0x0100
};

static int write_file_headers(segy_file *file, const dc_gather *gather) {
    static const char *const lines[SEGY_TEXT_HEADER_SIZE / TEXT_LINE] = {
        "SYNTHETIC SHOT GATHER FROM DISTCOMPUTE WAVE",
        "PLACES COUNT FROM THE FIRST CELL OF THE GRID",
        "DEPTH IS AXIS 0, AND X IS THE LAST AXIS", [38] = "SEG Y REV1", "END TEXTUAL HEADER"};
    char text[SEGY_TEXT_HEADER_SIZE + 1] = "", header[SEGY_BINARY_HEADER_SIZE] = {0};
    for (int i = 0; i < DC_COUNT(lines); i++)
        dc_append(text, sizeof text, "C%2d %-76s", i + 1, lines[i] ? lines[i] : "");
    const int fields[][2] = {
        {SEGY_BIN_TRACES, gather->traces > DC_MOST_SEGY_COUNT ? 0 : (int)gather->traces},
        {SEGY_BIN_INTERVAL, gather->microseconds},
        {SEGY_BIN_SAMPLES, gather->samples},
        {SEGY_BIN_FORMAT, SEGY_IEEE_FLOAT_4_BYTE},
        {SEGY_BIN_SEGY_REVISION, REVISION_1},
        {SEGY_BIN_TRACE_FLAG, 1}};
    for (int i = 0; i < DC_COUNT(fields); i++)
        segy_set_bfield(header, fields[i][0], fields[i][1]);
    return segy_write_textheader(file, 0, text) || segy_write_binheader(file, header);
}

static int write_trace(segy_file *file, const dc_gather *gather, int trace, dc_station receiver,
                       float *samples) {
    int scale = 10000; /* places are stored as integers, so many to the unit */
    while (scale > 1 && gather->extent * scale > INT32_MAX)
        scale /= 10;
    const dc_station source = gather->source;
    const double across = receiver.x - source.x;
    const struct {
        int field;
        double value;
    } fields[] = {{SEGY_TR_SEQ_LINE, trace + 1},
                  {SEGY_TR_SEQ_FILE, trace + 1},
                  {SEGY_TR_FIELD_RECORD, gather->shot},
                  {SEGY_TR_NUMBER_ORIG_FIELD, trace + 1},
                  {SEGY_TR_TRACE_ID, 1},
                  {SEGY_TR_OFFSET, copysign(hypot(across, receiver.y - source.y), across)},
                  {SEGY_TR_RECV_GROUP_ELEV, -receiver.depth * scale},
                  {SEGY_TR_SOURCE_DEPTH, source.depth * scale},
                  {SEGY_TR_ELEV_SCALAR, -scale},
                  {SEGY_TR_SOURCE_GROUP_SCALAR, -scale},
                  {SEGY_TR_SOURCE_X, source.x * scale},
                  {SEGY_TR_SOURCE_Y, source.y * scale},
                  {SEGY_TR_GROUP_X, receiver.x * scale},
                  {SEGY_TR_GROUP_Y, receiver.y * scale},
                  {SEGY_TR_COORD_UNITS, 1},
                  {SEGY_TR_SAMPLE_COUNT, gather->samples},
                  {SEGY_TR_SAMPLE_INTER, gather->microseconds}};
    char header[SEGY_TRACE_HEADER_SIZE] = {0};
    for (int i = 0; i < DC_COUNT(fields); i++)
        segy_set_field(header, fields[i].field, (int32_t)lround(fields[i].value));
    const int bytes = segy_trace_bsize(gather->samples);
    segy_from_native(SEGY_IEEE_FLOAT_4_BYTE, gather->samples, samples);
    return segy_write_traceheader(file, trace, header, FIRST_TRACE, bytes) ||
           segy_writetrace(file, trace, samples, FIRST_TRACE, bytes);
}

static dc_status write_gather(const dc_shared_file *shared, const dc_gather *gather,
                              dc_range traces, const dc_station *receivers, float *samples,
                              dc_error *error) {
    segy_file *file = segy_open(shared->draft, "r+b");
    bool failed = !file || (!traces.first && write_file_headers(file, gather));
    for (int64_t i = 0; !failed && i < traces.count; i++)
        failed = write_trace(file, gather, (int)(traces.first + i), receivers[i],
                             samples + i * gather->samples);
    if (failed || segy_flush(file, false))
        dc_cannot_write(error, DC_FAILED, shared->path);
    if (file)
        segy_close(file);
    return error->status;
}

const dc_segy_module dc_segy_functions = {open_model, write_gather};
