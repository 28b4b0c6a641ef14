/* With F = source - A u, a step of h has two stages, and both solve for the matrix C / (D h) + A:
 *
 *   C (u1 - u0) = h D (F0 + F1)            at the time GAMMA h
 *   C (u2 - u0) = h (W F0 + W F1 + D F2)
 *
 * Hosea and Shampine (1996) give the estimate of its error. */
#include "grids/implicit.h"

#include "grids/poisson/hierarchy.h"
#include "mpi/agree.h"

#define GAMMA (2 - M_SQRT2)
#define D (GAMMA / 2)
#define W (M_SQRT2 / 4)

/* The shares of the tolerance for one step's error, and of that for a solve's. */
#define STEP_SHARE 0.01
#define SOLVE_SHARE 0.2

/* The first try, as a share of the time to the first output. */
#define FIRST_SHARE 0x1p-14

enum { OWN_FIELDS = 9, SOLVER_FIELDS = 3 };

static dc_poisson_problem steady_of(const dc_field_problem *problem) {
    return (dc_poisson_problem){problem->grid, .k = problem->quantity[DC_MEDIUM],
                                .boundary = problem->boundary, .has_capacity = true,
                                .most_cycles = 1000};
}

dc_memory_need dc_implicit_need(const dc_field_problem *problem, bool on_gpu) {
    const dc_poisson_problem steady = steady_of(problem);
    dc_memory_need need = dc_poisson_system_need(&steady, on_gpu);
    need.device += (OWN_FIELDS + SOLVER_FIELDS) * dc_grid_storage(&problem->grid, 0, 1).size *
                   (int64_t)sizeof(double);
    return need;
}

static dc_level *level_of(const dc_implicit *implicit) {
    return implicit->solver.system.finest;
}

static void add(const dc_implicit *implicit, double *out, const double *a, double factor,
                const double *b) {
    dc_level_combine(level_of(implicit), out, a, 0, factor, b);
}

static void multiply(const dc_implicit *implicit, double *out, double factor, const double *a,
                     const double *b) {
    dc_poisson_job job = dc_level_job(level_of(implicit), DC_POISSON_PRODUCT, a, b, out);
    job.factor = factor;
    dc_level_run(level_of(implicit), job);
}

/* With the fixed cells. */
static void copy(const dc_implicit *implicit, double *to, const double *from) {
    dc_copy_on_device(level_of(implicit)->device, DC_STREAM_COMPUTE, to, from,
                      dc_part_field_bytes(&implicit->solver.system.part));
}

/* Of the free cells' values less `shift`. It sets `largest`. */
static double total(dc_implicit *implicit, const double *field, double shift) {
    dc_poisson_job job =
        dc_level_job(level_of(implicit), DC_POISSON_DOT, field, implicit->free, NULL);
    job.shift = shift;
    return dc_level_sum(level_of(implicit), job, &implicit->largest);
}

static void find_defect(dc_implicit *implicit, double *out) {
    dc_level *level = level_of(implicit);
    dc_halo_fill(&level->halo, implicit->solver.u);
    dc_level_run(
        level, dc_level_job(level, DC_POISSON_DEFECT, implicit->solver.u, implicit->solver.b, out));
}

/* Makes the matrix C / time + A. */
static void set_time_scale(const dc_implicit *implicit, double time) {
    dc_level *level = level_of(implicit);
    add(implicit, (double *)level->matrix.leak, implicit->leak, 1 / time, implicit->capacity);
    dc_restrict_leaks(level);
}

static void upload_free_cells(dc_implicit *implicit, double *field, int exponent) {
    dc_poisson_system *system = &implicit->solver.system;
    for (int64_t cell = 0; cell < dc_brick_size(system->links.own); cell++)
        if (dc_is_held(&system->links, cell))
            system->host[cell] = 0;
    dc_rescale_block(system, 1, exponent);
    dc_part_upload(&system->part, field, system->host);
}

static dc_status load_fields(dc_implicit *implicit, dc_field_problem *problem) {
    dc_poisson_system *system = &implicit->solver.system;
    dc_team *team = system->finest->team;
    const dc_grid *grid = &problem->grid;
    DC_TRY(dc_read_initial_heat(problem, &system->links, system->host));
    DC_TRY(
        dc_quantity_read(team, grid, &problem->quantity[DC_HEAT_SOURCE], DC_DOUBLE, system->host));
    dc_add_supplies(system, 1);
    upload_free_cells(implicit, implicit->source, -system->exponent);
    DC_TRY(dc_quantity_read(team, grid, &problem->quantity[DC_CAPACITY], DC_DOUBLE, system->host));
    upload_free_cells(implicit, implicit->capacity, -system->exponent);
    DC_TRY(dc_quantity_read(team, grid, &(dc_quantity){.number = 1}, DC_DOUBLE, system->host));
    upload_free_cells(implicit, implicit->free, 0);
    dc_find_leaks(system);
    dc_upload_leaks(system);
    copy(implicit, implicit->leak, system->finest->matrix.leak);
    return DC_OK;
}

dc_status dc_implicit_load(dc_implicit *implicit, dc_team *team, dc_device *device,
                           dc_field_problem *problem) {
    dc_poisson_system *system = &implicit->solver.system;
    implicit->problem = problem;
    implicit->steady = steady_of(problem);
    implicit->largest = 1;
    DC_TRY(dc_poisson_system_load(system, team, device, &implicit->steady));
    dc_level *level = system->finest;
    double **const fields[OWN_FIELDS] = {
        &implicit->capacity, &implicit->source,     &implicit->leak,
        &implicit->free,     &implicit->start,      &implicit->stage,
        &implicit->rate,     &implicit->scratch[0], &implicit->scratch[1]};
    for (int i = 0; i < OWN_FIELDS; i++)
        *fields[i] = dc_level_field(level);
    DC_TRY(dc_poisson_allocate(&implicit->solver));
    DC_TRY(load_fields(implicit, problem));
    DC_TRY(dc_hierarchy_build(level, system->weight));
    implicit->capacity_sum = total(implicit, implicit->capacity, 0);
    dc_halo_fill(&level->halo, implicit->free);
    implicit->leak_sum = dc_level_sum(
        level, dc_level_job(level, DC_POISSON_ENERGY, implicit->free, NULL, NULL), &(double){1});
    return dc_agree_on_device(team, device);
}

dc_status dc_implicit_restore(dc_implicit *implicit, const double *block) {
    dc_level *level = level_of(implicit);
    dc_part_upload(&implicit->solver.system.part, implicit->solver.u, block);
    dc_halo_fill(&level->halo, implicit->solver.u);
    return dc_agree_on_device(level->team, level->device);
}

dc_status dc_implicit_fetch(dc_implicit *implicit, double *block) {
    dc_part_download(&implicit->solver.system.part, implicit->solver.u, block);
    return dc_agree_on_device(level_of(implicit)->team, level_of(implicit)->device);
}

/* What a step may be off by. The range is that of the start, or as far as the field has since
 * widened it. Rounding sets a floor. */
static double allowed_error(dc_implicit *implicit) {
    const double low = implicit->problem->quantity[DC_FIELD_NOW].least,
                 high = implicit->problem->quantity[DC_FIELD_NOW].most;
    total(implicit, implicit->solver.u, low / 2 + high / 2);
    const double range = fmax(high - low, implicit->largest + (high - low) / 2);
    return fmax(STEP_SHARE * implicit->tolerance * range,
                0x1p-42 * (fmax(fabs(low), fabs(high)) + range));
}

/* A shift of all free cells then makes the residuals add up to 0, so that no heat is lost. */
static dc_status solve_stage(dc_implicit *implicit, double step, double allowed) {
    dc_poisson_solver *solver = &implicit->solver;
    DC_TRY(dc_poisson_refine(solver, SOLVE_SHARE * allowed,
                             SOLVE_SHARE * STEP_SHARE * implicit->tolerance));
    find_defect(implicit, implicit->scratch[0]);
    const double weight = implicit->leak_sum + implicit->capacity_sum / (D * step);
    const double lack = total(implicit, implicit->scratch[0], 0);
    add(implicit, solver->u, solver->u, weight > 0 ? lack / weight : 0, implicit->free);
    return DC_OK;
}

/* C (u - u0) / (D h), which is the stage's sum of F. */
static void find_change(const dc_implicit *implicit, double *out, double step) {
    add(implicit, out, implicit->solver.u, -1, implicit->start);
    multiply(implicit, out, 1 / (D * step), implicit->capacity, out);
}

/* An error fades before anything shows it. So what counts is what is left of it after the time
 * `unseen`, and one backward Euler step leaves more than that. It overwrites the solver's b. */
static dc_status estimate_error(dc_implicit *implicit, double step, double unseen, double allowed,
                                double *error) {
    dc_poisson_solver *solver = &implicit->solver;
    double *first = implicit->scratch[1], *second = implicit->scratch[0], *u = solver->u;
    const double time = fmax(D * step, unseen);
    find_change(implicit, second, step);
    add(implicit, first, first, -4 * W / (1 + 2 * W), implicit->rate);
    add(implicit, first, first, -2 * D / (1 + 2 * W), second);
    multiply(implicit, solver->b, (1 + 2 * W) / 3 * step / time, first, implicit->free);
    set_time_scale(implicit, time);
    solver->u = implicit->rate;
    dc_clear(level_of(implicit)->device, DC_STREAM_COMPUTE, solver->u,
             dc_part_field_bytes(&solver->system.part));
    const dc_status status = dc_poisson_refine(solver, 0.1 * allowed, 0.3);
    total(implicit, solver->u, 0);
    *error = implicit->largest;
    solver->u = u;
    return status;
}

/* From `start`, which u equals. `excess` becomes the error over what is allowed. */
static dc_status try_step(dc_implicit *implicit, double step, double unseen, double *excess) {
    dc_poisson_solver *solver = &implicit->solver;
    double *b = solver->b, *change = implicit->scratch[1], error;
    const double allowed = allowed_error(implicit);
    set_time_scale(implicit, D * step);
    multiply(implicit, b, 1 / (D * step), implicit->capacity, solver->u);
    add(implicit, b, b, 1, implicit->source);
    find_defect(implicit, implicit->rate);
    add(implicit, b, b, 1, implicit->rate);
    DC_TRY(solve_stage(implicit, step, allowed));
    copy(implicit, implicit->stage, solver->u);
    find_change(implicit, change, step);
    add(implicit, b, b, -1, implicit->rate);
    add(implicit, b, b, W / D, change);
    add(implicit, implicit->scratch[0], solver->u, -1, implicit->start);
    add(implicit, solver->u, implicit->start, 1 / GAMMA, implicit->scratch[0]);
    DC_TRY(solve_stage(implicit, step, allowed));
    const double limit = fmax(allowed, allowed_error(implicit));
    DC_TRY(estimate_error(implicit, step, unseen, limit, &error));
    *excess = error > 0 ? error / limit : 0;
    return DC_OK;
}

/* The error goes as the cube of the step. A table keeps the C library's last bit out of it. */
static double growth_for(double excess) {
    static const double factors[] = {8,   4, 2.8,  2,   1.7, 1.4,  1.2,
                                     1.1, 1, 0.85, 0.7, 0.5, 0.35, 0.25};
    for (int i = 0; i < DC_COUNT(factors); i++)
        if (excess * factors[i] * factors[i] * factors[i] <= 0.7)
            return factors[i];
    return 0.125;
}

/* Samples the parabola through the step's three fields, at each row's time within it. */
static void record_traces(dc_implicit *implicit, double step, double end) {
    dc_seismogram *seismogram = implicit->seismogram;
    double *between = implicit->scratch[0], *difference = implicit->scratch[1];
    for (int64_t row = seismogram->rows + seismogram->waiting;
         row < dc_trace_rows(implicit->problem, end); row++) {
        const double s = ((double)row * implicit->problem->trace_interval - implicit->time) / step;
        copy(implicit, between, implicit->start);
        add(implicit, difference, implicit->stage, -1, implicit->start);
        add(implicit, between, between, s * (1 - s) / (GAMMA * (1 - GAMMA)), difference);
        add(implicit, difference, implicit->solver.u, -1, implicit->start);
        add(implicit, between, between, s * (s - GAMMA) / (1 - GAMMA), difference);
        dc_halo_fill(&level_of(implicit)->halo, between);
        dc_seismogram_sample(seismogram, between);
    }
}

/* Tries until one is good. */
static dc_status take_step(dc_implicit *implicit, double until) {
    dc_team *team = level_of(implicit)->team;
    const double left = until - implicit->time;
    if (implicit->next_step == 0)
        implicit->next_step = FIRST_SHARE * left;
    copy(implicit, implicit->start, implicit->solver.u);
    for (;; implicit->rejected++, copy(implicit, implicit->solver.u, implicit->start)) {
        const double wanted = fmin(implicit->next_step, implicit->longest);
        const double step = left <= wanted * (1 + 1e-9) ? left : fmin(wanted, left / 2);
        const double end = step == left ? until : implicit->time + step;
        double excess;
        if (!(end > implicit->time))
            return dc_fail(&team->error,
                           "at time %g the steps have become too short to count; raise --tolerance",
                           implicit->time);
        DC_TRY(try_step(implicit, step, implicit->seismogram ? 0 : until - end, &excess));
        /* A step that an output has cut short says little against a longer one. */
        const double growth = growth_for(excess);
        implicit->next_step =
            growth >= 1 && step < wanted ? fmax(wanted, growth * step) : growth * step;
        if (excess > 1)
            continue;
        if (implicit->seismogram)
            record_traces(implicit, step, end);
        implicit->time = end;
        return DC_OK;
    }
}

void dc_implicit_advance(dc_implicit *implicit, double until, double seconds, dc_advance *advance) {
    dc_team *team = level_of(implicit)->team;
    const double deadline = dc_now() + seconds;
    while (implicit->time < until && !take_step(implicit, until)) {
        advance->steps++;
        if (dc_team_allreduce_integer(team, DC_MAX, dc_now() > deadline))
            break;
    }
    advance->reached = implicit->time;
    advance->arrived = implicit->time >= until;
}
