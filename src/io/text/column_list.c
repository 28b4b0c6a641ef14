/* The columns of a table that a user lists. */
#include "io/text/table.h"

#include "base/words.h"

#include <inttypes.h>
#include <string.h>

/* The column of that name, or -1. Letter case counts only where it tells columns apart. */
static int64_t find_name(const dc_layout *layout, dc_span name, bool *twice) {
    int64_t found[2] = {-1, -1}, count[2] = {0, 0}; /* in another case, and in the same */
    for (int64_t column = 0; layout->names && column < layout->columns; column++) {
        if (!dc_span_is(name, layout->names[column]))
            continue;
        const bool same_case = dc_same_span(name, dc_span_of(layout->names[column]));
        found[same_case] = column;
        count[same_case]++;
    }
    *twice |= count[count[1] > 0] > 1;
    return found[count[1] > 0];
}

/* The ends of a range of numbers. A single number is both. */
static bool split_range(dc_span item, dc_span ends[2]) {
    const char *dash = memchr(item.text, '-', (size_t)item.length), *end = item.text + item.length;
    ends[0] = (dc_span){item.text, (dash ? dash : end) - item.text};
    ends[1] = dash ? (dc_span){dash + 1, end - dash - 1} : ends[0];
    return dc_is_digits(ends[0]) && dc_is_digits(ends[1]);
}

/* These two give no columns if the item means none in their way. */
static dc_range by_place(const dc_layout *layout, dc_span item) {
    dc_span ends[2];
    uint64_t first, last;
    if (split_range(item, ends) && dc_token_unsigned(ends[0], 0, &first) &&
        dc_token_unsigned(ends[1], 0, &last) && first <= last && last < (uint64_t)layout->columns)
        return (dc_range){(int64_t)first, (int64_t)(last - first + 1)};
    return (dc_range){0, 0};
}

static dc_range by_name(const dc_layout *layout, dc_span item, bool *twice) {
    dc_span ends[2];
    int64_t first = find_name(layout, item, twice), last = first;
    if (first < 0 && split_range(item, ends)) {
        first = find_name(layout, ends[0], twice);
        last = find_name(layout, ends[1], twice);
    }
    return first >= 0 && first <= last ? (dc_range){first, last - first + 1} : (dc_range){0, 0};
}

static bool strip_prefix(dc_span *item, const char *prefix) {
    const int64_t length = (int64_t)strlen(prefix);
    if (item->length <= length || memcmp(item->text, prefix, (size_t)length) != 0)
        return false;
    *item = (dc_span){item->text + length, item->length - length};
    return true;
}

/* One item of a list of columns: a name, a number, or a range of numbers. */
static dc_status columns_of(const dc_table *table, dc_span item, dc_range *columns,
                            dc_error *error) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    const bool named = strip_prefix(&item, "name:"), placed = !named && strip_prefix(&item, "at:");
    const dc_word text = dc_say_excerpt(item.text, item.length);
    bool twice = false;
    const dc_range place = named ? (dc_range){0, 0} : by_place(layout, item);
    const dc_range name = placed ? (dc_range){0, 0} : by_name(layout, item, &twice);
    if (place.count && name.count && (place.first != name.first || place.count != name.count))
        return dc_refuse(error,
                         "%s: '%s' is the name of one column and the place of another; write "
                         "name:%s or at:%s",
                         path, text.text, text.text, text.text);
    if (twice)
        return dc_refuse(
            error, "%s has several columns called '%s'; pick one by its place, as in at:%" PRId64,
            path, text.text, name.first);
    *columns = place.count ? place : name;
    if (columns->count)
        return DC_OK;
    return dc_refuse(error, "%s has no column '%s'; its columns are 0-%" PRId64 "%s", path,
                     text.text, layout->columns - 1,
                     layout->names ? ", or the names in its header" : "");
}

int64_t dc_table_choose(const dc_table *table, const char *list, int64_t *chosen, dc_error *error) {
    int64_t count = 0;
    DC_SCOPED_ARENA(arena);
    char *name = dc_arena_alloc(&arena, (int64_t)strlen(list) + 1, 1, error);
    dc_tokens items = dc_tokens_in(dc_span_of(list), (dc_dialect){',', .comment = DC_NO_COMMENTS});
    for (dc_span item; name && dc_tokens_next(&items, &item);) {
        dc_range columns;
        dc_token_copy(name, item);
        if (columns_of(table, dc_span_of(name), &columns, error))
            return -1;
        if (count + columns.count > table->layout.columns) {
            dc_error_set(error, DC_REFUSED, "'%s' lists more columns than the %" PRId64 " of %s",
                         list, table->layout.columns, table->text.input->path);
            return -1;
        }
        for (int64_t column = columns.first; column < dc_range_end(columns); column++)
            chosen[count++] = column;
    }
    bool *seen = dc_arena_alloc(&arena, table->layout.columns, sizeof *seen, error);
    for (int64_t i = 0; seen && i < count; seen[chosen[i++]] = true)
        if (seen[chosen[i]])
            dc_error_set(error, DC_REFUSED, "'%s' lists column %" PRId64 " twice", list, chosen[i]);
    return error->status ? -1 : count;
}
