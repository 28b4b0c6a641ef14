#include "base/machine.h"

#include "base/paths.h"
#include "base/sizes.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The rest of the first line of `path` that holds `key`. */
static bool find_line(const char *path, const char *key, char *rest, int size) {
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[PATH_MAX];
    const char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        found = strstr(line, key);
    fclose(file);
    if (found) {
        found += strlen(key);
        found += strspn(found, " \t:");
        snprintf(rest, (size_t)size, "%.*s", (int)strcspn(found, "\n"), found);
    }
    return found;
}

/* The number after `key`, times `unit`; INT64_MAX where there is none. */
static int64_t find_number(const char *path, const char *key, int64_t unit) {
    char rest[64], *end;
    if (!find_line(path, key, rest, sizeof rest))
        return INT64_MAX;
    int64_t number = strtoll(rest, &end, 10);
    return end == rest || number < 0 ? INT64_MAX : dc_size_product(number, unit);
}

static int64_t group_number(const char *folder, const char *file, const char *key) {
    return find_number(dc_path_printf("%s/%s", folder, file).text, key, 1);
}

/* The tightest limit from this process's control group up to the root. */
static int64_t group_limit(const char *controller, const char *mount,
                           int64_t (*limit_of)(const char *folder)) {
    char group[PATH_MAX];
    if (!find_line("/proc/self/cgroup", controller, group, sizeof group))
        return INT64_MAX;
    for (int64_t limit = INT64_MAX;;) {
        limit = dc_min(limit, limit_of(dc_path_printf("/sys/fs/cgroup%s%s", mount, group).text));
        char *last = strrchr(group, '/');
        if (!last)
            return limit;
        *last = '\0';
    }
}

/* The page cache counts towards a group's use, but can be evicted, so count only anonymous
 * memory. */
static int64_t memory_room(const char *folder, const char *limit_file, const char *used_key) {
    int64_t limit = group_number(folder, limit_file, "");
    int64_t used = group_number(folder, "memory.stat", used_key);
    return limit == INT64_MAX || used == INT64_MAX ? limit : dc_max(0, limit - used);
}

static int64_t memory_v2(const char *folder) {
    return memory_room(folder, "memory.max", "anon ");
}

static int64_t memory_v1(const char *folder) {
    return memory_room(folder, "memory.limit_in_bytes", "total_rss ");
}

static int64_t quota_cores(int64_t quota, int64_t period) {
    return quota == INT64_MAX || !period ? INT64_MAX : dc_ceil_div(quota, period);
}

static int64_t cores_v2(const char *folder) {
    return quota_cores(group_number(folder, "cpu.max", ""), group_number(folder, "cpu.max", " "));
}

static int64_t cores_v1(const char *folder) {
    return quota_cores(group_number(folder, "cpu.cfs_quota_us", ""),
                       group_number(folder, "cpu.cfs_period_us", ""));
}

/* hwloc could tell this too, but only after a discovery that takes milliseconds. */
static dc_core_set cores_of(pid_t process) {
    dc_core_set cores = {{0}};
    sched_getaffinity(process, sizeof cores.bits, (cpu_set_t *)cores.bits);
    return cores;
}

dc_core_set dc_machine_own_cores(void) {
    return cores_of(0);
}

int dc_machine_usable_cores(void) {
    /* The launcher binds its children, but not itself. */
    dc_core_set own = cores_of(0), parent = cores_of(getppid());
    int64_t cores = 0;
    for (int word = 0; word < DC_COUNT(own.bits); word++)
        cores += __builtin_popcountll(own.bits[word] | parent.bits[word]);
    cores = dc_min(cores, group_limit("0::", "", cores_v2));
    cores = dc_min(cores, group_limit("cpuacct:", "/cpu", cores_v1));
    return (int)dc_max(1, cores);
}

int64_t dc_machine_free_memory(void) {
    int64_t room = find_number("/proc/meminfo", "MemAvailable", DC_KIB);
    room = dc_min(room, group_limit("0::", "", memory_v2));
    return dc_min(room, group_limit(":memory:", "/memory", memory_v1));
}

bool dc_machine_is_numa(void) {
    char list[64];
    return find_line("/sys/devices/system/node/online", "", list, sizeof list) &&
           strpbrk(list, ",-");
}

/* These call Linux itself, since hwloc reports numactl's --localalloc and no policy as the same. */
bool dc_machine_prefer_numa_node(int numa_node) {
    enum { MOST_NUMA_NODES = 1024 };
    unsigned long mask[MOST_NUMA_NODES / LONG_WIDTH] = {0};
    int policy;
    if (numa_node < 0 || numa_node >= MOST_NUMA_NODES ||
        syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) || policy != MPOL_DEFAULT)
        return false;
    mask[numa_node / LONG_WIDTH] = 1UL << numa_node % LONG_WIDTH;
    return !syscall(SYS_set_mempolicy, MPOL_PREFERRED, mask, MOST_NUMA_NODES + 1UL);
}

void dc_machine_end_preference(void) {
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL);
}

static int64_t room_under(int resource, const char *used_key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    int64_t used = find_number("/proc/self/status", used_key, DC_KIB);
    return dc_max(0, (int64_t)limit.rlim_cur - (used == INT64_MAX ? 0 : used));
}

int64_t dc_machine_process_room(void) {
    return dc_min(room_under(RLIMIT_AS, "VmSize"), room_under(RLIMIT_DATA, "VmData"));
}

void dc_machine_forget_peak_memory(void) {
    FILE *file = fopen("/proc/self/clear_refs", "we");
    if (file) {
        fputs("5", file);
        fclose(file);
    }
}

int64_t dc_machine_peak_memory(void) {
    /* getrusage would count what the parent held before exec. */
    int64_t peak = find_number("/proc/self/status", "VmHWM", DC_KIB);
    return peak == INT64_MAX ? 0 : peak;
}

int64_t dc_machine_parent_of(int64_t process) {
    return find_number(dc_path_printf("/proc/%ld/status", (long)process).text, "PPid:", 1);
}

void dc_machine_cpu_name(char *name, int size) {
    if (!find_line("/proc/cpuinfo", "model name", name, size))
        snprintf(name, (size_t)size, "unknown");
}
