/* What the operating system lets this process use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { DC_MOST_CORES = 1024 };

typedef struct {
    uint64_t bits[DC_MOST_CORES / 64];
} dc_core_set;

static inline bool dc_has_core(const dc_core_set *cores, int core) {
    return cores->bits[core / 64] >> core % 64 & 1;
}

/* The cores that this process is bound to. */
dc_core_set dc_machine_own_cores(void);

/* The cores that the control group allows, bound to or not, within its CPU quota. */
int dc_machine_usable_cores(void);

/* Memory that the ranks of this node may take together, within the control group's limit. */
int64_t dc_machine_free_memory(void);

/* Whether some memory is nearer to some cores than to others. */
bool dc_machine_is_numa(void);

/* The calling thread's new pages come from that NUMA node while it has room, and then from any.
 * Returns false and changes nothing for -1, or if the thread has a memory policy already. Otherwise
 * the caller must end the preference. */
bool dc_machine_prefer_numa_node(int numa_node);
void dc_machine_end_preference(void);

/* Memory that this process may still take under `ulimit -v` and `ulimit -d`. */
int64_t dc_machine_process_room(void);

/* The most that this process has held in memory. */
int64_t dc_machine_peak_memory(void);
void dc_machine_forget_peak_memory(void);

/* INT64_MAX if it is not known. */
int64_t dc_machine_parent_of(int64_t process);

void dc_machine_cpu_name(char *name, int size);
