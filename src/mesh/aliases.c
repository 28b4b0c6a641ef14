#include "mesh/aliases.h"

#include "mesh/assign.h"

enum { ALIASES = 12 }; /* on each side */

/* Sums for one wave number along one axis: [0] has the wave itself, and [1] its aliases. With U the
 * spline's transform, and g the Gaussian: */
typedef struct {
    double u2[2], u2_k2[2], u2_g[2], u2_g_k2[2], g2[2];
} alias_sums;

/* `cell` is in units of 1 / alpha, and the wave has so many periods in it. */
static alias_sums sum_aliases(int order, double cell, double periods) {
    alias_sums sums = {0};
    for (int alias = -ALIASES; alias <= ALIASES; alias++) {
        const double u = dc_assignment_window(order, periods + alias);
        const double k = 2 * M_PI * (periods + alias) / cell, g = exp(-k * k / 4);
        const int i = alias != 0;
        sums.u2[i] += u * u;
        sums.u2_k2[i] += u * u * k * k;
        sums.u2_g[i] += u * u * g;
        sums.u2_g_k2[i] += u * u * g * k * k;
        sums.g2[i] += g * g;
    }
    return sums;
}

static double both(const double parts[2]) {
    return parts[0] + parts[1];
}

static double cell_of(const dc_long_range_spec *spec, int axis) {
    return spec->alpha * spec->box[axis] / (double)spec->mesh[axis];
}

static dc_influence_row row_of(const alias_sums *sums) {
    const double u2 = both(sums->u2), u2_g = both(sums->u2_g);
    return (dc_influence_row){u2_g / (u2 * u2), both(sums->u2_k2) / u2,
                              u2_g > 0 ? both(sums->u2_g_k2) / u2_g / 2 : 0};
}

void dc_tabulate_influence(const dc_long_range_spec *spec, int axis, dc_influence_row *rows) {
    for (int64_t wave = 0; 2 * wave <= spec->mesh[axis]; wave++) {
        const alias_sums sums =
            sum_aliases(spec->order, cell_of(spec, axis), (double)wave / (double)spec->mesh[axis]);
        rows[wave] = row_of(&sums);
    }
}

/* What varies within a cell depends on the near cells alone, so a box of so many will do. */
enum { NEAR_CELLS = 64, NEAR_WAVES = NEAR_CELLS / 2 + 1 };

void dc_find_self_potential(const dc_long_range_spec *spec, dc_assign_job *job) {
    dc_influence_row rows[3][NEAR_WAVES];
    double u2[3][NEAR_WAVES], across[3][NEAR_WAVES] = {0}, volume = 1;
    int size[3];
    for (int axis = 0; axis < 3; axis++) {
        size[axis] = (int)dc_min(spec->mesh[axis], NEAR_CELLS);
        volume *= size[axis] * cell_of(spec, axis);
        for (int wave = 0; 2 * wave <= size[axis]; wave++) {
            const alias_sums sums =
                sum_aliases(spec->order, cell_of(spec, axis), (double)wave / size[axis]);
            rows[axis][wave] = row_of(&sums);
            rows[axis][wave].gain *= wave && 2 * wave < size[axis] ? 2 : 1;
            u2[axis][wave] = both(sums.u2);
        }
    }
    for (int x = 0; 2 * x <= size[0]; x++)
        for (int y = 0; 2 * y <= size[1]; y++)
            for (int z = !x && !y; 2 * z <= size[2]; z++) {
                const dc_influence_row *a = &rows[0][x], *b = &rows[1][y], *c = &rows[2][z];
                const double influence =
                    4 * M_PI / volume * a->gain * b->gain * c->gain / (a->k2 + b->k2 + c->k2);
                across[0][x] += influence * u2[1][y] * u2[2][z];
                across[1][y] += influence * u2[0][x] * u2[2][z];
                across[2][z] += influence * u2[0][x] * u2[1][y];
            }
    /* The weights add up to 1, so a constant can be left out, which makes self[0] zero. */
    job->self_mean = 0;
    for (int axis = 0; axis < 3; axis++) {
        memset(job->self[axis], 0, sizeof job->self[axis]);
        for (int wave = 0; 2 * wave <= size[axis]; wave++) {
            job->self_mean += across[axis][wave] * (u2[axis][wave] - 1);
            for (int apart = 1; apart < spec->order; apart++)
                job->self[axis][apart] +=
                    across[axis][wave] * (cos(2 * M_PI * wave * apart / size[axis]) - 1);
        }
    }
}

/* The product over the axes of both parts, less that of the first parts, without cancellation. */
static double excess(const double a[2], const double b[2], const double c[2]) {
    return a[1] * both(b) * both(c) + a[0] * (b[1] * both(c) + b[0] * c[1]);
}

/* The square of the exact field's transform with its aliases, less what the mesh gets of it. */
static double missed(const alias_sums *a, const alias_sums *b, const alias_sums *c) {
    const double u2 = a->u2[0] * b->u2[0] * c->u2[0];
    const double k2 = a->u2_k2[0] / a->u2[0] + b->u2_k2[0] / b->u2[0] + c->u2_k2[0] / c->u2[0];
    const double g = a->u2_g[0] * b->u2_g[0] * c->u2_g[0] / u2;
    const double spread = excess(a->u2, b->u2, c->u2) / u2;
    const double slope = (excess(a->u2_k2, b->u2, c->u2) + excess(a->u2, b->u2_k2, c->u2) +
                          excess(a->u2, b->u2, c->u2_k2)) /
                         (u2 * k2);
    const double caught = excess(a->u2_g, b->u2_g, c->u2_g) / u2;
    const double within = (g * g * (spread + slope + spread * slope) - caught * (2 * g + caught)) /
                          ((1 + spread) * (1 + slope));
    return 16 * M_PI * M_PI * (within + excess(a->g2, b->g2, c->g2)) / k2;
}

/* The sum over the modes becomes an integral, up to where the Gaussian is gone. */
double dc_long_range_error(const dc_long_range_spec *spec) {
    enum { STEPS = 24, HIGHEST_K = 12 };
    alias_sums sums[3][STEPS];
    double measure = 1, total = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double cell = cell_of(spec, axis);
        const double step = fmin(0.5, HIGHEST_K * cell / (2 * M_PI)) / STEPS;
        measure *= 2 * step / cell;
        for (int i = 0; i < STEPS; i++)
            sums[axis][i] = sum_aliases(spec->order, cell, (i + 0.5) * step);
    }
    for (int x = 0; x < STEPS; x++)
        for (int y = 0; y < STEPS; y++)
            for (int z = 0; z < STEPS; z++)
                total += missed(&sums[0][x], &sums[1][y], &sums[2][z]);
    return sqrt(fmax(0, total * measure));
}
