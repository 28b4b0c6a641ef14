/* Parquet, by Apache Arrow. The module is C++, so this header is both that and C. */
#pragma once

#include "base/block.h"
#include "base/error.h"

typedef struct dc_parquet_file dc_parquet_file;

/* Its strings live as long as the file. */
typedef struct {
    int64_t rows, columns;
    int64_t group_rows;  /* in the largest row group */
    const char *pandas;  /* the JSON that pandas keeps there; or NULL */
    const char *astropy; /* likewise its YAML */
} dc_parquet_summary;

typedef struct {
    const char *name;
    const char *holds; /* such as "text"; NULL for numbers */
    bool is_single;
} dc_parquet_column;

typedef struct {
    /* Opens `alias`, and calls it `path`. Between reads, up to `spare_bytes` of pages are kept. */
    dc_parquet_file *(*open)(const char *alias, const char *path, int64_t spare_bytes,
                             dc_parquet_summary *summary, dc_error *error);
    dc_parquet_column (*column)(const dc_parquet_file *file, int64_t column);
    /* Reads into the first row of `to`, and returns what was lost. It is thread-safe. */
    int (*read)(dc_parquet_file *file, int64_t column, dc_range rows, dc_rows to, dc_error *error);
    /* For a column of text. Each string is from malloc, and empty where there is none. */
    void (*read_words)(dc_parquet_file *file, int64_t column, dc_range rows, char **words,
                       dc_error *error);
    void (*close)(dc_parquet_file *file);
} dc_parquet_module;
