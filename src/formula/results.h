/* What the commands say of a formula's results. Nothing here is collective. */
#pragma once

#include "io/arrays/captions.h"
#include "run/job.h"

/* Names a text output's one column after the formula's left side. Without one it is "value" beside
 * labels, and else has no name. */
void dc_name_result(dc_captions *captions, dc_span left_side, dc_arena *arena, dc_error *error);

/* Puts the counts into the result, and warns unless both are 0. */
void dc_report_nonfinite(dc_job *job, int64_t nans, int64_t infinities, int64_t results);
