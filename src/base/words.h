/* Formatting numbers and lists for messages, and parsing numbers. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A short string. It is returned by value, so that a call can stand in an argument list. */
typedef struct {
    char text[64];
} dc_word;

dc_word dc_word_printf(const char *format, ...) DC_PRINTF(1);

/* The shortest decimal that reads back as the same double. */
dc_word dc_say_real(double value);
dc_word dc_say_bytes(int64_t bytes);
dc_word dc_say_duration(double seconds);
/* The start of some text from a file, without its control characters. */
dc_word dc_say_excerpt(const char *text, int64_t length);
/* The same for a string that ends with a zero byte. */
dc_word dc_excerpt(const char *text);

/* Escapes one byte for XML or HTML, if it is among the `special` ones. */
dc_word dc_say_escaped(char byte, const char *special);

/* Appends to the string in `text`, and cuts at `size`. */
void dc_append(char *text, size_t size, const char *format, ...) DC_PRINTF(3);
/* Appends to a list with commas between its items, unless the item is there already. */
void dc_append_item(char *list, size_t size, const char *item);

/* Whether the whole of `text` is a finite number. */
bool dc_parse_real(const char *text, double *value);
/* Whether the whole of `text` is a whole number; 1e6 counts as one. */
bool dc_parse_integer(const char *text, int64_t *value);
/* The whole number in an environment variable, or -1. The name may be NULL. */
int64_t dc_environment_integer(const char *name);

/* Whether `path` ends in `extension`, in any letter case. */
bool dc_has_extension(const char *path, const char *extension);

/* Finds the word that a mistyped one most likely meant: offer each candidate, then read `best`. */
typedef struct {
    const char *typed;
    const char *best; /* NULL if none was close */
    int distance;
} dc_guess;

void dc_guess_offer(dc_guess *guess, const char *candidate);
