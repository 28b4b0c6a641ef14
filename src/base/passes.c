#include "base/passes.h"

#include "base/sizes.h"

#include <omp.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void dc_copy_bytes(void *to, const void *from, int64_t bytes) {
    if (bytes <= DC_THREADED_ITEMS * (int64_t)sizeof(double)) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
#pragma omp parallel
    {
        const dc_range part = dc_split(bytes, omp_get_num_threads(), omp_get_thread_num());
        memcpy((char *)to + part.first, (const char *)from + part.first, (size_t)part.count);
    }
}

void dc_map_pages(void *memory, int64_t bytes) {
#ifdef MADV_POPULATE_WRITE
    const int64_t before_page = (int64_t)(-(uintptr_t)memory % (uintptr_t)getpagesize());
    if (memory && bytes > before_page)
        madvise((char *)memory + before_page, (size_t)(bytes - before_page), MADV_POPULATE_WRITE);
#endif
}
