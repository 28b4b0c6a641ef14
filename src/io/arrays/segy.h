/* SEG-Y, by segyio: models are read as arrays, and a shot's traces are written. */
#pragma once

#include "io/arrays/part.h"

/* The headers have 16 bits with a sign for the samples, and for their interval in microseconds. */
enum { DC_MOST_SEGY_COUNT = INT16_MAX, DC_SEGY_HEADER_BYTES = 240 };

typedef struct {
    double x, y, depth;
} dc_station;

/* What the headers say of a shot's traces. */
typedef struct {
    int shot, samples, microseconds;
    int64_t traces;
    dc_station source;
    double extent; /* no coordinate is larger */
} dc_gather;

typedef struct {
    dc_status (*open)(dc_array_part *part, dc_error *error);
    /* Writes some of the traces, and the file's headers with the first. It spoils `samples`. */
    dc_status (*write)(const dc_shared_file *file, const dc_gather *gather, dc_range traces,
                       const dc_station *receivers, float *samples, dc_error *error);
} dc_segy_module;

/* The module; or NULL, with a refusal that names `path`. */
const dc_segy_module *dc_load_segy(const char *path, dc_error *error);

/* The code of the samples' format, from the binary header; or 0 if there is none. */
int dc_segy_format(const dc_input *input, bool *little_endian);
