/* What the live view shows of a field: its means over coarse bins. */
#pragma once

#include "grids/implicit.h"
#include "grids/march.h"
#include "kernels/grids/sample_view.h"
#include "run/live.h"

/* The caller sets the first two, as in dc_field_run. It must outlast the run loop. */
typedef struct {
    const dc_march *march;
    const dc_implicit *implicit;
    dc_bin_job job;
} dc_field_sampler;

/* Not collective. */
void dc_field_sampler_attach(dc_field_sampler *sampler, dc_live *live);
