#include "view/folder.h"

#include "io/report/curve.h"
#include "io/run_folder.h"
#include "run/command.h"
#include "run/record_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void close_descriptor(const int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
}

#define SCOPED_DESCRIPTOR DC_SCOPED(close_descriptor) const int

static int open_folder(const char *path, dc_error *error) {
    dc_refresh_path(dc_path_printf("%s/" DC_LIVE_NAME, path).text);
    const int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        dc_error_set(error, DC_REFUSED,
                     "cannot read %s: %s; name the folder of a run that has started, or a queue",
                     path, strerror(errno));
    return folder;
}

dc_status dc_view_open(dc_live_file *file, const char *path, dc_error *error) {
    SCOPED_DESCRIPTOR folder = open_folder(path, error);
    dc_error cause = {0};
    if (folder >= 0 && dc_live_file_open(file, folder, &cause))
        return dc_refuse(error, "%s/%s", path, cause.message);
    return error->status;
}

dc_status dc_view_check_folder(const char *path, dc_error *error) {
    static const char *const signs[] = {DC_LIVE_NAME, DC_LOCK_NAME, DC_RECORD_NAME,
                                        DC_CHECKPOINT_NAME};
    DC_SCOPED(dc_live_file_close) dc_live_file file = {0};
    DC_TRY(dc_view_open(&file, path, error));
    for (int i = 0; i < DC_COUNT(signs); i++)
        if (!access(dc_path_printf("%s/%s", path, signs[i]).text, F_OK))
            return DC_OK;
    return dc_refuse(error, "%s holds no run; name the folder that a run's -o named, or a queue",
                     path);
}

/* It only asks, and so never keeps a run from taking the lock. */
static bool is_locked(int folder) {
    SCOPED_DESCRIPTOR file = dc_open_plain(folder, DC_LOCK_NAME);
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return file >= 0 && !fcntl(file, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static json_t *read_record(int folder) {
    const int file = dc_open_plain(folder, DC_RECORD_NAME);
    FILE *stream = file < 0 ? NULL : fdopen(file, "r");
    json_t *record = stream ? json_loadf(stream, 0, NULL) : NULL;
    if (stream)
        fclose(stream);
    else
        close_descriptor(&file);
    return record;
}

static void add_curve(dc_team *team, int folder, const dc_table_plot *plot, json_t *curves) {
    SCOPED_DESCRIPTOR file = dc_open_plain(folder, plot->table);
    dc_curve curve;
    /* The table's own name might lead elsewhere by now. */
    const dc_word path = dc_word_printf("/proc/self/fd/%d", file);
    if (file < 0 ||
        (plot->beside && !dc_curve_exceeds(team, path.text, plot->columns, plot->beside)) ||
        dc_curve_read(team, &curve, path.text, plot->columns)) {
        team->error.status = DC_OK;
        return;
    }
    json_t *points = json_array();
    for (int64_t i = 0; i < curve.count; i++)
        json_array_append_new(
            points, json_pack("[o, o]", dc_json_real(curve.x[i]), dc_json_real(curve.y[i])));
    json_array_append_new(curves, json_pack("{s:s, s:o}", "title", plot->title, "points", points));
}

json_t *dc_view_state(dc_team *team, const char *path) {
    dc_error problem = {0};
    DC_SCOPED(dc_live_file_close) dc_live_file file = {0};
    SCOPED_DESCRIPTOR folder = open_folder(path, &problem);
    /* In this order, a run that ends meanwhile is never taken for one that was killed. */
    const bool running = is_locked(folder);
    json_auto_t *record = running ? NULL : read_record(folder);
    dc_live_file_open(&file, folder, &problem);

    const json_t *latest = record ? record : file.count ? file.frame[file.count - 1].header : NULL;
    json_t *frames = json_array(), *curves = json_array();
    for (int i = 0; i < file.count; i++) {
        json_t *header = json_copy(file.frame[i].header);
        json_object_del(header, "warnings");
        json_array_append_new(frames, header);
    }
    const dc_command *command = dc_command_named(dc_text_at(latest, "command"));
    for (const dc_table_plot *plot = command ? command->plots : NULL; plot && plot->table; plot++)
        if (!plot->across)
            add_curve(team, folder, plot, curves);
    return json_pack("{s:s, s:O?, s:o, s:o, s:o}", "status",
                     running  ? "running"
                     : record ? dc_text_at(record, "status")
                              : "killed",
                     "warnings", json_object_get(latest, "warnings"), "error",
                     dc_json_text(problem.status ? problem.message : dc_text_at(record, "error")),
                     "frames", frames, "curves", curves);
}

void *dc_view_frame(const char *path, int64_t id, int64_t *bytes) {
    DC_SCOPED(dc_live_file_close) dc_live_file file = {0};
    dc_view_open(&file, path, &(dc_error){0});
    for (int i = 0; i < file.count; i++)
        if (json_integer_value(json_object_get(file.frame[i].header, "id")) == id) {
            *bytes = file.frame[i].values.count;
            return dc_live_file_read(&file, file.frame[i].values);
        }
    return NULL;
}
