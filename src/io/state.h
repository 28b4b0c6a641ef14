/* What a checkpoint holds of a run. The workload names its parts, and keeps their memory. */
#pragma once

#include "base/brick.h"
#include "base/precision.h"
#include "base/words.h"

enum { DC_MOST_SETTINGS = 32, DC_MOST_STATE_PARTS = 16, DC_SHOWN_SIZE = 256 };

/* Something that a resumed run must not change. */
typedef struct {
    const char *name;          /* as it reads in a message, such as "--dt" */
    dc_word value;             /* empty for none, as is a setting that an older file lacks */
    char shown[DC_SHOWN_SIZE]; /* stands for the value in a message */
} dc_setting;

/* A few numbers that are the same on all ranks. */
typedef struct {
    const char *name;
    double *values;
    int count;
    bool optional; /* a checkpoint that lacks them leaves them as they are */
} dc_state_numbers;

/* A distributed array, of which each value is on one rank. */
typedef struct {
    const char *name;
    dc_precision precision;
    int dimensions; /* the last so many of the axes */
    int64_t extent[DC_AXES];
    dc_brick own;
    void *values;  /* on the host, without gaps */
    bool optional; /* a checkpoint that lacks it, or has another size, leaves it as it is */
} dc_state_array;

/* How far a run has come, and which of its outputs are complete. */
typedef struct {
    int64_t step;
    double observed; /* the time from the start to the last outputs; -1 before any */
    int64_t snapshots, rows;
    double reached; /* the time from the start to `step`, if steps are irregular; else 0 */
} dc_bookmark;

/* Starts zeroed. At step 0 the arrays equal the input, so a checkpoint leaves them out. */
typedef struct {
    dc_bookmark bookmark;
    int settings, numbers, arrays;
    dc_setting setting[DC_MOST_SETTINGS];
    dc_state_numbers number[DC_MOST_STATE_PARTS];
    dc_state_array array[DC_MOST_STATE_PARTS];
} dc_state;

/* These add a setting, which a resumed run must then match. */
void dc_state_fix_text(dc_state *state, const char *name, const char *value);
void dc_state_fix_real(dc_state *state, const char *name, double value);
/* For large data, such as an input: the checksum is compared, and a message prints `shown`. */
void dc_state_fix_data(dc_state *state, const char *name, const char *shown, uint64_t checksum);

void dc_state_add_numbers(dc_state *state, const char *name, double *values, int count);
void dc_state_add_optional_number(dc_state *state, const char *name, double *value);
void dc_state_add_array(dc_state *state, dc_state_array array);

/* The size of the whole array, on all ranks together. */
int64_t dc_state_array_bytes(const dc_state_array *array);
