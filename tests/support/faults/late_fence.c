/* Preloaded, it makes rank 1 hear late that its first PMIx fence has ended, as on a busy node. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef void fence_ended(int status, void *data);
typedef int fence(const void *ranks, size_t rank_count, const void *info, size_t info_count,
                  fence_ended *ended, void *data);

fence PMIx_Fence_nb;

static fence_ended *first_ended;
static int first_status;

static void *tell_late(void *data) {
    nanosleep(&(struct timespec){.tv_nsec = 500000000}, NULL);
    first_ended(first_status, data);
    return NULL;
}

/* PMIx's own thread must go on meanwhile. */
static void end_late(int status, void *data) {
    pthread_t thread;
    first_status = status;
    if (pthread_create(&thread, NULL, tell_late, data))
        abort();
    pthread_detach(thread);
}

int PMIx_Fence_nb(const void *ranks, size_t rank_count, const void *info, size_t info_count,
                  fence_ended *ended, void *data) {
    const char *rank = getenv("PMIX_RANK");
    if (!first_ended && rank && !strcmp(rank, "1")) {
        first_ended = ended;
        ended = end_late;
    }
    /* Open MPI loads PMIx privately, where RTLD_NEXT does not look. */
    fence *real;
    *(void **)&real = dlsym(dlopen("libpmix.so.2", RTLD_NOW), "PMIx_Fence_nb");
    return real(ranks, rank_count, info, info_count, ended, data);
}
