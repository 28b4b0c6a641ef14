#include "io/run_folder.h"

#include "io/draft.h"
#include "io/folder_owner.h"
#include "io/live_file.h"
#include "io/output.h"
#include "io/run_table.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What a file is to a run, by its name. All but the last two are a run's own, if it wrote them. */
typedef enum { CHECKPOINT, RECORD, TABLE, SNAPSHOT, RESULT, DRAFT, STOP, ROLES } file_role;

#define CHECKPOINT_NAMES "checkpoint?(.previous).hdf5"

static bool matches(const char *pattern, const char *name) {
    return !fnmatch(pattern, name, FNM_EXTMATCH);
}

static bool is_named(const char *table, const char *name) {
    return table && !strcmp(name, table);
}

static file_role role_of(const dc_run_folder *folder, const char *name) {
    return matches(CHECKPOINT_NAMES, name) ? CHECKPOINT
           : !strcmp(name, DC_RECORD_NAME) ? RECORD
           : is_named(folder->table, name) || is_named(folder->side_table, name) ||
                   is_named(folder->event_table, name)
               ? TABLE
           : matches(DC_SNAPSHOT_NAMES ".*", name) ? SNAPSHOT
           : matches(DC_DRAFT_NAMES, name)         ? DRAFT
           : !strcmp(name, DC_STOP_NAME)           ? STOP
                                                   : RESULT;
}

dc_path dc_run_file(const dc_run_folder *folder, const char *format, ...) {
    char name[NAME_MAX + 1];
    DC_FORMAT_ARGUMENTS(name, sizeof name, format);
    return dc_path_printf("%s/%s", folder->path, name);
}

typedef struct {
    const char *name;
    dc_path path;
    struct stat about;
    file_role role;
    int64_t snapshot; /* its number, or -1 */
    bool own;
} entry;

typedef struct scan {
    dc_team *team;
    dc_run_folder *folder;
    int64_t count[ROLES], own[ROLES];
    const char *adopted; /* a pattern */
    unsigned to_remove;  /* a bit for each role */
    int64_t kept_snapshots, freed;
} scan;

static dc_status each_entry(scan *scan, void (*visit)(struct scan *, const entry *)) {
    const dc_run_folder *folder = scan->folder;
    dc_error *error = &scan->team->error;
    DIR *listing = opendir(folder->path);
    if (!listing)
        return dc_refuse(error, "cannot write %s: %s", folder->path, strerror(errno));
    for (const struct dirent *found; !error->status && (found = readdir(listing));) {
        entry entry = {found->d_name, dc_run_file(folder, "%s", found->d_name)};
        if (matches("@(.|..|" DC_LOCK_NAME "|" DC_MANIFEST_NAME "|" DC_LINE_NAME "|" DC_LIVE_NAME
                    ")",
                    entry.name) ||
            lstat(entry.path.text, &entry.about))
            continue;
        entry.role = role_of(folder, entry.name);
        entry.snapshot =
            entry.role == SNAPSHOT ? strtoll(strchr(entry.name, '_') + 1, NULL, 10) : -1;
        /* A job writes no links, but a resume follows one that has replaced its file. */
        entry.own = dc_manifest_has(&folder->manifest, entry.name) &&
                    (S_ISREG(entry.about.st_mode) ||
                     (S_ISLNK(entry.about.st_mode) && folder->use == DC_FOLDER_RESUME));
        visit(scan, &entry);
    }
    closedir(listing);
    return error->status;
}

static void count_entry(scan *scan, const entry *entry) {
    scan->count[entry->role]++;
    scan->own[entry->role] += entry->own;
}

static int64_t results_among(const int64_t count[ROLES]) {
    return count[TABLE] + count[SNAPSHOT] + count[RESULT];
}

static void adopt_entry(scan *scan, const entry *entry) {
    dc_manifest *manifest = &scan->folder->manifest;
    /* No release wrote a side table without a manifest. */
    if (entry->role == CHECKPOINT || entry->role == RECORD ||
        (matches(scan->adopted, entry->name) && !is_named(scan->folder->side_table, entry->name) &&
         !is_named(scan->folder->event_table, entry->name)))
        dc_manifest_adopt(manifest, entry->name, &scan->team->error);
    /* New files are as private as the most private one so far. */
    if (S_ISREG(entry->about.st_mode) && dc_manifest_has(manifest, entry->name))
        manifest->mode &= entry->about.st_mode | S_IRWXU;
}

/* Finds out whose folder it is, and which files in it are a job's. */
static dc_status find_owner(dc_team *team, dc_run_folder *folder, const scan *found) {
    dc_manifest *manifest = &folder->manifest;
    const bool listed = *manifest->command.text &&
                        results_among(found->own) + found->own[CHECKPOINT] + found->own[RECORD];
    const bool resumed = folder->use == DC_FOLDER_RESUME && folder->has_checkpoint;
    /* A resume compares the checkpoint's own settings before it changes anything. */
    const dc_word owner = listed || resumed ? manifest->command : dc_folder_owner(folder);
    if (*owner.text && !resumed && !matches(folder->family, owner.text))
        return dc_refuse(&team->error,
                         "%s holds the results of %s, which %s does not replace; choose another "
                         "folder, or remove this one",
                         folder->path, owner.text, folder->command);
    if (!listed)
        dc_manifest_free(manifest);
    manifest->command = dc_excerpt(folder->command);
    if (!*owner.text && !resumed)
        return DC_OK;
    const char *adopted = listed ? "" : resumed ? folder->writes : folder->family_writes;
    return each_entry(&(scan){team, folder, .adopted = adopted}, adopt_entry);
}

static dc_status check_content(dc_team *team, dc_run_folder *folder, bool *occupied) {
    dc_error *error = &team->error;
    if (!*folder->all_writes)
        dc_append(folder->all_writes, sizeof folder->all_writes,
                  "@(" CHECKPOINT_NAMES "|" DC_RECORD_NAME "|%s)", folder->writes);
    folder->manifest = (dc_manifest){folder->path, folder->all_writes, DEFFILEMODE};
    if (team->ledger)
        team->ledger->manifest = &folder->manifest;
    DC_TRY(dc_manifest_read(&folder->manifest, error));
    scan found = {team, folder};
    DC_TRY(each_entry(&found, count_entry));
    folder->has_checkpoint = found.count[CHECKPOINT];
    *occupied = results_among(found.count) + found.count[CHECKPOINT] + found.count[RECORD] +
                found.count[STOP];
    DC_TRY(find_owner(team, folder, &found));
    found = (scan){team, folder};
    DC_TRY(each_entry(&found, count_entry));
    folder->has_results = results_among(found.own);
    if (folder->use == DC_FOLDER_RESUME && folder->has_results && !folder->has_checkpoint)
        return dc_refuse(
            error,
            "%s holds results but no checkpoint, so there is nothing to resume; choose "
            "another folder, or use --force in place of --resume to replace them",
            folder->path);
    return DC_OK;
}

static bool will_be_removed(const scan *scan, const entry *entry) {
    if (!(scan->to_remove >> entry->role & 1))
        return false;
    if (entry->role == DRAFT)
        return matches(DC_RUN_DRAFT_NAMES, entry->name);
    return entry->role == STOP ||
           (entry->own && (entry->role != SNAPSHOT || entry->snapshot >= scan->kept_snapshots));
}

static void check_entry(scan *scan, const entry *entry) {
    const dc_run_folder *folder = scan->folder;
    const dc_range planned = folder->plan.snapshots;
    const bool written = matches(folder->all_writes, entry->name) &&
                         (entry->role != SNAPSHOT || (entry->snapshot >= planned.first &&
                                                      entry->snapshot < dc_range_end(planned)));
    const bool to_remove = will_be_removed(scan, entry);
    const bool is_start = entry->own && !entry->snapshot;
    const bool stands_in = folder->use == DC_FOLDER_RESUME && is_start;
    const char *input = (written || to_remove) && !stands_in
                            ? dc_ledger_input_at(scan->team->ledger, entry->path.text)
                            : NULL;
    if (input && folder->use == DC_FOLDER_NEW)
        dc_error_set(&scan->team->error, DC_REFUSED,
                     "%s holds the input, %s, which this run would delete; choose another folder%s",
                     folder->path, input,
                     is_start && folder->has_checkpoint
                         ? ", or add --resume to go on from its checkpoint"
                         : "");
    else if (input)
        dc_error_set(&scan->team->error, DC_REFUSED,
                     "%s would delete the input, %s; choose another folder",
                     folder->use == DC_FOLDER_REPLACE ? "--force" : "resuming", input);
    else if (written && !entry->own)
        dc_error_set(&scan->team->error, DC_REFUSED,
                     "%s was not written by %s, and this job needs its name; move it, or choose "
                     "another folder",
                     entry->path.text, folder->command);
    if (to_remove && entry->about.st_nlink == 1)
        scan->freed += 512 * entry->about.st_blocks;
}

enum { OWN_ROLES = (1U << DRAFT) - 1 };

static dc_status check_plan(dc_team *team, dc_run_folder *folder) {
    const dc_folder_plan *plan = &folder->plan;
    /* A resumed run replaces its checkpoints as it goes. Until its plan is known, it keeps all. */
    scan scan = {team, folder, .to_remove = OWN_ROLES | 1U << DRAFT};
    if (folder->use == DC_FOLDER_RESUME) {
        scan.to_remove &= ~(1U << TABLE);
        scan.kept_snapshots = plan->room.bytes ? plan->snapshots.first : INT64_MAX;
    }
    if (folder->lock.held)
        DC_TRY(each_entry(&scan, check_entry));
    dc_room_need room = plan->room;
    room.freed = plan->beside_old ? 0 : scan.freed;
    return dc_check_room(folder->path, room, folder->command, &team->error);
}

/* This comes after all that would refuse --force too, so that its advice can be followed. */
static void refuse_occupied(dc_team *team, const dc_run_folder *folder) {
    const dc_word owner = dc_folder_owner(folder);
    const bool resumable =
        folder->has_checkpoint && (!*owner.text || !strcmp(owner.text, folder->command));
    dc_error_set(&team->error, DC_REFUSED,
                 "%s exists and is not empty; choose another folder, %sor add --force to replace "
                 "the results in it",
                 folder->path, resumable ? "add --resume to go on from its checkpoint, " : "");
}

static dc_status lock_and_check(dc_team *team, dc_run_folder *folder) {
    DC_TRY(dc_folder_lock_take(team, &folder->lock, folder->path));
    bool occupied = false;
    if (!team->rank && !check_content(team, folder, &occupied) && !check_plan(team, folder) &&
        occupied && folder->use == DC_FOLDER_NEW)
        refuse_occupied(team, folder);
    dc_team_broadcast(team, 0, &folder->has_checkpoint, sizeof folder->has_checkpoint);
    dc_team_broadcast(team, 0, &folder->has_results, sizeof folder->has_results);
    return dc_team_agree(team);
}

dc_status dc_run_folder_claim(dc_team *team, dc_run_folder *folder) {
    bool exists;
    DC_TRY(dc_output_check_folder(team, folder->path, &exists));
    return exists ? lock_and_check(team, folder) : DC_OK;
}

dc_status dc_run_folder_plan(dc_team *team, dc_run_folder *folder, dc_folder_plan plan) {
    folder->plan = plan;
    if (!team->rank)
        check_plan(team, folder);
    return dc_team_agree(team);
}

static void remove_entry(scan *scan, const entry *entry) {
    if (!will_be_removed(scan, entry))
        scan->count[entry->role] += matches("*.@(hdf5|npy|xyz)", entry->name);
    else if (!dc_ledger_input_at(scan->team->ledger, entry->path.text) &&
             unlink(entry->path.text) && errno != ENOENT)
        dc_error_set(&scan->team->error, DC_REFUSED, "cannot replace %s: %s", entry->path.text,
                     strerror(errno));
}

static dc_status remove_files(dc_team *team, dc_run_folder *folder, unsigned roles) {
    return each_entry(&(scan){team, folder, .to_remove = roles}, remove_entry);
}

dc_status dc_run_folder_create(dc_team *team, dc_run_folder *folder) {
    if (!folder->lock.held) {
        DC_TRY(dc_output_create_folder(team, folder->path));
        DC_TRY(lock_and_check(team, folder));
    }
    if (folder->use == DC_FOLDER_RESUME && folder->has_checkpoint)
        return dc_refuse(&team->error, "another run wrote to %s while this one started; try again",
                         folder->path);
    if (!team->rank)
        remove_files(team, folder, 1U << DRAFT);
    return dc_team_agree(team);
}

static dc_status clear(dc_team *team, dc_run_folder *folder) {
    DC_TRY(dc_ledger_check_inputs(team->ledger, &team->error));
    /* Save the manifest first: otherwise only the checkpoint and the record show who owns the
     * rest. */
    if (!folder->manifest.stored)
        DC_TRY(dc_manifest_save(&folder->manifest, &team->error));
    /* A kill on the way must not leave a checkpoint without its results. */
    DC_TRY(remove_files(team, folder, 1U << CHECKPOINT));
    unlink(dc_run_file(folder, DC_LIVE_NAME).text);
    /* A stop that was asked for while a job waited in the queue still counts. */
    DC_TRY(remove_files(team, folder, OWN_ROLES | (folder->use != DC_FOLDER_RESUME) << STOP));
    return dc_manifest_save(&folder->manifest, &team->error);
}

dc_status dc_run_folder_clear(dc_team *team, dc_run_folder *folder) {
    if (!team->rank && !folder->began)
        clear(team, folder);
    folder->began |= !dc_team_agree(team);
    return team->error.status;
}

static dc_status rewind_files(dc_team *team, dc_run_folder *folder, dc_kept_results *kept) {
    scan before = {team, folder};
    DC_TRY(each_entry(&before, count_entry));
    /* A run that goes past an end removes its record and its final state first. */
    folder->keeps_record = kept->final && before.own[RECORD] && before.own[RESULT];
    scan after = {team, folder, .kept_snapshots = kept->snapshots,
                  .to_remove = 1U << DRAFT | 1U << SNAPSHOT |
                               (folder->keeps_record ? 0 : 1U << RECORD | 1U << RESULT)};
    DC_TRY(each_entry(&after, remove_entry));
    DC_TRY(dc_manifest_save(&folder->manifest, &team->error));
    if (after.count[SNAPSHOT] < kept->snapshots)
        dc_team_say(team, DC_WARNING,
                    "%s has lost %" PRId64
                    " of its snapshots, and the run will not make them again",
                    folder->path, kept->snapshots - after.count[SNAPSHOT]);
    if (folder->side_table && dc_manifest_has(&folder->manifest, folder->side_table))
        dc_run_table_cut(dc_run_file(folder, "%s", folder->side_table).text, kept->time,
                         &team->error);
    if (!folder->table)
        return team->error.status;
    dc_path table = dc_run_file(folder, "%s", folder->table);
    const int64_t rows = dc_run_table_cut(table.text, kept->time, &team->error);
    if (rows < kept->rows)
        dc_team_say(team, DC_WARNING, "%s has lost %" PRId64 " of its rows, so it will have a gap",
                    table.text, kept->rows - rows);
    kept->rows = rows;
    return team->error.status;
}

dc_status dc_run_folder_rewind(dc_team *team, dc_run_folder *folder, dc_kept_results *kept) {
    if (!team->rank)
        rewind_files(team, folder, kept);
    dc_team_broadcast(team, 0, &kept->rows, sizeof kept->rows);
    dc_team_broadcast(team, 0, &folder->keeps_record, sizeof folder->keeps_record);
    folder->began = !dc_team_agree(team);
    return team->error.status;
}

void dc_run_folder_release(dc_team *team, dc_run_folder *folder) {
    dc_folder_lock_release(team, &folder->lock, folder->began);
    if (team->ledger && team->ledger->manifest == &folder->manifest)
        team->ledger->manifest = NULL;
    dc_manifest_free(&folder->manifest);
}
