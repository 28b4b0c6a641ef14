#include "study/scale/launch.h"

#include "base/words.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_WORDS = DC_MOST_GIVEN + DC_MOST_INPUTS + 20,
    MOST_OUTPUT = 4 << 20,
    LONGEST_MESSAGE = 600
};

/* A launcher that was asked to end gets this long before it is killed. */
#define GRACE_SECONDS 20.0

#define WARNING "distcompute: warning: "

typedef struct {
    dc_error *error;
    dc_arena arena;
    char *words[MOST_WORDS];
    int count;
    int out, err; /* files in memory, which take what it prints */
    int lifeline[2];
    pid_t pid;
} child;

#define ADD_WORD(child, ...)                                                                       \
    ((child)->words[(child)->count++] =                                                            \
         dc_arena_format(&(child)->arena, (child)->error, __VA_ARGS__))

/* The number that a variable starts with, as the 4 of "4(x2),3"; else 0. */
static int64_t number_in(const char *variable) {
    const char *text = getenv(variable);
    return text ? dc_max(0, dc_min(INT32_MAX, strtoll(text, NULL, 10))) : 0;
}

/* Left alone, srun spreads any step over all nodes; a study wants each node filled first. */
static void add_srun(child *child, int ranks) {
    int64_t all_nodes = dc_max(1, number_in("SLURM_JOB_NUM_NODES"));
    int64_t per_node = dc_max(1, number_in("SLURM_TASKS_PER_NODE"));
    int64_t nodes = dc_min(all_nodes, dc_ceil_div(ranks, per_node));
    ADD_WORD(child, "srun");
    ADD_WORD(child, "--ntasks=%d", ranks);
    ADD_WORD(child, "--nodes=%" PRId64, nodes);
    ADD_WORD(child, "--kill-on-bad-exit=1");
    /* srun inherits the job's --ntasks-per-node, and some versions not its --cpus-per-task. */
    if (number_in("SLURM_NTASKS_PER_NODE"))
        ADD_WORD(child, "--ntasks-per-node=%" PRId64, dc_ceil_div(ranks, nodes));
    if (number_in("SLURM_CPUS_PER_TASK"))
        ADD_WORD(child, "--cpus-per-task=%" PRId64, number_in("SLURM_CPUS_PER_TASK"));
    if (ranks > (number_in("SLURM_NTASKS") ? number_in("SLURM_NTASKS") : all_nodes * per_node))
        ADD_WORD(child, "--overcommit");
}

static void add_mpirun(child *child, int ranks) {
    ADD_WORD(child, "mpirun");
    ADD_WORD(child, "--bind-to");
    ADD_WORD(child, "none");
    ADD_WORD(child, "-np");
    ADD_WORD(child, "%d", ranks);
}

/* Each value is joined to its option, or mpirun would take the ":" of --delimiter for its own. */
static dc_status add_program(child *child, const dc_invocation *invocation) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || access(program, X_OK))
        return dc_fail(child->error,
                       "the program's file is gone, or was rebuilt; give the same command again");
    ADD_WORD(child, "%s", program);
    ADD_WORD(child, "%s", invocation->command->name);
    for (int i = 0; i < invocation->given_count; i++) {
        const char *text = invocation->given[i].text;
        ADD_WORD(child, "--%s%s%s", invocation->given[i].option->name, text ? "=" : "",
                 text ? text : "");
    }
    ADD_WORD(child, "--json");
    ADD_WORD(child, "--quiet");
    ADD_WORD(child, "--");
    for (int i = 0; i < DC_MOST_INPUTS && invocation->input[i]; i++)
        ADD_WORD(child, "%s", invocation->input[i]);
    return child->error->status;
}

/* Lets Open MPI 4 and 5 start more ranks than there are cores, and takes the fence that works in
 * every SLURM, as jobs/common.sh does. What the user has set stays. */
static bool set_launcher_defaults(void) {
    return !setenv("SLURM_PMIX_FENCE", "ring", false) &&
           !setenv("OMPI_MCA_rmaps_base_oversubscribe", "1", false) &&
           !setenv("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe", false);
}

static dc_status spawn(child *child, int lock) {
    child->out = memfd_create("out", MFD_CLOEXEC);
    child->err = memfd_create("err", MFD_CLOEXEC);
    if (child->out < 0 || child->err < 0 || pipe2(child->lifeline, O_CLOEXEC) ||
        !set_launcher_defaults())
        return dc_fail(child->error, "cannot start %s: %s", child->words[0], strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, child->out, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, child->err, STDERR_FILENO);
    /* A descriptor that is copied onto itself stays open in the child. */
    posix_spawn_file_actions_adddup2(&actions, lock, lock);
    posix_spawn_file_actions_adddup2(&actions, child->lifeline[0], child->lifeline[0]);
    /* In a process group of its own, the launcher gets one signal for a Ctrl-C, from us. A second
     * would cut its clean-up short. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    int cause =
        posix_spawnp(&child->pid, child->words[0], &actions, &attributes, child->words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (cause)
        return dc_refuse(child->error,
                         "cannot start %s: %s; load the module that has it, or add it to PATH",
                         child->words[0], strerror(cause));
    /* However we die, the pipe's other end closes, and the kernel then signals the launcher. */
    fcntl(child->lifeline[0], F_SETOWN, child->pid);
    fcntl(child->lifeline[0], F_SETSIG, SIGTERM);
    fcntl(child->lifeline[0], F_SETFL, O_ASYNC);
    close(child->lifeline[0]);
    child->lifeline[0] = -1;
    return DC_OK;
}

static bool is_interrupted(const dc_team *team) {
    return team->interrupted && atomic_load(team->interrupted);
}

/* Returns its exit code, as a shell would give it. */
static int await(const child *child, const dc_team *team) {
    int status = 0;
    for (double asked = 0; !waitpid(child->pid, &status, WNOHANG);) {
        if (asked == 0 && is_interrupted(team)) {
            kill(child->pid, SIGTERM);
            asked = dc_now();
        }
        if (asked > 0 && dc_now() > asked + GRACE_SECONDS)
            kill(child->pid, SIGKILL);
        usleep(20000);
    }
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* The end of what it printed. */
static const char *text_in(child *child, int descriptor) {
    int64_t size = dc_max(0, lseek(descriptor, 0, SEEK_END)), kept = dc_min(size, MOST_OUTPUT);
    char *text = dc_arena_alloc(&child->arena, kept + 1, 1, child->error);
    return text && pread(descriptor, text, (size_t)kept, size - kept) > 0 ? text : "";
}

static void pass_on_warnings(const dc_study_launcher *launcher, const char *text) {
    while ((text = strstr(text, WARNING))) {
        char line[DC_MESSAGE_SIZE] = "";
        text += strlen(WARNING);
        dc_append(line, sizeof line, "%.*s", (int)strcspn(text, "\n"), text);
        if (!json_object_get(launcher->said, line))
            dc_team_say(launcher->team, DC_WARNING, "%s", line);
        json_object_set_new_nocheck(launcher->said, line, json_true());
    }
}

/* Puts a launcher's error message on one line, without its lines of dashes. */
static void squeeze(const char *text, char *line, size_t size) {
    size_t length = 0;
    while (*text && length + 1 < size) {
        size_t dashes = strspn(text, "-");
        bool gap = dashes > 3 || isspace((unsigned char)*text);
        if (!gap)
            line[length++] = *text;
        else if (length && line[length - 1] != ' ')
            line[length++] = ' ';
        text += dashes > 3 ? dashes : 1;
    }
    line[length - (length && line[length - 1] == ' ')] = '\0';
}

static dc_status read_outcome(child *child, const dc_study_launcher *launcher, int ranks, int code,
                              json_t **record) {
    const char *out = strstr(text_in(child, child->out), "{\"schema\""),
               *err = text_in(child, child->err);
    const char *plural = ranks > 1 ? "s" : "";
    DC_TRY(child->error->status);
    *record = out ? json_loads(out, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const char *status = dc_text_at(*record, "status");
    /* A run that ended while it was being interrupted may not have its true time. */
    if (is_interrupted(launcher->team) || !strcmp(status, "stopped")) {
        const char *reason =
            is_interrupted(launcher->team) ? "signal" : dc_text_at(*record, "stop_reason");
        dc_error_set(child->error, DC_STOPPED, "%s", reason);
        return DC_STOPPED;
    }
    if (*record && dc_number_at(*record, "ranks") != ranks)
        return dc_refuse(
            child->error,
            "%s started a job of %.0f where %d rank%s were asked for; use the launcher of "
            "the MPI that the program was built with, and for srun set SLURM_MPI_TYPE",
            child->words[0], dc_number_at(*record, "ranks"), ranks, plural);
    if (*record && strcmp(status, "ok") != 0) {
        dc_error_set(child->error, strcmp(status, "refused") ? DC_FAILED : DC_REFUSED,
                     "on %d rank%s: %s", ranks, plural, dc_text_at(*record, "error"));
        return child->error->status;
    }
    if (!*record || code) {
        char message[LONGEST_MESSAGE];
        squeeze(err, message, sizeof message);
        return dc_fail(child->error, "on %d rank%s, %s ended with code %d: %s", ranks, plural,
                       child->words[0], code, *message ? message : "it said nothing");
    }
    pass_on_warnings(launcher, err);
    return DC_OK;
}

dc_status dc_launch_run(const dc_study_launcher *launcher, const dc_invocation *invocation,
                        int ranks, json_t **record) {
    child child = {.error = &launcher->team->error, .out = -1, .err = -1, .lifeline = {-1, -1}};
    (number_in("SLURM_JOB_ID") ? add_srun : add_mpirun)(&child, ranks);
    if (!add_program(&child, invocation) && !spawn(&child, launcher->lock))
        read_outcome(&child, launcher, ranks, await(&child, launcher->team), record);
    const int descriptors[] = {child.out, child.err, child.lifeline[0], child.lifeline[1]};
    for (int i = 0; i < DC_COUNT(descriptors); i++)
        close(descriptors[i]);
    dc_arena_free(&child.arena);
    return child.error->status;
}
