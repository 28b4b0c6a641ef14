/* What `nbody` and `forces` share. */
#pragma once

#include "particles/block_leapfrog.h"
#include "particles/commands/bodies.h"
#include "particles/commands/external.h"
#include "particles/commands/periodic.h"
#include "particles/direct/direct.h"
#include "particles/evolve.h"
#include "particles/hermite/hermite.h"
#include "particles/leapfrog.h"
#include "particles/periodic/treepm.h"

extern const dc_option dc_opt_method, dc_opt_theta, dc_opt_integrator, dc_opt_eta, dc_opt_gas,
    dc_opt_collisions;
#define DC_GRAVITY_OPTIONS DC_PHYSICS_OPTIONS, &dc_opt_method, &dc_opt_theta

/* One evaluation must repay the card's start, which takes a few tenths of a second. */
enum { DC_GPU_FORCE_BODIES = 40000 };

/* Starts zeroed. */
typedef struct {
    const dc_job *job; /* from dc_gravity_read on */
    dc_bodies bodies;
    dc_surroundings surroundings;
    dc_periodic periodic;
    bool by_tree;
    dc_precision precision;
    bool by_hermite;
    bool lean;  /* as for dc_direct_need, since memory is short */
    double eta; /* above 0 where each body has steps of its own */
    dc_binary_motion binaries;
    dc_collision_rule collisions;
    uint64_t radii; /* their checksum, for collisions */
    int64_t test_particles, gas;
    bool checks_test_particles; /* if it has any, which takes memory */
    dc_integrator *integrator;  /* one of the next, once it is started */
    dc_leapfrog leapfrog;
    dc_block_leapfrog blocks;
    dc_direct direct;
    dc_hermite hermite;
    dc_tree tree;
    dc_treepm treepm;
} dc_gravity;

/* Whether --verify repeats a sample of the bodies with finer steps. */
static inline bool dc_gravity_doubles_steps(const dc_gravity *gravity) {
    return gravity->checks_test_particles &&
           (gravity->test_particles || gravity->surroundings.external.changes);
}

static inline int dc_gravity_order(const dc_gravity *gravity) {
    return gravity->by_hermite ? 4 : 2;
}

/* For so many bodies under this integrator, beside the particles. Not collective. */
dc_memory_need dc_gravity_need(const dc_gravity *gravity, bool by_tree, int64_t bodies, int ranks);

/* Refuses the options of gravity that suit no input. */
dc_status dc_gravity_check_line(dc_job *job);

/* The part of that which is about --method and --theta. */
dc_status dc_gravity_check_method(dc_job *job);

/* For `scale`: the tree's work grows as the bodies do, and its answer depends on the ranks. */
void dc_gravity_adapt_recipe(dc_recipe *recipe, const dc_invocation *invocation);

/* Opens the input, and refuses it if it is comoving without a box, or if nothing says what G is. */
dc_status dc_gravity_open(dc_job *job, dc_gravity *gravity);

/* The part of that which settles the method and the precision. */
dc_status dc_gravity_choose_method(dc_job *job, dc_gravity *gravity);

/* Takes a device, and reads the bodies. --device auto takes a GPU from `gpu_bodies` up. */
dc_status dc_gravity_read(dc_job *job, dc_gravity *gravity, int64_t gpu_bodies);

/* For bodies that will move: refuses gas, and makes the header fit for a run's snapshots. */
dc_status dc_gravity_admit_to_run(dc_job *job, dc_gravity *gravity);

/* Moves the bodies to the device, and makes the integrator. */
dc_status dc_gravity_create(dc_job *job, dc_gravity *gravity, double dt);

/* The same for the job's own bodies, with its notes. */
dc_status dc_gravity_start(dc_job *job, dc_gravity *gravity, double dt);

/* Puts the rate into the record, once the job has its seconds of work. */
void dc_gravity_report_work(dc_job *job, const dc_gravity *gravity);

/* Puts the totals into the record. */
void dc_gravity_report(dc_job *job, const dc_gravity *gravity, const dc_totals *totals);

/* For --verify: checks the forces that the particles hold. */
dc_status dc_gravity_verify(dc_job *job, const dc_gravity *gravity, double time);

/* Not collective. */
void dc_gravity_free(dc_gravity *gravity);
