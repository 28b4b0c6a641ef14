/* The other files that hold a dataset's values: the target of a link, raw files, and the sources of
 * a virtual dataset. */
#include "base/words.h"
#include "io/hdf5.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DEEPEST_NESTING = 8 };

typedef struct {
    const dc_hdf5_file *file; /* that the user gave */
    dc_ledger *ledger;
    dc_error *error;
} search;

static dc_path file_of(hid_t object) {
    dc_path path = {""};
    H5Fget_name(object, path.text, sizeof path.text);
    return path;
}

static bool exists(dc_path *found, dc_path candidate) {
    *found = candidate;
    dc_refresh_path(candidate.text);
    return !access(candidate.text, F_OK);
}

/* Looks where HDF5 does, in the same order. */
static bool find_source(const char *home, const char *name, dc_path *found) {
    static const char origin[] = "${ORIGIN}";
    if (!strcmp(name, "."))
        return exists(found, dc_path_printf("%s", home));
    if (*name == '/' && exists(found, dc_path_printf("%s", name)))
        return true;
    name = *name == '/' ? dc_name_of(name) : name;
    const dc_path folder = dc_folder_of(home);
    for (const char *prefix = getenv("HDF5_VDS_PREFIX"); prefix && *prefix;) {
        const bool relative = !strncmp(prefix, origin, strlen(origin));
        prefix += relative ? strlen(origin) : 0;
        const int length = (int)strcspn(prefix, ":");
        if (exists(found, dc_path_printf("%s%s%.*s/%s", relative ? folder.text : "",
                                         relative ? "/" : "", length, prefix, name)))
            return true;
        prefix += length + !!prefix[length];
    }
    return exists(found, dc_path_printf("%s/%s", folder.text, name)) ||
           exists(found, dc_path_printf("%s", name)) ||
           exists(found,
                  dc_path_printf("%s/%s", dc_folder_of(dc_resolve_path(home).text).text, name));
}

/* Makes %% a percent sign. False for a name with %b, which stands for as many files as exist. */
static bool is_one_name(char *name) {
    char *to = name;
    for (const char *at = name; *at; at++) {
        if (*at == '%' && *++at != '%')
            return false;
        *to++ = *at;
    }
    *to = '\0';
    return true;
}

/* With the properties that HDF5 will use, so that this fails whenever HDF5 would. */
static hid_t open_source(hid_t parent, const char *path, dc_hdf5_cause *cause) {
    hid_t access = H5Fget_access_plist(parent);
    H5Pset_fclose_degree(access, H5F_CLOSE_WEAK);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    *cause = dc_hdf5_last_cause();
    H5Pclose(access);
    return file;
}

/* Whether the source has all the values that the mapping takes. One without an end takes what
 * there is. */
static bool is_large_enough(hid_t source, hid_t creation, size_t mapping, hid_t filled) {
    hid_t taken = H5Pget_virtual_srcspace(creation, mapping), held = H5Dget_space(source);
    hsize_t low[H5S_MAX_RANK], high[H5S_MAX_RANK], extent[H5S_MAX_RANK];
    const int dimensions = H5Sget_simple_extent_dims(held, extent, NULL);
    bool enough = true;
    if (H5Sget_select_type(taken) == H5S_SEL_ALL)
        enough = H5Sget_simple_extent_npoints(held) >= H5Sget_select_npoints(filled);
    else if (H5Sget_select_bounds(taken, low, high) >= 0) {
        enough = dimensions == H5Sget_simple_extent_ndims(taken);
        for (int axis = 0; enough && axis < dimensions; axis++)
            enough = high[axis] == H5S_UNLIMITED || high[axis] < extent[axis];
    }
    H5Sclose(held);
    H5Sclose(taken);
    return enough;
}

static bool fills_some_of(hid_t filled, const dc_range *rows) {
    hsize_t low[H5S_MAX_RANK] = {0}, high[H5S_MAX_RANK] = {H5S_UNLIMITED};
    return !rows || H5Sget_select_bounds(filled, low, high) < 0 ||
           (low[0] < (hsize_t)dc_range_end(*rows) && high[0] >= (hsize_t)rows->first);
}

static void check_dataset(const search *search, hid_t dataset, const dc_range *rows, int depth);

// NOLINTNEXTLINE(misc-no-recursion)
static void check_mapping(const search *search, hid_t dataset, hid_t creation, size_t mapping,
                          hid_t filled, int depth) {
    dc_path name = {""}, member = {""}, path;
    H5Pget_virtual_filename(creation, mapping, name.text, sizeof name.text - 1);
    H5Pget_virtual_dsetname(creation, mapping, member.text, sizeof member.text - 1);
    if (!is_one_name(name.text) || !is_one_name(member.text))
        return;
    if (!find_source(file_of(dataset).text, name.text, &path)) {
        dc_error_set(search->error, DC_REFUSED,
                     "%s takes values from %s, which is missing; put it beside that file",
                     search->file->name, name.text);
        return;
    }
    dc_hdf5_cause cause;
    hid_t file = strcmp(name.text, ".") != 0 ? open_source(search->file->id, path.text, &cause)
                                             : dc_hdf5_group(dataset, "/");
    hid_t source = file < 0 ? -1 : dc_hdf5_dataset(file, member.text);
    if (file >= 0 && source < 0)
        cause = dc_hdf5_last_cause();
    if (source < 0)
        dc_error_set(search->error, DC_REFUSED,
                     "%s takes values from %s in %s, which cannot be read (HDF5 says: %s)",
                     search->file->name, member.text, path.text, cause.text);
    else if (!is_large_enough(source, creation, mapping, filled))
        dc_error_set(search->error, DC_REFUSED,
                     "%s takes more values from %s in %s than there are; copy that file again",
                     search->file->name, member.text, path.text);
    else
        check_dataset(search, source, NULL, depth + 1);
    H5Dclose(source);
    H5Idec_ref(file);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void check_dataset(const search *search, hid_t dataset, const dc_range *rows, int depth) {
    dc_ledger_add_input(search->ledger, file_of(dataset).text, search->error);
    hid_t creation = H5Dget_create_plist(dataset);
    dc_path raw = {""};
    for (int i = 0; i < H5Pget_external_count(creation); i++)
        if (H5Pget_external(creation, (unsigned)i, sizeof raw - 1, raw.text, NULL, NULL) >= 0)
            dc_ledger_add_input(search->ledger, raw.text, search->error);
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        H5Pget_virtual_count(creation, &mappings);
    if (mappings && depth == DEEPEST_NESTING)
        dc_error_set(search->error, DC_REFUSED,
                     "%s: its virtual datasets form a ring, or are nested more than %d deep",
                     search->file->name, DEEPEST_NESTING);
    for (size_t i = 0; i < mappings && !search->error->status; i++) {
        hid_t filled = H5Pget_virtual_vspace(creation, i);
        if (fills_some_of(filled, rows))
            check_mapping(search, dataset, creation, i, filled, depth);
        H5Sclose(filled);
    }
    H5Pclose(creation);
}

dc_status dc_hdf5_check_sources(const dc_hdf5_file *file, hid_t dataset, const dc_range *rows,
                                dc_ledger *ledger, dc_error *error) {
    check_dataset(&(search){file, ledger, error}, dataset, rows, 0);
    return error->status;
}
