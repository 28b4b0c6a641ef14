/* Simple loops over memory, which use the rank's threads where that is faster. */
#pragma once

#include <stdint.h>

/* A loop over fewer items ends before the other threads have woken up. */
enum { DC_THREADED_ITEMS = 1 << 14 };

/* As memcpy. */
void dc_copy_bytes(void *to, const void *from, int64_t bytes);

/* Has the system map an array's pages now, rather than at their first write. It changes no value.
 */
void dc_map_pages(void *memory, int64_t bytes);
