#include "io/categories.h"

#include "io/text/tokens.h"

#include <math.h>
#include <stdlib.h>

int32_t dc_categories_add(dc_categories *categories, const char *name, dc_error *error) {
    const json_t *known = json_object_get(categories->seen, name);
    if (known)
        return (int32_t)json_integer_value(known);
    const int64_t count = dc_categories_seen(categories);
    if (!categories->seen)
        categories->seen = json_object();
    if (count < INT32_MAX &&
        !json_object_set_new_nocheck(categories->seen, name, json_integer(count)))
        return (int32_t)count;
    dc_error_set(error, DC_FAILED, "there is no room for so many different names");
    return -1;
}

typedef struct {
    const char *name;
    double value;
    uint64_t whole; /* which tells long ids apart */
    int32_t first;
} entry;

static int by_name(const void *a, const void *b) {
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

static int compare_numbers(const entry *a, const entry *b) {
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value)
                                : (a->whole > b->whole) - (a->whole < b->whole);
}

static int by_number(const void *a, const void *b) {
    const int order = compare_numbers(a, b);
    return order ? order : ((const entry *)a)->first - ((const entry *)b)->first;
}

/* Only a whole number that is held exactly counts as one, or two long ids could become one. */
static bool read_number(entry *entry) {
    const dc_span text = dc_span_of(entry->name);
    if (!dc_token_real(text, '.', &entry->value) || !isfinite(entry->value))
        return false;
    return fabs(entry->value) < 0x1p53 || dc_token_unsigned(text, '.', &entry->whole);
}

dc_status dc_categories_sort(dc_categories *categories, dc_arena *arena, dc_error *error) {
    const int64_t seen = dc_categories_seen(categories);
    json_auto_t *map = categories->seen;
    DC_SCOPED_ARENA(scratch);
    entry *entries = dc_arena_alloc(&scratch, seen, sizeof *entries, error);
    *categories = (dc_categories){.names = dc_arena_alloc(arena, seen, sizeof(char *), error),
                                  dc_arena_alloc(arena, seen, sizeof(int32_t), error),
                                  true};
    if (error->status || !entries)
        return error->status;
    int64_t bytes = 0;
    const char *name;
    json_t *number;
    json_object_foreach(map, name, number) {
        const int32_t first = (int32_t)json_integer_value(number);
        entries[first] = (entry){name, .first = first};
        categories->are_numbers &= read_number(&entries[first]);
        bytes += (int64_t)strlen(name) + 1;
    }
    qsort(entries, (size_t)seen, sizeof *entries, categories->are_numbers ? by_number : by_name);
    char *text = dc_arena_alloc(arena, bytes, 1, error);
    for (int64_t i = 0; text && i < seen; i++) {
        if (!i || !categories->are_numbers || compare_numbers(&entries[i - 1], &entries[i])) {
            categories->names[categories->count++] = text;
            text = stpcpy(text, entries[i].name) + 1;
        }
        categories->places[entries[i].first] = (int32_t)(categories->count - 1);
    }
    return error->status;
}
