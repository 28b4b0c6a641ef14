/* What the live view shows of a run of bodies: the positions and speeds of some of them. */
#pragma once

#include "particles/integrator.h"
#include "run/live.h"

/* The caller sets the first two members. It must outlast the run loop. */
typedef struct {
    const dc_integrator *integrator;
    bool by_tree;
    int64_t picked;
} dc_body_sampler;

/* Not collective. */
void dc_body_sampler_attach(dc_body_sampler *sampler, dc_live *live);
