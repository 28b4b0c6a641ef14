#include "io/arrays/netcdf.h"

#include "io/hdf5.h"
#include "io/modules.h"

static const dc_netcdf_module *load(const char *path, dc_error *error) {
    dc_hdf5_start();
    return dc_load_format((dc_format_module){"netcdf", "netCDF (libnetcdf-dev)"}, path, "netCDF",
                          error);
}

static bool is_classic(const dc_input *input) {
    return dc_input_starts_with(input, "CDF\x01") || dc_input_starts_with(input, "CDF\x02") ||
           dc_input_starts_with(input, "CDF\x05");
}

static bool is_marked(hid_t file) {
    return H5Aexists(file, "_NCProperties") > 0 || H5Aexists(file, "_nc3_strict") > 0;
}

/* netCDF may have the file open for another variable. HDF5 then refuses to open it with our own
 * settings. */
static bool is_open_as_netcdf(const dc_input *input) {
    const ssize_t count = H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE);
    DC_SCOPED_ARENA(arena);
    hid_t *files = dc_arena_alloc(&arena, count, sizeof *files, &(dc_error){0});
    const ssize_t listed =
        files ? H5Fget_obj_ids(H5F_OBJ_ALL, H5F_OBJ_FILE, (size_t)count, files) : 0;
    for (ssize_t i = 0; i < listed; i++) {
        dc_path name;
        if (H5Fget_name(files[i], name.text, sizeof name.text) > 0 &&
            dc_same_file(name.text, dc_input_alias(input).text))
            return is_marked(files[i]);
    }
    return false;
}

static bool is_netcdf(const dc_input *input) {
    dc_hdf5_file file;
    dc_error ignored = {0};
    if (is_classic(input))
        return true;
    if (!dc_hdf5_recognise(input))
        return false;
    if (dc_hdf5_open(&file, input->path, &ignored))
        return is_open_as_netcdf(input);
    const bool marked = is_marked(file.id);
    dc_hdf5_close(&file, &ignored);
    return marked;
}

static dc_status open_netcdf(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    const dc_netcdf_module *module = load(part->path, &team->error);
    return module ? module->open(part, &team->error) : team->error.status;
}

const dc_array_reader dc_netcdf_reader = {"netCDF", is_netcdf, open_netcdf, .has_members = true};

int64_t dc_netcdf_plan(const dc_shared_file *shared, const dc_shape *shape, dc_number_type type,
                       dc_error *error) {
    const dc_netcdf_module *module = load(shared->path, error);
    dc_hdf5_file file;
    if (!module || module->lay_out(shared, shape, type, error) || !dc_shape_bytes(shape, 1) ||
        dc_hdf5_open(&file, shared->draft, error))
        return 0;
    const haddr_t offset = H5Dget_offset(dc_hdf5_dataset(file.id, DC_NETCDF_VARIABLE));
    if (offset == HADDR_UNDEF)
        dc_error_set(error, DC_FAILED, "cannot write %s: netCDF made no room for the numbers",
                     shared->path);
    dc_hdf5_close(&file, error);
    return error->status ? 0 : (int64_t)offset;
}
