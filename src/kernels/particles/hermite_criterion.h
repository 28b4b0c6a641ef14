/* How long a body's next Hermite step may be, for the CPU and the GPU.
 *
 * The corrector is symmetric in time, so its errors of energy cancel over an orbit, but only if the
 * steps are symmetric too. So a step is judged by its middle, and the next one must suit the
 * criterion at both of its ends. A run backwards would then choose nearly the same steps. */
#pragma once

#include "kernels/particles/gravity_math.h"
#include "kernels/particles/hermite.h"

/* A step below this part of the time has collapsed: the two would soon not add up exactly. */
#define DC_SHORTEST_STEP 0x1p-50

DC_INLINE double dc_norm(const double vector[3]) {
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

/* Each is one instruction, where fmin and fmax are calls. A NaN in `a` stays. */
DC_INLINE double dc_at_most(double a, double most) {
    return a > most ? most : a;
}

DC_INLINE double dc_at_least(double a, double least) {
    return a < least ? least : a;
}

DC_INLINE double dc_power_of_two_below(double value) {
    return dc_double_of(dc_bits_of(value) >> 52 << 52);
}

/* What the other bodies do to one, in the user's units. */
typedef struct {
    dc_pull pull;
    double size;    /* φ² / GM: at most the sum of its terms' sizes, even where those cancel */
    double closing; /* about the largest |ṙ| / r of any source */
    bool touches;
    bool fits;
} dc_own_gravity;

/* In ticks. A step covers only a part of the way to any source. So a light one, whose pull does not
 * show until it is near, cannot be passed within a step. */
DC_INLINE double dc_encounter_step(const dc_hermite_job *job, const dc_own_gravity *own) {
    return dc_at_most(4 * sqrt(job->eta), 0.5) / (own->closing * job->tick);
}

/* The shortest time that the motion itself shows. Without any, it is shorter than any run needs. */
DC_INLINE double dc_motion_time(const dc_pull *pull, const double position[3],
                                const double velocity[3]) {
    const double r = dc_norm(position), v = dc_norm(velocity), a = dc_norm(pull->acceleration);
    const double times[] = {r / v, sqrt(r / a), a / dc_norm(pull->jerk),
                            sqrt(v / dc_norm(pull->jerk))};
    double least = INFINITY;
    for (int i = 0; i < DC_COUNT(times); i++)
        least = times[i] > 0 && times[i] < least ? times[i] : least;
    return least < INFINITY ? least : 0x1p-64;
}

/* Aarseth's criterion needs a step behind it. So the first is far below every time scale at hand,
 * and the next ones double from there. fmin passes over the NaN of a scale that is 0 / 0. */
DC_INLINE double dc_first_step(const dc_hermite_job *job, const dc_own_gravity *own,
                               const dc_pull *whole, const double position[3],
                               const double velocity[3]) {
    const double force = dc_norm(own->pull.acceleration) + own->size;
    double scale = fmin(force / dc_norm(own->pull.jerk), sqrt(fabs(own->pull.potential)) / force);
    if (!dc_has_only_masses(&job->external))
        scale = fmin(scale, dc_motion_time(whole, position, velocity));
    for (int i = 0; i < job->external.count && job->external.term[i].kind < DC_EXTERNAL_LOGARITHMIC;
         i++) {
        const dc_external_term *term = &job->external.term[i];
        const double length = dc_norm(position) + term->a + term->b;
        scale = fmin(scale, length / fmax(dc_norm(velocity), sqrt(term->GM / length)));
    }
    const double wanted = fmin(0x1p-8 * sqrt(job->eta) * scale / job->tick, job->longest_step);
    return dc_power_of_two_below(fmin(wanted, dc_encounter_step(job, own)));
}

/* Aarseth's sqrt(η (|a| |a″| + |a′|²) / (|a′| |a‴| + |a″|²)) in the middle of a step of `h`, in
 * units of h. Where a body's forces cancel, only rounding is left of them, and that must not set
 * its step: so |a| is at least a part of `size`, and any noise in a‴ counts in the numerator too.
 */
DC_INLINE double dc_aarseth_growth(double eta, double h, const double acceleration[3],
                                   const double jerk[3], const dc_pull *end, double size) {
    double middle[4][3];
    for (int axis = 0; axis < 3; axis++) {
        middle[0][axis] = 0.5 * (acceleration[axis] + end->acceleration[axis]);
        middle[1][axis] = 0.5 * h * (jerk[axis] + end->jerk[axis]);
        middle[2][axis] = h * (end->jerk[axis] - jerk[axis]);
        middle[3][axis] = 12 * (middle[1][axis] - (end->acceleration[axis] - acceleration[axis]));
    }
    const double a0 = dc_norm(middle[0]) + 1e-4 * size, a1 = dc_norm(middle[1]);
    const double a2 = dc_norm(middle[2]), a3 = dc_norm(middle[3]);
    const double below = a1 * a3 + a2 * a2;
    return below == 0 ? INFINITY : sqrt(eta * (a0 * dc_at_least(a2, 0.5 * a3) + a1 * a1) / below);
}

/* Takes the criterion in the middle of the step that ends at `time`, and returns the longest step
 * from there that suits it at both ends, by its trend. `memory` is the body's, and is renewed. */
DC_INLINE double dc_foreseen_step(double memory[DC_CRITERION_REALS], double time, double step,
                                  double growth) {
    const double wanted = dc_at_most(growth, 16) * step, middle = time - 0.5 * step;
    const double trend = memory[DC_CRITERION_STEP] > 0 ? (wanted - memory[DC_CRITERION_STEP]) /
                                                             (middle - memory[DC_CRITERION_TIME])
                                                       : 0;
    const double slope = dc_at_least(dc_at_most(trend, 0.25), -0.25);
    memory[DC_CRITERION_STEP] = wanted;
    memory[DC_CRITERION_TIME] = middle;
    return (wanted + 0.5 * slope * dc_at_most(wanted, step)) / (1 - dc_at_most(slope, 0));
}

DC_INLINE double dc_next_step(const dc_hermite_job *job, double time, double step, double wanted) {
    const double doubled = 2 * step;
    if (wanted >= doubled && doubled <= job->longest_step &&
        time / doubled == floor(time / doubled))
        return doubled;
    if (!(wanted >= time * DC_SHORTEST_STEP))
        return 0;
    return dc_at_most(dc_power_of_two_below(wanted), step);
}

/* At the end of a step of `h`, while the state still has the forces of its start. A galaxy's strong
 * and smooth pull would hide the changes of the bodies' own, so that is judged by itself too. */
DC_INLINE double dc_choose_step(const dc_hermite_job *job, int64_t slot, double time, double h,
                                const dc_own_gravity *own, const dc_pull *whole) {
    const dc_hermite_state *state = &job->state;
    const int64_t at = 3 * slot;
    const double step = state->step[slot];
    double growth = dc_aarseth_growth(job->eta, h, state->acceleration + at, state->jerk + at,
                                      whole, own->size);
    if (job->external.count)
        growth = dc_at_most(growth, dc_aarseth_growth(job->eta, h, state->own_acceleration + at,
                                                      state->own_jerk + at, &own->pull, own->size));
    const double wanted =
        dc_foreseen_step(state->criterion + DC_CRITERION_REALS * slot, time, step, growth);
    return dc_next_step(job, time, step, dc_at_most(wanted, dc_encounter_step(job, own)));
}
