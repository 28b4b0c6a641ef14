/* Numbers the distinct names in a column, such as classes or a graph's nodes. Nothing here is
 * collective. */
#pragma once

#include "base/arena.h"

#include <jansson.h>
#include <stdbool.h>

/* Starts zeroed. */
typedef struct {
    json_t *seen; /* each name's number, in the order of their coming */
    /* After dc_categories_sort. */
    int64_t count;
    const char **names;
    int32_t *places; /* of each first number */
    bool are_numbers;
} dc_categories;

/* Returns the name's first number; or -1, with `error` set. */
int32_t dc_categories_add(dc_categories *categories, const char *name, dc_error *error);

static inline int64_t dc_categories_seen(const dc_categories *categories) {
    return (int64_t)json_object_size(categories->seen);
}

/* Sorts the names, and frees `seen`. If all are numbers they sort as such, and two spellings of one
 * number are one name: the first that came. Call it after an error too. */
dc_status dc_categories_sort(dc_categories *categories, dc_arena *arena, dc_error *error);
