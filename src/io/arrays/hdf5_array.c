/* A dataset of an HDF5 file. Contiguous numbers are read with pread, which any thread may call. */
#include "base/words.h"
#include "io/arrays/part.h"
#include "io/hdf5.h"
#include "io/scalar.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_LISTED = 20, MOST_VISITED = 100000 };

typedef struct {
    dc_hdf5_file file;
    hid_t dataset;
} open_dataset;

typedef struct {
    int count, visited;
    char first[1024], list[1024];
} listing;

static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *argument) {
    listing *found = argument;
    hid_t dataset = link->type == H5L_TYPE_HARD ? dc_hdf5_dataset(root, name) : -1;
    if (dataset >= 0) {
        H5Dclose(dataset);
        if (!found->count)
            snprintf(found->first, sizeof found->first, "/%s", name);
        if (++found->count <= MOST_LISTED)
            dc_append(found->list, sizeof found->list, "%s/%s", *found->list ? ", " : "", name);
    }
    return ++found->visited > MOST_VISITED;
}

static dc_status find_dataset(open_dataset *open, const char *name, dc_error *error) {
    open->dataset = name ? dc_hdf5_dataset(open->file.id, name) : -1;
    if (open->dataset >= 0)
        return DC_OK;
    listing found = {0};
    H5Lvisit(open->file.id, H5_INDEX_NAME, H5_ITER_INC, list_dataset, &found);
    const char *path = open->file.name, *more = found.count > MOST_LISTED ? ", ..." : "";
    if (!found.count)
        return dc_refuse(error, "%s holds no dataset", path);
    if (name)
        return dc_refuse(error, "%s has no dataset %s; it has %s%s", path, name, found.list, more);
    if (found.count > 1)
        return dc_refuse(error, "%s holds %d datasets: %s%s; name one, as in %s:%s", path,
                         found.count, found.list, more, path, found.first);
    open->dataset = dc_hdf5_dataset(open->file.id, found.first);
    return DC_OK;
}

/* Adds to the selection the columns from `first` on that make one rectangle, and returns how many.
 */
static int64_t select_run(hid_t space, const dc_shape *shape, dc_range rows, int64_t first,
                          int64_t end) {
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)rows.first},
            count[H5S_MAX_RANK] = {(hsize_t)rows.count};
    int64_t inner = 1, taken = 1;
    bool whole = true; /* the later axes are all taken whole */
    for (int axis = shape->dimensions - 1; axis > 0; inner *= shape->extent[axis--]) {
        int64_t at = first / inner % shape->extent[axis];
        int64_t along =
            whole ? dc_max(1, dc_min(shape->extent[axis] - at, (end - first) / inner)) : 1;
        start[axis] = (hsize_t)at;
        count[axis] = (hsize_t)along;
        taken *= along;
        whole &= along == shape->extent[axis];
    }
    H5Sselect_hyperslab(space, H5S_SELECT_OR, start, NULL, count, NULL);
    return taken;
}

/* Reads into a buffer of the stored type first, so that rounding and overflow are noticed. */
static dc_status read_through_library(dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                                      dc_error *error) {
    const open_dataset *open = part->state;
    const dc_number_type type = {
        part->type.kind,
        part->type.kind == 'f' && part->type.width <= 4 ? (int)dc_real_bytes(to.precision) : 8,
        false};
    const bool direct = type.kind == 'f' && type.width == dc_real_bytes(to.precision) &&
                        to.stride == rectangle.columns.count;
    DC_SCOPED_ARENA(arena);
    char *buffer =
        direct ? to.reals : dc_arena_alloc(&arena, dc_rectangle_size(rectangle), type.width, error);
    hid_t space = H5Dget_space(open->dataset);
    if (part->shape.dimensions)
        H5Sselect_none(space);
    for (int64_t column = rectangle.columns.first;
         part->shape.dimensions && column < dc_range_end(rectangle.columns);)
        column += select_run(space, &part->shape, rectangle.rows, column,
                             dc_range_end(rectangle.columns));
    if (buffer)
        dc_hdf5_read_selection(&open->file, open->dataset, space,
                               dc_hdf5_native(type.kind, type.width), buffer, error);
    for (int64_t row = 0; !direct && !error->status && row < rectangle.rows.count; row++)
        dc_decode_numbers(part, type, buffer + row * rectangle.columns.count * type.width,
                          rectangle.columns.count, dc_rows_at(to, row, 0));
    H5Sclose(space);
    return error->status;
}

static void close_dataset(dc_team *team, dc_array_part *part) {
    dc_hdf5_close(&((open_dataset *)part->state)->file, &(dc_error){0});
}

/* Whether dc_raw_read understands the stored numbers. h5py keeps bools as an enumeration. */
static bool describe_type(hid_t dataset, dc_number_type *type) {
    hid_t stored = H5Dget_type(dataset);
    hid_t base = H5Tget_class(stored) == H5T_ENUM ? H5Tget_super(stored) : H5Tcopy(stored);
    H5T_class_t class = H5Tget_class(base);
    *type = (dc_number_type){.kind = (char)(class == H5T_FLOAT                  ? 'f'
                                            : class != H5T_INTEGER              ? 0
                                            : H5Tget_sign(base) == H5T_SGN_NONE ? 'u'
                                                                                : 'i'),
                             .width = (int)dc_min((int64_t)H5Tget_size(base), 64),
                             .swap = (H5Tget_order(base) == H5T_ORDER_BE) != DC_HOST_IS_BIG_ENDIAN};
    H5Tset_order(base, H5T_ORDER_LE);
    const hid_t plain[] = {H5T_IEEE_F32LE, H5T_IEEE_F64LE, H5T_STD_I8LE, H5T_STD_I16LE,
                           H5T_STD_I32LE,  H5T_STD_I64LE,  H5T_STD_U8LE, H5T_STD_U16LE,
                           H5T_STD_U32LE,  H5T_STD_U64LE};
    bool raw = false;
    for (int i = 0; i < DC_COUNT(plain); i++)
        raw |= H5Tequal(base, plain[i]) > 0;
    H5Tclose(base);
    H5Tclose(stored);
    return raw;
}

/* Reopens the dataset with a cache for one chunk, so that tiles within it decompress it once. */
static void note_chunks(open_dataset *open, hid_t creation, dc_array_part *part) {
    hsize_t chunk[H5S_MAX_RANK];
    int dimensions = H5Pget_chunk(creation, H5S_MAX_RANK, chunk);
    int64_t bytes = part->type.width;
    for (int axis = 0; axis < dimensions; axis++)
        bytes = dc_size_product(bytes, (int64_t)chunk[axis]);
    if (dimensions > 0)
        part->grain_rows = (int64_t)chunk[0];
    if (dimensions > 1 && part->shape.extent[1])
        part->grain_columns = dc_size_product(
            dc_shape_columns(&part->shape) / part->shape.extent[1], (int64_t)chunk[1]);
    char name[1024];
    if (bytes <= DC_MIB || H5Iget_name(open->dataset, name, sizeof name) >= (ssize_t)sizeof name)
        return;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)bytes,
                       H5D_CHUNK_CACHE_W0_DEFAULT);
    H5Dclose(open->dataset);
    open->dataset = H5Dopen2(open->file.id, name, access);
    H5Pclose(access);
}

static void check_filters(hid_t creation, const char *path, dc_error *error) {
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char name[64] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            dc_error_set(
                error, DC_REFUSED,
                "%s is compressed with the filter '%s', which this HDF5 lacks; save it with "
                "gzip, or set HDF5_PLUGIN_PATH",
                path, name);
    }
}

/* Refuses a virtual dataset with a missing source file, which HDF5 would read as zeros. */
static void check_sources(hid_t creation, const char *path, dc_ledger *ledger, dc_error *error) {
    size_t count = 0;
    H5Pget_virtual_count(creation, &count);
    for (size_t i = 0; i < count && !getenv("HDF5_VDS_PREFIX"); i++) {
        char source[PATH_MAX] = "";
        H5Pget_virtual_filename(creation, i, source, sizeof source);
        const dc_path beside = dc_path_printf("%s/%s", dc_folder_of(path).text,
                                              *source == '/' ? dc_name_of(source) : source);
        if (!strchr(source, '%') && access(source, F_OK) && access(beside.text, F_OK))
            dc_error_set(error, DC_REFUSED, "%s takes values from %s, which is missing", path,
                         source);
        dc_ledger_add_input(ledger, source, error);
        dc_ledger_add_input(ledger, beside.text, error);
    }
}

/* A link may lead into another file, and a dataset may keep its values in raw files. */
static void add_other_files(hid_t dataset, const char *home, dc_ledger *ledger, dc_error *error) {
    char path[PATH_MAX] = "";
    dc_ledger_add_input(ledger, home, error);
    hid_t creation = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_external_count(creation); i++)
        if (H5Pget_external(creation, (unsigned)i, sizeof path - 1, path, NULL, NULL) >= 0)
            dc_ledger_add_input(ledger, path, error);
    H5Pclose(creation);
}

static void inspect_storage(open_dataset *open, dc_array_part *part, dc_ledger *ledger,
                            dc_error *error) {
    hid_t creation = H5Dget_create_plist(open->dataset);
    check_filters(creation, part->path, error);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        note_chunks(open, creation, part);
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        check_sources(creation, part->path, ledger, error);
    H5Pclose(creation);
}

dc_status dc_hdf5_array_open(dc_array_part *part, const char *name, dc_ledger *ledger,
                             dc_error *error) {
    open_dataset *open = dc_arena_alloc(&part->arena, 1, sizeof *open, error);
    if (!open || dc_hdf5_open(&open->file, part->path, error))
        return error->status;
    part->state = open;
    part->close = close_dataset;
    DC_TRY(find_dataset(open, name, error));
    char home[PATH_MAX] = "";
    H5Fget_name(open->dataset, home, sizeof home);
    add_other_files(open->dataset, home, ledger, error);
    dc_hdf5_shape shape = dc_hdf5_shape_of(open->dataset);
    bool raw = describe_type(open->dataset, &part->type);
    if (!part->type.kind || shape.dimensions < 0 || shape.null)
        return dc_refuse(error,
                         "%s: the dataset holds complex numbers, records, text or nothing; save "
                         "an array of plain real numbers",
                         part->path);
    part->shape.dimensions = shape.dimensions;
    memcpy(part->shape.extent, shape.extent, (size_t)shape.dimensions * sizeof shape.extent[0]);
    if (H5Aexists(open->dataset, "scale_factor") > 0 ||
        H5Aexists(open->dataset, "add_offset") > 0 ||
        isfinite(dc_hdf5_number(open->dataset, "_FillValue", NAN)))
        part->warning =
            "values are read as stored, without netCDF's scale_factor, add_offset or _FillValue";
    haddr_t offset = H5Dget_offset(open->dataset);
    if (raw && offset != HADDR_UNDEF && shape.stored && !strcmp(home, part->path)) {
        part->offset = (int64_t)offset;
        part->read = dc_raw_read;
        close_dataset(NULL, part);
        part->close = NULL;
        return dc_raw_check(part, error);
    }
    inspect_storage(open, part, ledger, error);
    part->main_thread_only = true;
    part->read = read_through_library;
    return error->status;
}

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
