/* Thin wrappers around HDF5, for the main thread only.
 *
 * Files are never written through the library in parallel. One rank lays out contiguous datasets
 * and asks for their offsets; all ranks then write there through a dc_shared_file. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"
#include "io/input.h"
#include "io/ledger.h"

#include <hdf5.h>

/* Closing the file closes all that was opened in it. */
typedef struct {
    hid_t id;
    const char *name; /* for messages */
    bool failed;      /* some write has failed */
} dc_hdf5_file;

/* Whether HDF5's signature stands at the start, or after a user block of any size. */
bool dc_hdf5_recognise(const dc_input *input);

typedef struct {
    char text[256];
} dc_hdf5_cause;

/* HDF5's description of the failure of the call just made. The next call clears it. */
dc_hdf5_cause dc_hdf5_last_cause(void);

/* Prepares HDF5 for another library that calls it. */
void dc_hdf5_start(void);

dc_status dc_hdf5_open(dc_hdf5_file *file, const char *path, dc_error *error);
/* Overwrites `path`; messages call the file `name`. The same content gives the same bytes. The
 * first `user_block` bytes are left to the caller, and objects after them are aligned to 8
 * bytes. */
dc_status dc_hdf5_create(dc_hdf5_file *file, const char *path, const char *name, int64_t user_block,
                         dc_error *error);
/* Reports any failure since the file was created. */
dc_status dc_hdf5_close(dc_hdf5_file *file, dc_error *error);

/* Negative where there is no such member. */
hid_t dc_hdf5_group(hid_t parent, const char *name);
hid_t dc_hdf5_dataset(hid_t parent, const char *name);

/* Reads an attribute of any numeric type, and returns its length: 0 if absent or over `most`. */
int dc_hdf5_numbers(hid_t object, const char *name, double *values, int most);
/* Its first number, or `otherwise`. */
double dc_hdf5_number(hid_t object, const char *name, double otherwise);

/* Reads an attribute that is a string of fixed length; false if there is none. */
bool dc_hdf5_text(hid_t object, const char *name, char *text, size_t size);

static inline hid_t dc_hdf5_real(dc_precision precision) {
    return precision == DC_SINGLE ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
}

/* The kind is NumPy's letter: f, i or u. */
hid_t dc_hdf5_native(char kind, int width);

typedef struct {
    int dimensions;
    int64_t extent[H5S_MAX_RANK];
    int64_t width; /* of a value, in bytes */
    bool numeric, integer, is_unsigned;
    bool decodable; /* this HDF5 library has its filters */
    bool null;      /* it has no values at all, not even one */
    bool stored;    /* false if the file has less data than the extents promise */
    bool damaged;   /* the extents exceed their own maximum, or the space that was set aside */
} dc_hdf5_shape;

dc_hdf5_shape dc_hdf5_shape_of(hid_t dataset);

/* Refuses a virtual dataset that has lost a source of these `rows` (NULL for all), which HDF5 would
 * read as zeros. The ledger, which may be NULL, gets each file that holds some of the values. */
dc_status dc_hdf5_check_sources(const dc_hdf5_file *file, hid_t dataset, const dc_range *rows,
                                dc_ledger *ledger, dc_error *error);

/* Reads a range along each of the first `axes`, and the other axes whole. It checks the sources. */
dc_status dc_hdf5_read_slab(const dc_hdf5_file *file, hid_t dataset, const dc_range *ranges,
                            int axes, hid_t type, void *to, dc_error *error);

/* These note a failure in the file, for dc_hdf5_close. A `count` of 0 makes a scalar. */
hid_t dc_hdf5_add_group(dc_hdf5_file *file, const char *name);
void dc_hdf5_add_attribute(dc_hdf5_file *file, hid_t object, const char *name, hid_t type,
                           const void *values, int count);
void dc_hdf5_add_real(dc_hdf5_file *file, hid_t object, const char *name, double value);
void dc_hdf5_add_text(dc_hdf5_file *file, hid_t object, const char *name, const char *text);
/* Returns the offset of the dataset's bytes in the file. */
int64_t dc_hdf5_add_dataset(dc_hdf5_file *file, hid_t group, const char *name, hid_t type,
                            int dimensions, const int64_t *extent);
