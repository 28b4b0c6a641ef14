#include "service/ownership.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define MARK_WRITTEN ".written"

/* A rename changes none of these. The device's number would differ from node to node. Other nodes
 * write parts of a file, so the attributes that this one has cached will not do. */
static bool identify(int folder, const char *name, dc_word *line) {
    struct statx about;
    if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_STATX_FORCE_SYNC,
              STATX_INO | STATX_SIZE | STATX_MTIME, &about))
        return false;
    *line = (dc_word){""};
    dc_append(line->text, sizeof line->text, "<%jx %jx %jx %x>\n", (uintmax_t)about.stx_ino,
              (uintmax_t)about.stx_size, (uintmax_t)about.stx_mtime.tv_sec,
              about.stx_mtime.tv_nsec);
    return true;
}

dc_status dc_note_written(const dc_spool *spool, int64_t id, const char *draft, dc_error *error) {
    dc_word line;
    if (!identify(AT_FDCWD, draft, &line))
        return DC_OK;
    return dc_spool_write(spool, dc_mark_name(id, MARK_WRITTEN).text, line.text,
                          DC_SPOOL_APPEND | DC_SPOOL_SYNC, error);
}

typedef struct {
    int own, others;
} file_counts;

static void count_file(int folder, const char *name, const char *written, file_counts *counts) {
    dc_word line;
    if (!counts->others && identify(folder, name, &line))
        *(strstr(written, line.text) ? &counts->own : &counts->others) += 1;
}

bool dc_only_own_files(const dc_spool *spool, int64_t id, const char *const *paths, int count) {
    DC_SCOPED_ARENA(arena);
    dc_error unreadable = {0};
    file_counts counts = {0};
    const char *written =
        dc_spool_read(spool, dc_mark_name(id, MARK_WRITTEN).text, DC_MIB, &arena, NULL);
    for (int i = 0; written && i < count; i++) {
        if (!paths[i])
            continue;
        DC_SCOPED(dc_spool_close)
        dc_spool output = {paths[i], open(paths[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
        if (output.folder < 0) {
            count_file(AT_FDCWD, paths[i], written, &counts);
            continue;
        }
        dc_listing listing = dc_spool_list(&output, ".", &unreadable);
        for (const char *name; (name = dc_next_name(&listing));)
            count_file(output.folder, name, written, &counts);
    }
    return counts.own && !counts.others && !unreadable.status;
}
