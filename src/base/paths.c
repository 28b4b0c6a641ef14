#include "base/paths.h"

#include "base/sizes.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

void dc_folder_of(const char *path, char folder[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    if (slash)
        snprintf(folder, PATH_MAX, "%.*s", (int)dc_max(1, slash - path), path);
    else
        snprintf(folder, PATH_MAX, ".");
}

const char *dc_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool dc_same_file(const char *a, const char *b) {
    struct stat first, second;
    return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

/* realpath() fails on a link whose target is yet to be written, so links are followed here. */
void dc_resolve_path(const char *path, char whole[PATH_MAX]) {
    char parts[PATH_MAX] = "", target[PATH_MAX], *rest = parts;
    dc_append(parts, sizeof parts, "%s", path);
    if (*path == '/' || !getcwd(whole, PATH_MAX) || !whole[1])
        *whole = '\0';
    int links = 0;
    for (const char *part; (part = strsep(&rest, "/"));) {
        if (!strcmp(part, "..") && *whole)
            *strrchr(whole, '/') = '\0';
        if (!*part || !strcmp(part, ".") || !strcmp(part, ".."))
            continue;
        const size_t folder = strlen(whole);
        dc_append(whole, PATH_MAX, "/%s", part);
        const ssize_t length = readlink(whole, target, sizeof target - 1);
        if (length <= 0 || ++links > MOST_LINKS)
            continue;
        target[length] = '\0';
        whole[*target == '/' ? 0 : folder] = '\0';
        dc_append(target, sizeof target, "/%s", rest ? rest : "");
        rest = memcpy(parts, target, strlen(target) + 1);
    }
    if (!*whole)
        dc_append(whole, PATH_MAX, "/");
}

dc_path dc_link_target(const char *path) {
    dc_path target = {""};
    struct stat about;
    if (!lstat(path, &about) && S_ISLNK(about.st_mode))
        dc_resolve_path(path, target.text);
    else
        dc_append(target.text, sizeof target.text, "%s", path);
    return target;
}

dc_path dc_existing_part(const char *path) {
    dc_path part = {""}, parent;
    dc_append(part.text, sizeof part.text, "%s", path);
    while (access(part.text, F_OK) && strcmp(part.text, ".") != 0) {
        dc_folder_of(part.text, parent.text);
        part = parent;
    }
    return part;
}

bool dc_same_place(const char *a, const char *b) {
    char first[PATH_MAX], second[PATH_MAX];
    dc_resolve_path(a, first);
    dc_resolve_path(b, second);
    return !strcmp(first, second) || dc_same_file(a, b);
}

static bool refresh(const char *path) {
    struct statx about;
    return !statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MTIME | STATX_CTIME, &about);
}

void dc_refresh_path(const char *path) {
    const int cause = errno;
    char part[PATH_MAX] = "";
    dc_append(part, sizeof part, "%s", path);
    bool found = *path == '/' || refresh(".");
    for (char *slash = part; found && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        found = refresh(part);
        *slash = '/';
    }
    if (found)
        refresh(path);
    errno = cause;
}
