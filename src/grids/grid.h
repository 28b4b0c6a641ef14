/* A grid, its faces, and how it is cut into one block for each rank. Nothing here is collective. */
#pragma once

#include "io/arrays/array.h"
#include "kernels/grids/grid.h"

/* An absorbing face has a layer of cells beyond it, of which the outermost are fixed. To a stencil,
 * the last two kinds are insulated; grids/boundary.h adds what passes through them. */
typedef enum {
    DC_FIXED,
    DC_INSULATED,
    DC_PERIODIC,
    DC_ABSORBING,
    DC_CONVECTIVE,
    DC_FLUX,
    DC_FACE_KINDS
} dc_face;

extern const char *const dc_face_names[DC_FACE_KINDS];

enum { DC_DEEPEST_HALO = 32 };

typedef struct {
    int dimensions; /* with 2, the middle axis has one cell */
    int64_t extent[DC_AXES];
    double spacing[DC_AXES];
    dc_face face[DC_AXES][2];
    /* The cells beyond each absorbing face. Low ones have indices below 0. */
    int64_t layer[DC_AXES][2];
    bool wide_stencil;  /* which makes rows begin on cache lines sooner */
    int parts[DC_AXES]; /* ranks beyond their product have no cells */
    /* Where each part begins, and the last ends; NULL for even parts. */
    const int64_t *cuts[DC_AXES];
} dc_grid;

/* Makes a grid with fixed faces, a spacing of 1, and one part. The shape must have 2 or 3
 * dimensions. */
dc_grid dc_grid_of(const dc_shape *shape);
dc_shape dc_grid_shape(const dc_grid *grid);

/* Converts NumPy's number of an axis to the grid's. */
static inline int dc_grid_axis(const dc_grid *grid, int numpy_axis) {
    return grid->dimensions == 2 ? 2 * numpy_axis : numpy_axis;
}

static inline bool dc_grid_has_axis(const dc_grid *grid, int axis) {
    return grid->dimensions == 3 || axis != 1;
}

static inline bool dc_face_is_fixed(dc_face face) {
    return face == DC_FIXED || face == DC_ABSORBING;
}

static inline int64_t dc_grid_cells(const dc_grid *grid) {
    return dc_brick_size(dc_brick_of(grid->extent));
}

/* The cells along an axis, with those of its layers. */
static inline dc_range dc_grid_whole(const dc_grid *grid, int axis) {
    const int64_t *layer = grid->layer[axis];
    return (dc_range){-layer[0], layer[0] + grid->extent[axis] + layer[1]};
}

/* Nothing flows along an axis of one cell, so its spacing counts as infinite. */
static inline double dc_grid_flow_spacing(const dc_grid *grid, int axis) {
    return dc_grid_whole(grid, axis).count > 1 ? grid->spacing[axis] : INFINITY;
}

static inline dc_brick dc_brick_overlap(dc_brick brick, dc_brick other) {
    for (int axis = 0; axis < DC_AXES; axis++)
        brick.axis[axis] = dc_range_overlap(brick.axis[axis], other.axis[axis]);
    return brick;
}

static inline int dc_grid_blocks(const dc_grid *grid) {
    return grid->parts[0] * grid->parts[1] * grid->parts[2];
}

/* A cell's indices as NumPy prints them. `index` counts in the whole grid. */
dc_shape_text dc_grid_say_cell(const dc_grid *grid, int64_t index);

/* Chooses the parts with the least area between them, for as many of the ranks as can have
 * cells. */
void dc_grid_split(dc_grid *grid, int ranks);

dc_range dc_grid_part_range(const dc_grid *grid, int axis, int part);
dc_brick dc_grid_block(const dc_grid *grid, int rank);

#define DC_NO_CELL INT64_MIN

/* The grid is extended beyond its faces: by copies if they are periodic, and by mirror images if
 * they are insulated. Returns the cell that `place` in the extended grid maps to, or DC_NO_CELL
 * beyond a fixed face. `direction` becomes -1 in a mirror image, and 1 elsewhere. */
int64_t dc_grid_fold(const dc_grid *grid, int axis, int64_t place, int *direction);

/* The range of the extended grid that a step updates. The fixed cells lie just outside it. */
dc_range dc_grid_active(const dc_grid *grid, int axis);

/* The cells that lie on no fixed face. */
static inline dc_brick dc_grid_unknowns(const dc_grid *grid) {
    dc_brick cells = dc_brick_of(grid->extent);
    for (int axis = 0; axis < DC_AXES; axis++)
        cells.axis[axis] = dc_range_overlap(cells.axis[axis], dc_grid_active(grid, axis));
    return cells;
}

/* In 2-D, its area. */
static inline double dc_cell_volume(const dc_grid *grid) {
    return grid->spacing[0] * grid->spacing[1] * grid->spacing[2];
}

/* How a rank stores a field. */
typedef struct {
    dc_brick own;            /* in the grid */
    dc_brick whole;          /* that, and the absorbing layers beside it */
    int64_t halo[DC_AXES];   /* on each side of the whole */
    int64_t origin[DC_AXES]; /* the place in the grid of the first stored cell */
    int64_t extent[DC_AXES], size;
} dc_storage;

dc_storage dc_grid_storage(const dc_grid *grid, int rank, int halo);

/* Converts a brick from the grid's indices to the storage's. */
dc_brick dc_storage_brick(const dc_storage *storage, dc_brick brick);
int64_t dc_storage_index(const dc_storage *storage, int64_t z, int64_t y, int64_t x);
