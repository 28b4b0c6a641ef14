#include "io/run_table.h"

#include "base/words.h"
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void append(const char *path, mode_t mode, const char *text, dc_error *error) {
    if (!error->status)
        dc_output_append(open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, mode),
                         path, text, error);
}

void dc_run_table_append(dc_run_folder *folder, const char *table, const char *header,
                         const char *row, dc_error *error) {
    dc_path path = dc_run_file(folder, "%s", table);
    struct stat about;
    dc_manifest_add(&folder->manifest, table, error);
    if (stat(path.text, &about) || !about.st_size)
        append(path.text, folder->manifest.mode, header, error);
    append(path.text, folder->manifest.mode, row, error);
}

/* 0 for a new table. */
static int commas_of(const char *path) {
    FILE *file = fopen(path, "re");
    int commas = 0;
    for (int byte; file && (byte = getc(file)) != EOF && byte != '\n';)
        commas += byte == ',';
    if (file)
        fclose(file);
    return commas;
}

void dc_run_table_add_row(dc_run_folder *folder, const char *table, const dc_table_entry *entries,
                          int count, dc_error *error) {
    const int commas = commas_of(dc_run_file(folder, "%s", table).text);
    const int columns = commas && commas < count ? commas + 1 : count;
    char header[1024] = "", row[1024] = "";
    for (int i = 0; i < columns; i++) {
        const char end = i + 1 < columns ? ',' : '\n';
        dc_append(header, sizeof header, "%s%c", entries[i].name, end);
        dc_append(row, sizeof row, "%s%c", dc_say_real(entries[i].value).text, end);
    }
    dc_run_table_append(folder, table, header, row, error);
}

void dc_run_table_sync(const dc_run_folder *folder, const char *table, dc_error *error) {
    dc_path path = dc_run_file(folder, "%s", table);
    int descriptor = open(path.text, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 ? errno != ENOENT : fsync(descriptor) && errno != EINVAL)
        dc_cannot_write(error, DC_FAILED, path.text);
    if (descriptor >= 0)
        close(descriptor);
}

/* It uses the rows' times, not their count, since a user may have edited the file. */
int64_t dc_run_table_cut(const char *path, double last_time, dc_error *error) {
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return 0;
    int64_t rows = 0, kept = 0;
    bool ended = true;
    char *line = NULL, *after;
    size_t room = 0;
    for (ssize_t length, bytes = 0; file && (length = getline(&line, &room, file)) > 0;) {
        const double time = strtod(line, &after);
        const bool is_row = after != line && *after && strchr(",;\t", *after);
        if (is_row && time > last_time)
            break;
        bytes += length;
        rows += is_row;
        kept = is_row || (rows && *line == '#') ? bytes : kept;
        ended = kept == bytes ? line[length - 1] == '\n' : ended;
    }
    free(line);
    if (!file || ferror(file) || truncate(path, kept))
        dc_cannot_write(error, DC_REFUSED, path);
    else if (!ended)
        append(path, DEFFILEMODE, "\n", error);
    if (file)
        fclose(file);
    return rows;
}
