/* Reads records back. They may come from any version, so any key may be missing. */
#pragma once

#include "base/words.h"
#include "run/record.h"

/* Adds a file's records to the array `records`: one to a line, or indented. It warns of a last line
 * that was cut short, and leaves it out. Not collective. */
dc_status dc_records_read(dc_team *team, const char *path, json_t *records);

/* These take a path of keys, such as "seconds.work". Where there is none they give NULL, 0,
 * false or "". */
json_t *dc_json_at(const json_t *object, const char *path);
double dc_number_at(const json_t *object, const char *path);
bool dc_flag_at(const json_t *object, const char *path);
const char *dc_text_at(const json_t *object, const char *path);

/* Any value as it would be typed; a list has commas between numbers, and spaces between words. */
void dc_append_json(char *text, size_t size, const json_t *value);

/* A new object of the record's options, but for those that say nothing of the problem or of how the
 * user wanted it solved: the incidental ones, and those that the job tuned. */
json_t *dc_record_settings(const json_t *record);
