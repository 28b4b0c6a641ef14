/* Who is to blame when a Hermite step collapses. */
#pragma once

#include "particles/hermite/blocks.h"
#include "particles/integrator.h"
#include "particles/partition.h"

/* Sets the team's error, which names the first body without a step and the source nearest to it.
 * Before the first block step it is a refusal; after it, the integrator is stuck. */
dc_status dc_report_collapse(dc_integrator *integrator, const dc_partition *partition,
                             dc_blocks *blocks);
