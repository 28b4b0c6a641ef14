#include "commands/scale/folder.h"

#include "base/words.h"
#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { SCHEMA = 1 };

/* The launcher of a killed study holds the lock until its ranks have gone. */
#define LOCK_WAIT_SECONDS 4.0

dc_path dc_study_path(const dc_study_folder *folder, const char *name) {
    dc_path path = {""};
    dc_append(path.text, sizeof path.text, "%s/%s", folder->path, name);
    return path;
}

static bool holds(const dc_study_folder *folder, const char *name) {
    return !access(dc_study_path(folder, name).text, F_OK);
}

static dc_status make_folders(dc_study_folder *folder) {
    const char *path = folder->path;
    for (size_t end = 1; end <= strlen(path); end++) {
        char part[PATH_MAX] = "";
        if (path[end] && path[end] != '/')
            continue;
        dc_append(part, sizeof part, "%.*s", (int)end, path);
        if (!mkdir(part, 0777))
            folder->made = folder->made ? folder->made : end;
        else if (access(part, F_OK))
            return dc_refuse(&folder->team->error, "cannot create %s: %s", part, strerror(errno));
    }
    return DC_OK;
}

static void unmake_folders(const dc_study_folder *folder) {
    dc_path part = {""};
    dc_append(part.text, sizeof part.text, "%s", folder->path);
    for (size_t end = strlen(part.text); folder->made && end >= folder->made; end--)
        if (!part.text[end] || part.text[end] == '/') {
            part.text[end] = '\0';
            rmdir(part.text);
        }
}

/* The kernel drops the lock with its holders, so a dead study leaves nothing to clean. */
static dc_status lock(dc_study_folder *folder) {
    dc_team *team = folder->team;
    dc_path path = dc_study_path(folder, "records.jsonl");
    for (double until = dc_now() + LOCK_WAIT_SECONDS; dc_now() < until;) {
        int descriptor = open(path.text, O_RDWR | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666);
        if (descriptor < 0)
            return dc_refuse(&team->error, "cannot write %s: %s", path.text, strerror(errno));
        int cause = flock(descriptor, LOCK_EX | LOCK_NB) ? errno : 0;
        struct stat about;
        /* The holder before may have removed the file. */
        if (cause != EWOULDBLOCK && !fstat(descriptor, &about) && about.st_nlink) {
            if (cause)
                dc_team_say(team, DC_WARNING, "cannot lock %s: %s; see that no other study uses it",
                            folder->path, strerror(cause));
            folder->lock = descriptor;
            return DC_OK;
        }
        close(descriptor);
        nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    return dc_refuse(
        &team->error,
        "%s is in use by a study that still runs; wait for it, or choose another folder",
        folder->path);
}

static dc_status read_plan(dc_study_folder *folder) {
    dc_path path = dc_study_path(folder, "study.json");
    json_error_t why;
    folder->plan = json_load_file(path.text, 0, &why);
    if (dc_number_at(folder->plan, "schema") != SCHEMA)
        return dc_refuse(
            &folder->team->error,
            "cannot continue from %s: %s; choose another folder, or add --force to start again",
            path.text, folder->plan ? "it is not a study of this version" : why.text);
    return DC_OK;
}

/* The bytes up to the last line end. What follows is the remains of a write that a crash cut. */
static off_t whole_lines(int descriptor) {
    off_t whole = lseek(descriptor, 0, SEEK_END);
    for (char last; whole > 0 && pread(descriptor, &last, 1, whole - 1) == 1 && last != '\n';)
        whole--;
    return whole;
}

dc_status dc_study_read_records(dc_study_folder *folder) {
    dc_path path = dc_study_path(folder, "records.jsonl");
    off_t whole = whole_lines(folder->lock);
    if (whole < lseek(folder->lock, 0, SEEK_END)) {
        dc_team_say(folder->team, DC_NOTE,
                    "the last line of %s is cut short, so that run is made again", path.text);
        if (ftruncate(folder->lock, whole))
            return dc_fail(&folder->team->error, "cannot write %s: %s", path.text, strerror(errno));
    }
    return whole ? dc_records_read(folder->team, path.text, folder->records) : DC_OK;
}

dc_status dc_study_open(dc_team *team, dc_study_folder *folder, const char *path, bool replace) {
    *folder = (dc_study_folder){.team = team, .path = path, .lock = -1, .records = json_array()};
    struct stat about;
    folder->had_records_file = !stat(dc_study_path(folder, "records.jsonl").text, &about);
    /* A study that was killed in its first run leaves an empty file of records. */
    bool begun = holds(folder, "study.json") || (folder->had_records_file && !about.st_size);
    DC_TRY(dc_run_folder_check(team, path, replace || begun, ""));
    DC_TRY(make_folders(folder));
    DC_TRY(lock(folder));
    return replace || !holds(folder, "study.json") ? DC_OK : read_plan(folder);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *where) {
    return remove(path);
}

static void remove_scratch(const dc_study_folder *folder) {
    nftw(dc_study_path(folder, DC_STUDY_SCRATCH).text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

dc_status dc_study_clear_scratch(dc_study_folder *folder) {
    dc_path path = dc_study_path(folder, DC_STUDY_SCRATCH);
    remove_scratch(folder);
    if (mkdir(path.text, 0777))
        return dc_fail(&folder->team->error, "cannot make %s afresh: %s", path.text,
                       strerror(errno));
    return DC_OK;
}

/* The old records go before the new plan comes, so that no kill can pair them. */
static dc_status begin(dc_study_folder *folder, json_t *plan) {
    dc_team *team = folder->team;
    if (ftruncate(folder->lock, 0))
        return dc_fail(&team->error, "cannot replace the study in %s: %s", folder->path,
                       strerror(errno));
    unlink(dc_study_path(folder, "scaling.csv").text);
    unlink(dc_study_path(folder, "report.html").text);
    dc_arena arena = {0};
    json_t *stored = json_pack("{s:i}", "schema", SCHEMA);
    json_object_update(stored, plan);
    const char *text = dc_record_text(stored, true, &arena, &team->error);
    if (text)
        dc_shared_save(team, dc_study_path(folder, "study.json").text, text, (int64_t)strlen(text));
    json_decref(stored);
    dc_arena_free(&arena);
    return team->error.status;
}

dc_status dc_study_add(dc_study_folder *folder, json_t *plan, json_t *record) {
    if (!json_array_size(folder->records))
        DC_TRY(begin(folder, plan));
    dc_arena arena = {0};
    dc_error *error = &folder->team->error;
    const char *line = dc_record_text(record, false, &arena, error);
    if (line)
        dc_output_append(dc_study_path(folder, "records.jsonl").text, line, error);
    dc_arena_free(&arena);
    DC_TRY(error->status);
    fsync(folder->lock);
    json_array_append(folder->records, record);
    return DC_OK;
}

void dc_study_close(dc_study_folder *folder) {
    if (folder->lock >= 0) {
        remove_scratch(folder);
        if (!folder->had_records_file && lseek(folder->lock, 0, SEEK_END) == 0)
            unlink(dc_study_path(folder, "records.jsonl").text);
        close(folder->lock);
    }
    unmake_folders(folder);
    json_decref(folder->plan);
    json_decref(folder->records);
}
