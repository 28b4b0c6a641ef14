/* Tipsy: a short header, then one record for each gas, dark and star particle. */
#include "base/words.h"
#include "io/particles/snapshot.h"
#include "io/scalar.h"

#include <inttypes.h>
#include <math.h>

/* Offsets in the header. The pad after it may hold garbage, or be absent. */
enum { TIME = 0, TOTAL = 8, DIMENSIONS = 12, COUNTS = 16, HEADER_BYTES = 28, PAD = 4 };

/* Bonsai puts this into the pad when the last 8 bytes of a record, eps and phi, are an id. */
enum { BONSAI_VERSION = 2 };

/* The name for the last float where it holds no potential. Bonsai's first version has ids there. */
#define OTHER_PHI "TipsyPhi"

/* After the mass, position and velocity come these floats. The one without a name is the softening,
 * which for gas is hsmooth. */
static const struct {
    int type, floats, softening;
    const char *name[5];
} families[] = {{DC_GAS, 5, 2, {DC_DENSITY, DC_TEMPERATURE, NULL, DC_METALLICITY, DC_POTENTIAL}},
                {DC_HALO, 2, 0, {NULL, DC_POTENTIAL}},
                {DC_STARS, 4, 2, {DC_METALLICITY, DC_FORMATION_TIME, NULL, DC_POTENTIAL}}};

enum { GAS, DARK, STARS, FAMILIES };

static bool recognise(const dc_input *input) {
    return dc_load_int32(input->head + DIMENSIONS, false) == 3 ||
           dc_load_int32(input->head + DIMENSIONS, true) == 3;
}

static int family_of(int type) {
    return type == DC_GAS ? GAS : type >= DC_DISC && type <= DC_STARS ? STARS : DARK;
}

static dc_field_place place_of_float(const dc_segment *segment, int slot) {
    dc_field_place place = segment->place[DC_FIELD_SOFTENING];
    place.width = 4;
    place.offset += 4 * (int64_t)(slot - families[family_of(segment->type)].softening);
    return place;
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

/* Bonsai has no gas, no doubles, and the byte order of the machine that it ran on. */
static bool is_by_bonsai(const dc_input *input, dc_snapshot_file *file, bool swap) {
    return dc_load_int32(input->head + HEADER_BYTES, swap) == BONSAI_VERSION &&
           !file->segment[DC_GAS].count &&
           place_families(file, HEADER_BYTES + PAD, (const int[]){4, 4}) == input->size;
}

static void place_bonsai_ids(dc_snapshot_file *file) {
    file->header.has_softening = false;
    file->header.has_ids = true;
    file->header.new_reading = DC_READ_BONSAI_IDS;
    for (int family = 0; family < FAMILIES; family++) {
        dc_field_place *place = file->segment[families[family].type].place;
        place[DC_FIELD_ID] = place[DC_FIELD_SOFTENING];
        place[DC_FIELD_ID].width = 8;
        place[DC_FIELD_SOFTENING].width = 0;
    }
}

static void note_floats(dc_snapshot_file *file, bool with_phi) {
    for (int family = 0; family < FAMILIES; family++) {
        const int type = families[family].type, floats = families[family].floats - !with_phi;
        for (int slot = 0; file->segment[type].count && slot < floats; slot++) {
            if (!families[family].name[slot])
                continue;
            dc_extra extra = dc_real_extra(families[family].name[slot], 1U << type, 4, 1);
            extra.padding = DC_PADDED_WITH_ZEROS;
            dc_note_extra(&file->header, &extra);
        }
    }
}

static dc_status scan(const dc_input *input, dc_snapshot_file *file, dc_error *error) {
    bool swap = dc_load_int32(input->head + DIMENSIONS, false) != 3;
    int64_t total = dc_load_int32(input->head + TOTAL, swap), sum = 0;
    file->header = (dc_particle_header){.time = dc_load_real(input->head + TIME, 8, swap),
                                        .has_softening = true,
                                        .kernel = DC_KERNEL_SPLINE,
                                        .new_reading = DC_READ_TIPSY_SOFTENING};
    for (int64_t family = 0; family < FAMILIES; family++) {
        dc_segment *segment = &file->segment[families[family].type];
        segment->swap = swap;
        segment->count = (int64_t)dc_load_unsigned(input->head + COUNTS + 4 * family, 4, swap);
        sum += segment->count;
    }
    if (sum != total)
        return dc_refuse(error,
                         "%s looks like Tipsy, but its header counts %" PRId64
                         " bodies in all and %" PRId64 " by family",
                         input->path, total, sum);
    const bool by_bonsai = is_by_bonsai(input, file, swap);
    note_floats(file, !by_bonsai);
    if (by_bonsai) {
        place_bonsai_ids(file);
        return DC_OK;
    }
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

static dc_status read_extra(const dc_input *input, const dc_segment *segment, const dc_extra *extra,
                            dc_range part, void *values, dc_error *error) {
    const int family = family_of(segment->type);
    int slot = 0;
    while (!families[family].name[slot] || strcmp(families[family].name[slot], extra->name) != 0)
        slot++;
    return dc_segment_read_extra(input, segment, place_of_float(segment, slot), extra, part, values,
                                 error);
}

/* The header cannot say that values are comoving. But PKDGRAV, Gasoline and ChaNGa then fill a cube
 * of side 1 about the origin, corners and all, with a mass of Omega0, and the time is a. */
static bool fills_a_comoving_box(dc_team *team, const dc_particles *particles) {
    enum { UP, DOWN = 3, CORNER = 6, MEASURES };
    double most[MEASURES] = {0}, mass = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double *x = particles->position + 3 * body;
        for (int axis = 0; axis < 3; axis++) {
            most[UP + axis] = fmax(most[UP + axis], x[axis]);
            most[DOWN + axis] = fmax(most[DOWN + axis], -x[axis]);
        }
        most[CORNER] = fmax(most[CORNER], fabs(x[0]) + fabs(x[1]) + fabs(x[2]));
        mass += particles->mass[body];
    }
    dc_team_allreduce_reals(team, DC_MAX, most, MEASURES);
    mass = dc_team_allreduce_real(team, DC_SUM, mass);
    const double time = particles->header.time;
    bool fills = time > 0 && time < 1.001 && mass > 0.05 && mass < 1.001 && most[CORNER] > 1;
    for (int face = 0; face < CORNER; face++)
        fills &= most[face] > 0.4 && most[face] < 0.501;
    return fills;
}

static void rename_false_potential(dc_team *team, dc_particles *particles) {
    for (int i = 0; i < particles->header.extras.count; i++) {
        dc_extra *extra = &particles->header.extras.field[i];
        if (!extra->types || strcmp(extra->name, DC_POTENTIAL) != 0)
            continue;
        bool bound = false;
        for (int64_t body = 0; body < particles->own.count; body++)
            bound |= dc_extra_real(extra, particles->extra[i], body) < 0;
        if (!dc_team_allreduce_integer(team, DC_MAX, bound))
            memcpy(extra->name, OTHER_PHI, sizeof OTHER_PHI);
    }
}

static void interpret_softening(dc_team *team, dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    bool softened = false; /* tools that know no softening fill its place with zeros */
    for (int64_t body = 0; body < particles->own.count; body++) {
        softened |= particles->softening[body] != 0;
        if (header->kernel == DC_KERNEL_SPLINE && particles->softening[body] > 0)
            particles->softening[body] /= DC_TIPSY_SOFTENING;
    }
    header->has_softening = dc_team_allreduce_integer(team, DC_MAX, softened);
    if (!header->has_softening)
        header->kernel = DC_KERNEL_PLUMMER;
}

static void interpret(dc_team *team, dc_particles *particles) {
    interpret_softening(team, particles);
    if (fills_a_comoving_box(team, particles))
        particles->header.cosmology.comoving = DC_COMOVING_TIPSY;
    rename_false_potential(team, particles);
}

static void place_extras(dc_snapshot_plan *plan, dc_segment *segment) {
    const dc_extras *extras = &plan->particles->header.extras;
    const int family = family_of(segment->type), last = families[family].floats - 1;
    dc_extra_places *places = &plan->extras[segment->type];
    if (plan->particles->potential)
        segment->place[DC_FIELD_POTENTIAL] = place_of_float(segment, last);
    for (int slot = 0; slot < last + !plan->particles->potential; slot++) {
        const char *name = families[family].name[slot];
        int found = name ? dc_extras_find_real(extras, name, segment->type) : -1;
        if (found < 0 && slot == last)
            found = dc_extras_find_real(extras, OTHER_PHI, segment->type);
        if (found >= 0)
            places->place[found] = place_of_float(segment, slot);
        /* Converting an energy to a temperature needs the gas's composition, and 0 would look like
         * a real value, so it is NaN. */
        else if (name && !strcmp(name, DC_TEMPERATURE) &&
                 dc_extras_find_real(extras, DC_INTERNAL_ENERGY, DC_GAS) >= 0)
            places->unknown = place_of_float(segment, slot);
    }
    if (places->unknown.width)
        dc_append_item(plan->lost, sizeof plan->lost, "the gas's temperature (it is NaN)");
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
            segment->tipsy_softening = true;
            offset = place_records(segment, (int)family, start, 4, 4);
            place_extras(plan, segment);
            count += segment->count;
            if (particles->header.has_softening && plan->census.softening[segment->type] == 0)
                dc_append_item(plan->lost, sizeof plan->lost, "that a softening of 0 was meant");
            else if (particles->header.has_softening &&
                     particles->header.kernel == DC_KERNEL_PLUMMER)
                dc_append_item(plan->lost, sizeof plan->lost,
                               "Plummer's kernel (eps is for a spline as deep)");
            if (segment->type != families[family].type)
                dc_append_item(plan->lost, sizeof plan->lost,
                               "types other than gas, dark and star");
        }
        dc_store_unsigned(header + COUNTS + 4 * family, 4, swap, (uint64_t)count);
    }
    dc_shared_write(file, 0, header, sizeof header, error);
    return error->status;
}

const dc_snapshot_format dc_tipsy_format = {.recognise = recognise,
                                            .scan = scan,
                                            .read = dc_segment_read,
                                            .read_extra = read_extra,
                                            .interpret = interpret,
                                            .plan = plan};
