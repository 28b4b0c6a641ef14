#include "cli/cli.h"
#include "cli/version.h"
#include "mpi/world.h"
#include "run/long_run.h"
#include "run/stored_line.h"
#include "run/summary.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static atomic_bool interrupted;

static void note_interruption(int signal) {
    atomic_store(&interrupted, true);
}

/* A second Ctrl-C kills. A second SIGTERM must not: the scheduler and the launcher each send one.
 */
static void catch_interruptions(void) {
    struct sigaction action = {.sa_handler = note_interruption, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    action.sa_flags |= (int)SA_RESETHAND;
    sigaction(SIGINT, &action, NULL);
}

static void print_record(const dc_invocation *invocation, const json_t *record, dc_error *error) {
    bool json = dc_is_given(invocation, &dc_opt_json);
    const char *key = invocation->command ? invocation->command->shown_on_failure : NULL;
    const json_t *part = key ? json_object_get(json_object_get(record, "result"), key) : NULL;
    /* A run whose check failed still has results to show. */
    bool has_result = !error->status || error->status == DC_STOPPED ||
                      json_object_get(record, "verify") || json_object_size(part) ||
                      json_array_size(part);
    if (json) {
        DC_SCOPED_ARENA(arena);
        const char *line = dc_record_text(record, false, &arena, error);
        fputs(line ? line : "", stdout);
    } else if (has_result) {
        dc_print_summary(record);
    }
    if (has_result && dc_is_given(invocation, &dc_opt_profile))
        dc_print_profile(record, json ? stderr : stdout);
}

static void print_id(void *unused, int64_t id) {
    printf("%" PRId64 "\n", id);
    fflush(stdout);
}

static void run(dc_team *team, const dc_invocation *invocation) {
    dc_console console = {.quiet = dc_is_given(invocation, &dc_opt_quiet)};
    team->listener = dc_console_listener(&console);
    team->listener.queued = dc_is_given(invocation, &dc_opt_json) ? NULL : print_id;
    json_auto_t *record = dc_job_run(team, invocation, (dc_resources){0}, false);
    if (!team->rank) {
        dc_console_end(&console, &team->error);
        print_record(invocation, record, &team->error);
    }
    team->listener = (dc_listener){0};
}

int main(int argc, char **argv) {
    signal(SIGXFSZ, SIG_IGN); /* exceeding ulimit -f then fails the write, as a full disk does */
    struct rlimit files;      /* a pattern may stack thousands of files */
    if (!getrlimit(RLIMIT_NOFILE, &files))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    dc_invocation invocation;
    dc_error misuse = {0};
    DC_SCOPED_ARENA(arena);
    const dc_arguments line =
        dc_recall_line((dc_arguments){(const char *const *)argv + 1, argc - 1}, &arena, &misuse);
    dc_parse(line.count, line.words, &invocation, &misuse);
    const dc_command *command = invocation.command;
    bool help = command && dc_is_given(&invocation, &dc_opt_help);
    bool long_run = dc_command_takes(command, &dc_opt_resume) || (command && command->stops_early);
    if (long_run)
        catch_interruptions();
    double deadline = long_run ? dc_world_deadline() : 0;
    dc_team team;
    if (dc_world_start(&team, command && command->without_mpi)) {
        if (team.error.status != DC_REFUSED)
            dc_console_end(&(dc_console){0}, &team.error);
        else if (*team.error.message)
            run(&team, &invocation);
        dc_world_end(&team);
        return team.error.status;
    }
    team.interrupted = &interrupted;
    team.deadline = deadline;
    if (help || dc_is_given(&invocation, &dc_opt_version)) {
        if (!team.rank && help)
            dc_print_help(invocation.named ? invocation.command : NULL);
        else if (!team.rank)
            dc_print_version();
    } else {
        team.error = misuse;
        run(&team, &invocation);
    }
    if ((fflush(stdout) || ferror(stdout)) && !team.error.status) {
        dc_error_set(&team.error, DC_FAILED, "cannot write the results: %s", strerror(errno));
        dc_console_end(&(dc_console){0}, &team.error);
    }
    dc_world_end(&team);
    return team.error.status;
}
