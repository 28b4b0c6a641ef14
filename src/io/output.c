#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_PATH = PATH_MAX - 256 };

/* Creates a test file, since permission bits say nothing of root, quotas or read-only mounts. */
static dc_status probe(const char *folder, const char *path, dc_error *error) {
    dc_path name = dc_path_printf("%.*s/.distcompute-XXXXXX", LONGEST_PATH, folder);
    int descriptor = mkstemp(name.text);
    if (descriptor < 0 && errno == ENOENT && access(folder, F_OK))
        return dc_refuse(error, "cannot write %s: there is no folder %s", path, folder);
    if (descriptor < 0)
        return dc_cannot_write(error, DC_REFUSED, path);
    close(descriptor);
    unlink(name.text);
    return DC_OK;
}

/* Sets `about->st_mode` to 0 if nothing has that name. */
static dc_status look_at(const char *path, struct stat *about, dc_error *error) {
    about->st_mode = 0;
    if (strlen(path) > LONGEST_PATH)
        return dc_refuse(error, "the output's name is over %d bytes long", LONGEST_PATH);
    dc_refresh_path(path);
    if (stat(path, about) && errno != ENOENT)
        return dc_cannot_write(error, DC_REFUSED, path);
    if (!about->st_mode && !lstat(path, about))
        return dc_refuse(error, "cannot write %s: it is a link that leads nowhere", path);
    return DC_OK;
}

dc_status dc_output_check_file(const char *path, bool replace, dc_error *error) {
    struct stat about;
    DC_TRY(look_at(path, &about, error));
    if (about.st_mode && !S_ISREG(about.st_mode))
        return dc_refuse(error, "cannot write %s: it exists and is not a regular file", path);
    if (about.st_mode && !replace)
        return dc_refuse(error, "%s exists; choose another name, or add --force to replace it",
                         path);
    return probe(dc_folder_of(dc_link_target(path).text).text, path, error);
}

dc_status dc_output_check(dc_team *team, const char *path, bool replace) {
    if (!team->rank && !dc_ledger_add_output(team->ledger, path, &team->error))
        dc_output_check_file(path, replace, &team->error);
    return dc_team_agree(team);
}

dc_status dc_scratch_create(dc_team *team, dc_shared_file *file, const char *beside, int64_t bytes,
                            const char *what) {
    const bool one_node = dc_team_node(team).count == team->size;
    const char *temporary = getenv("TMPDIR");
    const char *folder = !one_node ? "." : temporary && *temporary ? temporary : "/tmp";
    const dc_path path =
        beside ? dc_path_printf("%s", beside) : dc_path_printf("%s/a scratch file", folder);
    DC_TRY(dc_output_check_room(team, path.text, bytes, what));
    DC_TRY(dc_shared_begin(team, file, path.text));
    if (!team->rank)
        dc_shared_extend(file, bytes, &team->error);
    /* All ranks have it open; without a name, not even a kill can leave it behind. */
    if (!team->rank && one_node)
        unlink(file->draft);
    *file->draft = (char)(one_node ? '\0' : *file->draft);
    if (dc_shared_publish_writes(team, file))
        dc_shared_discard(team, file);
    return team->error.status;
}

dc_status dc_scratch_input(const dc_shared_file *file, int64_t bytes, dc_input *input,
                           dc_error *error) {
    int descriptor = *file->draft ? open(file->draft, O_RDONLY | O_CLOEXEC) : dup(file->descriptor);
    if (descriptor < 0)
        return dc_fail(error, "cannot read back %s: %s", file->path, strerror(errno));
    *input = (dc_input){.path = file->path, .descriptor = descriptor, .size = bytes};
    return DC_OK;
}

void dc_output_append(int descriptor, const char *path, const char *text, dc_error *error) {
    ssize_t length = (ssize_t)strlen(text);
    /* One write, so that a kill cannot leave half of it. */
    ssize_t written = descriptor < 0 ? -1 : write(descriptor, text, (size_t)length);
    int cause = written < 0 ? errno : written < length ? ENOSPC : 0;
    if (written > 0 && cause && ftruncate(descriptor, lseek(descriptor, 0, SEEK_CUR) - written))
        cause = errno;
    if (descriptor >= 0 && close(descriptor) && !cause)
        cause = errno;
    if (cause)
        dc_error_set(error, DC_FAILED, "cannot write %s: %s", path, strerror(cause));
}

static dc_status check_folder(const char *path, bool *exists, dc_error *error) {
    struct stat about;
    DC_TRY(look_at(path, &about, error));
    *exists = about.st_mode;
    if (*exists && !S_ISDIR(about.st_mode))
        return dc_refuse(error, "%s exists and is not a folder; choose another name", path);
    return probe(dc_existing_part(path).text, path, error);
}

dc_status dc_output_check_folder(dc_team *team, const char *path, bool *exists) {
    *exists = false;
    if (!team->rank)
        check_folder(path, exists, &team->error);
    dc_team_broadcast(team, 0, exists, sizeof *exists);
    return dc_team_agree(team);
}

static dc_status create_folder(const char *path, dc_error *error) {
    for (size_t end = 1; end <= strlen(path); end++) {
        if (path[end] && path[end] != '/')
            continue;
        const dc_path part = dc_path_printf("%.*s", (int)end, path);
        if (access(part.text, F_OK) && mkdir(part.text, 0777) && errno != EEXIST)
            return dc_refuse(error, "cannot create %s: %s", part.text, strerror(errno));
    }
    return DC_OK;
}

dc_status dc_output_create_folder(dc_team *team, const char *path) {
    if (!team->rank)
        create_folder(path, &team->error);
    return dc_team_agree(team);
}
