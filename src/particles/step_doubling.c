#include "particles/step_doubling.h"

#include "base/quantile.h"

#include <stdatomic.h>
#include <string.h>

/* The length of a stretch: in the leapfrog's steps, and at least in blocks. */
enum { STRETCH_STEPS = 32, STRETCH_BLOCKS = 256 };

/* A particle's energy with the external potentials, and that about the bodies with mass alone. */
enum { WHOLE, INTERNAL, ENERGIES };

typedef struct {
    double energy[ENERGIES], scale[ENERGIES];
} energies;

/* This rank's test particles, in their order. */
typedef struct {
    int64_t count, body[DC_MOST_DOUBLED];
    energies first[DC_MOST_DOUBLED], coarse[DC_MOST_DOUBLED], fine[DC_MOST_DOUBLED];
    double error[DC_MOST_DOUBLED][ENERGIES];
} tally;

static void find_drift(const dc_system *system, double drift[3]) {
    const dc_particles *particles = system->particles;
    double sums[4] = {0};
    for (int64_t body = 0; body < particles->own.count; body++) {
        for (int axis = 0; axis < 3; axis++)
            sums[axis] += particles->mass[body] * particles->velocity[3 * body + axis];
        sums[3] += particles->mass[body];
    }
    dc_team_allreduce_reals(system->team, DC_SUM, sums, DC_COUNT(sums));
    for (int axis = 0; axis < 3; axis++)
        drift[axis] = sums[3] > 0 ? sums[axis] / sums[3] : 0;
}

static dc_status measure(dc_system *system, const dc_external *external, const tally *tally,
                         double time, energies *found) {
    DC_TRY(system->table->synchronize(system));
    DC_TRY(system->table->fetch(system, false));
    const dc_particles *particles = system->particles;
    double drift[3];
    find_drift(system, drift);
    for (int64_t i = 0; i < tally->count; i++) {
        const int64_t body = tally->body[i];
        const double *v = particles->velocity + 3 * body, own = particles->potential[body];
        const double outer =
            dc_external_pull(external, particles->position + 3 * body, NULL, time).potential;
        const double potential[] = {[WHOLE] = own + outer, [INTERNAL] = own};
        for (int kind = 0; kind < ENERGIES; kind++) {
            double kinetic = 0;
            for (int axis = 0; axis < 3; axis++)
                kinetic += 0.5 * pow(v[axis] - (kind == INTERNAL ? drift[axis] : 0), 2);
            found[i].energy[kind] = kinetic + potential[kind];
            found[i].scale[kind] =
                fmax(fabs(found[i].energy[kind]), 0.1 * (kinetic + fabs(potential[kind])));
        }
    }
    return DC_OK;
}

/* From the end of step `after` to the time `until`. */
static void leap_to(dc_integrator *integrator, double dt, int64_t after, double until) {
    const int64_t last = (int64_t)floor(until / dt + 1e-3);
    for (int64_t step = after + 1; step <= last; step++)
        integrator->step(integrator, step, step == last);
    if (until - (double)last * dt > 1e-3 * dt)
        integrator->look_ahead(integrator, last, until - (double)last * dt);
}

/* Adds the blocks that it took to `blocks`. */
static dc_status advance_to(dc_integrator *integrator, double until, int64_t *blocks) {
    dc_advance advance = {0};
    while (!advance.arrived) {
        integrator->advance(integrator, until, 1, &advance);
        DC_TRY(integrator->system->table->synchronize(integrator->system));
    }
    *blocks += advance.steps;
    integrator->look_ahead(integrator, 0, until);
    return DC_OK;
}

/* Starts the fine copy where the coarse one was last measured, after so many of its own steps. */
static dc_status restart_fine(const dc_step_doubling *doubling, int64_t step, double began) {
    dc_system *fine = doubling->fine->system;
    const dc_particles *from = doubling->coarse->system->particles;
    const size_t bytes = (size_t)from->own.count * sizeof(double[3]);
    memcpy(fine->particles->position, from->position, bytes);
    memcpy(fine->particles->velocity, from->velocity, bytes);
    if (doubling->dt == 0) /* the blocks' clock starts anew */
        fine->particles->header.time = from->header.time + began;
    DC_TRY(fine->table->restore(fine));
    doubling->fine->start(doubling->fine, step);
    return DC_OK;
}

/* Takes both copies from the time `began` over a stretch of `length`, and sets that for the next.
 */
static dc_status cover(const dc_step_doubling *doubling, double began, double until,
                       double *length) {
    const double dt = doubling->dt;
    const int64_t step = dt > 0 ? llround(began / dt) : 0;
    DC_TRY(restart_fine(doubling, 2 * step, began));
    if (dt > 0) {
        leap_to(doubling->fine, dt / 2, 2 * step, until);
        leap_to(doubling->coarse, dt, step, until);
        return DC_OK;
    }
    int64_t blocks = 0;
    DC_TRY(advance_to(doubling->fine, until - began, &(int64_t){0}));
    DC_TRY(advance_to(doubling->coarse, until, &blocks));
    const int64_t wanted = STRETCH_BLOCKS + doubling->coarse->system->particles->header.total / 8;
    *length *= blocks < wanted ? 2 : blocks > 4 * wanted ? 0.5 : 1;
    return DC_OK;
}

static bool must_end(dc_team *team, double deadline) {
    const double now = dc_now();
    return dc_team_allreduce_integer(team, DC_MAX,
                                     (team->interrupted && atomic_load(team->interrupted)) ||
                                         (deadline > 0 && now + 1 > deadline) ||
                                         (team->deadline > 0 && now + 20 > team->deadline));
}

/* Under an external potential, the internal energy means something only while it is negative. */
static void add_stretch(tally *tally, const energies *before, bool on_orbit) {
    for (int64_t i = 0; i < tally->count; i++)
        for (int kind = 0; kind < ENERGIES; kind++)
            if (kind == WHOLE ? on_orbit : !on_orbit || before[i].energy[INTERNAL] < 0)
                tally->error[i][kind] +=
                    tally->coarse[i].energy[kind] - tally->fine[i].energy[kind];
}

static void summarize(const dc_step_doubling *doubling, const tally *tally,
                      dc_doubling_errors *errors) {
    const dc_system *system = doubling->coarse->system;
    const double seen = 1 - ldexp(1, -doubling->order); /* the fine steps have the rest */
    struct {
        double error[DC_MOST_DOUBLED];
        uint64_t id[DC_MOST_DOUBLED];
    } all = {{0}, {0}};
    int64_t first = tally->count;
    dc_team_exscan(system->team, &first, 1);
    for (int64_t i = 0; i < tally->count; i++) {
        all.id[first + i] = system->particles->id[tally->body[i]];
        for (int kind = 0; kind < ENERGIES; kind++) {
            const double scale = fmax(tally->first[i].scale[kind], tally->coarse[i].scale[kind]);
            const double error = tally->error[i][kind];
            const double share = error == 0 ? 0 : fabs(error) / (seen * scale);
            all.error[first + i] = fmax(all.error[first + i], isnan(share) ? INFINITY : share);
        }
    }
    dc_team_allgather_in_place(system->team, &all, sizeof all);
    errors->samples = dc_team_allreduce_integer(system->team, DC_SUM, tally->count);
    for (int64_t i = 0; i < errors->samples; i++)
        if (all.error[i] >= errors->largest) {
            errors->largest = all.error[i];
            errors->worst_id = all.id[i];
        }
    errors->median = dc_quantile(all.error, errors->samples, 0.5);
}

dc_status dc_double_steps(const dc_step_doubling *doubling, dc_doubling_errors *errors) {
    dc_system *coarse = doubling->coarse->system;
    const dc_external *external = doubling->external;
    const dc_particles *particles = coarse->particles;
    const double start = particles->header.time;
    const int64_t every = dc_ceil_div(particles->header.total, DC_MOST_DOUBLED);
    tally tally = {0};
    for (int64_t body = 0; body < particles->own.count; body++)
        if (external->changes ? (particles->own.first + body) % every == 0
                              : particles->mass[body] == 0)
            tally.body[tally.count++] = body;
    *errors = (dc_doubling_errors){0};
    doubling->coarse->start(doubling->coarse, 0);
    DC_TRY(measure(coarse, external, &tally, start, tally.first));
    memcpy(tally.coarse, tally.first, sizeof tally.coarse);
    double length = doubling->dt > 0 ? STRETCH_STEPS * doubling->dt : 0x1p-16 * doubling->span;
    for (int64_t stretch = 1;
         errors->span < doubling->span && !must_end(coarse->team, doubling->deadline); stretch++) {
        const double until = fmin(doubling->span, doubling->dt > 0 ? (double)stretch * length
                                                                   : errors->span + length);
        energies before[DC_MOST_DOUBLED];
        memcpy(before, tally.coarse, (size_t)tally.count * sizeof *before);
        DC_TRY(cover(doubling, errors->span, until, &length));
        DC_TRY(measure(doubling->fine->system, external, &tally, start + until, tally.fine));
        DC_TRY(measure(coarse, external, &tally, start + until, tally.coarse));
        add_stretch(&tally, before, external->count);
        errors->span = until;
    }
    summarize(doubling, &tally, errors);
    return DC_OK;
}
