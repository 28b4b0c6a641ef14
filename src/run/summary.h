/* A record for people, on standard output. Only the program's rank 0 calls these. */
#pragma once

#include "run/record_reader.h"

/* As the record's command wants it; by default its result, and then dc_print_outcome. */
void dc_print_summary(const json_t *record);

/* The parts that a command's own summary is made of. A member gets a line of its own. */
void dc_print_members(json_t *object);
void dc_print_outcome(const json_t *record); /* the plan, the check, the device and the work */
void dc_print_speed(const json_t *record);
void dc_print_verdict(const json_t *verify);

/* Text from users, whose control characters must not reach a terminal, but for those in `kept`. */
void dc_print_text(const char *text, const char *kept);
