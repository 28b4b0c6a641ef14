/* The warnings and notes of many records, with each text once. */
#pragma once

#include "run/record_reader.h"

/* The members of a record, and of a report's result, that hold them; by their dc_tone. */
extern const char *const dc_remark_keys[2];

/* Adds a record's to the object `found`, which maps each text to its entry: the `text`, the number
 * of `runs` that said it, and the name of the `first` of them. */
void dc_gather_remarks(json_t *found, const json_t *record, dc_tone tone, const char *run);

/* The entries as a list. It takes the object. */
json_t *dc_remark_list(json_t *found);

/* One entry as a line. */
void dc_append_remark(char *text, size_t size, const json_t *entry);
