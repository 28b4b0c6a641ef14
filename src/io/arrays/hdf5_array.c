/* Plain HDF5. A dataset may declare packed and missing values as a netCDF variable does. */
#include "io/arrays/hdf5_array.h"

#include "io/arrays/cf.h"

#include <stdio.h>

static dc_member_role role_of(hid_t object, const char *name) {
    return H5Iget_type(object) == H5I_DATASET ? DC_MAIN_MEMBER : DC_PASSED_OVER;
}

static dc_attribute read_attribute(const void *dataset, const char *name) {
    const hid_t object = *(const hid_t *)dataset;
    dc_attribute found = {0};
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0)
        return found;
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    char *text = NULL;
    found.is_real = H5Tget_class(type) == H5T_FLOAT;
    if (found.is_real || H5Tget_class(type) == H5T_INTEGER) {
        found.count = count;
        dc_hdf5_numbers(object, name, found.value, DC_COUNT(found.value));
    } else if (H5Tis_variable_str(type) <= 0) {
        dc_hdf5_text(object, name, found.text, sizeof found.text);
    } else if (count == 1 && H5Aread(attribute, type, (void *)&text) >= 0 && text) {
        snprintf(found.text, sizeof found.text, "%s", text);
        H5free_memory(text);
    }
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return found;
}

/* Files from before netCDF 4.4.1 show their origin in no other sure way. */
static bool has_netcdf_fill(hid_t dataset, dc_number_type type) {
    hid_t creation = H5Dget_create_plist(dataset);
    double fill = 0;
    H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, &fill);
    H5Pclose(creation);
    return fill == dc_netcdf_default_fill(type) && H5Aexists(dataset, "DIMENSION_LIST") > 0;
}

/* Alone on real numbers, the name may as well mean the scale factor of the universe. */
static bool has_doubtful_scale(hid_t dataset, dc_number_type type) {
    static const char *const companions[] = {"add_offset", "_FillValue", "missing_value",
                                             "DIMENSION_LIST"};
    bool alone = type.kind == 'f' && H5Aexists(dataset, "scale_factor") > 0;
    for (int i = 0; alone && i < DC_COUNT(companions); i++)
        alone = H5Aexists(dataset, companions[i]) <= 0;
    return alone;
}

static dc_status open_hdf5(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    const dc_hdf5_array *open =
        dc_hdf5_array_find(part, (dc_hdf5_listing){"dataset", role_of}, error);
    if (!open || dc_hdf5_array_describe(part, team->ledger, error))
        return error->status;
    if (has_doubtful_scale(open->dataset, part->type))
        part->warning = "its real numbers are read as stored; if scale_factor packs them, give the "
                        "dataset an add_offset of 0";
    else
        dc_cf_decode(part,
                     (dc_cf_variable){&open->dataset, read_attribute,
                                      has_netcdf_fill(open->dataset, part->type)},
                     error);
    dc_hdf5_array_release(part);
    return error->status;
}

const dc_array_reader dc_hdf5_reader = {"HDF5", dc_hdf5_recognise, open_hdf5, .has_members = true};

int64_t dc_hdf5_array_plan(const dc_shared_file *shared, const dc_shape *shape, dc_number_type type,
                           dc_error *error) {
    dc_hdf5_file file;
    if (dc_hdf5_create(&file, shared->draft, shared->path, 0, error))
        return 0;
    int64_t offset =
        dc_hdf5_add_dataset(&file, file.id, "data", dc_hdf5_native(type.kind, type.width),
                            shape->dimensions, shape->extent);
    dc_hdf5_close(&file, error);
    return offset;
}
