#include "io/copy.h"

#include "io/draft.h"
#include "io/hdf5.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_one_node(const dc_team *team) {
    return dc_team_node(team).count == team->size;
}

static dc_input as_input(const dc_copy *copy) {
    return (dc_input){.path = copy->of, .descriptor = copy->descriptor, .size = copy->size};
}

static dc_status cannot_keep(const dc_copy *copy, dc_status status, dc_error *error) {
    dc_error_set(error, status, "cannot keep the content of %s in %s: %s", copy->of,
                 dc_folder_of(copy->draft.text).text, strerror(errno));
    return status;
}

dc_status dc_copy_begin(const dc_team *team, dc_copy *copy, const char *of, const char *beside,
                        dc_error *error) {
    const char *temporary = getenv("TMPDIR");
    const dc_path folder = beside ? dc_folder_of(beside)
                                  : dc_path_printf("%s", !is_one_node(team)        ? "."
                                                         : temporary && *temporary ? temporary
                                                                                   : "/tmp");
    *copy = (dc_copy){.of = of};
    copy->descriptor = dc_draft_create(dc_path_printf("%s/copy", folder.text).text, false,
                                       S_IRUSR | S_IWUSR, copy->draft.text);
    if (copy->descriptor < 0)
        return cannot_keep(copy, DC_REFUSED, error);
    copy->is_open = copy->is_named = copy->is_ours = true;
    const int nameless = open(folder.text, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (nameless >= 0) {
        close(copy->descriptor);
        unlink(copy->draft.text);
        copy->descriptor = nameless;
        copy->is_named = false;
    }
    return DC_OK;
}

/* HDF5 opens no file without a name, and on NFS other hosts would lose a file with its name. */
static bool keeps_name(const dc_team *team, const dc_copy *copy) {
    dc_input input = as_input(copy);
    dc_input_read(&input, 0, input.head, dc_min(input.size, DC_HEAD_BYTES), &(dc_error){0});
    return !is_one_node(team) || dc_hdf5_recognise(&input);
}

static void offer(dc_team *team, dc_copy *copy, bool needs_name) {
    if (!is_one_node(team) && fsync(copy->descriptor) && errno != EINVAL)
        cannot_keep(copy, DC_FAILED, &team->error);
    if (!needs_name || copy->is_named)
        return;
    copy->is_named =
        !linkat(AT_FDCWD, dc_copy_path(copy).text, AT_FDCWD, copy->draft.text, AT_SYMLINK_FOLLOW);
    if (!copy->is_named)
        cannot_keep(copy, DC_FAILED, &team->error);
}

static void take(dc_copy *copy, dc_error *error) {
    struct stat about;
    dc_refresh_path(copy->draft.text);
    copy->descriptor = open(copy->draft.text, O_RDONLY | O_CLOEXEC);
    copy->is_open = copy->descriptor >= 0;
    if (!copy->is_open || fstat(copy->descriptor, &about) || about.st_size != copy->size)
        dc_error_set(error, DC_FAILED,
                     "the content of %s lies in %s, where another rank cannot read it; all hosts "
                     "must share that folder",
                     copy->of, dc_folder_of(copy->draft.text).text);
}

dc_status dc_copy_share(dc_team *team, dc_copy *copy, int maker) {
    struct {
        dc_path draft;
        int64_t size;
        bool keeps_name;
    } shared = {copy->draft, copy->size};
    if (team->rank == maker && !team->error.status) {
        shared.keeps_name = keeps_name(team, copy);
        offer(team, copy, shared.keeps_name || team->size > 1);
    }
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, maker, &shared, sizeof shared);
    if (team->rank != maker) {
        *copy = (dc_copy){.of = copy->of, .size = shared.size, .draft = shared.draft};
        take(copy, &team->error);
    }
    DC_TRY(dc_team_agree(team));
    if (copy->is_named && !shared.keeps_name)
        unlink(copy->draft.text);
    copy->is_named = shared.keeps_name;
    return DC_OK;
}

dc_path dc_copy_path(const dc_copy *copy) {
    const dc_input input = as_input(copy);
    return copy->is_named ? copy->draft : dc_input_alias(&input);
}

dc_status dc_copy_replace(dc_team *team, dc_copy *copy, dc_input *input) {
    copy->of = input->path;
    DC_TRY(dc_copy_share(team, copy, 0));
    if (dup3(copy->descriptor, input->descriptor, O_CLOEXEC) < 0)
        cannot_keep(copy, DC_FAILED, &team->error);
    input->size = copy->size;
    return dc_team_agree(team);
}

void dc_copy_close(dc_copy *copy) {
    if (copy->is_open)
        close(copy->descriptor);
    if (copy->is_named && copy->is_ours)
        unlink(copy->draft.text);
    copy->is_open = copy->is_named = false;
}
