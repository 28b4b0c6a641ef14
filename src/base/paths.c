#include "base/paths.h"

#include "base/sizes.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

dc_path dc_path_printf(const char *format, ...) {
    dc_path path = {""};
    DC_FORMAT_ARGUMENTS(path.text, sizeof path.text, format);
    return path;
}

dc_path dc_folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? dc_path_printf("%.*s", (int)dc_max(1, slash - path), path) : (dc_path){"."};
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
dc_path dc_resolve_path(const char *path) {
    dc_path resolved = {""}, parts = dc_path_printf("%s", path);
    char target[PATH_MAX], *whole = resolved.text, *rest = parts.text;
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
        rest = memcpy(parts.text, target, strlen(target) + 1);
    }
    return *whole ? resolved : (dc_path){"/"};
}

dc_path dc_link_target(const char *path) {
    struct stat about;
    const bool is_link = !lstat(path, &about) && S_ISLNK(about.st_mode);
    return is_link ? dc_resolve_path(path) : dc_path_printf("%s", path);
}

dc_path dc_existing_part(const char *path) {
    dc_path part = dc_path_printf("%s", path);
    while (access(part.text, F_OK) && strcmp(part.text, ".") != 0)
        part = dc_folder_of(part.text);
    return part;
}

bool dc_same_place(const char *a, const char *b) {
    return !strcmp(dc_resolve_path(a).text, dc_resolve_path(b).text) || dc_same_file(a, b);
}

static bool refresh(const char *path) {
    struct statx about;
    return !statx(AT_FDCWD, path, AT_STATX_FORCE_SYNC, STATX_MTIME | STATX_CTIME, &about);
}

void dc_refresh_path(const char *path) {
    const int cause = errno;
    dc_path part = dc_path_printf("%s", path);
    bool found = *path == '/' || refresh(".");
    for (char *slash = part.text; found && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        found = refresh(part.text);
        *slash = '/';
    }
    if (found)
        refresh(path);
    errno = cause;
}
