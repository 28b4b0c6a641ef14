/* A periodic mesh on the ranks' devices, and its Fourier transform. kernels/mesh/layout.h says who
 * holds what. Its values and its modes have the same bits on any number of ranks and threads.
 *
 * All work is queued on the first compute stream. After an error of the device, a rank keeps its
 * message schedule. */
#pragma once

#include "kernels/mesh/transform.h"
#include "mpi/exchange.h"

enum { DC_LARGEST_MESH = 1 << 14 };

typedef struct {
    int64_t size[3];
    dc_precision precision;
    int order; /* of the splines that will be assigned to it, or 0 for none */
} dc_mesh_spec;

/* Starts zeroed, and must not move. */
typedef struct {
    dc_team *team;
    dc_device *device;
    dc_mesh_layout layout;
    int order;
    void *cells;   /* sums, values or modes, in turn */
    void *transit; /* on several ranks; a transform overwrites it */
    dc_transform_job transform;
    dc_fft_plans plans;
    dc_exchange exchange;
    dc_message *messages[2]; /* of a transposition: the parts of `transit`, and of the modes */
    int message_counts[2];
    dc_arena arena;
} dc_mesh;

/* Refuses if the build has no FFT for the CPU. dc_mesh_create does that too, on the CPU. */
dc_status dc_mesh_check_library(dc_team *team);

/* Neither is collective. */
dc_mesh_layout dc_mesh_layout_of(const dc_mesh_spec *spec, int ranks, int rank);
dc_memory_need dc_mesh_need(const dc_mesh_spec *spec, int ranks);

/* Its memory belongs to the device. Free it, before the device is closed, even if this fails. */
dc_status dc_mesh_create(dc_team *team, dc_device *device, const dc_mesh_spec *spec, dc_mesh *mesh);
/* Not collective. */
void dc_mesh_free(dc_mesh *mesh);

/* mode(k) = the sum of value(x) exp(-i k x), and back with exp(i k x). Neither divides by the
 * number of cells. `from` is DC_MESH_SUMS or DC_MESH_VALUES. */
void dc_mesh_forward(dc_mesh *mesh, dc_mesh_form from);
void dc_mesh_backward(dc_mesh *mesh);

/* The planes after a holder's own that its points may touch. */
static inline int64_t dc_margin_planes(const dc_mesh_layout *layout, int order) {
    return layout->holders > 1 && layout->x.count && order ? order - 1 : 0;
}
