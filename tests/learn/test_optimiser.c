#include "learn/optimiser.h"
#include "mpi/world.h"
#include "support/check.h"

#include <math.h>

/* Fits a e^(b t) to rows made with a = 2 and b = -1.5. It fails once `allowed` calls are used. */
static void decay(void *allowed, const double *point, double *sums, dc_error *error) {
    if (!(*(int *)allowed)--)
        dc_error_set(error, DC_FAILED, "broken");
    for (int row = 0; row < 20; row++) {
        const double t = row / 10.0, shape = exp(point[1] * t);
        const double miss = point[0] * shape - 2 * exp(-1.5 * t);
        sums[0] += miss * miss;
        sums[1] += 2 * miss * shape;
        sums[2] += 2 * miss * point[0] * t * shape;
    }
}

static void both_methods(void **state) {
    dc_team team = {0};
    assert_int_equal(dc_world_start(&team, true), DC_OK);
    for (int gradient = 0; gradient < 2; gradient++) {
        int allowed = 10000;
        const dc_objective objective = {&allowed, 2, gradient, decay};
        dc_search search = {(double[]){1, 0}, 5000};
        assert_int_equal(dc_minimise(&team, &objective, &search), DC_OK);
        assert_true(fabs(search.point[0] - 2) < 1e-6 && fabs(search.point[1] + 1.5) < 1e-6);
        assert_true(search.evaluations < 5000);

        search = (dc_search){(double[]){1, 0}, 4};
        assert_int_equal(dc_minimise(&team, &objective, &search), DC_OK);
        assert_int_equal(search.evaluations, 4);

        allowed = 2;
        search = (dc_search){(double[]){1, 0}, 5000};
        assert_int_equal(dc_minimise(&team, &objective, &search), DC_FAILED);
        assert_int_equal(search.evaluations, 2);
        team.error = (dc_error){0};
    }
    dc_world_end(&team);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(both_methods)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
