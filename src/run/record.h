/* The record of a job, as JSON. */
#pragma once

#include "run/job.h"

/* A number that is not finite becomes the string "nan", "inf" or "-inf". */
json_t *dc_json_real(double value);

/* Bytes that are not UTF-8, as a file's name may hold, become U+FFFD. */
json_t *dc_json_text(const char *text);

void dc_json_set_real(json_t *object, const char *key, double value);
void dc_json_set_integer(json_t *object, const char *key, int64_t value);

json_t *dc_record_inputs(const dc_invocation *invocation);

/* Every option of the command that has a value, be it from the line or from the resources. */
json_t *dc_record_options(const dc_invocation *invocation, dc_resources resources);

/* Collective. It takes over the job's JSON members. */
json_t *dc_record_of(dc_job *job);

void dc_record_set_status(json_t *record, const dc_error *error);

/* Indented or on one line, and with a line end; or NULL, with `error` set. */
const char *dc_record_text(const json_t *record, bool indented, dc_arena *arena, dc_error *error);

/* Keeps a note or a warning for the record of a job, which is the context. */
void dc_record_remark(void *context, dc_tone tone, const char *message);

/* Records the value that the job took for an option. If the user left it open, the job chose it to
 * suit the ranks, and "tuned" lists it: reports then see one problem on all rank counts. */
void dc_record_tuning(dc_job *job, const dc_option *option, json_t *value, bool left_open);
