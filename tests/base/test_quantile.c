#include "base/quantile.h"
#include "support/check.h"

#include <math.h>

/* The value at a place has at most so many below it, and more that are not above it. */
static void selects_what_sorting_would(void **state) {
    enum { MOST = 70 };
    for (int count = 1; count < MOST; count++)
        for (int place = 0; place < count; place++) {
            double given[MOST], values[MOST];
            for (int i = 0; i < count; i++) /* with more ties for some counts than for others */
                values[i] = given[i] = round((count % 7) * (count % 7) * sin(i * i + place));
            const double found = dc_select(values, count, place);
            int below = 0, equal = 0;
            for (int i = 0; i < count; i++) {
                below += given[i] < found;
                equal += given[i] == found;
            }
            assert_true(below <= place && place < below + equal);
        }
}

static void interpolates_and_counts_nan_as_the_largest(void **state) {
    double values[] = {NAN, 8, INFINITY, 2, -INFINITY};
    assert_true(dc_quantile(values, 5, 0.375) == 5);
    assert_true(dc_quantile(values, 5, 0) == -INFINITY);
    assert_true(dc_quantile(values, 5, 0.75) == INFINITY);
    assert_true(isnan(dc_quantile(values, 5, 1)));
    assert_true(dc_quantile(values, 0, 0.5) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(selects_what_sorting_would),
        cmocka_unit_test(interpolates_and_counts_nan_as_the_largest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
