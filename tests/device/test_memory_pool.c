#include "device/device.h"
#include "device/memory_pool.h"

#include "support/check.h"

#include <stdlib.h>

static int64_t taken, given_back;

static void *count_alloc(dc_device *device, dc_memory kind, int64_t bytes) {
    taken++;
    return malloc(1);
}

static void count_free(dc_device *device, dc_memory kind, void *memory) {
    given_back++;
    free(memory);
}

static const dc_backend counting = {.alloc = count_alloc, .free = count_free};

static void test_blocks_are_lent_again_within_the_limits(void **state) {
    enum { MANY = 3 * DC_POOL_BLOCKS };
    dc_memory_pool pool = {.most_idle_bytes = 1000};
    dc_device device = {&counting, .pool = &pool};
    void *first = dc_pool_alloc(&device, DC_PINNED_MEMORY, 100), *many[MANY];
    dc_pool_free(&device, DC_PINNED_MEMORY, first);
    const int64_t unfit[] = {101, 49};
    for (int i = 0; i < 2; i++)
        assert_ptr_not_equal(many[i] = dc_pool_alloc(&device, DC_PINNED_MEMORY, unfit[i]), first);
    assert_ptr_equal(many[2] = dc_pool_alloc(&device, DC_PINNED_MEMORY, 50), first);
    for (int i = 3; i < MANY; i++)
        assert_ptr_not_equal(many[i] = dc_pool_alloc(&device, DC_PINNED_MEMORY, 100), first);
    for (int i = 0; i < MANY; i++)
        dc_pool_free(&device, DC_PINNED_MEMORY, many[i]);
    assert_int_equal(taken - given_back, 10);

    dc_pool_free(&device, DC_DEVICE_MEMORY, dc_pool_alloc(&device, DC_DEVICE_MEMORY, 100));
    assert_int_equal(taken, MANY + 1);
    pool.most_idle_bytes = 0;
    dc_pool_free(&device, DC_PINNED_MEMORY, dc_pool_alloc(&device, DC_PINNED_MEMORY, 100));
    assert_int_equal(taken, MANY + 1);
    assert_int_equal(given_back, taken);
}

static void test_device_memory_goes_first(void **state) {
    dc_memory_pool pool = {.most_idle_bytes = 1000, .keeps_device_memory = true};
    dc_device device = {&counting, .pool = &pool};
    const int64_t before = taken;
    for (int call = 0; call < 3; call++) {
        dc_pool_free(&device, DC_PINNED_MEMORY, dc_pool_alloc(&device, DC_PINNED_MEMORY, 100));
        dc_pool_free(&device, DC_DEVICE_MEMORY, dc_pool_alloc(&device, DC_DEVICE_MEMORY, 2000));
    }
    assert_int_equal(taken - before, 1 + 3);
    dc_pool_empty(&device);
    assert_int_equal(given_back, taken);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_blocks_are_lent_again_within_the_limits),
        cmocka_unit_test(test_device_memory_goes_first)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
