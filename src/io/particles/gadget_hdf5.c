/* The HDF5 layout of GADGET, AREPO, GIZMO and SWIFT: a Header, and a PartTypeN for each type. */
#include "base/words.h"
#include "io/hdf5.h"
#include "io/particles/snapshot.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { FORMAT_VERSION = 1, USUAL_TYPES = 6 };
#define VERSION_ATTRIBUTE "DistcomputeFormat"

/* The name that we write, and an older spelling. */
static const char *const dataset_names[DC_FIELDS][2] = {
    [DC_FIELD_POSITION] = {"Coordinates", "Position"},
    [DC_FIELD_VELOCITY] = {"Velocities", "Velocity"},
    [DC_FIELD_ID] = {"ParticleIDs", "ParticleID"},
    [DC_FIELD_MASS] = {"Masses", "Mass"},
    [DC_FIELD_SOFTENING] = {"Softening", "Softening"},
    [DC_FIELD_ACCELERATION] = {"Acceleration", "Acceleration"},
    [DC_FIELD_POTENTIAL] = {"Potential", "Potential"}};

enum { FIELDS_READ = DC_FIELD_SOFTENING + 1 };

static dc_word group_name(int type) {
    dc_word name;
    snprintf(name.text, sizeof name.text, "PartType%d", type);
    return name;
}

static hid_t open_field(hid_t group, dc_field field) {
    hid_t dataset = dc_hdf5_dataset(group, dataset_names[field][0]);
    return dataset >= 0 ? dataset : dc_hdf5_dataset(group, dataset_names[field][1]);
}

static herr_t note_unread(hid_t group, const char *name, const H5L_info_t *link, void *argument) {
    dc_particle_header *header = argument;
    for (int field = 0; field < FIELDS_READ; field++)
        if (!strcmp(name, dataset_names[field][0]) || !strcmp(name, dataset_names[field][1]))
            return 0;
    dc_append_item(header->unread, sizeof header->unread,
                   dc_say_excerpt(name, (int64_t)strlen(name)).text);
    return 0;
}

static dc_status scan_field(const dc_hdf5_file *file, hid_t group, dc_field field,
                            dc_segment *segment, dc_error *error) {
    hid_t dataset = open_field(group, field);
    const char *name = dataset_names[field][0];
    bool vector = dc_field_components(field) == 3;
    if (dataset < 0 && (vector || (field == DC_FIELD_MASS && segment->mass == 0)))
        return dc_refuse(error, "%s: PartType%d has no %s%s", file->name, segment->type, name,
                         vector ? "" : ", and its entry in MassTable is 0");
    if (dataset < 0)
        return DC_OK;
    dc_hdf5_shape shape = dc_hdf5_shape_of(dataset);
    bool fits = vector ? shape.dimensions == 2 && shape.extent[1] == 3
                       : shape.dimensions == 1 || (shape.dimensions == 2 && shape.extent[1] == 1);
    if (!fits || !shape.numeric)
        return dc_refuse(error, "%s: PartType%d/%s must hold %s for each body", file->name,
                         segment->type, name, vector ? "a row of 3 numbers" : "one number");
    if (shape.extent[0] != segment->count)
        return dc_refuse(error,
                         "%s: PartType%d/%s has %" PRId64 " rows, but the header counts %" PRId64
                         " bodies of that type",
                         file->name, segment->type, name, shape.extent[0], segment->count);
    if (!shape.stored)
        return dc_refuse(error,
                         "%s: PartType%d/%s promises %" PRId64 " rows that were never written",
                         file->name, segment->type, name, segment->count);
    segment->place[field].width = sizeof(double);
    return DC_OK;
}

/* `counted` is the header's count of this type, or NaN where it has none. */
static dc_status scan_type(const dc_hdf5_file *file, double counted, dc_particle_header *header,
                           dc_segment *segment, dc_error *error) {
    hid_t group = dc_hdf5_group(file->id, group_name(segment->type).text);
    hid_t positions = group < 0 ? -1 : open_field(group, DC_FIELD_POSITION);
    double held = positions < 0 ? 0 : (double)dc_hdf5_shape_of(positions).extent[0];
    counted = isnan(counted) ? held : counted;
    if (!(counted >= 0 && counted <= (double)DC_MOST_BODIES) || (counted == 0) != (held == 0))
        return dc_refuse(error,
                         "%s: the header counts %s bodies of type %d, but PartType%d/"
                         "Coordinates holds %s",
                         file->name, dc_say_real(counted).text, segment->type, segment->type,
                         dc_say_real(held).text);
    segment->count = (int64_t)counted;
    if (!segment->count)
        return DC_OK;
    for (dc_field field = 0; (int)field < FIELDS_READ; field++)
        DC_TRY(scan_field(file, group, field, segment, error));
    double softening = dc_hdf5_number(group, "Softening", NAN);
    segment->softening = isnan(softening) ? 0 : softening;
    header->has_softening &= !isnan(softening) || segment->place[DC_FIELD_SOFTENING].width;
    header->has_ids |= segment->place[DC_FIELD_ID].width != 0;
    H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, note_unread, header);
    return DC_OK;
}

/* Each code keeps its units somewhere else. */
static dc_units scan_units(hid_t file) {
    static const char *const groups[] = {"Parameters", "Units", "Header"};
    dc_units units = {0};
    for (int i = 0; i < DC_COUNT(groups) && units.G == 0; i++) {
        hid_t group = dc_hdf5_group(file, groups[i]);
        double length = dc_hdf5_number(group, "Unit length in cgs (U_L)", 0);
        double time = dc_hdf5_number(group, "Unit time in cgs (U_t)", 1);
        double mass = dc_hdf5_number(group, "Unit mass in cgs (U_M)", 0);
        units =
            dc_units_from_scales(dc_hdf5_number(group, "UnitLength_in_cm", length),
                                 dc_hdf5_number(group, "UnitMass_in_g", mass),
                                 dc_hdf5_number(group, "UnitVelocity_in_cm_per_s", length / time));
        double G = dc_hdf5_number(group, "GravityConstantInternal", 0);
        units.G = G > 0 && isfinite(G) ? G : units.G;
    }
    return units;
}

static dc_status scan_file(const dc_hdf5_file *file, dc_snapshot_file *found, dc_error *error) {
    hid_t header = dc_hdf5_group(file->id, "Header");
    if (header < 0)
        return dc_refuse(error,
                         "%s is HDF5, but not a GADGET-style snapshot: it has no Header group",
                         file->name);
    double version = dc_hdf5_number(header, VERSION_ATTRIBUTE, 0);
    if (version > FORMAT_VERSION)
        return dc_refuse(error, "%s has format version %g, which needs a newer distcompute",
                         file->name, version);
    double counts[DC_TYPES] = {0}, totals[DC_TYPES] = {0}, masses[DC_TYPES] = {0};
    bool counted = dc_hdf5_numbers(header, "NumPart_ThisFile", counts, DC_TYPES);
    dc_hdf5_numbers(header, "NumPart_Total", totals, DC_TYPES);
    dc_hdf5_numbers(header, "MassTable", masses, DC_TYPES);
    found->files = (int64_t)fmax(0, fmin(dc_hdf5_number(header, "NumFilesPerSnapshot", 1), 1e18));
    found->header = (dc_particle_header){.time = dc_hdf5_number(header, "Time", 0),
                                         .units = scan_units(file->id),
                                         .needs_G = true,
                                         .has_softening = true};
    /* SWIFT keeps the scale factor apart, and sets it to 1 where there is no cosmology. */
    double scale_factor = dc_hdf5_number(header, "Scale-factor", found->header.time);
    if (dc_hdf5_number(dc_hdf5_group(file->id, "Cosmology"), "Cosmological run", 1) == 0)
        scale_factor = 0;
    dc_note_cosmology(&found->header, scale_factor, dc_hdf5_number(header, "Redshift", 0),
                      dc_hdf5_number(header, "BoxSize", 0));
    int64_t bodies = 0;
    for (int type = 0; type < DC_TYPES; type++) {
        found->declared[type] = (int64_t)fmax(0, fmin(totals[type], 1e18));
        found->segment[type].mass = masses[type];
        DC_TRY(scan_type(file, counted ? counts[type] : NAN, &found->header, &found->segment[type],
                         error));
        bodies += found->segment[type].count;
    }
    found->header.has_softening &= bodies > 0;
    return DC_OK;
}

static dc_status scan(const dc_input *input, dc_snapshot_file *found, dc_error *error) {
    dc_hdf5_file file;
    DC_TRY(dc_hdf5_open(&file, input->path, error));
    scan_file(&file, found, error);
    return dc_hdf5_close(&file, error);
}

/* HDF5 would clamp a negative id to 0, so read signed ones as they are. */
static void read_ids(const dc_hdf5_file *file, hid_t dataset, dc_range part, uint64_t *ids,
                     dc_error *error) {
    bool is_signed = !dc_hdf5_shape_of(dataset).is_unsigned;
    dc_hdf5_read_rows(file, dataset, part, is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64, ids,
                      error);
    for (int64_t i = 0; is_signed && i < part.count; i++)
        if (ids[i] > INT64_MAX)
            dc_error_set(error, DC_REFUSED,
                         "%s: ParticleIDs holds %" PRId64 "; ids count from 0 up", file->name,
                         (int64_t)ids[i]);
}

static dc_status read_segment(const dc_input *input, const dc_segment *segment, dc_range part,
                              dc_particles *particles, int64_t at, dc_error *error) {
    dc_hdf5_file file;
    DC_TRY(dc_hdf5_open(&file, input->path, error));
    hid_t group = dc_hdf5_group(file.id, group_name(segment->type).text);
    for (dc_field field = 0; field < DC_FIELDS && !error->status; field++) {
        if (!segment->place[field].width)
            continue;
        hid_t dataset = open_field(group, field);
        if (field == DC_FIELD_ID)
            read_ids(&file, dataset, part, particles->id + at, error);
        else
            dc_hdf5_read_rows(&file, dataset, part, H5T_NATIVE_DOUBLE,
                              dc_particle_reals(particles, field) + at * dc_field_components(field),
                              error);
    }
    for (int64_t body = at; segment->mass != 0 && body < at + part.count; body++)
        if (fabs(particles->mass[body] / segment->mass - 1) > 1e-6)
            dc_error_set(error, DC_REFUSED,
                         "%s: MassTable gives type %d the mass %g, but its Masses hold %g; set "
                         "that entry of MassTable to 0, or remove the Masses",
                         file.name, segment->type, segment->mass, particles->mass[body]);
    return dc_hdf5_close(&file, error);
}

static void add_real(dc_hdf5_file *file, hid_t object, const char *name, double value) {
    dc_hdf5_add_attribute(file, object, name, H5T_NATIVE_DOUBLE, &value, 0);
}

/* yt and pynbody need all of these. A box would make yt take the system as periodic. */
static void add_header(dc_hdf5_file *file, const dc_snapshot_plan *plan) {
    const int64_t *counts = plan->census.count, zeros[DC_TYPES] = {0};
    const int one = 1, version = FORMAT_VERSION;
    int types = DC_TYPES;
    while (types > USUAL_TYPES && !counts[types - 1])
        types--;
    hid_t header = dc_hdf5_add_group(file, "Header");
    dc_hdf5_add_attribute(file, header, "NumPart_ThisFile", H5T_NATIVE_INT64, counts, types);
    dc_hdf5_add_attribute(file, header, "NumPart_Total", H5T_NATIVE_INT64, counts, types);
    dc_hdf5_add_attribute(file, header, "NumPart_Total_HighWord", H5T_NATIVE_UINT32, zeros, types);
    dc_hdf5_add_attribute(file, header, "MassTable", H5T_NATIVE_DOUBLE, zeros, types);
    dc_hdf5_add_attribute(file, header, "NumFilesPerSnapshot", H5T_NATIVE_INT, &one, 0);
    dc_hdf5_add_attribute(file, header, VERSION_ATTRIBUTE, H5T_NATIVE_INT, &version, 0);
    add_real(file, header, "Time", plan->particles->header.time);
    add_real(file, header, "Redshift", 0);
    add_real(file, header, "BoxSize", 0);

    dc_units units = plan->particles->header.units;
    hid_t parameters = dc_hdf5_add_group(file, "Parameters");
    if (units.G > 0)
        add_real(file, parameters, "GravityConstantInternal", units.G);
    if (units.length_cm > 0) {
        add_real(file, parameters, "UnitLength_in_cm", units.length_cm);
        add_real(file, parameters, "UnitMass_in_g", units.mass_g);
        add_real(file, parameters, "UnitVelocity_in_cm_per_s", units.velocity_cm_per_s);
        /* Without it, pynbody takes the age of the universe for the time. */
        add_real(file, parameters, "Time_GYR",
                 plan->particles->header.time *
                     (units.length_cm / units.velocity_cm_per_s / (1e9 * DC_YEAR_S)));
    }
}

static void add_type(dc_hdf5_file *file, const dc_snapshot_plan *plan, dc_segment *segment) {
    hid_t group = dc_hdf5_add_group(file, group_name(segment->type).text);
    bool softened = plan->particles->header.has_softening;
    double softening = plan->census.softening[segment->type];
    if (softened && softening >= 0)
        add_real(file, group, "Softening", softening);
    for (dc_field field = 0; field < DC_FIELDS; field++) {
        bool id = field == DC_FIELD_ID, narrow = plan->single && !id;
        if ((!id && !dc_particle_reals(plan->particles, field)) ||
            (field == DC_FIELD_SOFTENING && (!softened || softening >= 0)))
            continue;
        int64_t offset = dc_hdf5_add_dataset(file, group, dataset_names[field][0],
                                             id       ? H5T_NATIVE_UINT64
                                             : narrow ? H5T_NATIVE_FLOAT
                                                      : H5T_NATIVE_DOUBLE,
                                             dc_field_components(field) == 3 ? 2 : 1,
                                             (int64_t[]){segment->count, 3});
        segment->place[field] = dc_packed_field(field, offset, narrow ? 4 : 8);
    }
}

static dc_status plan(const dc_shared_file *shared, dc_snapshot_plan *plan, dc_error *error) {
    dc_hdf5_file file;
    DC_TRY(dc_hdf5_create(&file, shared->draft, shared->path, error));
    add_header(&file, plan);
    for (int type = 0; type < DC_TYPES; type++)
        if (plan->segment[type].count)
            add_type(&file, plan, &plan->segment[type]);
    return dc_hdf5_close(&file, error);
}

const dc_snapshot_format dc_gadget_hdf5_format = {
    .recognise = dc_hdf5_recognise, .scan = scan, .read = read_segment, .plan = plan};
