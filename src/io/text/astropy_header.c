#include "io/text/astropy_header.h"

#include <string.h>

/* The next line, without its margin. ECSV's header ends with the first line that is no comment. */
static bool take_line(dc_astropy_header *header, dc_span *line) {
    const dc_span rest = header->rest;
    if (!rest.length || (header->margin && *rest.text != '#'))
        return false;
    int64_t length = 0;
    while (length < rest.length && rest.text[length] != '\n' && rest.text[length] != '\r')
        length++;
    *line =
        (dc_span){rest.text + dc_min(header->margin, length), dc_max(0, length - header->margin)};
    while (length < rest.length && (rest.text[length] == '\n' || rest.text[length] == '\r'))
        length++;
    header->rest = (dc_span){rest.text + length, rest.length - length};
    return true;
}

/* The value after a key such as "unit: ". A column's free text comes last, and is not searched. */
static dc_span value_in(dc_span item, const char *key) {
    const char *end = item.text + item.length;
    for (const char *at = item.text + 1; at < end; at++) {
        const dc_span rest = {at, end - at};
        if (!strchr("{ ", at[-1]))
            continue;
        if (dc_span_begins(rest, "description:") || dc_span_begins(rest, "meta:"))
            break;
        if (!dc_span_begins(rest, key))
            continue;
        at += strlen(key);
        const bool quoted = at < end && (*at == '\'' || *at == '"');
        const char *stop = at + quoted;
        while (stop < end && (quoted ? *stop != *at : !strchr(",}\r\n", *stop)))
            stop++;
        return dc_span_trimmed((dc_span){at + quoted, stop - at - quoted});
    }
    return (dc_span){end, 0};
}

/* Below "datatype:", each column has an item that may go on in indented lines. */
bool dc_next_astropy_column(dc_astropy_header *header, dc_span *name, dc_span *unit) {
    for (dc_span item; take_line(header, &item);) {
        if (item.length && !strchr("- ", *item.text))
            header->in_columns = dc_span_begins(item, "datatype:");
        if (!header->in_columns || !dc_span_begins(item, "- "))
            continue;
        dc_astropy_header ahead = *header;
        for (dc_span line; take_line(&ahead, &line) && dc_span_begins(line, " "); *header = ahead)
            item.length = line.text + line.length - item.text;
        *name = value_in(item, "name: ");
        *unit = value_in(item, "unit: ");
        return true;
    }
    return false;
}

bool dc_astropy_has_masks(dc_span header) {
    return dc_span_contains(header, " mask: !astropy.table.SerializedColumn");
}
