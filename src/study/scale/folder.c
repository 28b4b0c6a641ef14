#include "study/scale/folder.h"

#include "io/output.h"
#include "io/run_table.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILES "@(study.json|records.jsonl|scaling.csv|report.html)"

enum { SCHEMA = 1 };

dc_path dc_study_path(const dc_study_folder *folder, const char *name) {
    return dc_run_file(&folder->place, "%s", name);
}

static bool holds(const dc_study_folder *folder, const char *name) {
    return !access(dc_study_path(folder, name).text, F_OK);
}

/* Removes the folders that opening the study made, if they are empty. */
static void remove_new_folders(const dc_study_folder *folder) {
    dc_path part = dc_path_printf("%s", folder->place.path);
    for (; strcmp(part.text, folder->existed.text) != 0; part = dc_folder_of(part.text))
        rmdir(part.text);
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

/* Only a study that was killed leaves its scratch, and it leaves its lock too. */
static dc_status check_scratch(dc_study_folder *folder) {
    const dc_path scratch = dc_study_path(folder, DC_STUDY_SCRATCH);
    const char *input = dc_ledger_input_below(folder->team->ledger, scratch.text);
    if (input)
        return dc_refuse(&folder->team->error,
                         "scale would delete the input, %s; choose another folder", input);
    if (holds(folder, DC_STUDY_SCRATCH) && !folder->place.lock.file_was_there)
        return dc_refuse(&folder->team->error,
                         "%s was not written by scale, and this job needs its name; move it, or "
                         "choose another folder",
                         scratch.text);
    return DC_OK;
}

dc_status dc_study_open(dc_team *team, dc_study_folder *folder, const char *path, bool replace) {
    *folder = (dc_study_folder){.team = team,
                                .place = {path, DC_FOLDER_NEW, "scale", "scale", FILES, FILES},
                                .existed = dc_existing_part(path),
                                .records = json_array()};
    /* A study that was killed in its first run leaves only its lock and its scratch. */
    if (replace || holds(folder, "study.json") ||
        (holds(folder, DC_LOCK_NAME) && holds(folder, DC_STUDY_SCRATCH)))
        folder->place.use = DC_FOLDER_REPLACE;
    DC_TRY(dc_output_check_folder(team, path, &(bool){false}));
    DC_TRY(dc_output_create_folder(team, path));
    DC_TRY(dc_run_folder_claim(team, &folder->place));
    DC_TRY(check_scratch(folder));
    folder->claimed = true;
    return replace || !holds(folder, "study.json") ? DC_OK : read_plan(folder);
}

/* The bytes up to the last line end. What follows is the remains of a write that a crash cut. */
static off_t whole_lines(int descriptor, off_t size) {
    for (char last; size > 0 && pread(descriptor, &last, 1, size - 1) == 1 && last != '\n';)
        size--;
    return size;
}

dc_status dc_study_read_records(dc_study_folder *folder) {
    dc_team *team = folder->team;
    dc_path path = dc_study_path(folder, "records.jsonl");
    int descriptor = open(path.text, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return errno == ENOENT ? DC_OK : dc_cannot_write(&team->error, DC_REFUSED, path.text);
    off_t size = lseek(descriptor, 0, SEEK_END), whole = whole_lines(descriptor, size);
    if (whole < size) {
        dc_team_say(team, DC_NOTE, "the last line of %s is cut short, so that run is made again",
                    path.text);
        if (ftruncate(descriptor, whole))
            dc_cannot_write(&team->error, DC_FAILED, path.text);
    }
    close(descriptor);
    DC_TRY(team->error.status);
    return whole ? dc_records_read(team, path.text, folder->records) : DC_OK;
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
static dc_status begin(dc_study_folder *folder, json_t *plan, dc_arena *arena) {
    dc_team *team = folder->team;
    DC_TRY(dc_run_folder_clear(team, &folder->place));
    json_auto_t *stored = json_pack("{s:i}", "schema", SCHEMA);
    json_object_update(stored, plan);
    const char *text = dc_record_text(stored, true, arena, &team->error);
    return text ? dc_shared_save(team, dc_study_path(folder, "study.json").text, text,
                                 (int64_t)strlen(text))
                : team->error.status;
}

dc_status dc_study_add(dc_study_folder *folder, json_t *plan, json_t *record) {
    DC_SCOPED_ARENA(arena);
    dc_error *error = &folder->team->error;
    const char *line = dc_record_text(record, false, &arena, error);
    if (line && (json_array_size(folder->records) || !begin(folder, plan, &arena)))
        dc_run_table_append(&folder->place, "records.jsonl", "", line, error);
    DC_TRY(error->status);
    dc_run_table_sync(&folder->place, "records.jsonl", error);
    json_array_append(folder->records, record);
    folder->place.began = true;
    return error->status;
}

void dc_study_close(dc_study_folder *folder) {
    if (folder->claimed)
        remove_scratch(folder);
    dc_run_folder_release(folder->team, &folder->place);
    remove_new_folders(folder);
    json_decref(folder->plan);
    json_decref(folder->records);
}
