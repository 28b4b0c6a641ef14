#include "io/hdf5.h"

#include "base/words.h"

#include <errno.h>
#include <string.h>

bool dc_hdf5_recognise(const dc_input *input) {
    static const char magic[] = "\x89HDF\r\n\x1a\n";
    enum { SMALLEST_USER_BLOCK = 512 };
    char found[sizeof magic - 1];
    for (int64_t at = SMALLEST_USER_BLOCK; at < input->size && !dc_input_starts_with(input, magic);
         at = dc_size_product(at, 2))
        if (!dc_input_read(input, at, found, sizeof found, &(dc_error){0}) &&
            !memcmp(found, magic, sizeof found))
            return true;
    return dc_input_starts_with(input, magic);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause) {
    /* The search for a plug-in fails below the entry that says which filter is missing. */
    if (!*(char *)cause && entry->desc && entry->maj_num != H5E_PLUGIN)
        dc_append(cause, sizeof(dc_hdf5_cause), "%s", entry->desc);
    return 0;
}

dc_hdf5_cause dc_hdf5_last_cause(void) {
    dc_hdf5_cause cause = {""};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, cause.text);
    /* A failed system call comes with the time, the descriptor and more. */
    static const char key[] = "error message = '";
    const char *reason = strstr(cause.text, key);
    if (reason) {
        reason += strlen(key);
        dc_hdf5_cause brief = {""};
        dc_append(brief.text, sizeof brief, "%.*s: %.*s", (int)strcspn(cause.text, ":"), cause.text,
                  (int)strcspn(reason, "'"), reason);
        return brief;
    }
    cause.text[strcspn(cause.text, "\n")] = '\0';
    return cause;
}

void dc_hdf5_start(void) {
    /* HDF5's exit handler crashes on a file that could not be closed, as on a full disk. */
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
}

static hid_t file_access(void) {
    dc_hdf5_start();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    H5Pset_file_locking(access, false, true); /* fails on some Lustre and NFS mounts */
#endif
    return access;
}

dc_status dc_hdf5_open(dc_hdf5_file *file, const char *path, dc_error *error) {
    hid_t access = file_access();
    *file = (dc_hdf5_file){.id = H5Fopen(dc_input_location(path), H5F_ACC_RDONLY, access),
                           .name = path};
    if (file->id < 0)
        dc_error_set(error, DC_REFUSED, "%s is cut short or damaged (HDF5 says: %s); copy it again",
                     path, dc_hdf5_last_cause().text);
    H5Pclose(access);
    return file->id < 0 ? DC_REFUSED : DC_OK;
}

static dc_status cannot_write(const dc_hdf5_file *file, dc_error *error) {
    const int number = errno;
    const dc_hdf5_cause cause = dc_hdf5_last_cause();
    return dc_fail(error, "cannot write %s: %s", file->name,
                   number        ? strerror(number)
                   : *cause.text ? cause.text
                                 : "HDF5 failed");
}

dc_status dc_hdf5_create(dc_hdf5_file *file, const char *path, const char *name, int64_t user_block,
                         dc_error *error) {
    hid_t access = file_access(), creation = H5Pcreate(H5P_FILE_CREATE);
    if (user_block) {
        H5Pset_userblock(creation, (hsize_t)user_block);
        H5Pset_alignment(access, 1, 8);
    }
    H5Pset_obj_track_times(creation, false);
    errno = 0;
    *file = (dc_hdf5_file){.id = H5Fcreate(path, H5F_ACC_TRUNC, creation, access), .name = name};
    dc_status status = file->id < 0 ? cannot_write(file, error) : DC_OK;
    H5Pclose(creation);
    H5Pclose(access);
    return status;
}

dc_status dc_hdf5_close(dc_hdf5_file *file, dc_error *error) {
    if (H5Fclose(file->id) < 0 || file->failed)
        return cannot_write(file, error);
    return error->status;
}

hid_t dc_hdf5_group(hid_t parent, const char *name) {
    return H5Gopen2(parent, name, H5P_DEFAULT);
}

hid_t dc_hdf5_dataset(hid_t parent, const char *name) {
    return H5Dopen2(parent, name, H5P_DEFAULT);
}

/* Returns the attribute's length: 0 if it is absent, over `most`, or not of that type. */
static int read_attribute(hid_t object, const char *name, hid_t type, void *values, int most) {
    hid_t attribute = object < 0 ? -1 : H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0)
        return 0;
    hid_t space = H5Aget_space(attribute);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    if (count < 0 || count > most || H5Aread(attribute, type, values) < 0)
        count = 0;
    H5Sclose(space);
    H5Aclose(attribute);
    return (int)count;
}

int dc_hdf5_numbers(hid_t object, const char *name, double *values, int most) {
    return read_attribute(object, name, H5T_NATIVE_DOUBLE, values, most);
}

double dc_hdf5_number(hid_t object, const char *name, double otherwise) {
    double values[3];
    return dc_hdf5_numbers(object, name, values, DC_COUNT(values)) ? values[0] : otherwise;
}

static hid_t text_type(size_t size) {
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    return type;
}

bool dc_hdf5_text(hid_t object, const char *name, char *text, size_t size) {
    hid_t type = text_type(size);
    const bool read = read_attribute(object, name, type, text, 1);
    H5Tclose(type);
    return read;
}

hid_t dc_hdf5_native(char kind, int width) {
    const hid_t with_sign[] = {H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32,
                               H5T_NATIVE_INT64};
    const hid_t without[] = {H5T_NATIVE_UINT8, H5T_NATIVE_UINT16, H5T_NATIVE_UINT32,
                             H5T_NATIVE_UINT64};
    if (kind == 'f')
        return dc_hdf5_real(width == 4 ? DC_SINGLE : DC_DOUBLE);
    return (kind == 'u' ? without : with_sign)[__builtin_ctz((unsigned)width)];
}

/* A filter may shrink a chunk to almost nothing, so chunks are counted and not weighed. */
static bool has_every_chunk(hid_t dataset, hid_t space, hid_t creation,
                            const dc_hdf5_shape *shape) {
    hsize_t chunk[H5S_MAX_RANK], held = 0;
    if (H5Pget_chunk(creation, H5S_MAX_RANK, chunk) != shape->dimensions)
        return false;
    int64_t chunks = 1;
    for (int axis = 0; axis < shape->dimensions; axis++)
        chunks = dc_size_product(chunks,
                                 dc_ceil_div(shape->extent[axis], dc_max(1, (int64_t)chunk[axis])));
    return !chunks || (H5Dget_num_chunks(dataset, space, &held) >= 0 && held >= (hsize_t)chunks);
}

dc_hdf5_shape dc_hdf5_shape_of(hid_t dataset) {
    hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
    hid_t creation = H5Dget_create_plist(dataset);
    hsize_t extent[H5S_MAX_RANK], maximum[H5S_MAX_RANK];
    dc_hdf5_shape shape = {.dimensions = H5Sget_simple_extent_dims(space, extent, maximum),
                           .integer = H5Tget_class(type) == H5T_INTEGER};
    shape.null = H5Sget_simple_extent_type(space) == H5S_NULL;
    shape.is_unsigned = shape.integer && H5Tget_sign(type) == H5T_SGN_NONE;
    shape.numeric = shape.integer || H5Tget_class(type) == H5T_FLOAT;
    shape.decodable = H5Pall_filters_avail(creation) > 0;
    int64_t bytes = shape.width = (int64_t)H5Tget_size(type);
    for (int axis = 0; axis < shape.dimensions; axis++) {
        shape.extent[axis] = extent[axis] > INT64_MAX ? INT64_MAX : (int64_t)extent[axis];
        bytes = dc_size_product(bytes, shape.extent[axis]);
        shape.damaged |= extent[axis] > maximum[axis];
    }
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_CHUNKED) {
        shape.stored = has_every_chunk(dataset, space, creation, &shape);
    } else {
        const int64_t stored = (int64_t)H5Dget_storage_size(dataset);
        shape.stored = layout == H5D_VIRTUAL || bytes <= stored;
        shape.damaged |= shape.numeric && stored && !shape.stored;
    }
    shape.stored &= !shape.damaged;
    H5Pclose(creation);
    H5Tclose(type);
    H5Sclose(space);
    return shape;
}

dc_status dc_hdf5_read_slab(const dc_hdf5_file *file, hid_t dataset, const dc_range *ranges,
                            int axes, hid_t type, void *to, dc_error *error) {
    DC_TRY(dc_hdf5_check_sources(file, dataset, axes ? ranges : NULL, NULL, error));
    hsize_t start[H5S_MAX_RANK] = {0}, count[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    const int dimensions = H5Sget_simple_extent_dims(space, count, NULL);
    for (int axis = 0; axis < axes; axis++) {
        start[axis] = (hsize_t)ranges[axis].first;
        count[axis] = (hsize_t)ranges[axis].count;
    }
    if (dimensions > 0)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, count, NULL);
    /* With memory of another shape than the selection, HDF5 maps chunks one value at a time. */
    hid_t memory = H5Screate_simple(dimensions, count, NULL);
    if (H5Dread(dataset, type, memory, space, H5P_DEFAULT, to) < 0) {
        const dc_hdf5_cause cause = dc_hdf5_last_cause();
        char name[256] = "";
        H5Iget_name(dataset, name, sizeof name);
        dc_error_set(error, DC_REFUSED, "%s: %s cannot be read (HDF5 says: %s)", file->name, name,
                     cause.text);
    }
    H5Sclose(memory);
    H5Sclose(space);
    return error->status;
}

hid_t dc_hdf5_add_group(dc_hdf5_file *file, const char *name) {
    hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_obj_track_times(creation, false);
    hid_t group = H5Gcreate2(file->id, name, H5P_DEFAULT, creation, H5P_DEFAULT);
    file->failed |= group < 0;
    H5Pclose(creation);
    return group;
}

void dc_hdf5_add_attribute(dc_hdf5_file *file, hid_t object, const char *name, hid_t type,
                           const void *values, int count) {
    hsize_t length = (hsize_t)count;
    hid_t space = count ? H5Screate_simple(1, &length, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    file->failed |= H5Awrite(attribute, type, values) < 0;
    file->failed |= H5Aclose(attribute) < 0;
    H5Sclose(space);
}

void dc_hdf5_add_real(dc_hdf5_file *file, hid_t object, const char *name, double value) {
    dc_hdf5_add_attribute(file, object, name, H5T_NATIVE_DOUBLE, &value, 0);
}

void dc_hdf5_add_text(dc_hdf5_file *file, hid_t object, const char *name, const char *text) {
    hid_t type = text_type(strlen(text) + 1);
    dc_hdf5_add_attribute(file, object, name, type, text, 0);
    H5Tclose(type);
}

int64_t dc_hdf5_add_dataset(dc_hdf5_file *file, hid_t group, const char *name, hid_t type,
                            int dimensions, const int64_t *extent) {
    hsize_t sizes[H5S_MAX_RANK];
    for (int axis = 0; axis < dimensions; axis++)
        sizes[axis] = (hsize_t)extent[axis];
    hid_t space = H5Screate_simple(dimensions, sizes, NULL);
    hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
    hid_t dataset = H5Dcreate2(group, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    haddr_t offset = H5Sget_simple_extent_npoints(space) ? H5Dget_offset(dataset) : 0;
    file->failed |= offset == HADDR_UNDEF;
    file->failed |= H5Dclose(dataset) < 0;
    H5Pclose(creation);
    H5Sclose(space);
    return (int64_t)offset;
}
