/* Preloaded, it gives a queue's files the faults of a shared disk that QUEUE_DISK lists:
 *   lookups   a name stays found, or missing, until its folder is opened again
 *   messages  the disk poses as NFS, and only O_DIRECT gets past the first content of a message
 *   renames   each works, and reports ENOENT as a repeated request would
 *   outage    now and then, two opens in a row fail
 *   full      while the file named by QUEUE_FULL exists, new bytes and renames find no room
 *   clock     this node's clock is an hour ahead */
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { NAMES = 256, NAME_SIZE = 64, MESSAGE_SIZE = 1024 };

/* Each thread stands for a node. */
static _Thread_local struct {
    char name[NAME_SIZE];
    int descriptor; /* of the file that the name led to, or -1 */
} cache[NAMES];

static bool has_fault(const char *fault) {
    const char *list = getenv("QUEUE_DISK");
    return list && strstr(list, fault);
}

static bool lies_in(int descriptor, const char *part) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 2) > 0 && (path[strlen(path)] = '/') &&
           strstr(path, part);
}

static bool is_full(void) {
    const char *flag = getenv("QUEUE_FULL");
    return has_fault("full") && flag && !access(flag, F_OK);
}

static int fail(int cause) {
    errno = cause;
    return -1;
}

static int open_really(int folder, const char *name, int flags) {
    return (int)syscall(SYS_openat, folder, name, flags & ~O_DIRECT, 0600);
}

static void forget(const char *folder) {
    folder += strspn(folder, "./");
    for (int i = 0; i < NAMES; i++) {
        const char *slash = strchr(cache[i].name, '/');
        const size_t length = slash ? (size_t)(slash - cache[i].name) : 0;
        if (!*cache[i].name || strlen(folder) != length ||
            strncmp(cache[i].name, folder, length) != 0)
            continue;
        *cache[i].name = '\0';
        if (cache[i].descriptor >= 0)
            close(cache[i].descriptor);
    }
}

static int slot_for(const char *name) {
    int vacant = 0;
    for (int i = 0; i < NAMES; i++) {
        if (!strcmp(cache[i].name, name))
            return i;
        vacant = *cache[i].name ? vacant : i;
    }
    return vacant;
}

static int look_up(int folder, const char *name) {
    const int slot = slot_for(name);
    if (strcmp(cache[slot].name, name) != 0) {
        snprintf(cache[slot].name, NAME_SIZE, "%s", name);
        cache[slot].descriptor = open_really(folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    }
    return cache[slot].descriptor < 0 ? fail(ENOENT) : dup(cache[slot].descriptor);
}

static int first_content(int folder, const char *name) {
    char key[NAME_SIZE], bytes[MESSAGE_SIZE];
    snprintf(key, sizeof key, "cached/%s", name);
    const int slot = slot_for(key);
    if (strcmp(cache[slot].name, key) != 0) {
        const int file = open_really(folder, name, O_RDONLY);
        const ssize_t got = file < 0 ? -1 : read(file, bytes, sizeof bytes);
        if (file >= 0)
            close(file);
        cache[slot].descriptor = memfd_create("message", MFD_CLOEXEC);
        if (got < 0 || write(cache[slot].descriptor, bytes, (size_t)got) != got)
            return -1;
        memcpy(cache[slot].name, key, sizeof key);
    }
    lseek(cache[slot].descriptor, 0, SEEK_SET);
    return dup(cache[slot].descriptor);
}

int openat(int folder, const char *name, int flags, ...) {
    static _Thread_local int opens;
    if (folder == AT_FDCWD || !lies_in(folder, "/Q/")) {
        va_list rest;
        va_start(rest, flags);
        const int mode = va_arg(rest, int);
        va_end(rest);
        return (int)syscall(SYS_openat, folder, name, flags, mode);
    }
    if (has_fault("outage") && !(flags & O_DIRECTORY) && ++opens % 23 > 20)
        return fail(opens % 2 ? ESTALE : EIO);
    if (flags & O_DIRECTORY)
        forget(name);
    if (has_fault("lookups") && flags & O_PATH)
        return look_up(folder, name);
    if (has_fault("messages") && !(flags & (O_DIRECT | O_PATH | O_WRONLY)) &&
        (!strncmp(name, "orders/", 7) || !strncmp(name, "replies/", 8)))
        return first_content(folder, name);
    return open_really(folder, name, flags);
}

int openat64(int folder, const char *name, int flags, ...) __attribute__((alias("openat")));

int renameat(int from_folder, const char *from, int to_folder, const char *to) {
    const bool ours = lies_in(to_folder, "/Q/");
    if (ours && is_full())
        return fail(ENOSPC);
    const int result = (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, 0);
    return !result && ours && has_fault("renames") ? fail(ENOENT) : result;
}

ssize_t write(int descriptor, const void *bytes, size_t count) {
    if (is_full() && lies_in(descriptor, "/Q/") && !lies_in(descriptor, "/Q/orders/") &&
        !lies_in(descriptor, "/Q/replies/"))
        return fail(ENOSPC);
    return syscall(SYS_write, descriptor, bytes, count);
}

int fstatfs(int descriptor, struct statfs *disk) {
    const int result = (int)syscall(SYS_fstatfs, descriptor, disk);
    if (!result && has_fault("messages") && lies_in(descriptor, "/Q/"))
        disk->f_type = NFS_SUPER_MAGIC;
    return result;
}

int fstatfs64(int descriptor, struct statfs64 *disk) {
    return fstatfs(descriptor, (struct statfs *)disk);
}

time_t time(time_t *result) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec += has_fault("clock") ? 3600 : 0;
    if (result)
        *result = now.tv_sec;
    return now.tv_sec;
}
