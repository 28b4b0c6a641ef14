/* Small text files that are written through a stream, such as pages and CSV. */
#pragma once

#include "mpi/team.h"

#include <stdio.h>

/* One entry of CSV, which a spreadsheet takes as text and never as a formula. */
void dc_sheet_text(FILE *sheet, const char *text);

/* Saves what `write` puts into a stream. */
dc_status dc_save_stream(dc_team *team, const char *path,
                         dc_status (*write)(dc_team *team, FILE *stream, const void *context),
                         const void *context);
