#include "io/text/lines.h"

#include "base/words.h"

#include <stdlib.h>
#include <string.h>

static char narrow(const unsigned char *bytes, bool big_endian) {
    unsigned code = (unsigned)bytes[big_endian] | (unsigned)bytes[!big_endian] << 8;
    enum { NO_BREAK_SPACE = 0xa0, MINUS_SIGN = 0x2212 };
    return (char)(code < 0x80              ? code
                  : code == NO_BREAK_SPACE ? ' '
                  : code == MINUS_SIGN     ? '-'
                                           : '?');
}

bool dc_text_recognise(dc_text *text, const dc_input *input) {
    const unsigned char *head = input->head;
    *text = (dc_text){.input = input, .width = 1};
    if (dc_input_starts_with(input, "\xef\xbb\xbf")) {
        text->start = 3;
    } else if (dc_input_starts_with(input, "\xff\xfe") || dc_input_starts_with(input, "\xfe\xff")) {
        text->start = text->width = 2;
        text->big_endian = head[0] == 0xfe;
    }
    text->length = (input->size - text->start) / text->width;
    int64_t seen = dc_min(text->length, (DC_HEAD_BYTES - text->start) / text->width);
    bool line_feed = false, lone_return = false;
    for (int64_t i = 0; i < seen; i++) {
        const unsigned char *at = head + text->start + i * text->width;
        unsigned char c = text->width == 2 ? (unsigned char)narrow(at, text->big_endian) : *at;
        if (c < '\t')
            return false;
        line_feed |= c == '\n';
        lone_return |= c == '\r' && i + 1 < seen;
    }
    text->newline = lone_return && !line_feed ? '\r' : '\n';
    return true;
}

/* Reads `count` more characters after the `held` that are in the buffer. */
static dc_status extend(dc_lines *lines, const dc_text *text, int64_t held, int64_t count,
                        dc_error *error) {
    int64_t needed = held + count * text->width + 1;
    if (needed > lines->capacity) {
        char *larger = realloc(lines->buffer, (size_t)needed);
        if (!larger)
            return dc_fail(error, "out of memory while reading %s", text->input->path);
        lines->buffer = larger;
        lines->capacity = needed;
    }
    char *to = lines->buffer + held;
    DC_TRY(dc_input_read(text->input, text->start + (lines->position + held) * text->width, to,
                         count * text->width, error));
    for (int64_t i = 0; text->width == 2 && i < count; i++)
        to[i] = narrow((const unsigned char *)to + 2 * i, text->big_endian);
    return DC_OK;
}

dc_status dc_lines_load(dc_lines *lines, const dc_text *text, dc_range range, dc_error *error) {
    range = dc_range_overlap(range, (dc_range){0, text->length});
    lines->next = lines->end = NULL;
    lines->newline = text->newline;
    if (!range.count)
        return DC_OK;
    /* The character before the range tells whether a line begins with it. */
    lines->position = dc_max(0, range.first - 1);
    int64_t held = dc_range_end(range) - lines->position, begin = 0;
    DC_TRY(extend(lines, text, 0, held, error));
    if (range.first) {
        const char *newline = memchr(lines->buffer, text->newline, (size_t)held - 1);
        if (!newline)
            return DC_OK;
        begin = newline + 1 - lines->buffer;
    }
    int64_t end = held;
    for (int64_t more = 4 * DC_KIB; lines->buffer[end - 1] != text->newline; more *= 2) {
        int64_t count = dc_min(more, text->length - lines->position - held);
        if (!count)
            break;
        if (more > DC_LONGEST_LINE)
            return dc_refuse(error, "%s has a line longer than %s, which is the limit",
                             text->input->path, dc_say_bytes(DC_LONGEST_LINE).text);
        DC_TRY(extend(lines, text, held, count, error));
        const char *newline = memchr(lines->buffer + held, text->newline, (size_t)count);
        held += count;
        end = newline ? newline + 1 - lines->buffer : held;
    }
    lines->next = lines->buffer + begin;
    lines->end = lines->buffer + end;
    return DC_OK;
}

dc_status dc_lines_load_span(dc_lines *lines, const dc_text *text, dc_range range, dc_span *span,
                             dc_error *error) {
    lines->next = lines->end = NULL;
    lines->position = range.first;
    DC_TRY(extend(lines, text, 0, range.count, error));
    *span = (dc_span){lines->buffer, range.count};
    return DC_OK;
}

bool dc_lines_next(dc_lines *lines, dc_span *line) {
    if (lines->next == lines->end)
        return false;
    const char *newline = memchr(lines->next, lines->newline, (size_t)(lines->end - lines->next));
    *line = (dc_span){lines->next, (newline ? newline : lines->end) - lines->next};
    lines->next = newline ? newline + 1 : lines->end;
    enum { DOS_END_OF_FILE = 0x1a };
    while (line->length && (line->text[line->length - 1] == '\r' ||
                            line->text[line->length - 1] == DOS_END_OF_FILE))
        line->length--;
    return true;
}

void dc_lines_free(dc_lines *lines) {
    free(lines->buffer);
    *lines = (dc_lines){0};
}
