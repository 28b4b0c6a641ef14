/* What the program prints beside the summaries. Rank 0 alone calls these. */
#pragma once

#include "run/job.h"

/* For one command, or for the whole program if `command` is NULL. */
void dc_print_help(const dc_command *command);

void dc_print_profile(const json_t *record, FILE *to);

/* Notes, warnings and progress, on standard error. Starts zeroed, except for `quiet`. */
typedef struct {
    bool quiet;
    bool accepted; /* until then messages are buffered, so that a refusal is printed alone */
    char pending[8192];
    bool terminal, line_open;
    double started, next_report;
} dc_console;

dc_listener dc_console_listener(dc_console *console);

/* Prints the buffered messages, unless the job was refused, and then any error. */
void dc_console_end(dc_console *console, const dc_error *error);
