/* Where a variable of a netCDF 3 file ends. The library reads zeros beyond the end of a file that
 * was cut short, and tells no offsets. But it tells all that the header holds before each offset.
 */
#include "io/arrays/netcdf.h"
#include "io/scalar.h"

#include <netcdf.h>

/* In the header, a count or a size takes `word` bytes, and each tag or type 4. */
typedef struct {
    int file;
    int64_t word;
} classic_header;

static int64_t padded(int64_t bytes) {
    return dc_size_product(dc_ceil_div(bytes, 4), 4);
}

static int64_t name_bytes(classic_header header, const char *name) {
    return header.word + padded((int64_t)strlen(name));
}

static int64_t type_bytes(int file, nc_type type) {
    size_t size = 0;
    nc_inq_type(file, type, NULL, &size);
    return (int64_t)size;
}

static int64_t attribute_list_bytes(classic_header header, int variable) {
    int64_t bytes = 4 + header.word;
    char name[NC_MAX_NAME + 1];
    for (int i = 0; !nc_inq_attname(header.file, variable, i, name); i++) {
        nc_type type = NC_CHAR;
        size_t count = 0;
        nc_inq_att(header.file, variable, name, &type, &count);
        bytes += name_bytes(header, name) + 4 + header.word +
                 padded((int64_t)count * type_bytes(header.file, type));
    }
    return bytes;
}

/* Of one record, for a variable along the unlimited dimension, which `records` then counts. */
static int64_t slab_bytes(int file, int variable, int64_t *records) {
    int dimensions = 0, dimension[NC_MAX_VAR_DIMS], unlimited = -1;
    nc_type type = NC_CHAR;
    nc_inq_unlimdim(file, &unlimited);
    nc_inq_var(file, variable, NULL, &type, &dimensions, dimension, NULL);
    int64_t bytes = type_bytes(file, type);
    *records = -1;
    for (int axis = 0; axis < dimensions; axis++) {
        size_t length = 0;
        nc_inq_dimlen(file, dimension[axis], &length);
        if (dimension[axis] == unlimited)
            *records = (int64_t)(length & INT64_MAX);
        else
            bytes = dc_size_product(bytes, (int64_t)(length & INT64_MAX));
    }
    return bytes;
}

static int64_t saturating_sum(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* A lone variable's records have no padding between them. */
static int64_t record_bytes(int file) {
    int variables = 0, along = 0;
    int64_t all = 0, last = 0, records;
    nc_inq_nvars(file, &variables);
    for (int variable = 0; variable < variables; variable++) {
        const int64_t bytes = slab_bytes(file, variable, &records);
        if (records < 0)
            continue;
        all = saturating_sum(all, padded(last = bytes));
        along++;
    }
    return along == 1 ? last : all;
}

int64_t dc_netcdf_classic_end(const dc_input *input, int file, int wanted, dc_error *error) {
    const int version = input->head[3], offset_bytes = version == 1 ? 4 : 8;
    const classic_header header = {file, version == 5 ? 8 : 4};
    char name[NC_MAX_NAME + 1];
    int64_t at = 4 + header.word + 4 + header.word, records;
    for (int dimension = 0; !nc_inq_dimname(file, dimension, name); dimension++)
        at += name_bytes(header, name) + header.word;
    at += attribute_list_bytes(header, NC_GLOBAL) + 4 + header.word;
    for (int variable = 0, dimensions = 0; variable <= wanted; variable++) {
        nc_inq_var(file, variable, name, NULL, &dimensions, NULL, NULL);
        at += name_bytes(header, name) + (1 + dimensions) * header.word +
              attribute_list_bytes(header, variable) + 4 + header.word + offset_bytes;
    }
    char stored[8];
    if (dc_input_read(input, at - offset_bytes, stored, offset_bytes, error))
        return 0;
    const int64_t begin =
        (int64_t)(dc_load_unsigned(stored, offset_bytes, !DC_HOST_IS_BIG_ENDIAN) & INT64_MAX);
    const int64_t end = saturating_sum(begin, slab_bytes(file, wanted, &records));
    return records < 0 ? end
           : records   ? saturating_sum(end, dc_size_product(records - 1, record_bytes(file)))
                       : 0;
}
