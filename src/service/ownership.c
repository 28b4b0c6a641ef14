#include "service/ownership.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK_WRITTEN ".written"

/* A rename changes none of these. The device's number would differ from host to host. */
static dc_word identity_of(const struct stat *about) {
    dc_word line = {""};
    dc_append(line.text, sizeof line.text, "<%jx %jx %jx %lx>\n", (uintmax_t)about->st_ino,
              (uintmax_t)about->st_size, (uintmax_t)about->st_mtim.tv_sec, about->st_mtim.tv_nsec);
    return line;
}

dc_status dc_note_written(const dc_spool *spool, int64_t id, const char *draft, dc_error *error) {
    struct stat about;
    if (stat(draft, &about))
        return DC_OK;
    return dc_spool_write(spool, dc_mark_name(id, MARK_WRITTEN).text, identity_of(&about).text,
                          DC_SPOOL_APPEND | DC_SPOOL_SYNC, error);
}

typedef struct {
    const char *written;
    int folder;
    int own, others;
} survey;

static bool judge(void *context, const char *name) {
    survey *survey = context;
    struct stat about;
    if (!fstatat(survey->folder, name, &about, AT_SYMLINK_NOFOLLOW))
        *(strstr(survey->written, identity_of(&about).text) ? &survey->own : &survey->others) += 1;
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
