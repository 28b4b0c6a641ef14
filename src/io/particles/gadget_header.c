#include "io/particles/gadget_header.h"

#include "base/words.h"
#include "io/scalar.h"

#include <inttypes.h>

/* Where a header has its numbers. */
typedef struct {
    int64_t types, count_width;
    int64_t counts, totals, masses, time, files;
    int64_t cosmology[DC_COSMOLOGY_NUMBERS]; /* as in dc_cosmology_names; 0 where it has none */
} layout;

static const layout gadget2 = {.types = DC_GADGET_TYPES,
                               .count_width = 4,
                               .masses = 24,
                               .time = 72,
                               .totals = 96,
                               .files = 124,
                               .cosmology = {80, 128, 136, 144, 0, 152, 0}};

/* GADGET-4 has a count, a total and a mass for each of the types that it was built for. The time,
 * the redshift, the box, the number of files and two counts of merger trees follow. */
enum { GADGET4_TYPE_BYTES = 24, GADGET4_OTHER_BYTES = 48 };

static layout layout_of(dc_gadget_header header) {
    if (header.size == DC_GADGET_HEADER_BYTES)
        return gadget2;
    const int64_t time = (int64_t)header.size - GADGET4_OTHER_BYTES;
    return (layout){.types = time % GADGET4_TYPE_BYTES ? 0 : time / GADGET4_TYPE_BYTES,
                    .count_width = 8,
                    .totals = time / 3,
                    .masses = 2 * time / 3,
                    .time = time,
                    .files = time + 24,
                    .cosmology = {time + 8, time + 16}};
}

/* Its size alone could be that of any Fortran record. */
bool dc_is_gadget4_header(dc_gadget_header header) {
    const layout at = layout_of(header);
    if (at.count_width != 8 || at.types < 1 || at.types > DC_TYPES)
        return false;
    uint64_t any = 0;
    for (int64_t i = 0; i < 2 * at.types; i++) {
        const uint64_t count = dc_load_unsigned(header.bytes + 8 * i, 8, header.swap);
        if (count > (uint64_t)DC_MOST_BODIES)
            return false;
        any |= count;
    }
    return any;
}

bool dc_gadget_flag(dc_gadget_header header, int offset) {
    return header.size == DC_GADGET_HEADER_BYTES &&
           dc_load_int32(header.bytes + offset, header.swap) == 1;
}

static void scan_cosmology(dc_gadget_header header, const layout *at, dc_particle_header *found) {
    dc_cosmology *cosmology = &found->cosmology;
    for (int i = 0; i < DC_COSMOLOGY_NUMBERS; i++)
        if (at->cosmology[i])
            dc_cosmology_set(cosmology, i,
                             dc_load_real(header.bytes + at->cosmology[i], 8, header.swap));
    dc_cosmology evidence = *cosmology;
    if (header.size != DC_GADGET_HEADER_BYTES && cosmology->box_size > 0)
        evidence.omega_matter = 1; /* a box may have matter that the header does not mention */
    if (dc_looks_comoving(&evidence, found->time))
        cosmology->comoving = DC_COMOVING_GADGET;
}

dc_status dc_gadget_header_scan(dc_gadget_header header, const char *path, dc_snapshot_file *file,
                                dc_error *error) {
    const layout at = layout_of(header);
    const int width = (int)at.count_width;
    for (int64_t type = 0; type < at.types; type++) {
        const unsigned char *count = header.bytes + at.counts + width * type;
        dc_segment *segment = &file->segment[type];
        segment->swap = header.swap;
        segment->count = width == 4 ? dc_load_int32(count, header.swap)
                                    : (int64_t)dc_load_unsigned(count, 8, header.swap);
        segment->mass = dc_load_real(header.bytes + at.masses + 8 * type, 8, header.swap);
        file->declared[type] =
            (int64_t)dc_load_unsigned(header.bytes + at.totals + width * type, width, header.swap);
        if (segment->count < 0)
            return dc_refuse(error,
                             "%s is damaged: its header counts %" PRId64 " bodies of type %d", path,
                             segment->count, segment->type);
    }
    file->files = dc_load_int32(header.bytes + at.files, header.swap);
    file->header =
        (dc_particle_header){.time = dc_load_real(header.bytes + at.time, 8, header.swap),
                             .needs_G = true,
                             .has_ids = true,
                             .entropy_for_energy = dc_gadget_flag(header, DC_FLAG_ENTROPY)};
    scan_cosmology(header, &at, &file->header);
    return DC_OK;
}

/* The header has no flag for comoving values, so a reader must be able to tell from its numbers. */
static dc_status store_cosmology(const char *path, dc_snapshot_plan *plan, char *header,
                                 dc_error *error) {
    dc_cosmology cosmology = plan->particles->header.cosmology;
    const bool looks_comoving = dc_looks_comoving(&cosmology, plan->particles->header.time);
    if (cosmology.comoving && !looks_comoving)
        return dc_refuse(error,
                         "%s could not show that the values are comoving, since the input lacks "
                         "a fitting Redshift or Omega0; write .hdf5",
                         path);
    if (looks_comoving && !cosmology.comoving) {
        cosmology = (dc_cosmology){.box_size = cosmology.box_size};
        dc_append_item(plan->lost, sizeof plan->lost, "the cosmology");
    }
    cosmology.hubble_param = cosmology.hubble_param != 0 ? cosmology.hubble_param : 1;
    for (int i = 0; i < DC_COSMOLOGY_NUMBERS; i++)
        if (gadget2.cosmology[i])
            dc_store_real(header + gadget2.cosmology[i], 8, false, cosmology.number[i]);
    return DC_OK;
}

dc_status dc_gadget_header_store(const char *path, dc_snapshot_plan *plan, int real_width,
                                 char header[DC_GADGET_HEADER_BYTES], dc_error *error) {
    const dc_census *census = &plan->census;
    for (int type = DC_GADGET_TYPES; type < DC_TYPES; type++)
        if (census->count[type])
            return dc_refuse(error, "%s cannot hold bodies of type %d; write .hdf5", path, type);
    for (int64_t type = 0; type < DC_GADGET_TYPES; type++) {
        const uint64_t count = (uint64_t)census->count[type];
        plan->segment[type].mass = census->mass[type] > 0 ? census->mass[type] : 0;
        dc_store_unsigned(header + gadget2.counts + 4 * type, 4, false, count);
        dc_store_unsigned(header + gadget2.totals + 4 * type, 4, false, count);
        dc_store_real(header + gadget2.masses + 8 * type, 8, false, plan->segment[type].mass);
    }
    dc_store_real(header + gadget2.time, 8, false, plan->particles->header.time);
    dc_store_unsigned(header + gadget2.files, 4, false, 1);
    dc_store_unsigned(header + DC_FLAG_ENTROPY, 4, false,
                      plan->particles->header.entropy_for_energy);
    dc_store_unsigned(header + DC_FLAG_DOUBLE_PRECISION, 4, false, real_width == 8);
    return store_cosmology(path, plan, header, error);
}
