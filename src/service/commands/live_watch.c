/* The command `watch`. It lies here since it shows queues too; the view itself is in src/view. */
#include "run/record_reader.h"
#include "service/commands/client.h"
#include "view/folder.h"
#include "view/server.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

static DC_DEFINE_OPTION(opt_port, "Watching", "port", DC_INTEGER, "N",
                        "listen on this port of localhost, and not on any free one", .least = 1,
                        .most = 65535);

/* What the program writes in a queue holds no link to a folder. */
static dc_status refuse_linked_folders(const char *path, dc_error *error) {
    static const char *const others[] = {"marks", "records", "logs"};
    for (int i = 0; i < DC_JOB_STATES + DC_COUNT(others); i++) {
        const dc_path folder = dc_path_printf(
            "%s/%s", path, i < DC_JOB_STATES ? dc_job_state_names[i] : others[i - DC_JOB_STATES]);
        struct stat about;
        if (!lstat(folder.text, &about) && S_ISLNK(about.st_mode))
            return dc_refuse(error, "%s is a link, which watch does not follow; use status",
                             folder.text);
    }
    return DC_OK;
}

/* The result of `status`. */
static json_t *queue_state(dc_team *quiet, const char *path) {
    const dc_path named = dc_path_printf("%s%s", *path == '-' ? "./" : "", path);
    const char *const line[] = {"status", named.text};
    dc_invocation invocation;
    dc_parse(DC_COUNT(line), line, &invocation, &quiet->error);
    refuse_linked_folders(path, &quiet->error);
    json_auto_t *record = dc_job_run(quiet, &invocation, (dc_resources){0}, false);
    return json_pack("{s:O?, s:O?, s:O?}", "queue", json_object_get(record, "result"), "warnings",
                     json_object_get(record, "warnings"), "error",
                     json_object_get(record, "error"));
}

/* A script that starts `watch` reads the first line. */
static void announce(int port, const char *token) {
    char host[HOST_NAME_MAX + 1] = "HOST";
    gethostname(host, sizeof host - 1);
    const struct passwd *user = getpwuid(getuid());
    printf("http://127.0.0.1:%d/%s/\n"
           "From another machine, first run there: ssh -N -L %d:127.0.0.1:%d %s@%s\n"
           "Ctrl-C ends this, and leaves the run alone.\n",
           port, token, port, port, user ? user->pw_name : "USER", host);
    fflush(stdout);
}

static dc_status run(dc_job *job) {
    dc_team *team = job->team;
    dc_arguments rest = job->invocation->arguments;
    const char *path = dc_next_input(job->invocation, &rest);
    if (team->size > 1)
        return dc_refuse(&team->error, "watch is one process; start it without a launcher");
    const bool is_queue = dc_is_spool(path);
    DC_SCOPED(dc_spool_close) dc_spool spool = {0};
    DC_TRY(is_queue ? dc_client_open(job, &spool, false)
                    : dc_view_check_folder(path, &team->error));
    const dc_view_site site = {path, is_queue ? queue_state : dc_view_state,
                               (int)dc_job_integer(job, &opt_port)};
    return dc_view_serve(team, &site, announce);
}

static void summarize(const json_t *record) {
}

const dc_command dc_watch_command = {
    .name = "watch",
    .usage = "RUN",
    .summary = "follow a run or a queue in a browser",
    .details =
        "RUN is the folder of nbody, md, heat or wave, or a queue. It prints the page's address,\n"
        "and the ssh line that reaches it from another machine. It only reads, until Ctrl-C.",
    .examples = {"distcompute watch run", "distcompute watch queue --port 8080"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&opt_port),
    .without_mpi = true,
    .needs_program = true,
    .stops_early = true,
    .run = run,
    .summarize = summarize,
};
