/* One line of delimited text as tokens, and one token as a number. */
#pragma once

#include "io/text/lines.h"

typedef struct {
    char delimiter; /* ' ' stands for any run of spaces and tabs */
    char decimal;
} dc_dialect;

typedef struct {
    const char *next, *end; /* `next` is NULL after the last token */
    char delimiter;
    bool open_quote; /* a quote was still open at the end of the line */
} dc_tokens;

dc_tokens dc_tokens_of(dc_span line, char delimiter);

/* The next token, without its quotes and outer spaces. A comment ends the line. */
bool dc_tokens_next(dc_tokens *tokens, dc_span *token);

/* The text after the comment mark, if the line is a comment; else its `text` is NULL. */
dc_span dc_comment_of(dc_span line);

/* Whether the line is neither a comment nor made only of empty tokens. */
bool dc_line_has_tokens(dc_span line, char delimiter);

/* Correctly rounded. Takes Fortran's D exponent, nan and inf; not hexadecimal. */
bool dc_token_real(dc_span token, char decimal, double *value);

/* Exact over all 64 bits. Takes 7.0 and 7e0 too, as numpy.savetxt writes them. */
bool dc_token_unsigned(dc_span token, char decimal, uint64_t *value);

/* Both take any letter case. A list has bars between its words, as in "sum|total". */
bool dc_span_is(dc_span span, const char *word);
bool dc_span_among(dc_span span, const char *words);

/* Whether it is empty, not finite, or a word such as NA. */
bool dc_token_is_gap(dc_span token, char decimal);
