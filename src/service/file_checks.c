#include "service/file_checks.h"

#include "base/paths.h"
#include "service/claims.h"
#include "service/uses.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A job may fail before the next one is submitted, which must not read the old file either. */
static dc_status check_writer(const dc_spool *spool, const char *path, const char *output,
                              dc_error *error) {
    const int64_t id = spool ? dc_last_writer(spool, output) : 0;
    const int ticket_file =
        id ? dc_spool_open_file(spool, dc_spool_name("failed", id, "").text, O_RDONLY) : -1;
    if (ticket_file < 0)
        return DC_OK;
    struct stat submitted, file;
    bool old = !fstat(ticket_file, &submitted) && !stat(path, &file) &&
               (file.st_ctim.tv_sec != submitted.st_mtim.tv_sec
                    ? file.st_ctim.tv_sec < submitted.st_mtim.tv_sec
                    : file.st_ctim.tv_nsec <= submitted.st_mtim.tv_nsec);
    close(ticket_file);
    DC_SCOPED_ARENA(arena);
    dc_ticket ticket = {0};
    dc_ticket_find(spool, (dc_listed_job){id, DC_JOB_FAILED}, &ticket, &arena);
    for (int i = 0; i < ticket.reads.count; i++)
        old &= strcmp(ticket.reads.places[i], path) != 0;
    return !old ? DC_OK
                : dc_refuse(error,
                            "%s is older than job %" PRId64 ", which was to write %s and failed; "
                            "retry that job first, or touch the file to use it as it is",
                            path, id, output == path ? "it" : "its folder");
}

static dc_status check_writers(const dc_spool *spool, const char *path, dc_error *error) {
    DC_TRY(check_writer(spool, path, path, error));
    return check_writer(spool, path, dc_folder_of(path).text, error);
}

static dc_status check_pattern(const dc_spool *spool, const char *place, const char *sign,
                               dc_error *error) {
    char pattern[3 * PATH_MAX] = "";
    for (const char *at = place; at < sign; at++)
        dc_append(pattern, sizeof pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    dc_append(pattern, sizeof pattern, "%s", sign + 1);
    DC_SCOPED(globfree) glob_t found = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &found))
        dc_error_set(error, DC_REFUSED,
                     "no file matches %.*s%s, and no earlier job writes one; submit the job that "
                     "does first",
                     (int)(sign - place), place, sign + 1);
    for (size_t i = 0; i < found.gl_pathc && !error->status; i++)
        check_writers(spool, found.gl_pathv[i], error);
    return error->status;
}

dc_status dc_check_job_input(const dc_spool *spool, const char *place, dc_error *error) {
    const char *sign = strstr(place, DC_PATTERN_SIGN);
    dc_refresh_path(place);
    if (sign)
        return check_pattern(spool, place, sign, error);
    if (access(place, R_OK))
        return dc_refuse(error,
                         "cannot read %s (%s), and no earlier job writes it; check the name, or "
                         "submit the job that does first",
                         place, strerror(errno));
    return check_writers(spool, place, error);
}

dc_status dc_check_job_output(const dc_new_job *job, const char *place, dc_error *error) {
    char path[PATH_MAX] = "";
    const bool wants_folder = dc_has_extension(place, "/") && place[1];
    dc_append(path, sizeof path, "%.*s", (int)strlen(place) - wants_folder, place);
    struct stat about;
    dc_refresh_path(path);
    if (stat(path, &about))
        return DC_OK;
    if (wants_folder ? !S_ISDIR(about.st_mode) : !S_ISREG(about.st_mode))
        return dc_refuse(error, "%s exists and is not a %s; choose another name", path,
                         wants_folder ? "folder" : "regular file");
    if (job->forces || job->resumes)
        return DC_OK;
    if (!wants_folder)
        return dc_refuse(error, "%s exists; choose another name, or add --force to replace it",
                         path);
    DC_SCOPED(dc_spool_close)
    dc_spool folder = {path, open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const bool used = dc_spool_holds_any(&folder, ".", false, &(dc_error){0});
    return !used ? DC_OK
                 : dc_refuse(error,
                             "%s exists and is not empty; choose another folder, or add --force "
                             "to replace the results in it",
                             path);
}

static void note_failed_writer(void *first, dc_use *earlier, dc_use *later) {
    if (later->kind == DC_READS && !*(dc_use **)first)
        *(dc_use **)first = earlier;
}

void dc_warn_of_failed_writers(const dc_spool *spool, const dc_submission *submission,
                               dc_team *team) {
    dc_error ignored = {0};
    dc_use_list list = {0};
    dc_job_list failed = {0};
    DC_SCOPED_ARENA(arena);
    for (int64_t i = 0; i < submission->count; i++) {
        const dc_places *reads = &submission->jobs[i].ticket.reads;
        for (int j = 0; j < reads->count; j++)
            if (strstr(reads->places[j], DC_PATTERN_SIGN))
                dc_add_use(&list, (dc_use){reads->places[j], DC_NEW_JOB, DC_READS}, &ignored);
    }
    if (list.count)
        dc_spool_jobs(spool, DC_JOB_FAILED, DC_JOB_FAILED, &failed, &ignored);
    for (int64_t i = 0; i < failed.count; i++) {
        const int64_t id = failed.jobs[i].id;
        dc_ticket ticket;
        if (dc_ticket_find(spool, failed.jobs[i], &ticket, &arena) && ticket.writes.count &&
            dc_last_writer(spool, ticket.output) == id)
            dc_add_use(&list, (dc_use){*ticket.writes.places, id, DC_WRITES}, &ignored);
    }
    dc_use *writer = NULL;
    dc_visit_overlaps(&list, note_failed_writer, (void *)&writer, &ignored);
    if (writer)
        dc_team_say(team, DC_WARNING,
                    "job %" PRId64 " was to write %s and failed, so a pattern may lack its result",
                    writer->job, writer->place);
    free(list.uses);
    free(failed.jobs);
}
