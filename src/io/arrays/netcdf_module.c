#include "base/words.h"
#include "io/arrays/cf.h"
#include "io/arrays/members.h"
#include "io/arrays/netcdf.h"

#include <errno.h>
#include <inttypes.h>
#include <netcdf.h>
#include <stdio.h>
#include <string.h>

/* The library reads netCDF 3 through a buffer, which by default is one page. */
enum { BUFFER_BYTES = 1 << 16, MOST_LISTED_BYTES = 1 << 14 };

typedef struct {
    int group, id;
} variable;

typedef struct {
    bool is_open;
    int file;
    variable variable;
    int64_t chunk_bytes;
    char name[DC_LONGEST_MEMBER];
} reader;

static dc_status check(int code, const dc_array_part *part, dc_error *error) {
    if (!code)
        return DC_OK;
    return dc_refuse(error, "%s cannot be read (%s%s); %s", part->path,
                     code > 0 ? "netCDF says: " : "", nc_strerror(code),
                     code == NC_ENOFILTER || code == NC_EFILTER
                         ? "save it with zlib, or set HDF5_PLUGIN_PATH"
                         : "if it is cut short or damaged, copy it again");
}

static void read_text(variable variable, const char *name, char *text, size_t size) {
    nc_type type;
    size_t length;
    char *string = NULL;
    if (nc_inq_att(variable.group, variable.id, name, &type, &length))
        return;
    if (type == NC_CHAR && length < size &&
        !nc_get_att_text(variable.group, variable.id, name, text))
        text[length] = '\0';
    if (type == NC_STRING && length == 1 &&
        !nc_get_att_string(variable.group, variable.id, name, &string)) {
        snprintf(text, size, "%s", string ? string : "");
        nc_free_string(1, &string);
    }
}

static bool is_numeric(nc_type type) {
    return type != NC_CHAR && type < NC_STRING;
}

static dc_attribute read_attribute(const void *of, const char *name) {
    const variable *variable = of;
    dc_attribute found = {0};
    nc_type type;
    size_t length;
    if (nc_inq_att(variable->group, variable->id, name, &type, &length))
        return found;
    found.is_real = type == NC_FLOAT || type == NC_DOUBLE;
    found.count = is_numeric(type) ? (int64_t)length : 0;
    if (!found.count)
        read_text(*variable, name, found.text, sizeof found.text);
    else if (found.count <= DC_COUNT(found.value))
        nc_get_att_double(variable->group, variable->id, name, found.value);
    return found;
}

/* The variables that others name as their coordinates and the like, each between spaces. */
static void list_auxiliaries(int group, int variables, char list[MOST_LISTED_BYTES]) {
    static const char *const keys[] = {"coordinates", "bounds", "climatology", "grid_mapping"};
    for (int id = 0; id < variables; id++)
        for (int key = 0; key < DC_COUNT(keys); key++) {
            char names[1024] = "";
            read_text((variable){group, id}, keys[key], names, sizeof names);
            if (*names)
                dc_append(list, MOST_LISTED_BYTES, " %s ", names);
        }
}

static void offer_variables(int group, const char *prefix, dc_members *members) {
    char name[NC_MAX_NAME + 1], auxiliaries[MOST_LISTED_BYTES] = "";
    int variables = 0, dimensions;
    nc_type type;
    nc_inq_nvars(group, &variables);
    list_auxiliaries(group, variables, auxiliaries);
    for (int id = 0; id < variables && !nc_inq_var(group, id, name, &type, &dimensions, NULL, NULL);
         id++) {
        const bool is_coordinate = dimensions == 1 && !nc_inq_dimid(group, name, &(int){0});
        dc_members_offer(members, dc_path_printf("%s%s", prefix, name).text,
                         is_coordinate || type == NC_CHAR || type == NC_STRING ||
                             strstr(auxiliaries, dc_path_printf(" %s ", name).text));
    }
}

// NOLINTNEXTLINE(misc-no-recursion)
static void offer_group(int group, const char *prefix, dc_members *members, dc_error *error) {
    offer_variables(group, prefix, members);
    DC_SCOPED_ARENA(arena);
    int count = 0;
    nc_inq_grps(group, &count, NULL);
    int *inner = dc_arena_alloc(&arena, count, sizeof *inner, error);
    char name[NC_MAX_NAME + 1];
    if (!inner || !count || strlen(prefix) > DC_LONGEST_MEMBER || nc_inq_grps(group, NULL, inner))
        return;
    for (int i = 0; i < count && !nc_inq_grpname(inner[i], name); i++)
        offer_group(inner[i], dc_path_printf("%s%s/", prefix, name).text, members, error);
}

static void close_file(dc_team *team, dc_array_part *part) {
    reader *reader = part->state;
    if (reader->is_open)
        nc_close(reader->file);
    reader->is_open = false;
}

/* By its alias, since the library would take some names for addresses on the network. */
static int open_file(dc_array_part *part) {
    reader *reader = part->state;
    const int code = nc__open(dc_input_alias(&part->input).text, NC_NOWRITE,
                              &(size_t){BUFFER_BYTES}, &reader->file);
    reader->is_open = !code;
    return code;
}

static int find_variable(reader *reader) {
    variable *found = &reader->variable;
    const char *slash = strrchr(reader->name, '/');
    found->group = reader->file;
    const int code =
        slash ? nc_inq_grp_full_ncid(
                    reader->file,
                    dc_path_printf("/%.*s", (int)(slash - reader->name), reader->name).text,
                    &found->group)
              : NC_NOERR;
    return code ? code : nc_inq_varid(found->group, slash ? slash + 1 : reader->name, &found->id);
}

/* With room for one chunk, tiles within it decompress it once. */
static int set_cache(const reader *reader) {
    enum { SLOTS = 521 };
    if (!reader->chunk_bytes)
        return NC_NOERR;
    return nc_set_var_chunk_cache(reader->variable.group, reader->variable.id,
                                  (size_t)dc_max(reader->chunk_bytes, DC_MIB), SLOTS, 0.75F);
}

/* A pattern may stack thousands of files, so each is open only from its first read to its last. */
static dc_status read_box(dc_array_part *part, const dc_range *box, void *to, dc_error *error) {
    reader *reader = part->state;
    if (!reader->is_open) {
        DC_TRY(check(open_file(part), part, error));
        DC_TRY(check(find_variable(reader), part, error));
        DC_TRY(check(set_cache(reader), part, error));
    }
    size_t start[DC_MOST_DIMENSIONS] = {0}, count[DC_MOST_DIMENSIONS] = {1};
    bool is_last = true;
    for (int axis = 0; axis < part->shape.dimensions; axis++) {
        start[axis] = (size_t)box[axis].first;
        count[axis] = (size_t)box[axis].count;
        is_last &= dc_range_end(box[axis]) == part->shape.extent[axis];
    }
    const int code = nc_get_vara(reader->variable.group, reader->variable.id, start, count, to);
    if (is_last && part->follows_another)
        close_file(NULL, part);
    return check(code, part, error);
}

static dc_status describe(dc_array_part *part, dc_error *error) {
    reader *reader = part->state;
    const int group = reader->variable.group, id = reader->variable.id;
    dc_shape *shape = &part->shape;
    int dimension[DC_MOST_DIMENSIONS], storage = NC_CONTIGUOUS;
    nc_type type;
    size_t width, sides[DC_MOST_DIMENSIONS];
    DC_TRY(check(nc_inq_var(group, id, NULL, &type, &shape->dimensions, NULL, NULL), part, error));
    if (!is_numeric(type) || shape->dimensions > DC_MOST_DIMENSIONS)
        return dc_refuse(error, "%s: /%s does not hold plain real numbers, in up to %d dimensions",
                         part->path, reader->name, DC_MOST_DIMENSIONS);
    DC_TRY(check(nc_inq_type(group, type, NULL, &width), part, error));
    DC_TRY(check(nc_inq_vardimid(group, id, dimension), part, error));
    DC_TRY(check(nc_inq_var_chunking(group, id, &storage, sides), part, error));
    const bool has_sign = type == NC_BYTE || type == NC_SHORT || type == NC_INT || type == NC_INT64;
    part->type = (dc_number_type){(char)(type == NC_FLOAT || type == NC_DOUBLE ? 'f'
                                         : has_sign                            ? 'i'
                                                                               : 'u'),
                                  (int)width};
    dc_shape chunk = {shape->dimensions};
    for (int axis = 0; axis < shape->dimensions; axis++) {
        size_t length;
        DC_TRY(check(nc_inq_dimlen(group, dimension[axis], &length), part, error));
        shape->extent[axis] = length > INT64_MAX ? INT64_MAX : (int64_t)length;
        chunk.extent[axis] = storage == NC_CHUNKED ? (int64_t)sides[axis] : 0;
    }
    if (storage == NC_CHUNKED) {
        dc_part_set_chunks(part, &chunk);
        reader->chunk_bytes = dc_shape_bytes(&chunk, part->type.width);
    }
    return check(set_cache(reader), part, error);
}

static dc_status check_size(const dc_array_part *part, dc_error *error) {
    const reader *reader = part->state;
    const int64_t end =
        dc_input_starts_with(&part->input, "CDF")
            ? dc_netcdf_classic_end(&part->input, reader->file, reader->variable.id, error)
            : 0;
    if (end > part->input.size)
        return dc_refuse(error,
                         "%s is cut short: it has %" PRId64 " bytes, and /%s ends at %" PRId64
                         "; copy it again",
                         part->path, part->input.size, reader->name, end);
    return error->status;
}

static dc_status open_variable(dc_array_part *part, dc_error *error) {
    reader *reader = part->state = dc_arena_alloc(&part->arena, 1, sizeof *reader, error);
    if (!reader)
        return error->status;
    part->close = close_file;
    part->read = dc_read_boxes;
    part->read_box = read_box;
    part->main_thread_only = true;
    DC_TRY(check(open_file(part), part, error));
    dc_members members = {part, "variable"};
    offer_group(reader->file, "", &members, error);
    DC_TRY(dc_members_choose(&members, error));
    memcpy(reader->name, members.chosen, sizeof reader->name);
    DC_TRY(check(find_variable(reader), part, error));
    DC_TRY(describe(part, error));
    DC_TRY(check_size(part, error));
    dc_cf_decode(part, (dc_cf_variable){&reader->variable, read_attribute, true}, error);
    if (part->follows_another)
        close_file(NULL, part);
    return error->status;
}

/* NaN as the fill value keeps every number valid. Writing one value makes HDF5 find room for all.
 */
static int define_variable(int file, const dc_shape *shape, nc_type type) {
    int dimension[DC_MOST_DIMENSIONS], id, code = nc_set_fill(file, NC_NOFILL, &(int){0});
    const bool empty = !dc_shape_bytes(shape, 1);
    for (int axis = 0; axis < shape->dimensions && !code; axis++)
        code = nc_def_dim(file, dc_word_printf("dim_%d", axis).text, (size_t)shape->extent[axis],
                          &dimension[axis]);
    code =
        code ? code : nc_def_var(file, DC_NETCDF_VARIABLE, type, shape->dimensions, dimension, &id);
    code = code || empty ? code : nc_def_var_chunking(file, id, NC_CONTIGUOUS, NULL);
    code = code ? code : nc_put_att_double(file, id, "_FillValue", type, 1, &(double){NAN});
    code = code ? code : nc_enddef(file);
    return code || empty
               ? code
               : nc_put_var1_double(file, id, (size_t[DC_MOST_DIMENSIONS]){0}, &(double){0});
}

static dc_status lay_out(const dc_shared_file *shared, const dc_shape *shape, dc_number_type type,
                         dc_error *error) {
    int file;
    errno = 0;
    int code = nc_create(dc_input_alias(&(dc_input){.descriptor = shared->descriptor}).text,
                         NC_NETCDF4 | NC_CLOBBER, &file);
    if (!code) {
        code = define_variable(file, shape,
                               type.kind == 'i'     ? NC_INT64
                               : dc_is_single(type) ? NC_FLOAT
                                                    : NC_DOUBLE);
        const int closing = nc_close(file);
        code = code ? code : closing;
    }
    if (!code)
        return DC_OK;
    return dc_fail(error, "cannot write %s: %s", shared->path,
                   errno == ENOSPC || errno == EDQUOT ? strerror(errno) : nc_strerror(code));
}

const dc_netcdf_module dc_netcdf_functions = {open_variable, lay_out};
