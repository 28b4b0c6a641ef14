#include "base/worker.h"
#include "run/record.h"
#include "service/heartbeat.h"
#include "service/runner.h"
#include "service/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static DC_DEFINE_OPTION(opt_idle_exit, "Queue", "idle-exit", DC_DURATION, "TIME",
                        "end after so long without a job");

static dc_status open_queue(dc_job *job, dc_spool *spool, dc_folder_lock *lock) {
    dc_team *team = job->team;
    const char *path = job->invocation->input[0];
    if (!team->rank)
        dc_spool_open(spool, path, true, &team->error);
    DC_TRY(dc_team_agree(team));
    if (team->rank && dc_spool_open(spool, path, false, &team->error))
        dc_append(team->error.message, sizeof team->error.message,
                  " (on %s; all hosts must share it)", team->node_name);
    DC_TRY(dc_team_agree(team));
    if (dc_folder_lock_take(team, lock, path) && strstr(team->error.message, "another run")) {
        team->error.status = DC_OK;
        return dc_refuse(
            &team->error,
            "%s has a server already; end that with distcompute stop, or choose another queue",
            path);
    }
    return team->error.status;
}

static dc_status report(dc_job *job, dc_scheduler *scheduler) {
    dc_team *team = job->team;
    dc_team_broadcast(team, 0, &scheduler->ending, sizeof scheduler->ending);
    dc_team_broadcast(team, 0, scheduler->card_failure, sizeof scheduler->card_failure);
    for (dc_job_state state = DC_JOB_DONE; state < DC_JOB_STATES; state++)
        dc_json_set_integer(job->result, dc_job_state_names[state], scheduler->ended[state]);
    const dc_ending ending = scheduler->ending;
    if (dc_team_agree(team) || ending == DC_END_ASKED || ending == DC_END_IDLE)
        return team->error.status;
    json_object_set_new(job->sections, "stop_reason",
                        json_string(ending == DC_END_SIGNAL ? "signal"
                                    : ending == DC_END_TIME ? "time_limit"
                                                            : "gpu_error"));
    dc_error_set(&team->error, DC_STOPPED,
                 "the server stopped %s%s; the next one goes on with the queue",
                 ending == DC_END_SIGNAL ? "on a signal"
                 : ending == DC_END_TIME ? "in time for its limit"
                                         : "since a card can run no more jobs: ",
                 scheduler->card_failure);
    return DC_STOPPED;
}

static dc_status serve(dc_job *job, dc_runner *runner, dc_scheduler *scheduler) {
    dc_team *team = job->team;
    DC_TRY(dc_runner_start(runner, job));
    if (!team->rank && !dc_register_server(runner->spool, team->size, &team->error))
        dc_scheduler_start(scheduler, &job->arena, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_progress(team, (dc_progress){0});
    dc_worker thread = {0};
    if (!team->rank && !dc_worker_try(&thread, dc_scheduler_run, scheduler))
        dc_error_set(&team->error, DC_FAILED, "cannot start a thread; see ulimit -u and -v");
    DC_TRY(dc_team_agree(team));
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    const double started = dc_now();
    dc_error own = {0};
    dc_runner_serve(runner, &job->arena, &own);
    dc_worker_join(&thread, &team->error);
    dc_error_adopt(&team->error, &own);
    job->work_seconds = dc_now() - started;
    if (!team->rank)
        dc_spool_remove(runner->spool, DC_SERVER_FILE);
    return report(job, scheduler);
}

static dc_status run(dc_job *job) {
    dc_team *team = job->team;
    DC_SCOPED(dc_spool_close) dc_spool spool = {0};
    dc_folder_lock lock = {0};
    dc_runner runner = {team, &spool};
    dc_scheduler scheduler = {&spool, team, dc_job_real(job, &opt_idle_exit)};
    const int home = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC); /* each job enters its own */
    if (!open_queue(job, &spool, &lock))
        serve(job, &runner, &scheduler);
    if (home < 0 || fchdir(home))
        dc_error_set(&team->error, DC_FAILED, "cannot return to the working folder: %s",
                     strerror(errno));
    close(home);
    dc_folder_lock_release(team, &lock, true);
    return team->error.status;
}

const dc_command dc_serve_command = {
    .name = "serve",
    .usage = "Q",
    .summary = "keep the ranks warm, and run the jobs of a queue folder",
    .details = "Runs the jobs that submit puts into Q, side by side, until stop or a signal ends "
               "it. It creates Q\n"
               "if need be, and goes on with what an earlier server left. --threads is for jobs "
               "that give none.",
    .examples = {"mpirun -np 8 distcompute serve queue --idle-exit 10m"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(&opt_idle_exit, &dc_opt_device, &dc_opt_threads),
    .needs_program = true,
    .stops_early = true,
    .run = run,
};
