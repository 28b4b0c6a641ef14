/* One line of delimited text as tokens, and one token as a number. */
#pragma once

#include "io/text/lines.h"

enum { DC_NO_COMMENTS = '\n' };

typedef struct {
    char delimiter; /* ' ' stands for any run of spaces and tabs */
    char decimal;
    char thousands; /* or 0. Spaces and apostrophes group digits in any dialect. */
    char comment;   /* 0 for any of #, % and //; or DC_NO_COMMENTS */
    bool no_header; /* no line names the columns */
} dc_dialect;

typedef struct {
    const char *next, *end; /* `next` is NULL after the last token */
    char delimiter;
    bool quoted;     /* the last token was */
    bool open_quote; /* a quote was not closed at the end of a token */
} dc_tokens;

/* A comment ends the line. */
dc_tokens dc_tokens_in(dc_span line, dc_dialect dialect);
dc_tokens dc_tokens_of(dc_span line, char delimiter);

/* The next token, without its quotes and outer spaces. */
bool dc_tokens_next(dc_tokens *tokens, dc_span *token);

/* Whether a quoted token goes on in the next line. `open` says that one came from the last. */
bool dc_leaves_quote_open(dc_span line, dc_dialect dialect, bool open);

/* Copies a token as a string on one line, with its doubled quotes undone. */
void dc_token_copy(char *to, dc_span token);

dc_span dc_span_trimmed(dc_span span);

/* The text after the comment mark, if the line is a comment; else its `text` is NULL. */
dc_span dc_comment_in(dc_span line, dc_dialect dialect);
dc_span dc_comment_of(dc_span line);

/* Whether it holds anything but delimiters, quotes and spaces. */
bool dc_line_is_filled(dc_span line, char delimiter);

/* Whether the line is filled, and no comment. */
bool dc_line_has_tokens(dc_span line, char delimiter);

/* Correctly rounded. Takes Fortran's D exponent, nan and inf; not hexadecimal. */
bool dc_token_real(dc_span token, char decimal, double *value);

/* Exact over all 64 bits. Takes 7.0 and 7e0 too, as numpy.savetxt writes them. */
bool dc_token_unsigned(dc_span token, char decimal, uint64_t *value);

/* Both take any letter case. A list has bars between its words, as in "sum|total". */
bool dc_span_is(dc_span span, const char *word);
bool dc_span_among(dc_span span, const char *words);
bool dc_span_begins(dc_span span, const char *prefix);

static inline bool dc_span_has(dc_span span, char character) {
    return span.length && memchr(span.text, character, (size_t)span.length);
}

static inline bool dc_span_contains(dc_span span, const char *text) {
    return span.length && memmem(span.text, (size_t)span.length, text, strlen(text));
}

static inline bool dc_same_span(dc_span a, dc_span b) {
    return a.length == b.length && (!a.length || !memcmp(a.text, b.text, (size_t)a.length));
}
