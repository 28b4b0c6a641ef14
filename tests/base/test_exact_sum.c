#include "base/exact_sum.h"
#include "io/random.h"
#include "support/check.h"

#include <float.h>
#include <math.h>

static double sum_of(const double *terms, size_t count) {
    dc_exact_sum sum = {0};
    for (size_t i = 0; i < count; i++)
        dc_sum_add(&sum, terms[i]);
    return dc_sum_value(&sum);
}

#define SUM(...) sum_of((double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double))

static void rounds_once_to_the_nearest_even(void **state) {
    assert_true(SUM(1, 0x1p-53) == 1);
    assert_true(SUM(1, 0x1p-53, 0x1p-1074) == 1 + 0x1p-52);
    assert_true(SUM(-1, -0x1p-53, -0x1p-1074) == -1 - 0x1p-52);
    assert_true(SUM(1 + 0x1p-52, 0x1p-53) == 1 + 0x1p-51);
    assert_true(SUM(1 + 0x1p-52, 0x1p-53, -0x1p-900) == 1 + 0x1p-52);
}

static void covers_the_whole_range(void **state) {
    assert_true(SUM(DBL_MAX, DBL_MAX, 0x1p-1074, -DBL_MAX, -DBL_MAX) == 0x1p-1074);
    assert_true(SUM(DBL_MIN, -0x1p-1074) == nextafter(DBL_MIN, 0));
    assert_true(SUM(DBL_MAX, DBL_MAX) == INFINITY);
    assert_true(SUM(-INFINITY, 1) == -INFINITY);
    assert_true(isnan(SUM(INFINITY, -INFINITY)));
    assert_true(isnan(SUM(NAN, 1)));
}

/* Whole terms, whose true sum a 128-bit integer holds, times a power of two. */
static void matches_integer_arithmetic(void **state) {
    for (uint64_t seed = 0; seed < 300; seed++) {
        dc_random random = {.seed = seed};
        dc_exact_sum sum = {0};
        __extension__ __int128 whole = 0;
        int scale = (int)(1800 * dc_random_uniform(&random)) - 950;
        for (int i = 0; i < 200; i++) {
            double term =
                rint(ldexp(dc_random_normal(&random), (int)(110 * dc_random_uniform(&random))));
            whole += __extension__(__int128) term;
            dc_sum_add(&sum, ldexp(term, scale));
        }
        assert_true(dc_sum_value(&sum) == ldexp((double)whole, scale));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rounds_once_to_the_nearest_even),
                                       cmocka_unit_test(covers_the_whole_range),
                                       cmocka_unit_test(matches_integer_arithmetic)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
