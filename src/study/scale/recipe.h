/* A study's use of a command's recipe: growing the inputs, and comparing the answers. */
#pragma once

#include "run/record_reader.h"

/* The recipe of the line's command, adapted to its options. Refuses a command that has none. */
dc_status dc_recipe_find(const dc_invocation *invocation, dc_recipe *recipe, dc_error *error);

/* Replaces generated inputs with ones of `factor` times the work, and refuses files. */
dc_status dc_recipe_grow(const dc_recipe *recipe, dc_invocation *invocation, double factor,
                         dc_arena *arena, dc_error *error);

/* Notes in `study`, a record's member of that name, enough of the answer to compare it later. */
dc_status dc_answer_summarize(dc_team *team, const dc_recipe *recipe, const char *path,
                              json_t *study);

/* Sets "study.agreement" or "study.difference" in `record`. */
void dc_answer_compare(const dc_recipe *recipe, const json_t *earlier, json_t *record);
