#include "mpi/slurm.h"

#include "base/profile.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A busy controller must not hold up the job. */
#define SQUEUE_SECONDS 5.0
/* SLURM gives a job without a limit an end that lies a year ahead. */
#define LONGEST_JOB_SECONDS (360 * 86400.0)

static bool starts_with(const char *text, const char *start) {
    return text && !strncmp(text, start, strlen(start));
}

dc_slurm_step dc_slurm_own_step(void) {
    dc_slurm_step step = {.tasks = dc_environment_integer("SLURM_STEP_NUM_TASKS"),
                          .task = dc_environment_integer("SLURM_PROCID"),
                          .pmix = getenv("PMIX_RANK") != NULL,
                          .pmi2 = getenv("PMI_FD") != NULL};
    /* Other launchers start their daemons with srun, and the ranks inherit that step. */
    bool other_launcher = getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS") ||
                          (step.pmix && !starts_with(getenv("PMIX_NAMESPACE"), "slurm."));
    if (step.tasks < 1 || other_launcher)
        return (dc_slurm_step){0};
    bool typed = getenv("SLURM_PTY_PORT") && !step.task &&
                 dc_environment_integer("SLURM_TASK_PID") != getpid();
    step.alone = step.tasks == 1 || (typed && !step.pmix && !step.pmi2);
    return step;
}

/* The user's own, without the settings that filter squeue's list or change its format. */
static char **squeue_environment(void) {
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **environment = (char **)calloc(count + 2, sizeof *environment);
    if (!environment)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!starts_with(environ[i], "SQUEUE_") && !starts_with(environ[i], "SLURM_TIME_FORMAT="))
            environment[kept++] = environ[i];
    environment[kept] = (char *)"SLURM_TIME_FORMAT=%s";
    return environment;
}

/* Returns 0 if it cannot start. It leads a process group, as some sites wrap it in a script. */
static pid_t spawn_squeue(char *job, int output) {
    char *arguments[] = {(char *)"squeue", (char *)"-h", (char *)"-j", job,
                         (char *)"-o",     (char *)"%e", NULL};
    char **environment = squeue_environment();
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    pid_t child = 0;
    if (!environment || posix_spawnp(&child, "squeue", &files, &attributes, arguments, environment))
        child = 0;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free((void *)environment);
    return child;
}

/* Whether the input ended in time, and fitted into `text`, which starts zeroed. */
static bool read_answer(int input, char *text, size_t size) {
    double end = dc_now() + SQUEUE_SECONDS;
    for (size_t length = 0; length < size - 1 && dc_now() < end;) {
        if (poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, 100) < 1)
            continue;
        ssize_t count = read(input, text + length, size - 1 - length);
        if (count < 1)
            return !count;
        length += (size_t)count;
    }
    return false;
}

/* In seconds since 1970, or -1. */
static int64_t ask_squeue(void) {
    char job[64] = "", answer[64] = "";
    /* One task of an array has the array's own id, for which squeue would list them all. */
    int64_t array = dc_environment_integer("SLURM_ARRAY_JOB_ID"),
            task = dc_environment_integer("SLURM_ARRAY_TASK_ID");
    int64_t id = dc_environment_integer("SLURM_JOB_ID");
    dc_append(job, sizeof job, "%lld", (long long)id);
    if (array == id && task >= 0)
        dc_append(job, sizeof job, "_%lld", (long long)task);
    int ends[2];
    if (id < 1 || pipe2(ends, O_CLOEXEC))
        return -1;
    pid_t child = spawn_squeue(job, ends[1]);
    close(ends[1]);
    bool answered = child && read_answer(ends[0], answer, sizeof answer);
    close(ends[0]);
    if (child) {
        kill(-child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR)
            continue;
    }
    /* The parts of a heterogeneous job get a line each, and end together. */
    answer[strcspn(answer, "\r\n")] = '\0';
    int64_t end;
    return answered && dc_parse_integer(answer, &end) ? end : -1;
}

static double seconds_until(int64_t end) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)end - (double)now.tv_sec - 1e-9 * (double)now.tv_nsec;
}

double dc_slurm_deadline(void) {
    double left = seconds_until(dc_environment_integer("SLURM_JOB_END_TIME"));
    /* An end that has passed is out of date: the job's limit was raised. */
    if (left <= 0)
        left = seconds_until(ask_squeue());
    return left > 0 && left < LONGEST_JOB_SECONDS ? dc_now() + left : 0;
}
