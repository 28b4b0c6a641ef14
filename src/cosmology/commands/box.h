/* What `spectrum` and `groups` share: bodies in a periodic cube. */
#pragma once

#include "cosmology/commands/lcdm.h"
#include "run/resources.h"

#define DC_BOX_INPUT_OPTIONS DC_LCDM_OPTIONS, DC_PARTICLE_INPUT_OPTIONS

/* Starts zeroed. */
typedef struct {
    dc_bodies bodies;
    double side;
    double corner; /* the lowest coordinate in the file's own convention */
    int64_t count[DC_TYPES];
    double mass[DC_TYPES];
} dc_box_input;

/* Refuses comoving bodies whose largest coordinate shows that they and the box differ in their
 * unit. Periodic gravity asks this too. Not collective. */
dc_status dc_box_check_reach(dc_job *job, const dc_particle_header *header, double farthest,
                             double side);

/* Checks the output, and opens the input without its extra fields. */
dc_status dc_box_open(dc_job *job, dc_box_input *box);

/* Checks the memory, reads the bodies, settles the side, and wraps the positions. */
dc_status dc_box_read(dc_job *job, dc_box_input *box, dc_need_function need, const void *problem);
