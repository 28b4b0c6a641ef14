/* GADGET's binary formats 1 and 2: Fortran records, each between two copies of its length.
 * Format 2 puts a record with a four-letter label before each. */
#include "base/words.h"
#include "io/particles/snapshot.h"
#include "io/scalar.h"

#include <inttypes.h>

enum { GADGET_TYPES = 6, HEADER_BYTES = 256, LABEL_BYTES = 8, MARK = 4 };

/* Offsets in the header. */
enum {
    COUNTS = 0,
    MASSES = 24,
    TIME = 72,
    REDSHIFT = 80,
    TOTALS = 96,
    FILES = 124,
    BOX_SIZE = 128,
    HUBBLE = 152
};

/* The blocks that we read and write, in their order in format 1. */
static const struct {
    const char *label;
    dc_field field;
} blocks[] = {{"POS", DC_FIELD_POSITION},
              {"VEL", DC_FIELD_VELOCITY},
              {"ID", DC_FIELD_ID},
              {"MASS", DC_FIELD_MASS}};

/* Those that follow where there is gas. */
static const char *const gas_blocks[] = {"InternalEnergy", "Density", "SmoothingLength"};

typedef struct {
    const dc_input *input;
    bool swap, labelled;
    int64_t at;
    dc_error *error;
} walk;

static bool begins(const dc_input *input, bool swap) {
    int32_t first = dc_load_int32(input->head, swap);
    return first == HEADER_BYTES ||
           (first == LABEL_BYTES && !memcmp(input->head + MARK, "HEAD", 4));
}

static bool recognise(const dc_input *input) {
    return begins(input, false) || begins(input, true);
}

static dc_status read_mark(const walk *walk, int64_t offset, uint32_t *mark) {
    char bytes[MARK];
    DC_TRY(dc_input_read(walk->input, offset, bytes, MARK, walk->error));
    *mark = (uint32_t)dc_load_unsigned(bytes, MARK, walk->swap);
    return DC_OK;
}

/* Steps over a record of `bytes`, whose marks hold only the low 32 bits of that. */
static dc_status pass_record(walk *walk, int64_t bytes) {
    uint32_t opening, closing;
    DC_TRY(read_mark(walk, walk->at, &opening));
    DC_TRY(read_mark(walk, walk->at + MARK + bytes, &closing));
    if (opening != (uint32_t)bytes || closing != opening)
        return dc_refuse(walk->error,
                         "%s is damaged: the record at byte %" PRId64
                         " does not end where it should",
                         walk->input->path, walk->at);
    walk->at += MARK + bytes + MARK;
    return DC_OK;
}

static dc_status pass_label(walk *walk, char label[5]) {
    DC_TRY(dc_input_read(walk->input, walk->at + MARK, label, 4, walk->error));
    label[4] = '\0';
    label[strcspn(label, " ")] = '\0';
    return pass_record(walk, LABEL_BYTES);
}

static bool in_block(const dc_segment *segment, dc_field field) {
    return segment->count && (field != DC_FIELD_MASS || segment->mass == 0);
}

static int64_t numbers_in_block(const dc_segment *segments, dc_field field) {
    int64_t bodies = 0;
    for (int type = 0; type < GADGET_TYPES; type++)
        bodies += in_block(&segments[type], field) ? segments[type].count : 0;
    return bodies * dc_field_components(field);
}

static void place_block(dc_segment *segments, dc_field field, int64_t offset, int width) {
    for (dc_segment *segment = segments; segment < segments + GADGET_TYPES; segment++)
        if (in_block(segment, field)) {
            segment->place[field] = dc_packed_field(field, offset, width);
            offset += segment->count * segment->place[field].stride;
        }
}

static dc_status scan_header(walk *walk, dc_snapshot_file *file) {
    char label[5];
    if (walk->labelled)
        DC_TRY(pass_label(walk, label));
    const unsigned char *header = walk->input->head + walk->at + MARK;
    DC_TRY(pass_record(walk, HEADER_BYTES));
    for (int64_t type = 0; type < GADGET_TYPES; type++) {
        dc_segment *segment = &file->segment[type];
        segment->swap = walk->swap;
        segment->count = dc_load_int32(header + COUNTS + 4 * type, walk->swap);
        segment->mass = dc_load_real(header + MASSES + 8 * type, 8, walk->swap);
        file->declared[type] = (int64_t)dc_load_unsigned(header + TOTALS + 4 * type, 4, walk->swap);
        if (segment->count < 0)
            return dc_refuse(walk->error,
                             "%s is damaged: its header counts %" PRId64 " bodies of type %d",
                             walk->input->path, segment->count, segment->type);
    }
    file->files = dc_load_int32(header + FILES, walk->swap);
    file->header = (dc_particle_header){
        .time = dc_load_real(header + TIME, 8, walk->swap), .needs_G = true, .has_ids = true};
    dc_note_cosmology(&file->header, file->header.time,
                      dc_load_real(header + REDSHIFT, 8, walk->swap),
                      dc_load_real(header + BOX_SIZE, 8, walk->swap));
    return DC_OK;
}

/* The record's length tells whether its numbers have 4 or 8 bytes. */
static dc_status scan_block(walk *walk, int block, dc_snapshot_file *file) {
    int64_t numbers = numbers_in_block(file->segment, blocks[block].field);
    uint32_t mark;
    DC_TRY(read_mark(walk, walk->at, &mark));
    int width = mark == (uint32_t)(4 * numbers) ? 4 : 8;
    if (mark != (uint32_t)(width * numbers))
        return dc_refuse(walk->error,
                         "%s: the header's counts call for %" PRId64 " numbers in the %s block, "
                         "which has %" PRIu32 " bytes; the header or the file is damaged",
                         walk->input->path, numbers, blocks[block].label, mark);
    place_block(file->segment, blocks[block].field, walk->at + MARK, width);
    return pass_record(walk, width * numbers);
}

static dc_status scan(const dc_input *input, dc_snapshot_file *file, dc_error *error) {
    walk walk = {.input = input, .swap = !begins(input, false), .error = error};
    walk.labelled = dc_load_int32(input->head, walk.swap) == LABEL_BYTES;
    DC_TRY(scan_header(&walk, file));
    bool wanted[DC_COUNT(blocks)];
    for (int block = 0; block < DC_COUNT(blocks); block++)
        wanted[block] = numbers_in_block(file->segment, blocks[block].field) > 0;

    enum { MOST_BLOCKS = 1000 };
    for (int others = 0; walk.at < input->size && others < MOST_BLOCKS;) {
        char label[5] = "";
        if (walk.labelled)
            DC_TRY(pass_label(&walk, label));
        int block = 0;
        while (block < DC_COUNT(blocks) &&
               !(wanted[block] && (!walk.labelled || !strcmp(label, blocks[block].label))))
            block++;
        if (block < DC_COUNT(blocks)) {
            DC_TRY(scan_block(&walk, block, file));
            wanted[block] = false;
            continue;
        }
        uint32_t bytes;
        DC_TRY(read_mark(&walk, walk.at, &bytes));
        DC_TRY(pass_record(&walk, bytes));
        bool of_gas = file->segment[DC_GAS].count && others < DC_COUNT(gas_blocks);
        if (bytes)
            dc_append_item(file->header.unread, sizeof file->header.unread,
                           walk.labelled ? dc_say_excerpt(label, (int64_t)strlen(label)).text
                           : of_gas      ? gas_blocks[others]
                                         : "unnamed blocks");
        others++;
    }
    for (int block = 0; block < DC_COUNT(blocks); block++)
        if (wanted[block])
            return dc_refuse(error, "%s is cut short: it has no %s block; copy it again",
                             input->path, blocks[block].label);
    return DC_OK;
}

/* Writes the marks of a record at `*at`, and moves past it. */
static dc_status frame_record(const dc_shared_file *file, int64_t *at, int64_t bytes,
                              dc_error *error) {
    if (bytes > INT32_MAX)
        return dc_refuse(error,
                         "%s would need a block of %s, and GADGET's limit is 2 GiB; write .hdf5",
                         file->path, dc_say_bytes(bytes).text);
    char mark[MARK];
    dc_store_unsigned(mark, MARK, false, (uint64_t)bytes);
    dc_shared_write(file, *at, mark, MARK, error);
    dc_shared_write(file, *at + MARK + bytes, mark, MARK, error);
    *at += MARK + bytes + MARK;
    return error->status;
}

/* Format 1. Reals take 8 bytes only where 4 would round them. */
static dc_status plan(const dc_shared_file *file, dc_snapshot_plan *plan, dc_error *error) {
    const dc_census *census = &plan->census;
    char header[HEADER_BYTES] = {0};
    for (int64_t type = 0; type < DC_TYPES; type++) {
        if (type >= GADGET_TYPES && census->count[type])
            return dc_refuse(error, "%s cannot hold bodies of type %d; write .hdf5", file->path,
                             (int)type);
        if (type >= GADGET_TYPES)
            continue;
        plan->segment[type].mass = census->mass[type] > 0 ? census->mass[type] : 0;
        dc_store_unsigned(header + COUNTS + 4 * type, 4, false, (uint64_t)census->count[type]);
        dc_store_unsigned(header + TOTALS + 4 * type, 4, false, (uint64_t)census->count[type]);
        dc_store_real(header + MASSES + 8 * type, 8, false, plan->segment[type].mass);
    }
    dc_store_real(header + TIME, 8, false, plan->particles->header.time);
    dc_store_unsigned(header + FILES, 4, false, 1);
    dc_store_real(header + HUBBLE, 8, false, 1);
    int64_t at = 0;
    dc_shared_write(file, MARK, header, HEADER_BYTES, error);
    DC_TRY(frame_record(file, &at, HEADER_BYTES, error));

    int real_width = census->needs_double && !plan->single ? 8 : 4;
    for (int block = 0; block < DC_COUNT(blocks); block++) {
        dc_field field = blocks[block].field;
        int width = field != DC_FIELD_ID ? real_width : census->wide_ids ? 8 : 4;
        int64_t numbers = numbers_in_block(plan->segment, field);
        place_block(plan->segment, field, at + MARK, width);
        if (numbers)
            DC_TRY(frame_record(file, &at, numbers * width, error));
    }
    /* GADGET and yt expect the gas's blocks. They are left as zeros. */
    for (int block = 0; census->count[DC_GAS] && block < DC_COUNT(gas_blocks); block++)
        DC_TRY(frame_record(file, &at, census->count[DC_GAS] * real_width, error));
    return DC_OK;
}

const dc_snapshot_format dc_gadget_format = {
    .recognise = recognise, .scan = scan, .read = dc_segment_read, .plan = plan};
