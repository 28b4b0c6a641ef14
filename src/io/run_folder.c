#include "io/run_folder.h"

#include "base/words.h"
#include "io/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* In the order of removal: a kill on the way must not leave a checkpoint without its results. */
typedef enum { CHECKPOINT, DRAFT, RECORD, STOP, FINAL, TABLE, SNAPSHOT, FOREIGN, KINDS } file_kind;

static const char *const patterns[FOREIGN] = {
    [CHECKPOINT] = "checkpoint?(.previous).hdf5",
    [DRAFT] = ".distcompute-@(+([[:xdigit:]-]).partial|+([[:alnum:]]))",
    [RECORD] = "record.json",
    [STOP] = DC_STOP_NAME,
    [FINAL] = "@(final.@(hdf5|npy|png|xdmf)|traces.npy|last_good.hdf5)",
    [TABLE] = "@(energy|totals).csv",
    [SNAPSHOT] = "snapshot_[0-9][0-9][0-9]+([0-9]).@(hdf5|npy|png|xdmf)"};

static file_kind kind_of(const dc_run_folder *folder, const char *name) {
    if (folder->results && !fnmatch(folder->results, name, FNM_EXTMATCH))
        return FINAL;
    file_kind kind = 0;
    while (kind < FOREIGN && fnmatch(patterns[kind], name, FNM_EXTMATCH) != 0)
        kind++;
    return folder->results && kind >= FINAL ? FOREIGN : kind;
}

dc_path dc_run_file(const dc_run_folder *folder, const char *format, ...) {
    char name[NAME_MAX + 1];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    dc_path path = {""};
    dc_append(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

typedef struct {
    dc_run_folder *folder;
    dc_error *error;
    int64_t count[KINDS];
    unsigned doomed; /* a bit for each kind */
    int64_t kept_snapshots;
} survey;

static dc_status each_entry(survey *survey,
                            void (*visit)(void *survey, const char *name, file_kind kind)) {
    DIR *listing = opendir(survey->folder->path);
    if (!listing)
        return dc_refuse(survey->error, "cannot write %s: %s", survey->folder->path,
                         strerror(errno));
    for (struct dirent *entry; !survey->error->status && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
            strcmp(entry->d_name, DC_LOCK_NAME) != 0)
            visit(survey, entry->d_name, kind_of(survey->folder, entry->d_name));
    closedir(listing);
    return survey->error->status;
}

static const char *input_at(const dc_run_folder *folder, const char *name) {
    const char *const *input = folder->inputs;
    while (*input && !dc_same_file(dc_run_file(folder, "%s", name).text, *input))
        input++;
    return *input;
}

static void count_entry(void *argument, const char *name, file_kind kind) {
    survey *survey = argument;
    survey->count[kind]++;
    const char *input = survey->folder->use == DC_FOLDER_REPLACE && kind != FOREIGN
                            ? input_at(survey->folder, name)
                            : NULL;
    if (input)
        dc_error_set(survey->error, DC_REFUSED,
                     "--force would delete the input, %s; choose another folder", input);
}

static void remove_entry(void *argument, const char *name, file_kind kind) {
    survey *survey = argument;
    if (kind == SNAPSHOT && strtoll(strchr(name, '_') + 1, NULL, 10) < survey->kept_snapshots) {
        survey->count[SNAPSHOT] +=
            dc_has_extension(name, ".hdf5") || dc_has_extension(name, ".npy");
        return;
    }
    dc_path path = dc_run_file(survey->folder, "%s", name);
    if (survey->doomed >> kind & 1 && !input_at(survey->folder, name) && unlink(path.text) &&
        errno != ENOENT)
        dc_error_set(survey->error, DC_REFUSED, "cannot replace %s: %s", path.text,
                     strerror(errno));
}

static dc_status check_content(dc_run_folder *folder, dc_error *error) {
    survey survey = {folder, error};
    DC_TRY(each_entry(&survey, count_entry));
    const int64_t *count = survey.count, results = count[FINAL] + count[TABLE] + count[SNAPSHOT];
    folder->has_checkpoint = count[CHECKPOINT];
    if (folder->use == DC_FOLDER_NEW && folder->has_checkpoint)
        return dc_refuse(error,
                         "%s exists and is not empty; choose another folder, add --resume to go on "
                         "from its checkpoint, or add --force to replace the results in it",
                         folder->path);
    if (folder->use == DC_FOLDER_NEW && results + count[RECORD] + count[STOP] + count[FOREIGN])
        return dc_refuse(error,
                         "%s exists and is not empty; choose another folder, or add --force to "
                         "replace the results in it",
                         folder->path);
    if (folder->use == DC_FOLDER_RESUME && results && !folder->has_checkpoint)
        return dc_refuse(
            error,
            "%s holds results but no checkpoint, so there is nothing to resume; choose "
            "another folder, or use --force in place of --resume to replace them",
            folder->path);
    return DC_OK;
}

static dc_status lock_and_check(dc_team *team, dc_run_folder *folder) {
    DC_TRY(dc_folder_lock_take(team, &folder->lock, folder->path));
    if (!team->rank)
        check_content(folder, &team->error);
    dc_team_broadcast(team, 0, &folder->has_checkpoint, sizeof folder->has_checkpoint);
    return dc_team_agree(team);
}

dc_status dc_run_folder_claim(dc_team *team, dc_run_folder *folder) {
    bool exists;
    DC_TRY(dc_output_check_folder(team, folder->path, &exists));
    return exists ? lock_and_check(team, folder) : DC_OK;
}

dc_status dc_run_folder_create(dc_team *team, dc_run_folder *folder) {
    if (!folder->lock.held) {
        DC_TRY(dc_output_create_folder(team, folder->path));
        DC_TRY(lock_and_check(team, folder));
    }
    if (folder->use == DC_FOLDER_RESUME && folder->has_checkpoint)
        return dc_refuse(&team->error, "another run wrote to %s while this one started; try again",
                         folder->path);
    /* A stop that was asked for while a job waited in the queue still counts. */
    unsigned doomed = ((1U << FOREIGN) - 1) & ~(folder->use == DC_FOLDER_RESUME ? 1U << STOP : 0);
    if (!team->rank &&
        !each_entry(&(survey){folder, &team->error, .doomed = 1U << CHECKPOINT}, remove_entry))
        each_entry(&(survey){folder, &team->error, .doomed = doomed}, remove_entry);
    folder->began = !dc_team_agree(team);
    return team->error.status;
}

/* Goes by the rows' times, not their number, since a user may have edited the file. Returns how
 * many are left. */
static int64_t cut_table(const char *path, double last_time, dc_error *error) {
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOENT)
        return 0;
    int64_t rows = 0, kept = 0;
    bool ended = true;
    char *line = NULL, *after;
    size_t room = 0;
    for (ssize_t length, bytes = 0; file && (length = getline(&line, &room, file)) > 0;) {
        const double time = strtod(line, &after);
        const bool is_row = after != line && *after && strchr(",;\t", *after);
        if (is_row && time > last_time)
            break;
        bytes += length;
        rows += is_row;
        kept = is_row || (rows && *line == '#') ? bytes : kept;
        ended = kept == bytes ? line[length - 1] == '\n' : ended;
    }
    free(line);
    if (!file || ferror(file) || truncate(path, kept))
        dc_error_set(error, DC_REFUSED, "cannot write %s: %s", path, strerror(errno));
    else if (!ended)
        dc_output_append(path, "\n", error);
    if (file)
        fclose(file);
    return rows;
}

static dc_status take_back(dc_team *team, dc_run_folder *folder, dc_kept_results *kept) {
    survey before = {folder, &team->error};
    DC_TRY(each_entry(&before, count_entry));
    /* A run that goes past an end removes its record and its final state first. */
    folder->keeps_record = kept->final && before.count[RECORD] && before.count[FINAL];
    survey after = {folder, &team->error, .kept_snapshots = kept->snapshots,
                    .doomed = 1U << DRAFT | 1U << SNAPSHOT |
                              (folder->keeps_record ? 0 : 1U << RECORD | 1U << FINAL)};
    DC_TRY(each_entry(&after, remove_entry));
    if (after.count[SNAPSHOT] < kept->snapshots)
        dc_team_say(team, DC_WARNING,
                    "%s has lost %" PRId64
                    " of its snapshots, and the run will not make them again",
                    folder->path, kept->snapshots - after.count[SNAPSHOT]);
    if (!kept->table)
        return DC_OK;
    dc_path table = dc_run_file(folder, "%s", kept->table);
    const int64_t rows = cut_table(table.text, kept->time, &team->error);
    if (rows < kept->rows)
        dc_team_say(team, DC_WARNING, "%s has lost %" PRId64 " of its rows, so it will have a gap",
                    table.text, kept->rows - rows);
    kept->rows = rows;
    return team->error.status;
}

dc_status dc_run_folder_rewind(dc_team *team, dc_run_folder *folder, dc_kept_results *kept) {
    if (!team->rank)
        take_back(team, folder, kept);
    dc_team_broadcast(team, 0, &kept->rows, sizeof kept->rows);
    dc_team_broadcast(team, 0, &folder->keeps_record, sizeof folder->keeps_record);
    folder->began = !dc_team_agree(team);
    return team->error.status;
}

void dc_run_folder_release(dc_team *team, dc_run_folder *folder) {
    dc_folder_lock_release(team, &folder->lock, folder->began);
}

void dc_run_table_append(const dc_run_folder *folder, const char *table, const char *header,
                         const char *row, dc_error *error) {
    dc_path path = dc_run_file(folder, "%s", table);
    struct stat about;
    if (stat(path.text, &about) || !about.st_size)
        dc_output_append(path.text, header, error);
    if (!error->status)
        dc_output_append(path.text, row, error);
}

void dc_run_table_sync(const dc_run_folder *folder, const char *table, dc_error *error) {
    dc_path path = dc_run_file(folder, "%s", table);
    int descriptor = open(path.text, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0 ? errno != ENOENT : fsync(descriptor) && errno != EINVAL)
        dc_error_set(error, DC_FAILED, "cannot write %s: %s", path.text, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
}
