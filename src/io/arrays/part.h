/* One file of an array, and what each format supplies for it. */
#pragma once

#include "io/arrays/array.h"
#include "io/arrays/numbers.h"
#include "io/input.h"
#include "io/shared_file.h"

/* A column of a binary table. */
typedef struct {
    const char *name;
    const char *unit;  /* or NULL */
    const char *holds; /* such as "text"; NULL for numbers */
    bool is_single;
    bool is_index; /* it labels the rows */
    bool is_mask;  /* it says where another column's values are missing */
} dc_binary_column;

typedef struct dc_array_part {
    const char *path;
    const char *member; /* what follows the colon in file.h5:/name; or NULL */
    dc_input input;
    dc_shape shape;
    dc_number_type type;
    bool fortran;   /* the stored matrix is the transpose */
    int64_t offset; /* of raw numbers in `input` */
    int64_t grain_rows, grain_columns;
    bool main_thread_only, is_text;
    const char *names, *units;
    /* A binary table describes each column of `shape`. Its `read` counts the chosen columns, and
     * looks them up. That of any other format need not know of the choice. */
    dc_binary_column *column;
    int64_t *chosen, chosen_count; /* NULL for all */
    const dc_missing_marks *marks; /* of --missing, or NULL; text looks for them itself */
    int64_t first_row;
    atomic_int losses;    /* such as DC_ROUNDED_INTEGER */
    const char *warning;  /* printed after the path; or NULL */
    char note[256];       /* likewise, unless it is empty */
    bool follows_another; /* in a pattern, whose first note is enough */

    /* Reads a rectangle of the stored matrix. */
    dc_status (*read)(struct dc_array_part *part, dc_rectangle rectangle, dc_rows to,
                      dc_error *error);
    /* For dc_read_boxes: reads a range along each axis of `shape`, as numbers of `type`. */
    dc_status (*read_box)(struct dc_array_part *part, const dc_range *box, void *to,
                          dc_error *error);
    /* For text, and for a binary table that can read its columns of text; see dc_array_read_words.
     */
    dc_status (*read_words)(struct dc_array_part *part, int64_t column, dc_range rows, char **words,
                            dc_error *error);
    dc_status (*prepare)(dc_team *team, struct dc_array_part *part); /* may be NULL */
    void (*close)(dc_team *team, struct dc_array_part *part);
    void *state;
    dc_arena arena;
} dc_array_part;

/* The shape of the chosen columns. */
static inline dc_shape dc_part_shape(const dc_array_part *part) {
    return part->chosen ? (dc_shape){2, {part->shape.extent[0], part->chosen_count}} : part->shape;
}

/* Chooses columns of a matrix or a binary table, as the request says. */
dc_status dc_part_choose(dc_array_part *part, const dc_array_request *request, dc_error *error);

/* As the part's `read`, but of the chosen columns. */
dc_status dc_part_read(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error);

/* A read of the stored matrix costs whole blocks of this size. */
static inline dc_rectangle dc_stored_grain(const dc_array_part *part) {
    const dc_rectangle grain = {{0, dc_max(1, part->grain_rows)},
                                {0, dc_max(1, part->grain_columns)}};
    return part->fortran ? dc_rectangle_transposed(grain) : grain;
}

/* The most columns to choose among. */
enum { DC_MOST_NAMED_COLUMNS = 1 << 24 };

/* Fills in a part that has its path and its member, by the format that the file's content shows. */
dc_status dc_part_open(dc_team *team, dc_array_part *part, const dc_array_request *request);

/* Adds to what the job will say about how the file was read. */
void dc_part_note(dc_array_part *part, const char *format, ...) DC_PRINTF(2);

/* Completes a named, empty array with one part, whose resources it takes over. */
dc_status dc_array_of_part(dc_array *array, const dc_array_part *part, dc_error *error);

/* Turns `count` stored numbers into reals. */
void dc_decode_numbers(dc_array_part *part, dc_number_type type, const void *from, int64_t count,
                       dc_rows to);

/* The `read` for numbers that lie one after another from `offset` on. */
dc_status dc_raw_read(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error);

/* Refuses a file too short for the shape. */
dc_status dc_raw_check(const dc_array_part *part, dc_error *error);

/* The `read` for a library that reads boxes of any number of dimensions. */
dc_status dc_read_boxes(dc_array_part *part, dc_rectangle rectangle, dc_rows to, dc_error *error);

/* Sets the grain for chunks of this shape. */
void dc_part_set_chunks(dc_array_part *part, const dc_shape *chunk);

/* A format that can be read. It is listed in formats.c. */
typedef struct {
    const char *name;
    bool (*recognise)(const dc_input *input);
    /* Fills in a part whose `input` is open. All ranks call it, and it need not agree. */
    dc_status (*open)(dc_team *team, dc_array_part *part, const dc_array_request *request);
    bool has_members; /* a file may hold several arrays */
} dc_array_reader;

/* The table of a module that does all the work of opening. */
typedef struct {
    dc_status (*open)(dc_array_part *part, dc_error *error);
} dc_reader_module;

extern const dc_array_reader dc_npy_reader, dc_npz_reader, dc_hdf5_reader, dc_netcdf_reader,
    dc_matlab_reader, dc_matlab_hdf5_reader, dc_fits_reader, dc_parquet_reader, dc_esri_reader,
    dc_market_reader, dc_segy_reader;

dc_status dc_table_array_open(dc_team *team, dc_array_part *part, const dc_text *text,
                              const dc_array_request *request);
dc_status dc_random_open(dc_array_part *part, uint64_t seed, dc_error *error);

bool dc_is_array_generator(const char *name);

/* Each writes the file's header, on one rank, and returns the offset of the numbers. */
int64_t dc_npy_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                    dc_error *error);
int64_t dc_hdf5_array_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                           dc_error *error);
int64_t dc_netcdf_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                       dc_error *error);
