#include "io/text/lines.h"

#include "base/arena.h"
#include "base/words.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

static char find_newline(const char *text, int64_t length) {
    const size_t seen = (size_t)dc_min(length, DC_HEAD_BYTES);
    return seen > 1 && memchr(text, '\r', seen - 1) && !memchr(text, '\n', seen) ? '\r' : '\n';
}

bool dc_text_recognise(dc_text *text, const dc_input *input) {
    *text = (dc_text){.input = input, .width = 1, .length = input->size, .newline = '\n'};
    if (dc_input_starts_with(input, "\xff\xfe") || dc_input_starts_with(input, "\xfe\xff")) {
        text->width = 2;
        return true;
    }
    text->start = dc_input_starts_with(input, "\xef\xbb\xbf") ? 3 : 0;
    text->length -= text->start;
    const unsigned char *head = input->head + text->start;
    const int64_t seen = dc_min(text->length, DC_HEAD_BYTES - text->start);
    for (int64_t i = 0; i < seen; i++)
        if (head[i] < '\t')
            return false;
    text->newline = find_newline((const char *)head, seen);
    return true;
}

static dc_status reserve(dc_lines *lines, const dc_text *text, int64_t bytes, dc_error *error) {
    if (bytes < lines->capacity)
        return DC_OK;
    char *larger = realloc(lines->buffer, (size_t)bytes + 1);
    if (!larger)
        return dc_fail(error, "out of memory while reading %s", text->input->path);
    lines->buffer = larger;
    lines->capacity = bytes + 1;
    return DC_OK;
}

static dc_status load_utf16(dc_lines *lines, const dc_text *text, dc_error *error) {
    const char *path = text->input->path;
    if (text->length > DC_LARGEST_UTF16)
        return dc_refuse(error, "%s is in UTF-16, for which the limit is %s; save it as UTF-8",
                         path, dc_say_bytes(DC_LARGEST_UTF16).text);
    DC_SCOPED_ARENA(arena);
    size_t left = (size_t)text->length, room = left / 2 * 3;
    char *from = dc_arena_alloc(&arena, text->length, 1, error);
    DC_TRY(from ? dc_input_read(text->input, 0, from, text->length, error) : DC_FAILED);
    DC_TRY(reserve(lines, text, (int64_t)room, error));
    char *to = lines->buffer;
    iconv_t decoder = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)decoder == -1)
        return dc_refuse(error, "%s is in UTF-16, which this system's iconv lacks", path);
    iconv(decoder, &from, &left, &to, &room);
    iconv_close(decoder);
    if (left)
        return dc_refuse(error, "%s begins as UTF-16, but is damaged or cut short", path);
    lines->position = 0;
    lines->next = lines->buffer;
    lines->end = to;
    lines->newline = find_newline(lines->buffer, to - lines->buffer);
    return DC_OK;
}

dc_status dc_text_decode(dc_text *text, dc_lines *whole, dc_error *error) {
    if (text->width == 1)
        return DC_OK;
    DC_TRY(load_utf16(whole, text, error));
    *text = (dc_text){text->input, 1, whole->buffer, 0, whole->end - whole->next, whole->newline};
    return DC_OK;
}

/* Reads `count` more bytes after the `held` that are in the buffer. */
static dc_status extend(dc_lines *lines, const dc_text *text, int64_t held, int64_t count,
                        dc_error *error) {
    const int64_t from = text->start + lines->position + held;
    DC_TRY(reserve(lines, text, held + count, error));
    if (!text->decoded)
        return dc_input_read(text->input, from, lines->buffer + held, count, error);
    memcpy(lines->buffer + held, text->decoded + from, (size_t)count);
    return DC_OK;
}

dc_status dc_lines_load(dc_lines *lines, const dc_text *text, dc_range range, dc_error *error) {
    if (text->width > 1)
        return load_utf16(lines, text, error);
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
    lines->newline = text->newline;
    DC_TRY(extend(lines, text, 0, range.count, error));
    *span = (dc_span){lines->buffer, range.count};
    lines->next = lines->buffer;
    lines->end = lines->buffer + range.count;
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
