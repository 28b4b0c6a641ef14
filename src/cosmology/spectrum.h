/* The power spectrum of the bodies' density, from two interlaced meshes (Sefusatti et al. 2016). */
#pragma once

#include "io/particles/particles.h"
#include "mesh/mesh.h"

typedef struct {
    double k, power;
    int64_t modes; /* k and -k count as two */
} dc_spectrum_bin;

/* Starts zeroed. Bin i holds the modes from i + 1/2 to i + 3/2 times the fundamental. */
typedef struct {
    double side, mass;
    double shot_noise; /* the power of such masses at random places */
    int64_t count;
    dc_spectrum_bin *bins;
    dc_mesh mesh; /* holds the modes of the density contrast */
} dc_spectrum;

dc_memory_need dc_spectrum_need(int64_t bodies, int64_t mesh_size, int ranks);

/* The positions must be wrapped, and the bodies must have some mass. */
dc_status dc_spectrum_measure(dc_team *team, dc_device *device, const dc_particles *particles,
                              double side, int64_t mesh_size, dc_spectrum *spectrum);

/* The largest error of some modes against a direct sum over the bodies, as a share of the typical
 * amplitude in their bins. */
enum { DC_SPECTRUM_SAMPLES = 16 };
double dc_spectrum_error(const dc_spectrum *spectrum, const dc_particles *particles);

void dc_spectrum_free(dc_spectrum *spectrum);
