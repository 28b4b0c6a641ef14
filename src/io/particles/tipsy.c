/* Tipsy: a short header, then one record for each gas, dark and star particle. */
#include "base/words.h"
#include "io/particles/snapshot.h"
#include "io/scalar.h"

#include <inttypes.h>

/* Offsets in the header. The pad after it may hold garbage, or be absent. */
enum { TIME = 0, TOTAL = 8, DIMENSIONS = 12, COUNTS = 16, HEADER_BYTES = 28, PAD = 4 };

/* After the mass, position and velocity come floats; the last two are softening and potential. */
static const struct {
    int type, floats, softening;
    const char *others;
} families[] = {{DC_GAS, 5, 2, "gas density, gas temperature, metals"}, /* hsmooth softens gas */
                {DC_HALO, 2, 0, NULL},
                {DC_STARS, 4, 2, "metals, formation time"}};

enum { GAS, DARK, STARS, FAMILIES };

static bool recognise(const dc_input *input) {
    return dc_load_int32(input->head + DIMENSIONS, false) == 3 ||
           dc_load_int32(input->head + DIMENSIONS, true) == 3;
}

/* Lays `segment` out at `offset`, and returns where it ends. */
static int64_t place_records(dc_segment *segment, int family, int64_t offset, int position_width,
                             int velocity_width) {
    int velocity = 4 + 3 * position_width, floats = velocity + 3 * velocity_width;
    int bytes = segment->record_bytes = floats + 4 * families[family].floats;
    segment->place[DC_FIELD_MASS] = (dc_field_place){offset, bytes, 4};
    segment->place[DC_FIELD_POSITION] = (dc_field_place){offset + 4, bytes, position_width};
    segment->place[DC_FIELD_VELOCITY] = (dc_field_place){offset + velocity, bytes, velocity_width};
    segment->place[DC_FIELD_SOFTENING] =
        (dc_field_place){offset + floats + 4 * (int64_t)families[family].softening, bytes, 4};
    return offset + segment->count * bytes;
}

static int64_t place_families(dc_snapshot_file *file, int64_t offset, const int widths[2]) {
    for (int family = 0; family < FAMILIES; family++)
        offset = place_records(&file->segment[families[family].type], family, offset, widths[0],
                               widths[1]);
    return offset;
}

static dc_status scan(const dc_input *input, dc_snapshot_file *file, dc_error *error) {
    bool swap = dc_load_int32(input->head + DIMENSIONS, false) != 3;
    int64_t total = dc_load_int32(input->head + TOTAL, swap), sum = 0;
    file->header = (dc_particle_header){.time = dc_load_real(input->head + TIME, 8, swap),
                                        .has_softening = true};
    for (int64_t family = 0; family < FAMILIES; family++) {
        dc_segment *segment = &file->segment[families[family].type];
        segment->swap = swap;
        segment->count = (int64_t)dc_load_unsigned(input->head + COUNTS + 4 * family, 4, swap);
        sum += segment->count;
        if (segment->count && families[family].others)
            dc_append_item(file->header.unread, sizeof file->header.unread,
                           families[family].others);
    }
    dc_append_item(file->header.unread, sizeof file->header.unread, "phi");
    if (sum != total)
        return dc_refuse(error,
                         "%s looks like Tipsy, but its header counts %" PRId64
                         " bodies in all and %" PRId64 " by family",
                         input->path, total, sum);
    /* Only the file's size tells the variants apart: positions or velocities may be doubles. */
    static const int widths[][2] = {{4, 4}, {8, 4}, {8, 8}};
    for (int variant = 0; variant < DC_COUNT(widths); variant++)
        for (int pad = PAD; pad >= 0; pad -= PAD)
            if (place_families(file, HEADER_BYTES + pad, widths[variant]) == input->size)
                return DC_OK;
    int64_t needed = place_families(file, HEADER_BYTES + PAD, widths[0]);
    return dc_refuse(error,
                     "%s %s: it has %" PRId64 " bytes, and the %" PRId64
                     " bodies in its Tipsy header take %" PRId64,
                     input->path, input->size < needed ? "is cut short" : "is too long",
                     input->size, total, needed);
}

static int family_of(int type) {
    return type == DC_GAS ? GAS : type >= DC_DISC && type <= DC_STARS ? STARS : DARK;
}

/* Standard Tipsy, which is big-endian. */
static dc_status plan(const dc_shared_file *file, dc_snapshot_plan *plan, dc_error *error) {
    const dc_particles *particles = plan->particles;
    const bool swap = !DC_HOST_IS_BIG_ENDIAN;
    if (particles->header.total > INT32_MAX)
        return dc_refuse(error, "%s cannot hold over 2^31 bodies; write .hdf5", file->path);
    char header[HEADER_BYTES + PAD] = {0};
    dc_store_real(header + TIME, 8, swap, particles->header.time);
    dc_store_unsigned(header + TOTAL, 4, swap, (uint64_t)particles->header.total);
    dc_store_unsigned(header + DIMENSIONS, 4, swap, 3);
    int64_t offset = sizeof header;
    for (int64_t family = 0; family < FAMILIES; family++) {
        int64_t count = 0;
        for (dc_segment *segment = plan->segment; segment < plan->segment + DC_TYPES; segment++) {
            if (family_of(segment->type) != family || !segment->count)
                continue;
            int64_t start = offset;
            segment->swap = swap;
            offset = place_records(segment, (int)family, start, 4, 4);
            segment->place[DC_FIELD_POTENTIAL] =
                (dc_field_place){start + segment->record_bytes - 4, segment->record_bytes, 4};
            count += segment->count;
            if (particles->header.has_softening && plan->census.softening[segment->type] == 0)
                dc_append_item(plan->lost, sizeof plan->lost, "that a softening of 0 was meant");
            if (segment->type != families[family].type)
                dc_append_item(plan->lost, sizeof plan->lost,
                               "types other than gas, dark and star");
        }
        dc_store_unsigned(header + COUNTS + 4 * family, 4, swap, (uint64_t)count);
    }
    dc_shared_write(file, 0, header, sizeof header, error);
    return error->status;
}

const dc_snapshot_format dc_tipsy_format = {
    .recognise = recognise, .scan = scan, .read = dc_segment_read, .plan = plan};
