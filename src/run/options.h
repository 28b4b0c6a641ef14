/* An option, and its value. Each option is one const object, which is declared beside the code that
 * reads it and is known by its address. */
#pragma once

#include "base/words.h"

#include <string.h>

enum { DC_MOST_REPEATS = 16 };

typedef enum {
    DC_FLAG,
    DC_TEXT,
    DC_TEXTS, /* it may be repeated, and each counts */
    DC_CHOICE,
    DC_INTEGER,
    DC_REAL,
    DC_POSITIVE,
    DC_SIZE,
    DC_DURATION,
    DC_CHARACTER
} dc_option_kind;

/* What the ledger, the queue, `scale` and `report` must know of an option. */
enum {
    DC_INPUT_FILE = 1,      /* it names a file that the command reads */
    DC_NUMBER_OR_INPUT = 2, /* unless it is a number, it is an input, and --weak grows it too */
    DC_INCIDENTAL = 4,      /* runs that differ only in it solve one problem in one way */
    DC_NOT_IN_STUDY = 8,    /* `scale` sets it itself, or cannot time a run that has it */
    DC_ONE_LIST = 16        /* a second one would look as if it added items, so it is refused */
};

typedef struct {
    const char *section; /* its heading in --help */
    const char *name;    /* without its dashes */
    dc_option_kind kind;
    const char *value_name;
    const char *help;
    const char *fallback;       /* the default, as a user would write it */
    const char *const *choices; /* from DC_CHOICES */
    int64_t least, most;        /* of an integer */
    unsigned traits;
    const char *spec; /* the kind of a value as in run/spec.h, which stands in for an input file */
} dc_option;

/* The members follow the object's name. Put `static` before it if only one file reads the option.
 */
#define DC_DEFINE_OPTION(object, ...) const dc_option object = {__VA_ARGS__}

/* Both kinds of list end with NULL. */
typedef const dc_option *const *dc_option_list;
#define DC_OPTIONS(...) ((const dc_option *const[]){__VA_ARGS__, NULL})
#define DC_CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
    bool given;
    const char *text; /* NULL if there is neither a value nor a default */
    double real;      /* also a duration, in seconds */
    int64_t integer;  /* also a size, a character, or the index of a choice */
    int count;        /* of the texts of an option that may be repeated */
    const char *texts[DC_MOST_REPEATS];
} dc_value;

/* Reads `text` into the value, which then points to it. */
dc_status dc_option_parse(const dc_option *option, const char *text, dc_value *value,
                          dc_error *error);

dc_value dc_option_default(const dc_option *option);
