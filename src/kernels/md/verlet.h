/* Velocity Verlet. With a thermostat it is Leimkuhler and Matthews's BAOAB, which has the friction
 * and the noise in the middle of the drift. */
#pragma once

#include "device/kernel.h"
#include "kernels/md/atom.h"

#include <Random123/philox.h>
#include <math.h>

/* Three normal deviates for an atom. Step 0 gives the first velocities. */
DC_INLINE void dc_atom_noise(uint64_t seed, int64_t id, int64_t step, double noise[3]) {
    const philox4x32_ctr_t counter = {
        {(uint32_t)id, (uint32_t)(id >> 32), (uint32_t)step, (uint32_t)(step >> 32)}};
    const philox4x32_key_t key = {{(uint32_t)seed, (uint32_t)(seed >> 32)}};
    const philox4x32_ctr_t bits = philox4x32(counter, key);
    const double first = sqrt(-2 * log((bits.v[0] + 0.5) * 0x1p-32)),
                 second = sqrt(-2 * log((bits.v[1] + 0.5) * 0x1p-32)), turn = 2 * M_PI * 0x1p-32;
    noise[0] = first * cos(turn * bits.v[2]);
    noise[1] = first * sin(turn * bits.v[2]);
    noise[2] = second * cos(turn * bits.v[3]);
}

typedef struct {
    dc_atom *atoms;
    const double *forces;
    int64_t count;
    double half_kick[DC_MOST_ATOM_TYPES]; /* dt / 2m */

    /* The rest is for md_drift, which first gives this step's half kick. */
    bool owes_kick; /* and before that the last step's */
    double dt, quantum;
    dc_site *sites;
    const double *anchors;
    double half_skin, longest_move;
    dc_md_alarms *alarms;

    bool langevin;
    double decay, jolt[DC_MOST_ATOM_TYPES]; /* v becomes decay v + jolt noise */
    uint64_t seed;
    int64_t step; /* the one that it takes, from 1 */
} dc_md_verlet_job;

DC_INLINE void dc_kick_atom(const dc_md_verlet_job *job, int64_t index) {
    dc_atom *atom = &job->atoms[index];
    for (int axis = 0; axis < 3; axis++)
        atom->velocity[axis] += job->half_kick[atom->type] * job->forces[3 * index + axis];
}

typedef struct {
    dc_staleness stale;
    bool runaway;
} dc_drift_outcome;

/* All loads come before the stores, which a card then joins. */
DC_INLINE dc_drift_outcome dc_drift_atom(const dc_md_verlet_job *job, int64_t index) {
    dc_atom atom = job->atoms[index];
    double noise[3] = {0, 0, 0}, moved2 = 0, strayed2 = 0, next2 = 0;
    if (job->langevin)
        dc_atom_noise(job->seed, atom.id, job->step, noise);
    for (int axis = 0; axis < 3; axis++) {
        const double kick = job->half_kick[atom.type] * job->forces[3 * index + axis];
        const double before =
            (job->owes_kick ? atom.velocity[axis] + kick : atom.velocity[axis]) + kick;
        const double after =
            job->langevin ? job->decay * before + job->jolt[atom.type] * noise[axis] : before;
        const double move = (before + after) * (job->dt / 2);
        atom.velocity[axis] = after;
        atom.position[axis] += dc_quantised(move, job->quantum);
        const double strayed = atom.position[axis] - job->anchors[3 * index + axis];
        moved2 += move * move;
        strayed2 += strayed * strayed;
        next2 += (strayed + move) * (strayed + move);
    }
    for (int axis = 0; axis < 3; axis++) {
        job->atoms[index].position[axis] = atom.position[axis];
        job->atoms[index].velocity[axis] = atom.velocity[axis];
    }
    job->sites[index] = dc_site_of(&atom);
    const double limit2 = job->half_skin * job->half_skin;
    const dc_drift_outcome outcome = {strayed2 > limit2 ? DC_STALE
                                      : next2 > limit2  ? DC_NEARLY_STALE
                                                        : DC_FRESH,
                                      !(moved2 <= job->longest_move * job->longest_move)};
    return outcome;
}

DC_DECLARE_KERNEL(md_kick, dc_md_verlet_job);
DC_DECLARE_KERNEL(md_drift, dc_md_verlet_job);
