/* The tables of `devices`: the placement, and what --test measured. */
#pragma once

#include "run/summary.h"

void dc_summarize_devices(const json_t *record);
