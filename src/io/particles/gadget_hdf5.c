/* The HDF5 layout of GADGET, AREPO, GIZMO and SWIFT: a Header, and a PartTypeN for each type. */
#include "io/particles/gadget_hdf5.h"

#include "base/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* The name that we write, and an older spelling. */
static const char *const dataset_names[DC_FIELDS][2] = {
    [DC_FIELD_POSITION] = {"Coordinates", "Position"},
    [DC_FIELD_VELOCITY] = {"Velocities", "Velocity"},
    [DC_FIELD_ID] = {"ParticleIDs", "ParticleID"},
    [DC_FIELD_MASS] = {"Masses", "Mass"},
    [DC_FIELD_SOFTENING] = {"Softening", "Softening"},
    [DC_FIELD_ACCELERATION] = {"Acceleration", "Acceleration"},
    [DC_FIELD_POTENTIAL] = {"Potential", "Potential"}};

/* What gravity feels of them, as against their SubgridMasses. It is carried as a field too. */
#define SWIFT_BLACK_HOLE_MASSES "DynamicalMasses"

static const char kind_letters[] = {
    [DC_EXTRA_REAL] = 'f', [DC_EXTRA_SIGNED] = 'i', [DC_EXTRA_UNSIGNED] = 'u'};

enum { FIELDS_READ = DC_FIELD_SOFTENING + 1 };

static dc_word group_name(int type) {
    return dc_word_printf("PartType%d", type);
}

static hid_t open_field(hid_t group, dc_field field) {
    hid_t dataset = dc_hdf5_dataset(group, dataset_names[field][0]);
    dataset = dataset >= 0 ? dataset : dc_hdf5_dataset(group, dataset_names[field][1]);
    return dataset < 0 && field == DC_FIELD_MASS ? dc_hdf5_dataset(group, SWIFT_BLACK_HOLE_MASSES)
                                                 : dataset;
}

/* AREPO's Monte Carlo tracers only name the cell or the body that they move with. */
static bool holds_tracers(hid_t group) {
    return group >= 0 && open_field(group, DC_FIELD_POSITION) < 0 &&
           (dc_hdf5_dataset(group, "TracerID") >= 0 || dc_hdf5_dataset(group, "ParentID") >= 0);
}

bool dc_is_main_dataset(const char *name) {
    for (int field = 0; field < FIELDS_READ; field++)
        if (!strcmp(name, dataset_names[field][0]) || !strcmp(name, dataset_names[field][1]))
            return true;
    return false;
}

/* Whether the dataset has one row of numbers for each body, which this HDF5 library can read. */
static bool describe_extra(hid_t dataset, int64_t bodies, dc_extra *extra) {
    const dc_hdf5_shape shape = dc_hdf5_shape_of(dataset);
    const int64_t components = shape.dimensions == 2 ? shape.extent[1] : shape.dimensions == 1;
    extra->kind = shape.is_unsigned ? DC_EXTRA_UNSIGNED
                  : shape.integer   ? DC_EXTRA_SIGNED
                                    : DC_EXTRA_REAL;
    extra->width = shape.width > 4 ? 8 : shape.width > 2 || !shape.integer ? 4 : (int)shape.width;
    extra->components = (int)dc_min(components, DC_MOST_COMPONENTS);
    return shape.numeric && shape.stored && shape.decodable && components > 0 &&
           components == extra->components && shape.extent[0] == bodies;
}

typedef struct {
    dc_particle_header *header;
    const dc_segment *segment;
} type_scan;

/* The name is a path within the type's group, as in ElementAbundance/Iron. */
static herr_t note_member(hid_t group, const char *name, const H5L_info_t *link, void *argument) {
    const type_scan *scan = argument;
    if (dc_is_main_dataset(name))
        return 0;
    hid_t member = H5Oopen(group, name, H5P_DEFAULT);
    const H5I_type_t kind = H5Iget_type(member);
    dc_extra extra = dc_real_extra(name, 1U << scan->segment->type, 0, 0);
    if (kind == H5I_DATASET && !strcmp(name, extra.name) &&
        describe_extra(member, scan->segment->count, &extra))
        dc_note_extra(scan->header, &extra);
    else if (kind != H5I_GROUP)
        dc_note_unread(scan->header, name);
    H5Oclose(member);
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
    const double of_run = dc_gadget_hdf5_scan_softening(file->id, segment->type, header);
    if (isnan(softening) && !segment->place[DC_FIELD_SOFTENING].width && !isnan(of_run)) {
        softening = of_run;
        header->kernel = DC_KERNEL_SPLINE;
        header->new_reading = DC_READ_RUN_SOFTENING;
    }
    segment->softening = isnan(softening) ? 0 : softening;
    header->has_softening &= !isnan(softening) || segment->place[DC_FIELD_SOFTENING].width;
    header->has_ids |= segment->place[DC_FIELD_ID].width != 0;
    H5Lvisit(group, H5_INDEX_NAME, H5_ITER_INC, note_member, &(type_scan){header, segment});
    return DC_OK;
}

static dc_status scan_file(const dc_hdf5_file *file, dc_snapshot_file *found, dc_error *error) {
    hid_t header = dc_hdf5_group(file->id, "Header");
    if (header < 0)
        return dc_refuse(error,
                         "%s is HDF5, but not a GADGET-style snapshot: it has no Header group",
                         file->name);
    DC_TRY(dc_gadget_hdf5_scan_header(file, &found->header, error));
    double counts[DC_TYPES] = {0}, totals[DC_TYPES] = {0}, masses[DC_TYPES] = {0};
    bool counted = dc_hdf5_numbers(header, "NumPart_ThisFile", counts, DC_TYPES);
    dc_hdf5_numbers(header, "NumPart_Total", totals, DC_TYPES);
    dc_hdf5_numbers(header, "MassTable", masses, DC_TYPES);
    found->files = (int64_t)fmax(0, fmin(dc_hdf5_number(header, "NumFilesPerSnapshot", 1), 1e18));
    int64_t bodies = 0;
    for (int type = 0; type < DC_TYPES; type++) {
        if (holds_tracers(dc_hdf5_group(file->id, group_name(type).text))) {
            found->tracers |= 1U << type;
            dc_note_unread(&found->header, dc_word_printf("the tracers of type %d", type).text);
            continue;
        }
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
    dc_hdf5_read_slab(file, dataset, &part, 1, is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64,
                      ids, error);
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
            dc_hdf5_read_slab(&file, dataset, &part, 1, H5T_NATIVE_DOUBLE,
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

static dc_status read_extra(const dc_input *input, const dc_segment *segment, const dc_extra *extra,
                            dc_range part, void *values, dc_error *error) {
    dc_hdf5_file file;
    DC_TRY(dc_hdf5_open(&file, input->path, error));
    hid_t dataset =
        dc_hdf5_dataset(dc_hdf5_group(file.id, group_name(segment->type).text), extra->name);
    dc_extra now = *extra;
    if (dataset >= 0 && describe_extra(dataset, segment->count, &now) &&
        dc_extras_alike(&now, extra))
        dc_hdf5_read_slab(&file, dataset, &part, 1,
                          dc_hdf5_native(kind_letters[extra->kind], extra->width), values, error);
    else
        dc_error_set(error, DC_FAILED, "%s changed while it was read; run the job again",
                     file.name);
    return dc_hdf5_close(&file, error);
}

static void add_extra(dc_hdf5_file *file, const dc_snapshot_plan *plan, hid_t group,
                      const dc_segment *segment, int index) {
    const dc_extra *extra = &plan->particles->header.extras.field[index];
    for (const char *slash = extra->name; (slash = strchr(slash, '/')); slash++) {
        const dc_path parent = dc_path_printf("PartType%d/%.*s", segment->type,
                                              (int)(slash - extra->name), extra->name);
        if (dc_hdf5_group(file->id, parent.text) < 0)
            dc_hdf5_add_group(file, parent.text);
    }
    const bool narrow = plan->single && extra->kind == DC_EXTRA_REAL &&
                        plan->census.extra_fit[index] != DC_FIT_OUT_OF_RANGE;
    const int width = narrow ? 4 : extra->width;
    int64_t offset = dc_hdf5_add_dataset(
        file, group, extra->name, dc_hdf5_native(kind_letters[extra->kind], width),
        extra->components > 1 ? 2 : 1, (int64_t[]){segment->count, extra->components});
    plan->extras[segment->type].place[index] =
        (dc_field_place){offset, width * extra->components, width};
}

static void add_type(dc_hdf5_file *file, const dc_snapshot_plan *plan, dc_segment *segment) {
    hid_t group = dc_hdf5_add_group(file, group_name(segment->type).text);
    bool softened = plan->particles->header.has_softening;
    double softening = plan->census.softening[segment->type];
    if (softened && softening >= 0)
        dc_hdf5_add_real(file, group, "Softening", softening);
    for (dc_field field = 0; field < DC_FIELDS; field++) {
        bool id = field == DC_FIELD_ID, narrow = plan->single && !id;
        if ((!id && !dc_particle_reals(plan->particles, field)) ||
            (field == DC_FIELD_SOFTENING && (!softened || softening >= 0)))
            continue;
        int64_t offset = dc_hdf5_add_dataset(
            file, group, dataset_names[field][0], dc_hdf5_native(id ? 'u' : 'f', narrow ? 4 : 8),
            dc_field_components(field) == 3 ? 2 : 1, (int64_t[]){segment->count, 3});
        segment->place[field] = dc_packed_field(field, offset, narrow ? 4 : 8);
        dc_gadget_hdf5_describe(file, open_field(group, field), field, &plan->particles->header);
    }
    const dc_particle_header *header = &plan->particles->header;
    for (int i = 0; i < header->extras.count; i++)
        if (dc_extra_covers(&header->extras.field[i], segment->type))
            add_extra(file, plan, group, segment, i);
}

static dc_status plan(const dc_shared_file *shared, dc_snapshot_plan *plan, dc_error *error) {
    dc_hdf5_file file;
    DC_TRY(dc_hdf5_create(&file, shared->draft, shared->path, 0, error));
    dc_gadget_hdf5_add_header(&file, plan);
    dc_gadget_hdf5_point_to_units(&file, plan);
    for (int type = 0; type < DC_TYPES; type++)
        if (plan->segment[type].count)
            add_type(&file, plan, &plan->segment[type]);
    return dc_hdf5_close(&file, error);
}

const dc_snapshot_format dc_gadget_hdf5_format = {.recognise = dc_hdf5_recognise,
                                                  .scan = scan,
                                                  .read = read_segment,
                                                  .read_extra = read_extra,
                                                  .plan = plan};
