/* Every command, in the order of --help. X(name) stands for the object dc_name_command, and GROUP
 * for the first under a heading. */
#include "run/command.h"

// clang-format off
#define COMMANDS(X, GROUP) \
    GROUP("Move bodies under gravity", nbody) \
    X(forces) \
    X(combine) \
    X(profile) \
    X(spectrum) \
    X(groups) \
    GROUP("Move atoms", md) \
    GROUP("Solve fields on grids", heat) \
    X(wave) \
    X(poisson) \
    GROUP("Work on arrays and tables", add) \
    X(transpose) \
    X(matmul) \
    X(reduce) \
    X(describe) \
    X(convert) \
    GROUP("Run your own formulas", map) \
    X(pairs) \
    X(fit) \
    GROUP("Learn from data", pca) \
    X(nlpca) \
    X(knn) \
    X(kmeans) \
    X(mds) \
    X(layout) \
    X(mi) \
    X(svm) \
    X(project) \
    GROUP("See the results", watch) \
    X(render) \
    X(film) \
    X(report) \
    GROUP("Queue many jobs", serve) \
    X(submit) \
    X(status) \
    X(wait) \
    X(cancel) \
    X(retry) \
    X(stop) \
    GROUP("Check a machine", tour) \
    X(devices) \
    X(scale)
// clang-format on

#define DECLARATION(name) extern const dc_command dc_##name##_command;
#define FIRST_DECLARATION(heading, name) DECLARATION(name)
#define ADDRESS(name) &dc_##name##_command,
#define FIRST_ADDRESS(heading, name) ADDRESS(name)
#define NO_HEADING(name) NULL,
#define HEADING(heading, name) heading,

COMMANDS(DECLARATION, FIRST_DECLARATION)

const dc_command *const dc_commands[] = {COMMANDS(ADDRESS, FIRST_ADDRESS) NULL};
const char *const dc_command_headings[] = {COMMANDS(NO_HEADING, HEADING) NULL};
const dc_command *const dc_default_command = &dc_tour_command;
