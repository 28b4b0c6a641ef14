/* A shot's traces as a SEG-Y file. Axis 0 is the depth, and x is the last axis. */
#pragma once

#include "grids/problem.h"
#include "grids/seismogram.h"
#include "io/arrays/segy.h"

/* Starts zeroed, which is no file. */
typedef struct {
    const dc_segy_module *segy;
    dc_gather headers;
    int64_t stride; /* it holds every so many rows of the seismogram */
} dc_gather_plan;

/* Finds the least stride that SEG-Y's headers allow, and refuses one that would alias the waves.
 * The problem has its step and its frequency. */
dc_status dc_gather_make_plan(dc_team *team, const dc_field_problem *problem, int64_t rows,
                              int64_t receivers, int shot, dc_gather_plan *plan);

dc_status dc_gather_save(const dc_gather_plan *plan, const dc_seismogram *seismogram,
                         const dc_grid *grid, const char *path);
