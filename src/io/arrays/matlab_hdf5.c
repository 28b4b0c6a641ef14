/* MATLAB 7.3: HDF5 in which each array has its axes in reverse, and its class in an attribute. */
#include "io/arrays/hdf5_array.h"
#include "io/arrays/matlab.h"
#include "io/text/tokens.h"

static bool is_matlab_hdf5(const dc_input *input) {
    return dc_input_starts_with(input, "MATLAB ") && dc_hdf5_recognise(input);
}

static bool has_class(hid_t object, const char *classes) {
    char class[64] = "";
    dc_hdf5_text(object, "MATLAB_class", class, sizeof class);
    return dc_span_among(dc_span_of(class), classes);
}

static bool is_sparse(hid_t object) {
    return H5Aexists(object, "MATLAB_sparse") > 0;
}

/* Under #refs# and #subsystem# lie the insides of cells and objects. Those of a sparse matrix have
 * no class. */
static dc_member_role role_of(hid_t object, const char *name) {
    if (*name == '#' || H5Aexists(object, "MATLAB_class") <= 0 || has_class(object, "struct"))
        return DC_PASSED_OVER;
    return has_class(object, "char") ? DC_AUXILIARY_MEMBER : DC_MAIN_MEMBER;
}

static const char *why_not_numbers(hid_t object) {
    if (is_sparse(object))
        return "a sparse matrix";
    if (has_class(object, "char"))
        return "text";
    if (has_class(object, "cell"))
        return "a cell array";
    const bool numbers = has_class(
        object, "double|single|logical|int8|uint8|int16|uint16|int32|uint32|int64|uint64");
    return numbers && H5Iget_type(object) == H5I_DATASET ? NULL : "an object, such as a table";
}

/* The dataset of an empty array holds its sides. */
static dc_status describe_empty(dc_array_part *part, const dc_hdf5_array *open, dc_error *error) {
    const dc_hdf5_shape sides = dc_hdf5_shape_of(open->dataset);
    dc_shape *shape = &part->shape;
    if (sides.dimensions == 1 && sides.extent[0] <= DC_MOST_DIMENSIONS) {
        shape->dimensions = (int)sides.extent[0];
        DC_TRY(dc_hdf5_read_slab(&open->file, open->dataset, NULL, 0, H5T_NATIVE_INT64,
                                 shape->extent, error));
    }
    int64_t shortest = INT64_MAX;
    for (int axis = 0; axis < shape->dimensions; axis++)
        shortest = dc_min(shortest, shape->extent[axis]);
    if (shortest)
        return dc_refuse(error, "%s is damaged: /%s is marked as empty, and has no side of 0",
                         part->path, open->name);
    part->type = dc_native_type(has_class(open->dataset, "single") ? DC_SINGLE : DC_DOUBLE);
    part->read = dc_raw_read;
    return DC_OK;
}

static dc_status open_matlab(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    dc_error *error = &team->error;
    const dc_hdf5_array *open =
        dc_hdf5_array_find(part, (dc_hdf5_listing){"variable", role_of}, error);
    if (!open)
        return error->status;
    const char *what = why_not_numbers(open->dataset);
    if (what)
        return dc_matlab_refuse(part->path, open->name, what, error);
    part->fortran = true;
    if (dc_hdf5_number(open->dataset, "MATLAB_empty", 0) != 0)
        describe_empty(part, open, error);
    else
        dc_hdf5_array_describe(part, team->ledger, error);
    dc_hdf5_array_release(part);
    return error->status;
}

const dc_array_reader dc_matlab_hdf5_reader = {"MATLAB", is_matlab_hdf5, open_matlab,
                                               .has_members = true};
