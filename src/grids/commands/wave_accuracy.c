/* The step and the grid that a wave needs. */
#include "grids/commands/wave.h"
#include "grids/wave/accuracy.h"
#include "grids/wave/step.h"

DC_DEFINE_OPTION(dc_opt_wave_tolerance, "Grid", "tolerance", DC_POSITIVE, "SHARE",
                 "of a trace's peak, that the grid and the step may cost", "0.03");

/* The step's share of the tolerance. The grid has all of it: their errors have opposite signs. */
#define STEP_SHARE (1.0 / 3)

/* The largest second derivative of a Ricker wavelet, over its peak and the square of its peak
 * angular frequency. */
#define RICKER_CURVATURE 1.5

typedef struct {
    const dc_field_job *field;
    dc_band band;
    double speed; /* at which the grid is judged */
} waves;

/* The time in which the slowest wave crosses the field and leaves it; infinite if some can stay. */
static double time_to_leave(const dc_field_problem *problem) {
    const dc_grid *grid = &problem->grid;
    double path = 0;
    for (int axis = 0; axis < DC_AXES; axis++) {
        const int open = (grid->layer[axis][0] > 0) + (grid->layer[axis][1] > 0);
        if (grid->extent[axis] > 1)
            path = hypot(path, open ? (double)grid->extent[axis] * grid->spacing[axis] * 2 / open
                                    : INFINITY);
    }
    const double slowest = problem->quantity[DC_MEDIUM].least;
    return slowest > 0 ? path / slowest : INFINITY;
}

static double travel_time(const dc_field_job *field, double dt) {
    const dc_job *job = field->job;
    return fmin(time_to_leave(&field->problem),
                dc_job_has(job, &dc_opt_until) ? dc_job_real(job, &dc_opt_until)
                                               : (double)dc_job_integer(job, &dc_opt_steps) * dt);
}

static double coarsest_spacing(const dc_grid *grid) {
    double coarsest = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        coarsest = fmax(coarsest, grid->extent[axis] > 1 ? grid->spacing[axis] : 0);
    return coarsest;
}

static double error_of_dt(const waves *waves, double dt) {
    return dc_step_error(&waves->band, dt, travel_time(waves->field, dt));
}

static double error_of_dx(const waves *waves, double dx) {
    const dc_field_problem *problem = &waves->field->problem;
    return dc_grid_error(&waves->band, problem->reach, dx / waves->speed,
                         travel_time(waves->field, problem->dt));
}

static double error_of_frequency(const waves *given, double frequency) {
    waves other = *given;
    other.band = dc_ricker_band(frequency);
    return error_of_dx(&other, coarsest_spacing(&given->field->problem.grid));
}

/* The largest argument, up to `most`, whose error is allowed. The error must rise with it. */
static double largest_allowed(double (*error)(const waves *, double), const waves *waves,
                              double most, double allowed) {
    if (error(waves, most) <= allowed)
        return most;
    double low = most;
    while (low > 0x1p-1000 && error(waves, low) > allowed)
        low /= 2;
    for (int bit = 1; bit <= 20; bit++) {
        const double higher = low * (1 + ldexp(1, -bit));
        low = higher < most && error(waves, higher) <= allowed ? higher : low;
    }
    return low;
}

static double tolerance_of(const dc_field_job *field) {
    return dc_job_real(field->job, &dc_opt_wave_tolerance);
}

static double accurate_dt(const waves *waves) {
    return dc_round_down(largest_allowed(error_of_dt, waves, waves->field->problem.dt,
                                         STEP_SHARE * tolerance_of(waves->field)));
}

static dc_status shot_waves(const dc_field_job *field, waves *found) {
    const dc_field_problem *problem = &field->problem;
    *found = (waves){field, .speed = problem->quantity[DC_MEDIUM].least_positive};
    dc_shot_band(&problem->shot, problem->dt, &found->band, &field->job->team->error);
    return dc_team_agree(field->job->team);
}

/* An initial field counts as a Ricker wavelet that swings as fast, and spans at least two cells. */
static dc_status find_initial_frequency(dc_field_job *field) {
    const double limit = dc_wave_limit(&field->problem),
                 highest = field->problem.quantity[DC_MEDIUM].most /
                           (2 * coarsest_spacing(&field->problem.grid));
    if (field->initial_frequency > 0 || isinf(limit))
        return DC_OK;
    double of_field, of_rate;
    DC_TRY(dc_march_pace(&field->run.march, DC_FIELD_NOW, limit, &of_field));
    DC_TRY(dc_march_pace(&field->run.march, DC_FIELD_BEFORE, limit, &of_rate));
    field->initial_frequency = fmin(
        fmin(fmax(of_field, of_rate), 4 / limit) / (2 * M_PI * sqrt(RICKER_CURVATURE)), highest);
    return DC_OK;
}

dc_status dc_wave_choose_dt(dc_field_job *field) {
    waves shot, initial = {field, .speed = field->problem.quantity[DC_MEDIUM].most};
    DC_TRY(shot_waves(field, &shot));
    DC_TRY(find_initial_frequency(field));
    /* No step is made shorter for detail that the grid would smear anyway. */
    initial.band = dc_ricker_band(largest_allowed(error_of_frequency, &initial,
                                                  field->initial_frequency, tolerance_of(field)));
    field->problem.dt = dc_team_allreduce_real(field->job->team, DC_MIN,
                                               fmin(accurate_dt(&shot), accurate_dt(&initial)));
    return DC_OK;
}

dc_status dc_wave_choose_frequency(dc_field_job *field) {
    waves shot;
    DC_TRY(shot_waves(field, &shot));
    if (shot.band.top == 0)
        DC_TRY(find_initial_frequency(field));
    const double frequency =
        shot.band.top > 0 ? dc_band_peak(&shot.band) : field->initial_frequency;
    /* The rounding makes it the same with any maths library. */
    field->problem.frequency = dc_team_allreduce_real(
        field->job->team, DC_MIN, isfinite(frequency) ? dc_round_down(1.001 * frequency) : 0);
    return DC_OK;
}

dc_status dc_wave_check_accuracy(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_field_problem *problem = &field->problem;
    const double tolerance = tolerance_of(field), dx = coarsest_spacing(&problem->grid);
    waves shot;
    DC_TRY(shot_waves(field, &shot));
    const double of_grid = dc_team_allreduce_real(team, DC_MAX, error_of_dx(&shot, dx)),
                 of_step = error_of_dt(&shot, problem->dt);
    if (of_grid > tolerance) {
        char message[DC_MESSAGE_SIZE / 2] = "";
        dc_append(message, sizeof message,
                  "the grid is too coarse for the wavelet: at the least --speed, %g, its shortest "
                  "waves span %.2g cells, so "
                  "traces may be off by %.2g of their peak, and --tolerance is %g; this run needs "
                  "a grid with --dx %g or less, %sor a lower frequency",
                  shot.speed, shot.speed / shot.band.top / dx, of_grid, tolerance,
                  dc_round_down(largest_allowed(error_of_dx, &shot, dx, tolerance)),
                  problem->reach < DC_LONGEST_REACH ? "a higher --order, " : "");
        if (!field->earlier.found)
            return dc_refuse(&team->error, "%s", message);
        dc_team_say(team, DC_WARNING, "%s", message);
    } else if (of_step > tolerance) {
        dc_team_say(team, DC_WARNING,
                    "with steps of %g, traces may be off by %.2g of their peak by the end; this "
                    "run needs --dt %g",
                    problem->dt, of_step, accurate_dt(&shot));
    }
    return DC_OK;
}
