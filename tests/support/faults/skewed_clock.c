/* Preloaded, it gives each rank a monotonic clock of its own, as on separate nodes: rank r's is
 * 1000 r seconds ahead, and runs 5 r percent fast. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BILLION INT64_C(1000000000)

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    const char *text = getenv("OMPI_COMM_WORLD_RANK");
    if (result || clock != CLOCK_MONOTONIC || !text)
        return result;
    int64_t now = time->tv_sec * BILLION + time->tv_nsec;
    now += strtol(text, NULL, 10) * (1000 * BILLION + now / 20);
    *time = (struct timespec){now / BILLION, now % BILLION};
    return 0;
}
