/* What --verify tells the user: in the record, in the summary, and when it fails. */
#pragma once

#include "md/evolve.h"

/* For a run that has reached its end. */
dc_status dc_md_report_checks(dc_job *job, dc_md_run *md);

void dc_md_summarize(const json_t *record);
