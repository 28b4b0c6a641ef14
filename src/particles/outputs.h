/* The observers of a run of bodies: its energy, its snapshots, energy.csv and its pictures. */
#pragma once

#include "io/particles/writer.h"
#include "io/run_folder.h"
#include "particles/energy.h"
#include "particles/picture.h"
#include "particles/tracers.h"
#include "run/observer.h"

#define DC_ENERGY_TABLE "energy.csv"

/* Starts zeroed, with the members before the gap set. */
typedef struct {
    dc_team *team;
    const dc_particles *particles;
    dc_run_folder *folder; /* NULL to write nothing */
    dc_picture *picture;   /* NULL for none */
    const char *step_option;
    const dc_external *external;
    double start;
    double dt; /* 0 for irregular steps */
    bool by_tree;
    dc_arena *for_potentials; /* NULL for snapshots without them */
    const double
        *lost_energy; /* in mergers or to the expansion, up to the particles' moment; or NULL */
    const double *softening_work; /* likewise */
    double tolerance;
    dc_totals initial;
    dc_tracers tracers; /* zeroed, unless no body has mass */

    double time;      /* of the latest moment */
    dc_totals totals; /* of the last moment that was finished */
    double energy_error, energy_error_max;
    double worst_error, worst_time; /* by dc_energy_unexplained */

    dc_particles state; /* the particles without forces, so that --verify cannot change the files */
    double *potential;  /* with the external part */
    dc_particle_writer writer[DC_MOST_MOMENT_NAMES];
    int writers;
    bool drawing; /* the picture's bins have been merged */
    bool warned_of_empty;
} dc_outputs;

dc_status dc_outputs_attach(dc_outputs *outputs, dc_observers *observers);

/* Whether an orbit, or the motion of the centre of mass, may dwarf the bodies' own energy. */
bool dc_outputs_hide_errors(const dc_outputs *outputs);

/* Follows an error from dc_energy_rescaled in a message. Empty, unless that counts against the
 * internal energy. */
const char *dc_outputs_scale_name(const dc_outputs *outputs);

/* Whether a finished moment has shown an error of energy beyond the tolerance. */
static inline bool dc_outputs_strayed(const dc_outputs *outputs) {
    return outputs->worst_error > outputs->tolerance;
}
