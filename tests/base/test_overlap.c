#include "base/overlap.h"
#include "support/check.h"

static void counts_the_time_in_both_lists(void **state) {
    const dc_interval copies[] = {{0, 2}, {3, 4}, {5, 9}, {20, 21}};
    const dc_interval kernels[] = {{1, 6}, {7, 8}, {8.5, 12}};
    assert_true(dc_overlap(copies, 4, kernels, 3) == 1 + 1 + 1 + 1 + 0.5);
    assert_true(dc_overlap(kernels, 3, copies, 4) == 4.5);
    assert_true(dc_overlap(copies, 4, kernels, 0) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_the_time_in_both_lists)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
