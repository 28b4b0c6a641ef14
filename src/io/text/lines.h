/* A text file as blocks of whole lines, whatever its encoding and line ends. */
#pragma once

#include "base/sizes.h"
#include "io/input.h"

#include <string.h>

#define DC_LONGEST_LINE (64 * DC_MIB)

#define DC_LARGEST_UTF16 DC_GIB

/* Positions count bytes after any byte-order mark. */
typedef struct {
    const dc_input *input;
    int width;           /* 2 for UTF-16 that is not yet decoded, and else 1 */
    const char *decoded; /* the whole text in memory, or NULL */
    int64_t start;       /* in the file */
    int64_t length;
    char newline; /* '\r' only where there is no '\n' */
} dc_text;

typedef struct {
    const char *text;
    int64_t length;
} dc_span;

static inline dc_span dc_span_of(const char *text) {
    return (dc_span){text, (int64_t)strlen(text)};
}

/* Starts zeroed, and can be loaded again and again. */
typedef struct {
    char *buffer;
    int64_t capacity;
    int64_t position; /* of buffer[0] in the text */
    const char *next, *end;
    char newline;
} dc_lines;

/* False if the file is not text. */
bool dc_text_recognise(dc_text *text, const dc_input *input);

/* Turns UTF-16 into UTF-8, which `whole` then holds. It leaves other text as it is. */
dc_status dc_text_decode(dc_text *text, dc_lines *whole, dc_error *error);

/* Loads the lines that begin within `range`. Of UTF-16 that is not yet decoded, it loads all. */
dc_status dc_lines_load(dc_lines *lines, const dc_text *text, dc_range range, dc_error *error);

/* Loads just the bytes of `range`, which lies within the text. */
dc_status dc_lines_load_span(dc_lines *lines, const dc_text *text, dc_range range, dc_span *span,
                             dc_error *error);

/* Where a loaded character lies in the text. */
static inline int64_t dc_lines_position(const dc_lines *lines, const char *character) {
    return lines->position + (character - lines->buffer);
}

/* The next line, without its end; false after the last. */
bool dc_lines_next(dc_lines *lines, dc_span *line);

void dc_lines_free(dc_lines *lines);
