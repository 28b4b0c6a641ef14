#include "io/manifest.h"

#include "io/draft.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAGIC "distcompute files "
#define VERSION "1"

static dc_path path_of(const dc_manifest *manifest, const char *name) {
    return dc_path_printf("%s/%s", manifest->folder, name);
}

static int by_name(const void *a, const void *b) {
    return strcmp(a, b);
}

bool dc_manifest_has(const dc_manifest *manifest, const char *name) {
    return tfind(name, &manifest->names, by_name);
}

dc_status dc_manifest_adopt(dc_manifest *manifest, const char *name, dc_error *error) {
    if (dc_manifest_has(manifest, name))
        return DC_OK;
    char *copy = strdup(name);
    if (copy && tsearch(copy, &manifest->names, by_name))
        return DC_OK; // NOLINT(clang-analyzer-unix.Malloc): the tree holds it
    free(copy);
    return dc_fail(error, "out of memory while listing the files of %s", manifest->folder);
}

void dc_manifest_free(dc_manifest *manifest) {
    tdestroy(manifest->names, free);
    manifest->names = NULL;
    manifest->stored = false;
    manifest->command = (dc_word){""};
}

bool dc_manifest_covers(const dc_manifest *manifest, const char *path) {
    const char *name = dc_name_of(path);
    return manifest && !strcmp(path_of(manifest, name).text, path) &&
           !fnmatch(manifest->writes, name, FNM_EXTMATCH);
}

/* A last line without its end was cut by a crash, and does not count. */
static bool next_line(FILE *file, char line[NAME_MAX + 2]) {
    char *end = fgets(line, NAME_MAX + 2, file) ? strchr(line, '\n') : NULL;
    if (end)
        *end = '\0';
    return end;
}

dc_status dc_manifest_read(dc_manifest *manifest, dc_error *error) {
    const dc_path path = path_of(manifest, DC_MANIFEST_NAME);
    dc_manifest_free(manifest);
    FILE *file = fopen(path.text, "re");
    if (!file)
        return errno == ENOENT ? DC_OK
                               : dc_refuse(error, "cannot read %s: %s", path.text, strerror(errno));
    char line[NAME_MAX + 2];
    if (next_line(file, line) && !strncmp(line, MAGIC, strlen(MAGIC))) {
        if (strcmp(line, MAGIC VERSION) != 0)
            dc_error_set(error, DC_REFUSED, "%s is of a later format; use a later release",
                         path.text);
        else if (next_line(file, line))
            manifest->command = dc_excerpt(line);
        manifest->stored = true;
        while (!error->status && next_line(file, line))
            dc_manifest_adopt(manifest, line, error);
    }
    fclose(file);
    return error->status;
}

static dc_status finish_writing(FILE *file, const char *path, dc_error *error) {
    int cause = !file || fflush(file) || (fsync(fileno(file)) && errno != EINVAL) ? errno : 0;
    if (file && fclose(file) && !cause)
        cause = errno;
    return cause ? dc_fail(error, "cannot write %s: %s", path, strerror(cause)) : DC_OK;
}

static void list_names(const dc_manifest *manifest, FILE *file) {
    DIR *listing = opendir(manifest->folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (dc_manifest_has(manifest, entry->d_name))
            fprintf(file, "%s\n", entry->d_name);
    if (listing)
        closedir(listing);
}

dc_status dc_manifest_save(dc_manifest *manifest, dc_error *error) {
    const dc_path path = path_of(manifest, DC_MANIFEST_NAME);
    char draft[PATH_MAX];
    const int descriptor = dc_draft_create(path.text, true, manifest->mode, draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file) {
        fprintf(file, MAGIC VERSION "\n%s\n", manifest->command.text);
        list_names(manifest, file);
    }
    if (!finish_writing(file, path.text, error) && rename(draft, path.text))
        dc_cannot_write(error, DC_FAILED, path.text);
    if (error->status && descriptor >= 0)
        unlink(draft);
    DC_TRY(error->status);
    return dc_manifest_read(manifest, error);
}

dc_status dc_manifest_add(dc_manifest *manifest, const char *name, dc_error *error) {
    if (!manifest->stored)
        DC_TRY(dc_manifest_save(manifest, error));
    if (dc_manifest_has(manifest, name))
        return DC_OK;
    const dc_path path = path_of(manifest, DC_MANIFEST_NAME);
    FILE *file = fopen(path.text, "ae");
    if (file)
        fprintf(file, "%s\n", name);
    DC_TRY(finish_writing(file, path.text, error));
    return dc_manifest_adopt(manifest, name, error);
}
