/* Finds the pair of bodies that made a Hermite step collapse. */
#pragma once

#include "particles/hermite/blocks.h"
#include "particles/partition.h"
#include "particles/system.h"

/* Sets the team's error, which names the first body without a step and the source nearest to it.
 * Before the first block step it is a refusal; after it, the system is stuck. */
dc_status dc_report_collapse(dc_system *system, const dc_partition *partition, dc_blocks *blocks);
