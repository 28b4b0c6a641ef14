/* The warnings and notes of many records, with each text once. */
#pragma once

#include "run/record_reader.h"

/* The members of a record, and of a report's result, that hold them; by their dc_tone. */
extern const char *const dc_remark_keys[2];

/* Returns a list with an entry for each text: the `text`, the number of `runs` that said it, and
 * the name of the `first` of them, which `name_of` makes. */
json_t *dc_gather_remarks(const json_t *records, dc_tone tone,
                          json_t *(*name_of)(const json_t *record));

/* One entry as a line. */
void dc_append_remark(char *text, size_t size, const json_t *entry);
