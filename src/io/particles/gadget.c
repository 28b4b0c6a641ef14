/* GADGET's binary formats 1 and 2: Fortran records, each between two copies of its length.
 * Format 2 puts a record with a four-letter label before each. */
#include "base/words.h"
#include "io/particles/gadget_header.h"
#include "io/scalar.h"

#include <inttypes.h>

enum { LABEL_BYTES = 8, MARK = 4 };

/* The blocks that we read and write, in their order in format 1. */
static const struct {
    const char *label;
    dc_field field;
} blocks[] = {{"POS", DC_FIELD_POSITION},
              {"VEL", DC_FIELD_VELOCITY},
              {"ID", DC_FIELD_ID},
              {"MASS", DC_FIELD_MASS}};

enum { GAS = 1 << DC_GAS, STARS = 1 << DC_STARS, ALL = (1 << DC_TYPES) - 1 };

/* How format 1 shows that a block is present. Any other value is the offset of a header flag. */
enum { ALWAYS = 0, ONLY_A_LABEL = -1 };

/* The blocks that may follow, in their order in format 1. We write those that are always there. */
static const struct {
    const char *label, *name;
    unsigned types;
    int components, presence;
} extra_blocks[] = {{"U", DC_INTERNAL_ENERGY, GAS, 1, ALWAYS},
                    {"RHO", DC_DENSITY, GAS, 1, ALWAYS},
                    {"NE", "ElectronAbundance", GAS, 1, DC_FLAG_COOLING},
                    {"NH", "NeutralHydrogenAbundance", GAS, 1, DC_FLAG_COOLING},
                    {"HSML", DC_SMOOTHING_LENGTH, GAS, 1, ALWAYS},
                    {"SFR", "StarFormationRate", GAS, 1, DC_FLAG_STAR_FORMATION},
                    {"AGE", DC_FORMATION_TIME, STARS, 1, DC_FLAG_AGE},
                    {"Z", DC_METALLICITY, GAS | STARS, 1, DC_FLAG_METALS},
                    {"POT", DC_POTENTIAL, ALL, 1, ONLY_A_LABEL},
                    {"ACCE", DC_ACCELERATION, ALL, 3, ONLY_A_LABEL},
                    {"ENDT", "RateOfChangeOfEntropy", GAS, 1, ONLY_A_LABEL},
                    {"TSTP", "TimeStep", ALL, 1, ONLY_A_LABEL},
                    {"TEMP", DC_TEMPERATURE, GAS, 1, ONLY_A_LABEL}};

enum { EXTRA_BLOCKS = DC_COUNT(extra_blocks) };

typedef struct cursor {
    const dc_input *input;
    bool swap, labelled;
    int64_t at;
    dc_error *error;
    dc_gadget_header header;
    int next_extra;                     /* the first block that may still follow in format 1 */
    int64_t extra_offset[EXTRA_BLOCKS]; /* of those that were found */
} cursor;

/* The record at this offset of the input's head. */
static dc_gadget_header header_at(const dc_input *input, int64_t offset, bool swap) {
    return (dc_gadget_header){input->head + offset + MARK,
                              dc_load_int32(input->head + offset, swap), swap};
}

static bool begins(const dc_input *input, bool swap) {
    const dc_gadget_header first = header_at(input, 0, swap);
    return first.size == DC_GADGET_HEADER_BYTES || dc_is_gadget4_header(first) ||
           (first.size == LABEL_BYTES && !memcmp(first.bytes, "HEAD", 4));
}

static bool recognise(const dc_input *input) {
    return begins(input, false) || begins(input, true);
}

static dc_status read_mark(const cursor *cursor, int64_t offset, uint32_t *mark) {
    char bytes[MARK];
    DC_TRY(dc_input_read(cursor->input, offset, bytes, MARK, cursor->error));
    *mark = (uint32_t)dc_load_unsigned(bytes, MARK, cursor->swap);
    return DC_OK;
}

/* Steps over a record of `bytes`, whose marks hold only the low 32 bits of that. */
static dc_status pass_record(cursor *cursor, int64_t bytes) {
    uint32_t opening, closing;
    DC_TRY(read_mark(cursor, cursor->at, &opening));
    DC_TRY(read_mark(cursor, cursor->at + MARK + bytes, &closing));
    if (opening != (uint32_t)bytes || closing != opening)
        return dc_refuse(cursor->error,
                         "%s is damaged: the record at byte %" PRId64
                         " does not end where it should",
                         cursor->input->path, cursor->at);
    cursor->at += MARK + bytes + MARK;
    return DC_OK;
}

static dc_status pass_label(cursor *cursor, char label[5]) {
    DC_TRY(dc_input_read(cursor->input, cursor->at + MARK, label, 4, cursor->error));
    label[4] = '\0';
    label[strcspn(label, " ")] = '\0';
    return pass_record(cursor, LABEL_BYTES);
}

static bool in_block(const dc_segment *segment, dc_field field) {
    return segment->count && (field != DC_FIELD_MASS || segment->mass == 0);
}

static int64_t numbers_in_block(const dc_segment *segments, dc_field field) {
    int64_t bodies = 0;
    for (int type = 0; type < DC_TYPES; type++)
        bodies += in_block(&segments[type], field) ? segments[type].count : 0;
    return bodies * dc_field_components(field);
}

static void place_block(dc_segment *segments, dc_field field, int64_t offset, int width) {
    for (dc_segment *segment = segments; segment < segments + DC_TYPES; segment++)
        if (in_block(segment, field)) {
            segment->place[field] = dc_packed_field(field, offset, width);
            offset += segment->count * segment->place[field].stride;
        }
}

static dc_status scan_header(cursor *cursor, dc_snapshot_file *file) {
    char label[5];
    if (cursor->labelled)
        DC_TRY(pass_label(cursor, label));
    cursor->header = header_at(cursor->input, cursor->at, cursor->swap);
    DC_TRY(pass_record(cursor, dc_is_gadget4_header(cursor->header) ? cursor->header.size
                                                                    : DC_GADGET_HEADER_BYTES));
    return dc_gadget_header_scan(cursor->header, cursor->input->path, file, cursor->error);
}

/* GADGET-4 may put the accelerations, and then those of the gas alone, before the ids. */
static dc_status pass_accelerations(cursor *cursor, dc_snapshot_file *file) {
    const int64_t bodies = numbers_in_block(file->segment, DC_FIELD_ID);
    uint32_t bytes;
    DC_TRY(read_mark(cursor, cursor->at, &bytes));
    if (bytes != 6 * bodies && bytes != 12 * bodies && bytes != 24 * bodies)
        return DC_OK;
    dc_note_unread(&file->header, DC_ACCELERATION);
    DC_TRY(pass_record(cursor, bytes));
    if (!file->segment[DC_GAS].count)
        return DC_OK;
    DC_TRY(read_mark(cursor, cursor->at, &bytes));
    return pass_record(cursor, bytes);
}

/* The record's length tells whether its numbers have 4 or 8 bytes. */
static dc_status scan_block(cursor *cursor, int block, dc_snapshot_file *file) {
    if (blocks[block].field == DC_FIELD_ID && !cursor->labelled &&
        dc_is_gadget4_header(cursor->header))
        DC_TRY(pass_accelerations(cursor, file));
    int64_t numbers = numbers_in_block(file->segment, blocks[block].field);
    uint32_t mark;
    DC_TRY(read_mark(cursor, cursor->at, &mark));
    int width = mark == (uint32_t)(4 * numbers) ? 4 : 8;
    if (mark != (uint32_t)(width * numbers))
        return dc_refuse(cursor->error,
                         "%s: the header's counts call for %" PRId64 " numbers in the %s block, "
                         "which has %" PRIu32 " bytes; the header or the file is damaged",
                         cursor->input->path, numbers, blocks[block].label, mark);
    place_block(file->segment, blocks[block].field, cursor->at + MARK, width);
    return pass_record(cursor, width * numbers);
}

static int64_t bodies_of(const dc_snapshot_file *file, unsigned types) {
    int64_t bodies = 0;
    for (int type = 0; type < DC_TYPES; type++)
        bodies += types >> type & 1 ? file->segment[type].count : 0;
    return bodies;
}

/* Some codes set the flag for cooling, but write neither of its two blocks. They are present only
 * if two more records of the same size follow: the second block, and the smoothing lengths. */
static bool has_cooling_blocks(const cursor *cursor, int64_t bytes) {
    struct cursor ahead = *cursor;
    ahead.error = &(dc_error){0};
    for (int more = 0; more < 2; more++)
        if (pass_record(&ahead, bytes))
            return false;
    return true;
}

/* Which of the extra blocks comes next, or EXTRA_BLOCKS for none. */
static int next_extra_block(const cursor *cursor, const char *label, const dc_snapshot_file *file) {
    int block = cursor->labelled ? 0 : cursor->next_extra;
    for (; block < EXTRA_BLOCKS; block++) {
        const int presence = extra_blocks[block].presence;
        const bool there = cursor->labelled
                               ? !strcmp(label, extra_blocks[block].label)
                               : presence == ALWAYS || (presence != ONLY_A_LABEL &&
                                                        dc_gadget_flag(cursor->header, presence));
        if (there && bodies_of(file, extra_blocks[block].types))
            break;
    }
    return block;
}

/* Notes a record of `bytes` at `offset`. In format 1, nothing after an unknown one can be named. */
static void scan_extra(cursor *cursor, const char *label, int64_t offset, int64_t bytes,
                       dc_snapshot_file *file) {
    int block = next_extra_block(cursor, label, file);
    if (!cursor->labelled && block < EXTRA_BLOCKS && !strcmp(extra_blocks[block].label, "NE") &&
        !has_cooling_blocks(cursor, bytes))
        block += 2;
    const int64_t numbers = block < EXTRA_BLOCKS ? bodies_of(file, extra_blocks[block].types) *
                                                       extra_blocks[block].components
                                                 : 0;
    if (!numbers || (bytes != 4 * numbers && bytes != 8 * numbers) || cursor->extra_offset[block]) {
        dc_note_unread(&file->header, cursor->labelled ? label : "unnamed blocks");
        cursor->next_extra = EXTRA_BLOCKS;
        return;
    }
    dc_extra extra = dc_real_extra(extra_blocks[block].name, extra_blocks[block].types,
                                   (int)(bytes / numbers), extra_blocks[block].components);
    if (extra_blocks[block].presence == ALWAYS)
        extra.padding = DC_PADDED_WITH_ZEROS;
    dc_note_extra(&file->header, &extra);
    cursor->extra_offset[block] = offset;
    cursor->next_extra = block + 1;
}

static dc_status read_records(cursor *cursor, dc_snapshot_file *file) {
    const dc_input *input = cursor->input;
    dc_error *error = cursor->error;
    cursor->swap = !begins(input, false);
    cursor->labelled = dc_load_int32(input->head, cursor->swap) == LABEL_BYTES;
    DC_TRY(scan_header(cursor, file));
    bool wanted[DC_COUNT(blocks)];
    for (int block = 0; block < DC_COUNT(blocks); block++)
        wanted[block] = numbers_in_block(file->segment, blocks[block].field) > 0;

    enum { MOST_BLOCKS = 1000 };
    for (int others = 0; cursor->at < input->size && others < MOST_BLOCKS;) {
        char label[5] = "";
        if (cursor->labelled)
            DC_TRY(pass_label(cursor, label));
        int block = 0;
        while (block < DC_COUNT(blocks) &&
               !(wanted[block] && (!cursor->labelled || !strcmp(label, blocks[block].label))))
            block++;
        if (block < DC_COUNT(blocks)) {
            DC_TRY(scan_block(cursor, block, file));
            wanted[block] = false;
            continue;
        }
        uint32_t bytes;
        DC_TRY(read_mark(cursor, cursor->at, &bytes));
        const int64_t offset = cursor->at + MARK;
        DC_TRY(pass_record(cursor, bytes));
        if (bytes)
            scan_extra(cursor, label, offset, bytes, file);
        others++;
    }
    for (int block = 0; block < DC_COUNT(blocks); block++)
        if (wanted[block])
            return dc_refuse(error, "%s is cut short: it has no %s block; copy it again",
                             input->path, blocks[block].label);
    return DC_OK;
}

static dc_status scan(const dc_input *input, dc_snapshot_file *file, dc_error *error) {
    return read_records(&(cursor){.input = input, .error = error}, file);
}

static dc_status read_extra(const dc_input *input, const dc_segment *segment, const dc_extra *extra,
                            dc_range part, void *values, dc_error *error) {
    cursor cursor = {.input = input, .error = error};
    dc_snapshot_file file = {0};
    DC_TRY(read_records(&cursor, &file));
    int block = 0;
    while (strcmp(extra_blocks[block].name, extra->name) != 0)
        block++;
    const int64_t before =
        bodies_of(&file, extra_blocks[block].types & ((1U << segment->type) - 1));
    const dc_field_place place = {cursor.extra_offset[block] + before * dc_extra_bytes(extra),
                                  dc_extra_bytes(extra), extra->width};
    return dc_segment_read_extra(input, segment, place, extra, part, values, error);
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

/* The index of the particles' extra field that goes into a block, or -1. */
static int source_of_block(const dc_snapshot_plan *plan, int block) {
    return extra_blocks[block].presence == ALWAYS
               ? dc_extras_find_real(&plan->particles->header.extras, extra_blocks[block].name,
                                     DC_GAS)
               : -1;
}

static int real_width_of(const dc_snapshot_plan *plan) {
    bool needs_double = plan->census.needs_double;
    for (int block = 0; block < EXTRA_BLOCKS; block++) {
        int source = source_of_block(plan, block);
        needs_double |= source >= 0 && plan->census.extra_fit[source] != DC_FIT_EXACT;
    }
    return needs_double && !plan->single ? 8 : 4;
}

/* Format 1. Reals take 8 bytes only where 4 would round them. */
static dc_status plan(const dc_shared_file *file, dc_snapshot_plan *plan, dc_error *error) {
    const dc_census *census = &plan->census;
    const int real_width = real_width_of(plan);
    char header[DC_GADGET_HEADER_BYTES] = {0};
    DC_TRY(dc_gadget_header_store(file->path, plan, real_width, header, error));
    int64_t at = 0;
    dc_shared_write(file, MARK, header, sizeof header, error);
    DC_TRY(frame_record(file, &at, sizeof header, error));

    for (int block = 0; block < DC_COUNT(blocks); block++) {
        dc_field field = blocks[block].field;
        int width = field != DC_FIELD_ID ? real_width : census->wide_ids ? 8 : 4;
        int64_t numbers = numbers_in_block(plan->segment, field);
        place_block(plan->segment, field, at + MARK, width);
        if (numbers)
            DC_TRY(frame_record(file, &at, numbers * width, error));
    }
    /* GADGET and yt expect the gas's blocks. One that the input lacks is left as zeros. But gas
     * with a temperature gets an energy of NaN, since zero would mean cold gas. */
    const bool has_temperature =
        dc_extras_find_real(&plan->particles->header.extras, DC_TEMPERATURE, DC_GAS) >= 0;
    for (int block = 0; census->count[DC_GAS] && block < EXTRA_BLOCKS; block++) {
        if (extra_blocks[block].presence != ALWAYS)
            continue;
        const int source = source_of_block(plan, block);
        const dc_field_place place = {at + MARK, real_width, real_width};
        if (source >= 0) {
            plan->extras[DC_GAS].place[source] = place;
        } else if (has_temperature && !strcmp(extra_blocks[block].name, DC_INTERNAL_ENERGY)) {
            plan->extras[DC_GAS].unknown = place;
            dc_append_item(plan->lost, sizeof plan->lost, "the gas's energy (it is NaN)");
        }
        DC_TRY(frame_record(file, &at, census->count[DC_GAS] * real_width, error));
    }
    return DC_OK;
}

const dc_snapshot_format dc_gadget_format = {.recognise = recognise,
                                             .scan = scan,
                                             .read = dc_segment_read,
                                             .read_extra = read_extra,
                                             .plan = plan};
