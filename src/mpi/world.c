#include "mpi/world.h"

#include "mpi/communicator.h"
#include "mpi/launcher.h"
#include "mpi/slurm.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* How long the other tasks leave the first to say why they all refuse. */
enum { REFUSAL_SECONDS = 2 };

bool dc_world_launched(void) {
    return (dc_own_launcher().variable || getenv("SLURM_STEP_NUM_TASKS")) &&
           !dc_slurm_own_step().alone;
}

/* As far as the launcher tells, before MPI starts. */
static bool is_first_rank(void) {
    const dc_launcher launcher = dc_own_launcher();
    const char *task = getenv("SLURM_PROCID");
    return launcher.variable ? !launcher.rank : !task || !strcmp(task, "0");
}

double dc_world_deadline(void) {
    return is_first_rank() ? dc_slurm_deadline() : 0;
}

/* The signal also comes when just the thread that forked us ends; its process is then still the
 * parent. */
static void die_if_orphaned(int signal, siginfo_t *sender, void *context) {
    if (getppid() != sender->si_pid)
        raise(SIGKILL);
}

/* Ranks of a killed mpirun would write on for a second, which is longer than a restart takes. */
static void die_with_launcher(void) {
    struct sigaction action = {.sa_sigaction = die_if_orphaned,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    if (!sigaction(SIGRTMIN, &action, NULL))
        prctl(PR_SET_PDEATHSIG, SIGRTMIN);
}

typedef struct {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
} library_name;

/* Such as "Open MPI v4.1.4", from a report that may have many lines. */
static library_name name_library(void) {
    library_name name;
    int length;
    MPI_Get_library_version(name.text, &length);
    name.text[strcspn(name.text, ",\n")] = '\0';
    return name;
}

static bool is_open_mpi(void) {
    const library_name name = name_library();
    return strstr(name.text, "Open MPI") != NULL;
}

/* Open MPI aborts inside MPI_Init if srun offers no PMIx, unless it has a component for SLURM's
 * older interfaces. The tools interface, which needs no launcher, shows those. */
static bool mpi_can_join(dc_slurm_step step) {
    int provided, index;
    if (step.pmix || !is_open_mpi() || MPI_T_init_thread(MPI_THREAD_FUNNELED, &provided))
        return true;
    return !MPI_T_cvar_get_index("pmix_s1_major_version", &index) ||
           !MPI_T_cvar_get_index("pmix_cray_major_version", &index) ||
           (step.pmi2 && !MPI_T_cvar_get_index("pmix_s2_major_version", &index));
}

/* The tasks cannot agree, so all but one refuse without a message. Those sleep before they exit,
 * since under most launchers the first exit ends them all. Returns DC_OK to the one that is to say
 * why. */
static dc_status refuse_silently(dc_team *team, bool speaks) {
    DC_TRY(dc_team_create(team, MPI_COMM_NULL));
    if (speaks)
        return DC_OK;
    sleep(REFUSAL_SECONDS);
    return team->error.status = DC_REFUSED;
}

/* A launcher that tells no size leaves the first process to run alone, and the second prints the
 * refusal. */
static dc_status refuse_launcher(dc_team *team, const dc_launcher *launcher) {
    DC_TRY(refuse_silently(team, launcher->rank == (launcher->tells_size ? 0 : 1)));
    const library_name library = name_library();
    return dc_refuse(&team->error,
                     "the launcher (which set %s) started several processes that this build's MPI, "
                     "%.80s, cannot join into one job; use that MPI's own mpirun, or build "
                     "distcompute with the launcher's MPI",
                     launcher->variable, library.text);
}

static dc_status refuse_step(dc_team *team, dc_slurm_step step) {
    DC_TRY(refuse_silently(team, step.task <= 0));
    return dc_refuse(&team->error,
                     "srun started %" PRId64 " tasks that this MPI library cannot join into one "
                     "job; use srun --mpi=%s (srun --mpi=list shows the choices), or mpirun",
                     step.tasks, step.pmix ? "pmi2" : "pmix");
}

dc_status dc_world_start(dc_team *team, bool without_mpi) {
    *team = (dc_team){.profile = dc_profile_start()};
    dc_slurm_step step = dc_slurm_own_step();
    bool launched = dc_world_launched();
    if (launched)
        die_with_launcher();
    if (launched && step.tasks && !mpi_can_join(step))
        return refuse_step(team, step);
    /* Within a step Open MPI insists on srun's help, even for one rank. */
    if (!launched && (without_mpi || step.alone))
        return dc_team_create(team, MPI_COMM_NULL);
    const dc_launcher launcher = dc_own_launcher();
    if (!launched || (!step.tasks && !launcher.suits_open_mpi)) {
        /* Alone, Open MPI needs no daemon, which needs ssh. */
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
        /* Lone runs would share one session folder, which each removes under the others. */
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    }
    if (!launched) { /* nor a search for networks */
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self", 0);
    }
    int provided, size;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    /* Other libraries make each task a job of its own, and those would overwrite each other. */
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size < step.tasks)
        return refuse_step(team, step);
    if (size == 1 && launcher.size > 1 && !dc_is_child_of_rank(&launcher))
        return refuse_launcher(team, &launcher);
    return dc_team_create(team, MPI_COMM_WORLD);
}

void dc_world_end(dc_team *team) {
    int started;
    MPI_Initialized(&started);
    if (started)
        MPI_Barrier(MPI_COMM_WORLD);
    dc_team_free(team);
    if (started)
        MPI_Finalize();
}
