/* model.json, which says what kind of model a folder holds. */
#pragma once

#include "run/job.h"

#define DC_DESCRIPTION_NAME "model.json"

/* Writes it into the job's folder, with these members, which it takes over. */
dc_status dc_description_save(dc_job *job, const char *kind, json_t *members);

/* Returns NULL after an agreed error. */
json_t *dc_description_load(dc_team *team, const char *folder);

/* For project, whose first input is a model. */
dc_path dc_description_path(const dc_job *job);

/* Not collective. */
dc_status dc_refuse_damage(dc_error *error, const char *path, const char *cause);

/* For a fitted formula. `numbers` has its parameters, and the numbers that it was given. `table`
 * says how the table was read: the marks of "missing", and the columns' "units" by name. */
enum { DC_MOST_FITTED_NUMBERS = 256 };
dc_status dc_description_save_formula(dc_job *job, const char *formula, json_t *numbers,
                                      json_t *table);
dc_status dc_description_read_formula(dc_job *job, json_t *description, const char **formula,
                                      dc_named named[DC_MOST_FITTED_NUMBERS], int *count);
