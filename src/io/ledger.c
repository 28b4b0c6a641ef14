#include "io/ledger.h"

#include "io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct dc_ledger_entry {
    struct dc_ledger_entry *next;
    const char *path;
    struct stat about;
} entry;

void dc_ledger_free(dc_ledger *ledger) {
    dc_arena_free(&ledger->arena);
}

static dc_status add(dc_ledger *ledger, entry **list, const char *path, const struct stat *about,
                     dc_error *error) {
    entry *added = dc_arena_alloc(&ledger->arena, 1, sizeof *added, error);
    const char *copy = dc_arena_format(&ledger->arena, error, "%s", path);
    if (!added || !copy)
        return error->status;
    *added = (entry){*list, copy, *about};
    *list = added;
    return DC_OK;
}

static dc_status refuse_output(const char *path, dc_error *error) {
    return dc_refuse(error, "%s is also an input; choose another name", path);
}

dc_status dc_ledger_add_input(dc_ledger *ledger, const char *path, dc_error *error) {
    struct stat about;
    if (!ledger)
        return DC_OK;
    dc_refresh_path(path);
    if (stat(path, &about) || !S_ISREG(about.st_mode))
        return DC_OK; /* its reader says what is wrong */
    for (const entry *output = ledger->outputs; output; output = output->next)
        if (dc_same_file(output->path, path))
            return refuse_output(output->path, error);
    return add(ledger, &ledger->inputs, path, &about, error);
}

dc_status dc_ledger_add_output(dc_ledger *ledger, const char *path, dc_error *error) {
    if (!ledger)
        return DC_OK;
    dc_refresh_path(path);
    if (dc_ledger_input_at(ledger, path))
        return refuse_output(path, error);
    return add(ledger, &ledger->outputs, path, &(struct stat){0}, error);
}

const char *dc_ledger_next_input(const dc_ledger *ledger, const entry **at) {
    *at = *at ? (*at)->next : ledger ? ledger->inputs : NULL;
    return *at ? (*at)->path : NULL;
}

const char *dc_ledger_input_at(const dc_ledger *ledger, const char *path) {
    struct stat about;
    if (!ledger || stat(path, &about))
        return NULL;
    for (const entry *input = ledger->inputs; input; input = input->next)
        if (input->about.st_ino == about.st_ino && dc_same_file(input->path, path))
            return input->path;
    return NULL;
}

const char *dc_ledger_input_below(const dc_ledger *ledger, const char *folder) {
    const dc_path top = dc_path_printf("%s/", dc_resolve_path(folder).text);
    for (const entry *input = ledger->inputs; input; input = input->next)
        if (!strncmp(dc_resolve_path(input->path).text, top.text, strlen(top.text)))
            return input->path;
    return NULL;
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* The ctime reveals a writer that restores the mtime. But chmod, chown and ln change the ctime too,
 * and they do no harm. */
static bool has_changed(const struct stat *then, const struct stat *now) {
    const bool attributes_changed = then->st_mode != now->st_mode || then->st_uid != now->st_uid ||
                                    then->st_gid != now->st_gid || then->st_nlink != now->st_nlink;
    return then->st_ino != now->st_ino || then->st_size != now->st_size ||
           !same_time(then->st_mtim, now->st_mtim) ||
           (!attributes_changed && !same_time(then->st_ctim, now->st_ctim));
}

dc_status dc_ledger_check_inputs(const dc_ledger *ledger, dc_error *error) {
    for (const entry *input = ledger && !ledger->unwatched ? ledger->inputs : NULL; input;
         input = input->next) {
        struct stat now;
        dc_refresh_path(input->path);
        if (!stat(input->path, &now) && has_changed(&input->about, &now))
            return dc_fail(error,
                           "%s changed while the job read it, so a result could mix both versions; "
                           "run it again once the file is whole",
                           input->path);
    }
    return DC_OK;
}

dc_status dc_ledger_finish_reading(dc_ledger *ledger, dc_error *error) {
    const dc_status status = dc_ledger_check_inputs(ledger, error);
    if (ledger)
        ledger->unwatched = true;
    return status;
}

int dc_ledger_begin(const dc_ledger *ledger, const char *path, dc_destination *destination,
                    char draft[PATH_MAX]) {
    const dc_manifest *manifest = ledger ? ledger->manifest : NULL;
    *destination = (dc_destination){.in_folder = dc_manifest_covers(manifest, path)};
    dc_append(destination->target, PATH_MAX, "%s", path);
    if (manifest && destination->in_folder)
        return dc_draft_create(path, true, manifest->mode, draft);
    destination->replace = ledger && ledger->force;
    struct stat about;
    if (lstat(path, &about))
        return dc_draft_create(path, false, DEFFILEMODE, draft);
    memcpy(destination->target, dc_link_target(path).text, PATH_MAX);
    /* Not even the draft may be open to more readers than the file that it replaces. */
    const int descriptor = dc_draft_create(destination->target, false, S_IRUSR | S_IWUSR, draft);
    if (descriptor >= 0)
        dc_draft_copy_permissions(draft, destination->target, S_IRUSR | S_IWUSR);
    return descriptor;
}

static dc_status keep_late(const char *path, const char *target, const char *draft,
                           dc_error *error) {
    dc_path late;
    if (!dc_draft_keep_late(draft, target, &late))
        return dc_cannot_write(error, DC_FAILED, path);
    dc_sync_folder_of(late.text);
    return dc_fail(error, "something else wrote %s while this job ran; this job's result is in %s",
                   path, late.text);
}

dc_status dc_ledger_publish(dc_ledger *ledger, const char *path, const dc_destination *destination,
                            const char *draft, dc_error *error) {
    const char *target = destination->target;
    bool replace = destination->replace;
    DC_TRY(dc_ledger_check_inputs(ledger, error));
    if (dc_ledger_input_at(ledger, target)) {
        /* A resumed run's input may be its own first snapshot, which already holds what the draft
         * does. Every other such case was refused at the start. */
        if (!destination->in_folder)
            return keep_late(path, target, draft, error);
        unlink(draft);
        return DC_OK;
    }
    if (destination->in_folder) {
        replace = dc_manifest_has(ledger->manifest, dc_name_of(path));
        if (!replace && !faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW))
            return keep_late(path, target, draft, error);
        DC_TRY(dc_manifest_add(ledger->manifest, dc_name_of(path), error));
    }
    if (replace && (!dc_draft_copy_permissions(draft, target, 0) || rename(draft, target)))
        return dc_cannot_write(error, DC_FAILED, path);
    if (!replace && dc_rename_new(draft, target))
        return errno == EEXIST ? keep_late(path, target, draft, error)
                               : dc_cannot_write(error, DC_FAILED, path);
    dc_sync_folder_of(target);
    return DC_OK;
}
