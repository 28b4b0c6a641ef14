/* What a study must know of each command: how its work grows, and how its answers compare. */
#pragma once

#include "run/record_reader.h"

typedef enum {
    DC_SAME_BITS,
    DC_SAME_TO_FORCE_ERROR,
    DC_SAME_TO_ROUNDING /* the answer must be an array */
} dc_likeness;

typedef struct {
    const char *command;
    const char *method; /* as the record gives it; NULL for any */
    /* The work goes as this power of the inputs' sizes, and --weak grows them all. For 1 it grows
     * only the first of each input. */
    int power;
    int sizes;          /* that each generated input must have for that to hold; 0 for any number */
    const char *output; /* the name for -o */
    const char *answer; /* the file to compare: the output, or one in it */
    dc_likeness likeness;
} dc_recipe;

/* Before the method is settled, NULL finds the command's first recipe. Refuses if there is none. */
dc_status dc_recipe_find(const char *command, const char *method, const dc_recipe **recipe,
                         dc_error *error);

/* Replaces generated inputs with ones of `factor` times the work, and refuses files. */
dc_status dc_recipe_grow(const dc_recipe *recipe, dc_invocation *invocation, double factor,
                         dc_arena *arena, dc_error *error);

/* Notes in `study`, a record's member of that name, enough of the answer to compare it later. */
dc_status dc_answer_note(dc_team *team, const dc_recipe *recipe, const char *path, json_t *study);

/* Sets "study.agreement" or "study.difference" in `record`. */
void dc_answer_compare(const dc_recipe *recipe, const json_t *earlier, json_t *record);
