/* Finds and reads a dataset. Contiguous numbers are read with pread, which any thread may call. */
#include "io/arrays/hdf5_array.h"
#include "io/scalar.h"

#include <stdio.h>

enum { MOST_VISITED = 100000 };

typedef struct {
    dc_members members;
    dc_hdf5_listing listing;
    int visited;
} search;

/* A soft link is a second name of something that is listed anyway. What does not open is listed, so
 * that its fault is reported. */
static herr_t offer(hid_t root, const char *name, const H5L_info_t *link, void *argument) {
    search *search = argument;
    if (link->type != H5L_TYPE_SOFT) {
        hid_t object = H5Oopen(root, name, H5P_DEFAULT);
        const dc_member_role role =
            object < 0 ? DC_MAIN_MEMBER : search->listing.role(object, name);
        if (role != DC_PASSED_OVER)
            dc_members_offer(&search->members, name, role == DC_AUXILIARY_MEMBER);
        H5Oclose(object);
    }
    return ++search->visited > MOST_VISITED;
}

/* Refuses if some link along the path exists, and what it leads to does not open. */
static dc_status check_path(const dc_hdf5_array *open, dc_error *error) {
    char path[sizeof open->name];
    for (size_t end = 1; end <= strlen(open->name); end++) {
        if (open->name[end] && open->name[end] != '/')
            continue;
        snprintf(path, sizeof path, "%.*s", (int)end, open->name);
        if (H5Lexists(open->file.id, path, H5P_DEFAULT) <= 0)
            break;
        hid_t object = H5Oopen(open->file.id, path, H5P_DEFAULT);
        if (object < 0)
            return dc_refuse(error, "%s: /%s cannot be read (HDF5 says: %s)", open->file.name, path,
                             dc_hdf5_last_cause().text);
        H5Oclose(object);
    }
    return DC_OK;
}

static dc_status open_named(dc_hdf5_array *open, const char *name, dc_hdf5_listing listing,
                            dc_error *error) {
    snprintf(open->name, sizeof open->name, "%s", name);
    open->dataset = H5Oopen(open->file.id, name, H5P_DEFAULT);
    if (open->dataset < 0)
        return check_path(open, error);
    if (listing.role(open->dataset, name) == DC_PASSED_OVER)
        open->dataset = -1;
    return DC_OK;
}

static void close_dataset(dc_team *team, dc_array_part *part) {
    dc_hdf5_array *open = part->state;
    H5Oclose(open->dataset); /* it may lie in another file */
    dc_hdf5_close(&open->file, &(dc_error){0});
}

dc_hdf5_array *dc_hdf5_array_find(dc_array_part *part, dc_hdf5_listing listing, dc_error *error) {
    dc_hdf5_array *open = dc_arena_alloc(&part->arena, 1, sizeof *open, error);
    if (!open || dc_hdf5_open(&open->file, part->path, error))
        return NULL;
    open->dataset = -1;
    part->state = open;
    part->close = close_dataset;
    if (part->member && open_named(open, dc_wanted_member(part), listing, error))
        return NULL;
    if (open->dataset >= 0)
        return open;
    search search = {{part, listing.noun}, listing};
    if (H5Lvisit(open->file.id, H5_INDEX_NAME, H5_ITER_INC, offer, &search) < 0)
        dc_error_set(error, DC_REFUSED, "%s is damaged (HDF5 says: %s); copy it again", part->path,
                     dc_hdf5_last_cause().text);
    if (error->status || dc_members_choose(&search.members, error) ||
        open_named(open, search.members.chosen, listing, error))
        return NULL;
    return open;
}

static dc_status read_box(dc_array_part *part, const dc_range *box, void *to, dc_error *error) {
    const dc_hdf5_array *open = part->state;
    const int dimensions = part->shape.dimensions;
    dc_range ranges[DC_MOST_DIMENSIONS];
    for (int axis = 0; axis < dimensions; axis++)
        ranges[axis] = box[part->fortran ? dimensions - 1 - axis : axis];
    return dc_hdf5_read_slab(&open->file, open->dataset, ranges, dimensions, open->type, to, error);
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
    if (!raw && type->width != 4)
        type->width = 8;
    return raw;
}

/* Reopens the dataset with a cache for one chunk, so that tiles within it decompress it once. */
static void note_chunks(dc_hdf5_array *open, hid_t creation, dc_array_part *part) {
    hsize_t sides[H5S_MAX_RANK];
    dc_shape chunk = {H5Pget_chunk(creation, H5S_MAX_RANK, sides)};
    for (int axis = 0; axis < chunk.dimensions; axis++)
        chunk.extent[axis] = (int64_t)sides[part->fortran ? chunk.dimensions - 1 - axis : axis];
    dc_part_set_chunks(part, &chunk);
    const int64_t bytes = dc_shape_bytes(&chunk, part->type.width);
    if (bytes <= DC_MIB)
        return;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)bytes,
                       H5D_CHUNK_CACHE_W0_DEFAULT);
    H5Dclose(open->dataset);
    open->dataset = H5Dopen2(open->file.id, open->name, access);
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

/* A link may lead into another file, of any name. */
static unsigned long file_number(hid_t object) {
#if H5_VERSION_GE(1, 12, 0)
    H5O_info2_t about = {0};
    H5Oget_info3(object, &about, H5O_INFO_BASIC);
#else
    H5O_info_t about = {0};
    H5Oget_info2(object, &about, H5O_INFO_BASIC);
#endif
    return about.fileno;
}

dc_status dc_hdf5_array_describe(dc_array_part *part, dc_ledger *ledger, dc_error *error) {
    dc_hdf5_array *open = part->state;
    DC_TRY(dc_hdf5_check_sources(&open->file, open->dataset, NULL, ledger, error));
    const dc_hdf5_shape shape = dc_hdf5_shape_of(open->dataset);
    const bool raw = describe_type(open->dataset, &part->type);
    if (!part->type.kind || shape.dimensions < 0 || shape.null)
        return dc_refuse(error,
                         "%s: /%s holds complex numbers, records, text or nothing; save an array "
                         "of plain real numbers",
                         part->path, open->name);
    part->shape.dimensions = shape.dimensions;
    part->fortran &= shape.dimensions > 1;
    for (int axis = 0; axis < shape.dimensions; axis++)
        part->shape.extent[axis] = shape.extent[part->fortran ? shape.dimensions - 1 - axis : axis];
    if (shape.damaged)
        return dc_refuse(
            error,
            "%s is damaged: /%s has the shape %s, which exceeds its own maximum or its "
            "storage; copy it again",
            part->path, open->name, dc_say_shape(&part->shape).text);
    const haddr_t offset = H5Dget_offset(open->dataset);
    if (raw && offset != HADDR_UNDEF && shape.stored &&
        file_number(open->dataset) == file_number(open->file.id)) {
        part->offset = (int64_t)offset;
        part->read = dc_raw_read;
        return dc_raw_check(part, error);
    }
    hid_t creation = H5Dget_create_plist(open->dataset);
    check_filters(creation, part->path, error);
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        note_chunks(open, creation, part);
    H5Pclose(creation);
    open->type = dc_hdf5_native(part->type.kind, part->type.width);
    part->type.swap = false;
    part->main_thread_only = true;
    part->read = dc_read_boxes;
    part->read_box = read_box;
    return error->status;
}

void dc_hdf5_array_release(dc_array_part *part) {
    if (part->read_box)
        return;
    close_dataset(NULL, part);
    part->close = NULL;
}
