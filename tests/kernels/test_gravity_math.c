#include "base/exact_sum.h"
#include "io/random.h"
#include "kernels/particles/gravity_math.h"
#include "support/check.h"

static void deposit(int64_t *limbs, double value, dc_precision precision) {
    double unit = dc_top_limb_unit(precision);
    for (int64_t k = 0; k < dc_limbs(precision); k++) {
        int64_t limb = dc_take_limb(&value, unit);
        assert_true(limb >= -(INT64_C(1) << 43) && limb <= INT64_C(1) << 43);
        limbs[k * dc_tile_size(precision)] += limb;
        unit /= DC_LIMB_RADIX;
    }
}

static void small_terms_survive_large_ones_that_cancel(void **state) {
    static int64_t limbs[DC_LIMBS_DOUBLE * DC_TILE_SINGLE];
    for (uint64_t seed = 0; seed < 200; seed++) {
        dc_random random = {.seed = seed};
        dc_precision precision = seed % 2 ? DC_SINGLE : DC_DOUBLE;
        int lowest = precision == DC_SINGLE ? -15 : -60, span = precision == DC_SINGLE ? 70 : 155;
        dc_exact_sum exact = {0};
        for (int i = 0; i < 50; i++) {
            double small = ldexp(dc_random_uniform(&random) - 0.5, lowest);
            double large =
                ldexp(dc_random_normal(&random), lowest + (int)(span * dc_random_uniform(&random)));
            assert_true(dc_fits_sum(large, precision));
            deposit(limbs, large, precision);
            deposit(limbs, small, precision);
            deposit(limbs, -large, precision);
            dc_sum_add(&exact, small);
        }
        double wanted = dc_sum_value(&exact);
        assert_true(fabs(dc_take_sum(limbs, precision) - wanted) <= 0x1p-52 * fabs(wanted));
        assert_true(dc_take_sum(limbs, precision) == 0);
    }
    assert_false(dc_fits_sum(NAN, DC_DOUBLE));
    assert_false(dc_fits_sum(0x1p99, DC_DOUBLE));
    assert_false(dc_fits_sum(-0x1p59, DC_SINGLE));
}

enum { MOST_TILES = 12 };

static void count_pairs(dc_pair_job job, int met[MOST_TILES][MOST_TILES]) {
    for (int64_t down = 0, row, column; down < job.rows.count; down++)
        for (int64_t across = 0; across < dc_pair_grid_width(&job); across++)
            if (dc_pair_at(&job, down, across, &row, &column))
                met[row][column]++;
}

static void each_pair_of_tiles_is_met_once(void **state) {
    for (int rows = 0; rows < MOST_TILES; rows++)
        for (int columns = 0; columns < MOST_TILES; columns++) {
            int triangle[MOST_TILES][MOST_TILES] = {{0}}, halves[MOST_TILES][MOST_TILES] = {{0}};
            dc_pair_job job = {
                .pairing = DC_PAIRS_EVEN, .rows.count = rows, .columns.count = columns};
            count_pairs(job, halves);
            job.pairing = DC_PAIRS_ODD;
            count_pairs(job, halves);
            job.pairing = DC_PAIRS_TRIANGLE;
            count_pairs(job, triangle);
            for (int i = 0; i < MOST_TILES; i++)
                for (int j = 0; j < MOST_TILES; j++) {
                    assert_int_equal(halves[i][j], i < rows && j < columns);
                    assert_int_equal(triangle[i][j], i <= j && j < rows);
                }
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_terms_survive_large_ones_that_cancel),
                                       cmocka_unit_test(each_pair_of_tiles_is_met_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
