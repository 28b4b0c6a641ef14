#include "service/ownership.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    const char *written;
    int folder;
    int own, others;
} survey;

static bool judge(void *context, const char *name) {
    survey *survey = context;
    dc_word line;
    if (identify(survey->folder, name, &line))
        *(strstr(survey->written, line.text) ? &survey->own : &survey->others) += 1;
    return !survey->others;
}

bool dc_only_own_files(const dc_spool *spool, int64_t id, const char *const *paths, int count) {
    dc_arena arena = {0};
    survey survey = {
        dc_spool_read(spool, dc_mark_name(id, MARK_WRITTEN).text, DC_MIB, &arena, NULL)};
    for (int i = 0; survey.written && i < count; i++) {
        if (!paths[i])
            continue;
        survey.folder = open(paths[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (survey.folder < 0) {
            survey.folder = AT_FDCWD;
            judge(&survey, paths[i]);
            continue;
        }
        survey.others += dc_spool_list(&(dc_spool){paths[i], survey.folder}, ".", judge, &survey,
                                       &(dc_error){0}) != DC_OK;
        close(survey.folder);
    }
    dc_arena_free(&arena);
    return survey.own && !survey.others;
}
