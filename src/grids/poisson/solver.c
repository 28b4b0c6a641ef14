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
    double matrix_norm, solution_norm, reference;
    double alpha;   /* the last step length of CG */
    double r_dot_z; /* the residual times the preconditioned residual; 0 at a start */
    dc_error lacks_algebraic;
} iteration;

static double sum(iteration *state, sum_kind kind, dc_poisson_job job) {
    return dc_level_sum(state->solver->system.finest, job, &state->solver->largest[kind]);
}

static double mean_of(iteration *state, const double *field) {
    const dc_level *level = state->solver->system.finest;
    return sum(state, OF_MEAN, dc_level_job(level, DC_POISSON_TOTAL, field, NULL, NULL)) /
           (double)dc_grid_cells(&level->grid);
}

static double norm_of(iteration *state, sum_kind kind, const double *field) {
    const dc_level *level = state->solver->system.finest;
    dc_poisson_job job = dc_level_job(level, DC_POISSON_DOT, field, field, NULL);
    job.region = dc_brick_of(level->grid.extent);
    return sqrt(sum(state, kind, job));
}

dc_status dc_poisson_allocate(dc_poisson_solver *solver) {
    const dc_level *level = solver->system.finest;
    _Static_assert(SUM_KINDS <= DC_COUNT(solver->largest), "each kind needs a place");
    for (int kind = 0; kind < SUM_KINDS; kind++)
        solver->largest[kind] = 1;
    solver->u = dc_level_field(level);
    solver->b = dc_level_field(level);
    solver->direction = dc_level_field(level);
    return dc_agree_on_device(level->team, level->device);
}

dc_status dc_poisson_balance(dc_poisson_solver *solver) {
    const dc_poisson_problem *problem = solver->system.problem;
    dc_level *level = solver->system.finest;
    iteration state = {solver};
    const double rms =
        norm_of(&state, OF_SOLUTION, solver->b) / sqrt((double)dc_grid_cells(&level->grid));
    /* The second pass removes the rounding error of a large mean. */
    for (int pass = 0; pass < 2; pass++) {
        const double mean = mean_of(&state, solver->b);
        solver->mean_matters |=
            !pass && dc_poisson_is_unbalanced(problem, mean, solver->largest[OF_MEAN], rms);
        solver->mean -= ldexp(mean, solver->b_exponent);
        dc_level_combine(level, solver->b, solver->b, mean, 0, solver->b);
    }
    DC_TRY(dc_agree_on_device(level->team, level->device));
    if (!solver->mean_matters || problem->removes_mean || dc_poisson_is_periodic(&level->grid))
        return DC_OK;
    return dc_refuse(&level->team->error,
                     "%s has a mean of %g%s, and a closed box has no steady state unless f adds up "
                     "to 0; fix a face, balance the sources, or give --remove-mean to spread the "
                     "opposite evenly",
                     problem->f.array.name, solver->mean,
                     dc_has_face(&level->grid, DC_FLUX) ? " with the walls' --flux" : "");
}

/* The residual is computed from u itself. That costs no more than the usual recurrence, and cannot
 * drift from the true residual. */
static void measure_residual(iteration *state) {
    dc_poisson_solver *solver = state->solver;
    dc_level *level = solver->system.finest;
    dc_halo_fill(&level->halo, solver->u);
    const double residual =
        sqrt(sum(state, OF_RESIDUAL,
                 dc_level_job(level, DC_POISSON_RESIDUAL, solver->u, solver->b, level->b)));
    if (state->reference == 0)
        state->reference = residual > 0 ? residual : 1;
    state->solution_norm = norm_of(state, OF_SOLUTION, solver->u);
    const double floor = 4 * DBL_EPSILON * state->matrix_norm * state->solution_norm;
    const double rtol =
        solver->system.problem->rtol * fmin(1, HARMLESS_CONTRAST / solver->system.contrast);
    solver->residual = residual / state->reference;
    solver->limit = fmax(rtol, floor / state->reference);
}

static void iterate(iteration *state) {
    dc_poisson_solver *solver = state->solver;
    dc_level *level = solver->system.finest;
    double *direction = solver->direction;
    if (solver->algebraic.table) {
        dc_algebraic_cycle(&solver->algebraic, level, &solver->system.part, solver->system.host);
    } else {
        dc_cycle(level);
        solver->geometric_cycles++;
    }
    dc_poisson_job job = dc_level_job(level, DC_POISSON_DOT, level->x, level->b, NULL);
    /* If every search direction has a mean of 0, so has u. */
    job.shift = solver->system.singular ? mean_of(state, level->x) : 0;
    const double r_dot_z = sum(state, OF_R_DOT_Z, job);
    dc_level_combine(level, direction, level->x, job.shift,
                     state->r_dot_z != 0 ? r_dot_z / state->r_dot_z : 0, direction);
    dc_halo_fill(&level->halo, direction);
    const double energy =
        sum(state, OF_ENERGY, dc_level_job(level, DC_POISSON_ENERGY, direction, NULL, NULL));
    state->alpha = r_dot_z == 0 ? 0 : r_dot_z / energy;
    dc_level_combine(level, solver->u, solver->u, 0, state->alpha, direction);
    state->r_dot_z = r_dot_z;
    solver->cycles++;
}

static bool correction_is_small(iteration *state) {
    const dc_poisson_solver *solver = state->solver;
    const double contrast = solver->system.contrast;
    if (contrast <= HARMLESS_CONTRAST || solver->residual == 0)
        return true;
    return solver->cycles && fabs(state->alpha) * norm_of(state, OF_DIRECTION, solver->direction) <=
                                 fmax(solver->system.problem->rtol, 4 * DBL_EPSILON * contrast) *
                                     state->solution_norm;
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
    const dc_poisson_problem *problem = solver->system.problem;
    const bool asked = problem->multigrid == DC_MULTIGRID_ALGEBRAIC;
    if (solver->algebraic.table || state->lacks_algebraic.status || !dc_poisson_varies(problem) ||
        !(asked || (problem->multigrid == DC_MULTIGRID_AUTO && is_slow(solver))))
        return DC_OK;
    dc_team *team = solver->system.finest->team;
    if (!dc_algebraic_load(&solver->algebraic, solver->system.finest, solver->host_room,
                           &state->lacks_algebraic)) {
        state->r_dot_z = 0;
        return dc_algebraic_create(&solver->algebraic, solver->system.finest,
                                   solver->system.singular);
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
    dc_level *level = solver->system.finest;
    dc_team *team = level->team;
    DC_TRY(dc_hierarchy_build(level, solver->system.weight));
    iteration state = {solver, .matrix_norm = 1};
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
        if (small && solver->cycles == solver->system.problem->most_cycles)
            return dc_fail(
                &team->error,
                "no convergence: after %" PRId64
                " cycle%s u still changes; raise --max-cycles, or bring the extremes of k closer",
                solver->cycles, solver->cycles == 1 ? "" : "s");
        if (solver->cycles == solver->system.problem->most_cycles || !isfinite(solver->residual))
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

dc_status dc_poisson_refine(dc_poisson_solver *solver, double tolerance, double share) {
    dc_level *level = solver->system.finest;
    iteration state = {solver};
    for (int64_t cycles = 0; cycles < solver->system.problem->most_cycles; cycles++) {
        dc_halo_fill(&level->halo, solver->u);
        dc_level_run(level, dc_level_job(level, DC_POISSON_DEFECT, solver->u, solver->b, level->b));
        iterate(&state);
        sum(&state, OF_DIRECTION,
            dc_level_job(level, DC_POISSON_TOTAL, solver->direction, NULL, NULL));
        dc_error_adopt(&level->team->error, &level->device->error);
        DC_TRY(dc_team_agree(level->team));
        const double change = fabs(state.alpha) * solver->largest[OF_DIRECTION];
        if (!isfinite(change))
            return dc_fail(&level->team->error,
                           "the field has left the range of double precision; use other units");
        if (change <= tolerance)
            return DC_OK;
        tolerance = cycles ? tolerance : fmax(tolerance, share * change);
    }
    return dc_fail(&level->team->error,
                   "a step's solve has stalled after %" PRId64
                   " cycles, as the medium is too rough; use --method explicit",
                   solver->system.problem->most_cycles);
}
