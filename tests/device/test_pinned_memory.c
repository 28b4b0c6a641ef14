#include "device/memory_pool.h"
#include "support/check.h"

#include <linux/mempolicy.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* -1 where a container forbids the question. */
static int thread_policy(void) {
    int policy = -1;
    syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL);
    return policy;
}

static int policy_seen;

static void *note_policy(dc_device *device, dc_memory kind, int64_t bytes) {
    policy_seen = thread_policy();
    return malloc(1);
}

static int policy_during_alloc(dc_memory kind, int numa_node) {
    const dc_backend backend = {.alloc = note_policy};
    const int before = thread_policy();
    void *memory = dc_pool_alloc(&(dc_device){&backend, .numa_node = numa_node}, kind, 1);
    assert_non_null(memory);
    free(memory);
    assert_int_equal(thread_policy(), before);
    return policy_seen;
}

static void only_pinned_memory_prefers_a_node_and_only_without_a_policy(void **state) {
    unsigned numa_node;
    if (syscall(SYS_getcpu, NULL, &numa_node, NULL) || numa_node >= 64 ||
        syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL))
        skip();
    assert_int_equal(policy_during_alloc(DC_PINNED_MEMORY, (int)numa_node), MPOL_PREFERRED);
    assert_int_equal(policy_during_alloc(DC_DEVICE_MEMORY, (int)numa_node), MPOL_DEFAULT);
    const int absent[] = {-1, 1023, 1 << 20};
    for (int i = 0; i < 3; i++)
        assert_int_equal(policy_during_alloc(DC_PINNED_MEMORY, absent[i]), MPOL_DEFAULT);
    const int users[] = {MPOL_BIND, MPOL_INTERLEAVE, MPOL_LOCAL};
    for (int i = 0; i < 3; i++) {
        const unsigned long mask[2] = {users[i] == MPOL_LOCAL ? 0 : 1UL << numa_node};
        assert_false(syscall(SYS_set_mempolicy, users[i], mask, 65UL));
        const int policy = thread_policy();
        assert_int_equal(policy_during_alloc(DC_PINNED_MEMORY, (int)numa_node), policy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_pinned_memory_prefers_a_node_and_only_without_a_policy)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
