#include "grids/poisson/solver.h"

#include "grids/poisson/cycle.h"
#include "grids/poisson/hierarchy.h"
#include "mpi/agree.h"

#include <float.h>
#include <inttypes.h>

/* Where a low k encloses a high one, an error of the whole enclosure leaves a residual that is
 * smaller by their ratio. Past this ratio the residual alone does not tell when to stop. */
#define HARMLESS_CONTRAST 1e3

/* Every so many cycles, a solve that is bound to need more than the second number changes to
 * algebraic multigrid. */
enum { TRIAL_CYCLES = 10, SLOW_CYCLES = 100 };

typedef enum {
    OF_RESIDUAL,
    OF_SOLUTION,
    OF_DIRECTION,
    OF_MEAN,
    OF_R_DOT_Z,
    OF_ENERGY,
    SUM_KINDS
} sum_kind;

typedef struct {
    dc_poisson_solver *solver;
    double largest[SUM_KINDS];
    double matrix_norm, solution_norm, reference;
    double alpha;   /* the last step length of CG */
    double r_dot_z; /* the residual times the preconditioned residual; 0 at a start */
    dc_error lacks_algebraic;
} iteration;

static double sum(iteration *state, sum_kind kind, dc_poisson_job job) {
    return dc_level_sum(state->solver->finest, job, &state->largest[kind]);
}

/* out = a - shift + factor b. */
static void combine(const dc_level *level, double *out, const double *a, double shift,
                    double factor, const double *b) {
    dc_poisson_job job = dc_level_job(level, DC_POISSON_COMBINE, a, b, out);
    job.shift = shift;
    job.factor = factor;
    dc_level_run(level, job);
}

static double mean_of(iteration *state, const double *field) {
    const dc_level *level = state->solver->finest;
    return sum(state, OF_MEAN, dc_level_job(level, DC_POISSON_TOTAL, field, NULL, NULL)) /
           (double)dc_grid_cells(&level->grid);
}

static double norm_of(iteration *state, sum_kind kind, const double *field) {
    const dc_level *level = state->solver->finest;
    dc_poisson_job job = dc_level_job(level, DC_POISSON_DOT, field, field, NULL);
    job.region = dc_brick_of(level->grid.extent);
    return sqrt(sum(state, kind, job));
}

dc_status dc_poisson_balance(dc_poisson_solver *solver) {
    const dc_poisson_problem *problem = solver->problem;
    dc_level *level = solver->finest;
    iteration state = {solver, {1, 1, 1, 1, 1, 1}};
    const double rms =
        norm_of(&state, OF_SOLUTION, solver->b) / sqrt((double)dc_grid_cells(&level->grid));
    /* The second pass removes the rounding error of a large mean. */
    for (int pass = 0; pass < 2; pass++) {
        const double mean = mean_of(&state, solver->b);
        solver->mean_matters |=
            !pass && dc_poisson_is_unbalanced(problem, mean, state.largest[OF_MEAN], rms);
        solver->mean -= ldexp(mean, solver->b_exponent);
        combine(level, solver->b, solver->b, mean, 0, solver->b);
    }
    DC_TRY(dc_agree_on_device(level->team, level->device));
    if (!solver->mean_matters || problem->removes_mean || dc_poisson_is_periodic(&level->grid))
        return DC_OK;
    return dc_refuse(&level->team->error,
                     "%s has a mean of %g, and a closed box has no steady state unless f adds up "
                     "to 0; fix a face, balance the sources, or give --remove-mean to spread the "
                     "opposite evenly",
                     problem->f.array.name, solver->mean);
}

static double contrast_of(const dc_poisson_solver *solver) {
    return solver->problem->k.most / solver->problem->k.least;
}

/* The residual is computed from u itself. That costs no more than the usual recurrence, and cannot
 * drift from the true residual. */
static void measure_residual(iteration *state) {
    dc_poisson_solver *solver = state->solver;
    dc_level *level = solver->finest;
    dc_halo_fill(&level->halo, solver->u);
    const double residual =
        sqrt(sum(state, OF_RESIDUAL,
                 dc_level_job(level, DC_POISSON_RESIDUAL, solver->u, solver->b, level->b)));
    if (state->reference == 0)
        state->reference = residual > 0 ? residual : 1;
    state->solution_norm = norm_of(state, OF_SOLUTION, solver->u);
    const double floor = 4 * DBL_EPSILON * state->matrix_norm * state->solution_norm;
    const double rtol = solver->problem->rtol * fmin(1, HARMLESS_CONTRAST / contrast_of(solver));
    solver->residual = residual / state->reference;
    solver->limit = fmax(rtol, floor / state->reference);
}

static void iterate(iteration *state) {
    dc_poisson_solver *solver = state->solver;
    dc_level *level = solver->finest;
    double *direction = solver->direction;
    if (solver->algebraic.table) {
        dc_algebraic_cycle(&solver->algebraic, level, &solver->part, solver->host);
    } else {
        dc_cycle(level);
        solver->geometric_cycles++;
    }
    dc_poisson_job job = dc_level_job(level, DC_POISSON_DOT, level->x, level->b, NULL);
    /* If every search direction has a mean of 0, so has u. */
    job.shift = dc_poisson_is_singular(&level->grid) ? mean_of(state, level->x) : 0;
    const double r_dot_z = sum(state, OF_R_DOT_Z, job);
    combine(level, direction, level->x, job.shift,
            state->r_dot_z != 0 ? r_dot_z / state->r_dot_z : 0, direction);
    dc_halo_fill(&level->halo, direction);
    const double energy =
        sum(state, OF_ENERGY, dc_level_job(level, DC_POISSON_ENERGY, direction, NULL, NULL));
    state->alpha = r_dot_z / energy;
    combine(level, solver->u, solver->u, 0, state->alpha, direction);
    state->r_dot_z = r_dot_z;
    solver->cycles++;
}

static bool correction_is_small(iteration *state) {
    const dc_poisson_solver *solver = state->solver;
    const double contrast = contrast_of(solver);
    if (contrast <= HARMLESS_CONTRAST || solver->residual == 0)
        return true;
    return solver->cycles &&
           fabs(state->alpha) * norm_of(state, OF_DIRECTION, solver->direction) <=
               fmax(solver->problem->rtol, 4 * DBL_EPSILON * contrast) * state->solution_norm;
}

/* The residuals have the same bits on any ranks and devices, and so has this choice. */
static bool is_slow(const dc_poisson_solver *solver) {
    const int64_t cycles = solver->cycles;
    if (!cycles || cycles % TRIAL_CYCLES)
        return false;
    double reached = 1;
    for (int64_t after = 0; after < SLOW_CYCLES; after += cycles)
        reached *= solver->residual;
    return cycles >= SLOW_CYCLES || reached > solver->limit;
}

/* CG starts afresh under a new preconditioner. */
static dc_status choose_multigrid(iteration *state) {
    dc_poisson_solver *solver = state->solver;
    const dc_poisson_problem *problem = solver->problem;
    const bool asked = problem->multigrid == DC_MULTIGRID_ALGEBRAIC;
    if (solver->algebraic.table || state->lacks_algebraic.status || !problem->k.is_field ||
        !(asked || (problem->multigrid == DC_MULTIGRID_AUTO && is_slow(solver))))
        return DC_OK;
    dc_team *team = solver->finest->team;
    if (!dc_algebraic_load(&solver->algebraic, solver->finest, solver->host_room,
                           &state->lacks_algebraic)) {
        state->r_dot_z = 0;
        return dc_algebraic_create(&solver->algebraic, solver->finest);
    }
    if (asked)
        return dc_refuse(&team->error, "--multigrid algebraic cannot be had: %s",
                         state->lacks_algebraic.message);
    dc_team_say(team, DC_WARNING,
                "this medium needs algebraic multigrid, and goes on slowly without it: %s",
                state->lacks_algebraic.message);
    return DC_OK;
}

static dc_status converge(dc_poisson_solver *solver) {
    dc_level *level = solver->finest;
    dc_team *team = level->team;
    DC_TRY(dc_hierarchy_build(level, solver->weight));
    iteration state = {solver, {1, 1, 1, 1, 1, 1}, .matrix_norm = 1};
    dc_level_sum(level, dc_level_job(level, DC_POISSON_DIAGONAL, NULL, NULL, NULL),
                 &state.matrix_norm);
    state.matrix_norm *= 2; /* the largest absolute row sum */
    state.reference = norm_of(&state, OF_SOLUTION, solver->b);
    for (;; iterate(&state)) {
        measure_residual(&state);
        DC_TRY(dc_agree_on_device(team, level->device));
        const bool small = solver->residual <= solver->limit;
        if (small && correction_is_small(&state))
            return DC_OK;
        if (small && solver->cycles == solver->problem->most_cycles)
            return dc_fail(
                &team->error,
                "no convergence: after %" PRId64
                " cycle%s u still changes; raise --max-cycles, or bring the extremes of k closer",
                solver->cycles, solver->cycles == 1 ? "" : "s");
        if (solver->cycles == solver->problem->most_cycles || !isfinite(solver->residual))
            return dc_fail(&team->error,
                           "no convergence: after %" PRId64 " cycle%s the residual is %.3g, and "
                           "%.3g is needed; %s",
                           solver->cycles, solver->cycles == 1 ? "" : "s", solver->residual,
                           solver->limit,
                           isfinite(solver->residual) ? "raise --max-cycles or --rtol"
                                                      : "bring the extremes of k closer");
        DC_TRY(choose_multigrid(&state));
    }
}

dc_status dc_poisson_solve(dc_poisson_solver *solver) {
    const dc_status status = converge(solver);
    dc_algebraic_free(&solver->algebraic);
    return status;
}
