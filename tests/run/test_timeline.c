#include "io/random.h"
#include "run/timeline.h"
#include "support/check.h"

#include <math.h>

static void decimal_rhythms_fall_on_steps(void **state) {
    dc_timeline timeline = {.dt = 0.001, .end = 3, .snapshot_every = 0.1};
    dc_moment moment = dc_timeline_first(&timeline);
    for (int64_t snapshot = 0; snapshot <= 30; snapshot++) {
        assert_int_equal(moment.snapshot, snapshot);
        assert_int_equal(moment.step, 100 * snapshot);
        assert_true(moment.offset == 0);
        assert_int_equal(moment.last, snapshot == 30);
        moment = dc_timeline_next(&timeline, &moment);
    }
    assert_int_equal(dc_timeline_steps(&timeline), 3000);
    assert_int_equal(dc_timeline_snapshots(&timeline), 31);
}

static void moments_rise_to_the_exact_end(void **state) {
    for (uint64_t seed = 0; seed < 2000; seed++) {
        dc_random random = {.seed = seed};
        dc_timeline timeline = {.start = 100 * dc_random_normal(&random),
                                .dt = dc_random_uniform(&random)};
        timeline.end = timeline.start + 20 * dc_random_uniform(&random);
        timeline.snapshot_every = seed % 3 ? 0.1 + dc_random_uniform(&random) : 0;
        timeline.row_every = seed % 2 ? 3 * timeline.dt : 0;
        dc_moment moment = dc_timeline_first(&timeline);
        assert_true(moment.time == timeline.start);
        int64_t snapshots = moment.snapshot == 0;
        while (!moment.last) {
            dc_moment next = dc_timeline_next(&timeline, &moment);
            assert_true(next.time > moment.time && next.step >= moment.step);
            assert_true(next.offset >= 0 && next.offset < timeline.dt);
            assert_true(fabs(timeline.start + next.step * timeline.dt + next.offset - next.time) <
                        1e-9);
            if (next.snapshot >= 0)
                assert_int_equal(next.snapshot, snapshots++);
            moment = next;
        }
        assert_true(moment.time == timeline.end);
        assert_int_equal(snapshots, dc_timeline_snapshots(&timeline));
    }
}

static void a_resume_meets_the_moments_of_an_unbroken_run(void **state) {
    for (uint64_t seed = 0; seed < 500; seed++) {
        dc_random random = {.seed = seed};
        dc_timeline timeline = {.start = (double)(seed % 5), .dt = 0.1, .end = 7};
        timeline.snapshot_every = seed % 2 ? 0.3 : 0.03 + dc_random_uniform(&random);
        timeline.row_every =
            seed % 3 ? 0.7 * (double)(seed % 3 - 1) : dc_random_uniform(&random) + 0.01;
        dc_moment moment = dc_timeline_first(&timeline);
        while (!moment.last) {
            dc_moment next = dc_timeline_next(&timeline, &moment);
            for (int64_t step = moment.step; step <= next.step; step++) {
                dc_moment found = dc_timeline_resume(&timeline, (double)step * timeline.dt,
                                                     moment.elapsed, moment.snapshots);
                assert_true(found.time == next.time && found.offset == next.offset &&
                            !found.repeated);
                assert_int_equal(found.snapshot, next.snapshot);
                assert_true(found.next_row == next.next_row || timeline.row_every == 0);
            }
            moment = next;
        }
        dc_moment again = dc_timeline_resume(&timeline, (double)moment.step * timeline.dt,
                                             moment.elapsed, moment.snapshots);
        assert_true(again.repeated && again.last && again.snapshot < 0 &&
                    again.step == moment.step);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(decimal_rhythms_fall_on_steps),
        cmocka_unit_test(moments_rise_to_the_exact_end),
        cmocka_unit_test(a_resume_meets_the_moments_of_an_unbroken_run)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
