/* Allocations that are freed together, so that early returns leak nothing. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    struct dc_arena_block *newest;
} dc_arena;

/* `count` zeroed items, aligned to a cache line; or NULL, with `error` set. */
void *dc_arena_alloc(dc_arena *arena, int64_t count, int64_t size, dc_error *error);

/* A formatted string; or NULL, with `error` set. */
char *dc_arena_format(dc_arena *arena, dc_error *error, const char *format, ...) DC_PRINTF(3);

void dc_arena_free(dc_arena *arena);

/* Declares an arena that is freed when its block ends, however that is left. */
#define DC_SCOPED_ARENA(name) DC_SCOPED(dc_arena_free) dc_arena name = {0}
