/* An array in a file, a generator or memory, from which any rank reads any rectangle.
 *
 * An array of any number of dimensions counts as a matrix: its rows are the first axis, and its
 * columns all the others in C order. */
#pragma once

#include "base/block.h"
#include "base/words.h"
#include "io/text/layout.h"
#include "mpi/team.h"

#include <stdatomic.h>
#include <strings.h>

enum { DC_MOST_DIMENSIONS = 32 };
#define DC_MOST_VALUES (INT64_C(1) << 50)

typedef struct {
    int dimensions;
    int64_t extent[DC_MOST_DIMENSIONS];
} dc_shape;

int64_t dc_shape_rows(const dc_shape *shape);
int64_t dc_shape_columns(const dc_shape *shape);              /* saturates */
int64_t dc_shape_bytes(const dc_shape *shape, int64_t width); /* saturates */
bool dc_same_shape(const dc_shape *a, const dc_shape *b);

/* Where a column, counted in C order over the later axes, stands in Fortran's order. */
int64_t dc_fortran_column(const dc_shape *shape, int64_t column);

typedef struct {
    char text[DC_MOST_DIMENSIONS * 24];
} dc_shape_text;

/* As NumPy prints it. */
dc_shape_text dc_say_shape(const dc_shape *shape);

/* The start of a column's name, or its number. */
dc_word dc_say_column(const char *names, int64_t column);

typedef struct {
    const char *name; /* a path, file.h5:/dataset, a pattern, or random:RxC */
    uint64_t seed;
    dc_text_options text;
    const char *columns, *excluded_columns; /* may be NULL; see dc_choose_array_columns */
    int64_t memory;                         /* the cap on a rank's memory; or 0 */
    const char *beside; /* scratch files go next to this path; NULL for the usual place */
    bool skips_words;   /* without `columns`, leaves out the columns that hold text */
    bool takes_words;   /* the caller reads such columns with dc_array_read_words */
} dc_array_request;

/* Starts zeroed. */
typedef struct {
    const char *name;
    dc_shape shape;
    int64_t rows, columns;
    dc_precision precision;            /* single if it is stored as float32 */
    bool by_columns;                   /* the transposed matrix is the cheaper one to read */
    int64_t grain_rows, grain_columns; /* a read costs whole blocks of this size */
    bool main_thread_only;
    bool is_text;      /* at least one of its files is text */
    bool is_table;     /* at least one has columns of their own types: text, Parquet or FITS */
    const char *names; /* of its columns, each ended by a line end; or NULL */
    const char *units; /* likewise, as the file spells them, and empty where it gives none */

    int part_count;
    struct dc_array_part *parts;
    dc_arena arena;
} dc_array;

/* Whether it is a generator, or a file in a format for arrays other than delimited text. */
bool dc_holds_array(dc_team *team, const char *name);
/* The same for a file. Not collective. */
bool dc_is_array_file(const dc_input *input);

dc_status dc_array_open(dc_team *team, dc_array *array, dc_array_request request);

/* A table takes the request's lists of columns when it is opened. This applies them to a command's
 * plain matrices, unless one of its inputs is a table, for which they are then meant. Arrays that
 * are not open are passed over. */
dc_status dc_choose_array_columns(dc_team *team, dc_array *arrays, int count,
                                  const dc_array_request *request);

/* Does the slow work that must precede the first read, such as expanding a sparse file. It is
 * separate from opening, so that a refusal or a dry run need not wait for it. */
dc_status dc_array_prepare(dc_team *team, dc_array *array);

static inline bool dc_names_clash(const char *a, const char *b) {
    return a && b && strcasecmp(a, b) != 0;
}

/* A matrix that every rank holds, in C order. Not collective. */
dc_status dc_array_in_memory(dc_array *array, dc_rows values, dc_shape shape, dc_error *error);

/* Completes a named, empty array, of which this rank holds only `block`, in `values`. Reading any
 * other part fails. Not collective. */
dc_status dc_array_of_block(dc_array *array, dc_rows values, dc_rectangle block, dc_shape shape,
                            dc_error *error);

/* Collective if it was opened. It warns if reading has rounded integers, or overflowed. */
void dc_array_close(dc_team *team, dc_array *array);

/* An array, or its transpose. */
typedef struct {
    const dc_array *array;
    bool transposed;
} dc_view;

static inline int64_t dc_view_rows(dc_view view) {
    return view.transposed ? view.array->columns : view.array->rows;
}

static inline int64_t dc_view_columns(dc_view view) {
    return view.transposed ? view.array->rows : view.array->columns;
}

static inline dc_rectangle dc_view_grain(dc_view view) {
    dc_rectangle grain = {{0, view.array->grain_rows}, {0, view.array->grain_columns}};
    return view.transposed ? dc_rectangle_transposed(grain) : grain;
}

/* Not collective. It is thread-safe, unless the array is for the main thread only. */
dc_status dc_view_read(dc_view view, dc_rectangle rectangle, dc_rows to, dc_error *error);

/* Some rows of a column as strings, which are empty where a binary file has no value. The caller
 * must free them, even after an error, and `words` must start zeroed. Not collective. */
dc_status dc_array_read_words(const dc_array *array, int64_t column, dc_range rows, char **words,
                              dc_error *error);
