#include "base/checksum.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { WORD = 4 };

uint64_t dc_hash(const void *bytes, int64_t count, uint64_t key) {
    return XXH3_64bits_withSeed(bytes, (size_t)count, key);
}

uint64_t dc_checksum(const void *bytes, int64_t count, int64_t offset) {
    uint64_t sum = 0;
    int64_t at = 0;
    for (; at + WORD <= count; at += WORD)
        sum += XXH3_64bits_withSeed((const char *)bytes + at, WORD, (uint64_t)(offset + at));
    if (at == count)
        return sum;
    char last[WORD] = {0};
    memcpy(last, (const char *)bytes + at, (size_t)(count - at));
    return sum + dc_hash(last, WORD, (uint64_t)(offset + at));
}
