/* Every command, in the order of --help. X(name) stands for the object dc_name_command. */
#include "run/command.h"

// clang-format off
#define COMMANDS(X) \
    X(nbody) \
    X(forces) \
    X(combine) \
    X(profile) \
    X(heat) \
    X(wave) \
    X(poisson) \
    X(add) \
    X(transpose) \
    X(matmul) \
    X(reduce) \
    X(describe) \
    X(map) \
    X(pairs) \
    X(fit) \
    X(pca) \
    X(nlpca) \
    X(knn) \
    X(kmeans) \
    X(mds) \
    X(layout) \
    X(mi) \
    X(svm) \
    X(project) \
    X(convert) \
    X(render) \
    X(devices) \
    X(scale) \
    X(report) \
    X(serve) \
    X(submit) \
    X(status) \
    X(wait) \
    X(cancel) \
    X(retry) \
    X(stop) \
    X(tour)
// clang-format on

#define DECLARATION(name) extern const dc_command dc_##name##_command;
#define ADDRESS(name) &dc_##name##_command,

COMMANDS(DECLARATION)

const dc_command *const dc_commands[] = {COMMANDS(ADDRESS) NULL};
const dc_command *const dc_default_command = &dc_tour_command;
