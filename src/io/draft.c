#include "io/draft.h"

#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_LATE = 100000, LONGEST_STEM = NAME_MAX - 32 };

/* The name is hidden, so that no pattern such as snapshot_* finds half a file. It is random, and so
 * never used twice: another node's NFS client may remember a name, and would then open the file
 * that had it before. */
int dc_draft_create(const char *path, bool of_a_run, mode_t mode, char draft[PATH_MAX]) {
    uint64_t token;
    if (getrandom(&token, sizeof token, 0) != sizeof token)
        return -1;
    *draft = '\0';
    dc_append(draft, PATH_MAX, "%s/.distcompute-%s%016" PRIx64 ".partial", dc_folder_of(path).text,
              of_a_run ? "run-" : "", token);
    return open(draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* Without this, a draft would keep the default access list of its folder. */
static void copy_access_list(const char *draft, const char *path) {
    static const char *const names[] = {"system.posix_acl_access", "system.nfs4_acl"};
    char list[1 << 16];
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const ssize_t length = getxattr(path, names[i], list, sizeof list);
        if (length > 0)
            setxattr(draft, names[i], list, (size_t)length, 0);
        else
            removexattr(draft, names[i]);
    }
}

bool dc_draft_copy_permissions(const char *draft, const char *path, mode_t extra) {
    struct stat old, now;
    if (stat(path, &old))
        return true;
    mode_t mode = (old.st_mode & ACCESSPERMS) | extra;
    /* If the group cannot be kept, the new group gets no more rights than others have. */
    if (chown(draft, old.st_uid, old.st_gid) && chown(draft, (uid_t)-1, old.st_gid))
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    copy_access_list(draft, path);
    /* A file system without modes refuses, and gives all files the same. */
    return !chmod(draft, mode) || (!stat(draft, &now) && now.st_mode == old.st_mode);
}

int dc_rename_new(const char *draft, const char *path) {
    /* NFS may report a failure for a link that it made, if its first reply was lost. */
    const int cause = link(draft, path) ? errno : 0;
    if (!cause || dc_same_file(draft, path)) {
        unlink(draft);
        return 0;
    }
    errno = cause;
    if (cause == EEXIST)
        return -1;
    /* This file system has no hard links, so an empty file reserves the name until the rename. */
    const int holder = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return holder < 0 || close(holder) ? -1 : rename(draft, path);
}

bool dc_draft_keep_late(const char *draft, const char *path, dc_path *late) {
    const char *name = dc_name_of(path), *dot = strrchr(name, '.');
    const char *extension = dot && dot > name ? dot : name + strlen(name);
    const char *stem_end = extension - name > LONGEST_STEM ? name + LONGEST_STEM : extension;
    for (int number = 1; number <= MOST_LATE; number++) {
        *late =
            dc_path_printf("%.*s.late-%d%.16s", (int)(stem_end - path), path, number, extension);
        if (!dc_rename_new(draft, late->text))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

void dc_sync_folder_of(const char *path) {
    int descriptor = open(dc_folder_of(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}
