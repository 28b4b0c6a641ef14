/* The perfectly matched layers beyond a wave's absorbing faces.
 *
 * A layer's cells lie in the same fields as the others, on the ranks whose blocks touch its face,
 * and it reaches over the layers of the other axes. Nothing here is collective, and errors go to
 * the device. */
#pragma once

#include "grids/part.h"
#include "grids/problem.h"
#include "kernels/grids/wave.h"

/* Face 2 a is the low one of axis a, and the next is the high one. */
enum { DC_FACES = 2 * DC_AXES };

typedef struct {
    dc_brick own; /* in the grid; it may be empty */
    void *memory, *filters;
    void *host; /* the host's copy of its state: DC_LAYER_VALUES for each cell */
} dc_layer;

/* Its memory belongs to the device. */
typedef struct {
    const dc_field_problem *problem;
    const dc_grid_part *part;
    dc_layer face[DC_FACES];
    void *packed, *pinned; /* for one layer's state */
} dc_layers;

/* The thickness that a problem needs, in cells. Its fields need not be loaded. */
int64_t dc_default_layer_width(const dc_field_problem *problem);

/* All cells of a face's layer. It is empty unless the face absorbs. */
dc_brick dc_layer_brick(const dc_grid *grid, int face);

/* The layers stretch an axis by 1 + sigma / (alpha + i omega). */
typedef struct {
    double sigma, alpha;
} dc_stretch;

/* `place` counts in cells, and may lie between two. */
dc_stretch dc_stretch_at(const dc_field_problem *problem, int axis, double place);

dc_memory_need dc_layers_need(const dc_grid *grid, const dc_storage *storage,
                              dc_precision precision);

/* They start at rest, and absorb nothing until they are tuned to the problem's dt. */
void dc_layers_create(dc_layers *layers, const dc_field_problem *problem, const dc_grid_part *part);
void dc_layers_tune(dc_layers *layers);

/* Continues the job's `out` through the layers, with the values on their faces. */
void dc_layers_extend(const dc_layers *layers, dc_wave_job job);

/* Adds their terms to a step that was queued with this job. */
void dc_layers_absorb(const dc_layers *layers, dc_wave_job job);

/* Copies their state between the host and the job's `in` and `before`, and waits. */
void dc_layers_copy(dc_layers *layers, dc_wave_job job, dc_direction direction);
