#include "base/arena.h"

#include "base/sizes.h"
#include "base/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { CACHE_LINE = 64 };

struct dc_arena_block {
    struct dc_arena_block *older;
};

void *dc_arena_alloc(dc_arena *arena, int64_t count, int64_t size, dc_error *error) {
    int64_t bytes = dc_size_product(count, size);
    /* calloc, because its fresh pages are zero without being touched. */
    struct dc_arena_block *block =
        bytes < 0 ? NULL : calloc(1, (size_t)bytes + sizeof *block + CACHE_LINE);
    if (!block) {
        dc_error_set(error, DC_FAILED, "out of memory while asking for %s; use more ranks",
                     dc_say_bytes(bytes).text);
        return NULL;
    }
    block->older = arena->newest;
    arena->newest = block;
    char *items = (char *)(block + 1);
    return items + (-(uintptr_t)items % CACHE_LINE);
}

char *dc_arena_format(dc_arena *arena, dc_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = dc_arena_alloc(arena, length + 1, 1, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)length + 1, format, arguments);
        va_end(arguments);
    }
    return text;
}

void dc_arena_free(dc_arena *arena) {
    while (arena->newest) {
        struct dc_arena_block *block = arena->newest;
        arena->newest = block->older;
        free(block);
    }
}
