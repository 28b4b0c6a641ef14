#include "device/kernel.h"

#include "base/checksum.h"

#include <string.h>

/* Every launch looks its kernel up, and some take less than a microsecond. */
enum { BUCKETS = 256 };

static const dc_kernel *buckets[BUCKETS];

static const dc_kernel **bucket_of(const char *name) {
    return &buckets[dc_hash(name, (int64_t)strlen(name), 0) % BUCKETS];
}

void dc_register_kernel(dc_kernel *kernel) {
    const dc_kernel **bucket = bucket_of(kernel->name);
    kernel->next = *bucket;
    *bucket = kernel;
}

const dc_kernel *dc_registered_kernel(const char *name) {
    const dc_kernel *kernel = *bucket_of(name);
    while (kernel && strcmp(kernel->name, name) != 0)
        kernel = kernel->next;
    return kernel;
}
