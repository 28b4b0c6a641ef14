/* The columns of a table that a user lists. */
#include "io/text/table.h"

#include "base/words.h"

#include <inttypes.h>
#include <string.h>

/* One item of a list of columns: a name, a number, or a range of numbers. */
static dc_status columns_of(const dc_table *table, dc_span item, dc_range *columns,
                            dc_error *error) {
    const dc_layout *layout = &table->layout;
    const char *dash = memchr(item.text, '-', (size_t)item.length), *end = item.text + item.length;
    dc_span low = {item.text, (dash ? dash : end) - item.text};
    dc_span high = dash ? (dc_span){dash + 1, end - dash - 1} : low;
    uint64_t first, last;
    if (dc_token_unsigned(low, 0, &first) && dc_token_unsigned(high, 0, &last) && first <= last &&
        last < (uint64_t)layout->columns) {
        *columns = (dc_range){(int64_t)first, (int64_t)(last - first + 1)};
        return DC_OK;
    }
    *columns = (dc_range){0, 0};
    for (int64_t column = 0; layout->names && column < layout->columns; column++) {
        if (!dc_span_is(item, layout->names[column]))
            continue;
        const bool same_case = !memcmp(item.text, layout->names[column], (size_t)item.length);
        if (same_case || !columns->count)
            *columns = (dc_range){column, 1};
        if (same_case)
            break;
    }
    if (columns->count)
        return DC_OK;
    return dc_refuse(error, "%s has no column '%s'; its columns are 0-%" PRId64 "%s",
                     table->text.input->path, dc_say_excerpt(item.text, item.length).text,
                     layout->columns - 1, layout->names ? ", or the names in its header" : "");
}

int64_t dc_table_choose(const dc_table *table, const char *list, int64_t *chosen, dc_error *error) {
    int64_t count = 0;
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item);) {
        dc_range columns;
        if (columns_of(table, item, &columns, error))
            return -1;
        if (count + columns.count > table->layout.columns) {
            dc_error_set(error, DC_REFUSED, "'%s' lists more columns than the %" PRId64 " of %s",
                         list, table->layout.columns, table->text.input->path);
            return -1;
        }
        for (int64_t column = columns.first; column < dc_range_end(columns); column++)
            chosen[count++] = column;
    }
    DC_SCOPED_ARENA(arena);
    bool *seen = dc_arena_alloc(&arena, table->layout.columns, sizeof *seen, error);
    for (int64_t i = 0; seen && i < count; seen[chosen[i++]] = true)
        if (seen[chosen[i]])
            dc_error_set(error, DC_REFUSED, "'%s' lists column %" PRId64 " twice", list, chosen[i]);
    return error->status ? -1 : count;
}
