/* A formula's text as tokens, and the refusal that points at one. */
#pragma once

#include "base/words.h"
#include "io/text/lines.h"

typedef enum { DC_TOKEN_END, DC_TOKEN_NUMBER, DC_TOKEN_NAME, DC_TOKEN_SIGN } dc_token_kind;

typedef struct {
    dc_token_kind kind;
    dc_span span;  /* a name's is without its backticks, or np. */
    int64_t place; /* of its first byte */
    int64_t end;
    bool quoted;
    double number;
} dc_token;

/* The token at or after `place`. After an error it is the end. */
dc_token dc_scan(const char *text, int64_t place, dc_error *error);

/* Whether it is that sign, or that word without backticks. */
bool dc_token_is(const dc_token *token, const char *spelling);

/* The message ends with the formula around `place`, and a caret under that. */
dc_status dc_refuse_at(dc_error *error, const char *text, int64_t place, const char *format, ...)
    DC_PRINTF(4);
