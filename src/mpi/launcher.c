#include "mpi/launcher.h"

#include "base/machine.h"
#include "base/sizes.h"
#include "base/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where several are set, the first counts. A size may count only this node's processes. */
static const struct {
    const char *rank, *size;
} launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},                       /* MPICH, Intel MPI, Flux, srun --mpi=pmi2 */
    {"PMI_ID", "MPI_LOCALNRANKS"},                  /* MPICH with -pmi-port */
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"}, /* MVAPICH's mpirun_rsh */
    {"PALS_RANKID", "PALS_LOCAL_SIZE"},             /* Cray's mpiexec */
    {"PMIX_RANK", NULL},
    {"ALPS_APP_PE", NULL}, /* Cray's aprun */
};

dc_launcher dc_own_launcher(void) {
    dc_launcher own = {.suits_open_mpi = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") ||
                                         getenv("ALPS_APP_PE") || getenv("FLUX_JOB_ID")};
    for (int i = 0; i < DC_COUNT(launchers) && !own.variable; i++) {
        const int64_t rank = dc_environment_integer(launchers[i].rank),
                      size = dc_environment_integer(launchers[i].size);
        if (rank < 0 || rank >= INT32_MAX)
            continue;
        own.variable = launchers[i].rank;
        own.rank = rank;
        own.size = dc_max(size, rank + 1);
        own.tells_size = size > 1;
    }
    return own;
}

/* Whether one of the entries in a file about a process matches. */
static bool has_entry(long process, const char *name, char end,
                      bool (*matches)(const char *entry, const char *wanted), const char *wanted) {
    FILE *file = fopen(dc_word_printf("/proc/%ld/%s", process, name).text, "re");
    if (!file)
        return false;
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity, end, file) > 0)
        found = matches(entry, wanted);
    free(entry);
    fclose(file);
    return found;
}

static bool sets(const char *entry, const char *variable) {
    const size_t length = strlen(variable);
    return !strncmp(entry, variable, length) && entry[length] == '=';
}

static bool mentions(const char *entry, const char *word) {
    return strstr(entry, word) != NULL;
}

/* The ancestors that began with the variable lie below the launcher. */
bool dc_is_child_of_rank(const dc_launcher *launcher) {
    for (long process = getppid(); has_entry(process, "environ", '\0', sets, launcher->variable);
         process = dc_machine_parent_of(process))
        if (has_entry(process, "maps", '\n', mentions, "/libmpi"))
            return true;
    return false;
}
