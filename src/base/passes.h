/* Plain passes over memory, by the rank's threads where that pays. */
#pragma once

#include <stdint.h>

/* A pass over fewer items is done before the other threads have woken. */
enum { DC_THREADED_ITEMS = 1 << 14 };

/* As memcpy. */
void dc_copy_bytes(void *to, const void *from, int64_t bytes);

/* Has the system map an array's pages now, rather than at their first write. It changes no value.
 */
void dc_map_pages(void *memory, int64_t bytes);
