/* Preloaded, it makes a rank that waits for a message sleep. Open MPI only yields, and when there
 * are more ranks than cores, the waiting ones then take the cores from those that have work. */
#include <sched.h>
#include <time.h>

int sched_yield(void) {
    nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
    return 0;
}
