/* The leapfrog under forces of the test's own, against answers in closed form. */
#include "host/backend.h"
#include "particles/leapfrog.h"
#include "support/check.h"

#include <string.h>

enum { BODIES = 3, STEPS = 1000 };

typedef struct {
    dc_system system;
    dc_team team;
    dc_device device;
    double state[BODIES][9], aside[BODIES][9]; /* a position, a velocity and an acceleration */
} swarm;

static void select_bodies(dc_system *system, const dc_evaluation *evaluation) {
    swarm *own = (swarm *)system;
    memcpy(own->aside, own->state, sizeof own->state);
    double *first = evaluation->kind == DC_EVALUATE_ASIDE ? *own->aside : *own->state;
    system->bodies = (dc_body_view){{first, first + 3, first + 6}, BODIES, 9};
}

/* Body n starts at n + 1 along each axis, at rest. */
static dc_leapfrog begin(swarm *own, double dt) {
    static const dc_system_table table = {.select = select_bodies};
    *own = (swarm){{&table, &own->team, &own->device}, {.size = 1}};
    dc_device_open(&own->device, &dc_host_backend, 0, DC_ISA_PORTABLE);
    for (int i = 0; i < 3 * BODIES; i++)
        own->state[i % BODIES][i / BODIES] = 1 + i % BODIES;
    return dc_leapfrog_of(&own->system, dt);
}

static void run(dc_leapfrog *leapfrog) {
    leapfrog->integrator.start(&leapfrog->integrator, 0);
    for (int step = 1; step <= STEPS; step++)
        leapfrog->integrator.step(&leapfrog->integrator, step, false);
}

static dc_status spring(void *stiffness, dc_system *system, const dc_evaluation *evaluation) {
    const dc_motion *motion = &system->bodies.motion;
    for (int64_t i = 0; i < 3 * system->bodies.count; i++) {
        const int64_t at = dc_body_offset(&system->bodies, i / 3) + i % 3;
        motion->acceleration[at] -= *(double *)stiffness * motion->position[at];
    }
    return DC_OK;
}

/* The leapfrog's own frequency w obeys sin(w dt / 2) = omega dt / 2. */
static void forces_add_up_and_a_look_changes_nothing(void **state) {
    const double dt = 0.01;
    swarm own;
    dc_leapfrog leapfrog = begin(&own, dt);
    dc_leapfrog_add_force(&leapfrog, (dc_force){&(double){1}, spring});
    dc_leapfrog_add_force(&leapfrog, (dc_force){&(double){3}, spring});
    run(&leapfrog);
    leapfrog.integrator.look_ahead(&leapfrog.integrator, STEPS, dt / 2);
    for (int body = 0; body < BODIES; body++) {
        assert_true(fabs(own.state[body][1] - (body + 1) * cos(STEPS * 2 * asin(dt))) < 1e-11);
        assert_true(fabs(own.aside[body][1] - (body + 1) * cos(2 * dt * (STEPS + 0.5))) < 2e-3);
    }
}

/* With momenta for velocities, a free body drifts by the integral of 1 / a^2; here a = 1 + t. */
static dc_step_factors expanding(const void *context, double began, double dt) {
    return (dc_step_factors){0, 1 / (1 + began) - 1 / (1 + began + dt), 0};
}

static void a_free_body_follows_its_drift_factors_round_the_box(void **state) {
    swarm own;
    dc_leapfrog leapfrog = begin(&own, 0.003);
    leapfrog.factors = expanding;
    leapfrog.box[0] = leapfrog.box[1] = 4;
    memcpy(own.state[0] + 3, (double[]){10, -10, 10}, sizeof(double[3]));
    run(&leapfrog);
    const double ends[] = {8.5 - 8, -6.5 + 8, 8.5};
    for (int axis = 0; axis < 3; axis++)
        assert_true(fabs(own.state[0][axis] - ends[axis]) < 1e-11);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forces_add_up_and_a_look_changes_nothing),
        cmocka_unit_test(a_free_body_follows_its_drift_factors_round_the_box)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
