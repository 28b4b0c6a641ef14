/* A run's snapshots, pictures and energy.csv, made by a host thread while the device goes on.
 *
 * The thread sums and writes; the main thread then agrees with the other ranks and gives the files
 * their names. A picture takes a second turn, to be drawn from the ranks' merged grids. */
#pragma once

#include "base/worker.h"
#include "io/particles/writer.h"
#include "io/run_folder.h"
#include "particles/energy.h"
#include "particles/picture.h"
#include "run/timeline.h"

#define DC_ENERGY_TABLE "energy.csv"

/* Starts zeroed, with the first eight members set. */
typedef struct {
    dc_team *team;
    dc_run_folder *folder; /* NULL to write nothing */
    dc_picture *picture;   /* NULL for none */
    const char *step_option;
    const dc_external *external;
    double dt; /* 0 for irregular steps */
    bool by_tree;
    double tolerance;
    dc_totals initial;

    dc_totals totals; /* of the last moment that was finished */
    double energy_error, energy_error_max;
    double worst_error, worst_time; /* by dc_energy_unexplained */

    enum { DC_OUTPUT_IDLE, DC_OUTPUT_WRITING, DC_OUTPUT_DRAWING } stage;
    dc_worker worker;
    dc_moment moment;
    dc_particles particles;
    dc_particles state; /* the same without forces, so that --verify cannot change the files */
    dc_moment_names names;
    dc_particle_writer writer[DC_MOST_MOMENT_NAMES];
} dc_outputs;

/* The outputs must be idle. The particles' arrays are theirs until they are idle again. */
dc_status dc_outputs_begin(dc_outputs *outputs, const dc_particles *particles,
                           const dc_moment *moment);

/* Finishes what the thread has done; with `wait`, all of it, so that the outputs are idle. */
dc_status dc_outputs_advance(dc_outputs *outputs, bool wait);

/* Whether an orbit, or the motion of the centre of mass, may dwarf the bodies' own energy. */
bool dc_outputs_hide_errors(const dc_outputs *outputs);

/* Follows a judged error in a message. Empty, unless that counts against the internal energy. */
const char *dc_outputs_scale_name(const dc_outputs *outputs);

/* Whether a finished moment has shown an error of energy beyond the tolerance. */
static inline bool dc_outputs_strayed(const dc_outputs *outputs) {
    return outputs->worst_error > outputs->tolerance;
}
