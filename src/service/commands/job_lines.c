#include "service/commands/job_lines.h"

#include "base/words.h"
#include "io/text/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_JOBS = 1000000 };
#define LARGEST_FILE (256 * DC_MIB)

static bool is_blank(char character) {
    return character == ' ' || character == '\t' || character == '\r';
}

/* Writes the words one after another, each with its zero. Returns their number, or -1 if a quote or
 * a backslash is left open. */
static int64_t split(dc_span line, char *to) {
    int64_t count = 0;
    for (const char *at = line.text, *end = at + line.length; at < end && *at != '#';) {
        if (is_blank(*at)) {
            at++;
            continue;
        }
        char quote = '\0';
        for (; at < end && (quote || !is_blank(*at)); at++) {
            const bool escapes =
                *at == '\\' &&
                (!quote || (quote == '"' && at + 1 < end && strchr("\"\\$`", at[1])));
            if (escapes && ++at == end)
                return -1;
            if (!escapes && (quote ? *at == quote : *at == '"' || *at == '\''))
                quote = (char)(quote ? '\0' : *at);
            else
                *to++ = *at;
        }
        if (quote)
            return -1;
        *to++ = '\0';
        count++;
    }
    return count;
}

static dc_status take_line(dc_span text, dc_job_line *line, const char *path, dc_arena *arena,
                           dc_error *error) {
    char *at = dc_arena_alloc(arena, text.length + 1, 1, error);
    const int64_t count = at ? split(text, at) : 0;
    if (count < 0 || memchr(text.text, '\0', (size_t)text.length))
        return dc_refuse(error, "%s, line %" PRId64 ": %s", path, line->number,
                         count < 0
                             ? "a quote or a backslash is left open; a job must fit on one line"
                             : "this is not text");
    const char **words = (const char **)dc_arena_alloc(arena, count + 1, sizeof *words, error);
    DC_TRY(error->status);
    for (int64_t i = 0; i < count; i++, at += strlen(at) + 1)
        words[i] = at;
    line->words = (dc_arguments){words, (int)count};
    return DC_OK;
}

static dc_status take_lines(dc_lines text, const char *path, dc_job_line **lines, int64_t *count,
                            dc_arena *arena, dc_error *error) {
    int64_t most = 0, number = 0;
    dc_span line;
    for (dc_lines counted = text; dc_lines_next(&counted, &line);)
        most += line.length > 0;
    if (most > MOST_JOBS)
        return dc_refuse(error, "%s has over %d lines, which is the limit; split it", path,
                         MOST_JOBS);
    *lines = dc_arena_alloc(arena, most + 1, sizeof **lines, error);
    while (!error->status && dc_lines_next(&text, &line)) {
        (*lines)[*count] = (dc_job_line){.number = ++number};
        if (line.length && !take_line(line, &(*lines)[*count], path, arena, error))
            *count += (*lines)[*count].words.count > 0;
    }
    if (!*count)
        dc_error_set(error, DC_REFUSED, "%s holds no jobs; give one command on each line", path);
    return error->status;
}

/* A pipe's text goes into memory first. */
static dc_status open_input(dc_input *input, const char *path, dc_error *error) {
    struct stat about;
    const bool standard = !strcmp(path, "-");
    if (!standard && (stat(path, &about) || !S_ISFIFO(about.st_mode)))
        return dc_input_open(input, path, error);
    const int from = standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    *input = (dc_input){.path = path, .descriptor = memfd_create("jobs", MFD_CLOEXEC)};
    char bytes[1 << 14];
    ssize_t got;
    while ((got = read(from, bytes, sizeof bytes)) > 0 && input->size <= LARGEST_FILE &&
           write(input->descriptor, bytes, (size_t)got) == got)
        input->size += got;
    if (got && input->size <= LARGEST_FILE)
        dc_error_set(error, DC_REFUSED, "cannot read %s: %s", path, strerror(errno));
    else if (!input->size)
        dc_error_set(error, DC_REFUSED, "no jobs came from %s",
                     standard ? "the standard input" : path);
    close(from);
    if (!error->status)
        dc_input_read(input, 0, input->head, dc_min(input->size, DC_HEAD_BYTES), error);
    if (error->status)
        dc_input_close(input);
    return error->status;
}

dc_status dc_read_job_lines(const char *path, dc_job_line **lines, int64_t *count, dc_arena *arena,
                            dc_error *error) {
    DC_SCOPED_INPUT(input);
    dc_text text;
    DC_SCOPED(dc_lines_free) dc_lines all = {0};
    *count = 0;
    DC_TRY(open_input(&input, path, error));
    if (!dc_text_recognise(&text, &input))
        dc_error_set(error, DC_REFUSED, "%s is not text; give one command on each line", path);
    else if (text.width > 1)
        dc_error_set(error, DC_REFUSED,
                     "%s is in UTF-16, where names are not a file system's; save it as UTF-8",
                     path);
    else if (input.size > LARGEST_FILE)
        dc_error_set(error, DC_REFUSED, "%s is over %s, which is the limit; split it", path,
                     dc_say_bytes(LARGEST_FILE).text);
    else if (!dc_lines_load(&all, &text, (dc_range){0, text.length}, error))
        take_lines(all, path, lines, count, arena, error);
    return error->status;
}
