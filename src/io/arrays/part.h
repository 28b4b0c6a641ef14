/* One file of an array, and what each format supplies for it. */
#pragma once

#include "io/arrays/array.h"
#include "io/input.h"
#include "io/shared_file.h"

/* As NumPy names it: b for bool, i, u or f, and a width in bytes. */
typedef struct {
    char kind;
    int width;
    bool swap;
} dc_number_type;

typedef struct dc_array_part {
    const char *path;
    dc_input input;
    dc_shape shape;
    dc_number_type type;
    bool fortran;   /* the stored matrix is the transpose */
    int64_t offset; /* of raw numbers in `input` */
    int64_t grain_rows, grain_columns;
    bool main_thread_only, is_text;
    const char *names;
    int64_t first_row;
    atomic_int losses;   /* such as DC_ROUNDED_INTEGER */
    const char *warning; /* printed after the path; or NULL */

    /* Reads a rectangle of the stored matrix. */
    dc_status (*read)(struct dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                      dc_error *error);
    dc_status (*prepare)(dc_team *team, struct dc_array_part *part); /* may be NULL */
    void (*close)(dc_team *team, struct dc_array_part *part);
    void *state;
    dc_arena arena;
} dc_array_part;

static inline dc_number_type dc_native_type(dc_precision precision) {
    return (dc_number_type){'f', (int)dc_real_bytes(precision), false};
}

/* Completes a named, empty array with one part, whose resources it takes over. */
dc_status dc_array_of_part(dc_array *array, const dc_array_part *part, dc_error *error);

/* Widens or rounds `count` stored numbers into reals. */
void dc_decode_numbers(dc_array_part *part, dc_number_type type, const void *from, int64_t count,
                       dc_rows to);

/* The `read` for numbers that lie one after another from `offset` on. */
dc_status dc_raw_read(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error);

/* Refuses a file too short for the shape. */
dc_status dc_raw_check(const dc_array_part *part, dc_error *error);

/* Each fills in a part whose `input` is open. Those that take a team are collective. */
dc_status dc_npy_open(dc_array_part *part, dc_error *error);
dc_status dc_hdf5_array_open(dc_array_part *part, const char *dataset, dc_ledger *ledger,
                             dc_error *error);
dc_status dc_market_open(dc_team *team, dc_array_part *part, const dc_text *text,
                         const char *beside);
dc_status dc_table_array_open(dc_team *team, dc_array_part *part, const dc_text *text,
                              const dc_array_request *request);
dc_status dc_random_open(dc_array_part *part, uint64_t seed, dc_error *error);

bool dc_is_array_generator(const char *name);
bool dc_is_market(const dc_input *input);

/* Each writes the file's header, on one rank, and returns the offset of the numbers. */
int64_t dc_npy_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                    dc_error *error);
int64_t dc_hdf5_array_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                           dc_error *error);
