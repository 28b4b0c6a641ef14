/* Tree gravity: a system whose bodies lie along a Hilbert curve, and the force among them.
 *
 * An evaluation depends only on the positions, the rank count, and the domains;
 * never on where the bodies lay before. That is what lets a resumed run keep its bits. */
#pragma once

#include "kernels/particles/tree.h"
#include "mpi/exchange.h"
#include "particles/force.h"
#include "particles/frame.h"

/* Relative errors of the bodies' own gravity, on a sample, against a plain sum in double. */
typedef struct {
    double median, p99;
} dc_force_errors;

/* For the parts of the trees that pass between ranks. */
typedef struct {
    dc_buffer entries, packed_lets, forest;
    dc_exchange exchange;
    dc_cover *cover; /* pinned, as are the next four */
    dc_box *boxes;
    dc_let_size *sizes;
    dc_let_start
        *starts; /* of those that leave and their end, then of the tops and those that arrive */
    dc_tree_node *tops; /* this rank's own, and then those that it uses */
    dc_event *covered, *selected, *arrived;
} dc_let;

/* Where the curve is cut. It stays until the balance calls for a change. */
typedef struct {
    bool known, due;
    dc_key_space space; /* in which the borders hold */
    double best;        /* the lowest imbalance since the cut */
    dc_key *borders;    /* the first key of each rank but the first */
    int64_t *bodies;    /* that each rank had after the cut */
    int64_t cuts;       /* for the record */
} dc_domains;

/* Its memory belongs to the device. It must not be moved. */
typedef struct {
    dc_system system;
    dc_device *device;
    dc_frame frame;
    dc_tree_job job;   /* with all that stays the same from kernel to kernel */
    dc_tree_job built; /* that of the latest tree */
    double class_length;

    /* Bodies. The third is only for looking ahead. */
    dc_buffer state, spare, aside;
    dc_buffer *latest; /* the one that the system's view shows */
    int64_t count;     /* in the state */

    dc_buffer keys, scratch, potential, nodes, groups, points;
    dc_buffer outbox, samples, samples_seen; /* pinned, but for `samples` */
    dc_tree_tally *blank, *seen;             /* pinned */
    dc_event *tallied, *finished;
    void *report, *reports; /* room for what this rank tells the others, and for all of that */
    int levels;             /* of the last tree */

    /* With several ranks. */
    dc_let let;
    dc_exchange migration;
    dc_domains domains;
    dc_key *borders;          /* pinned; those of the latest evaluation */
    int32_t *posted;          /* pinned */
    int64_t *sent, *received; /* for each rank */
    int64_t sample_count, stride;
    double *kept_domains; /* as a checkpoint holds them */

    /* For the record. */
    dc_force_errors errors; /* at the start */
    bool unchecked;         /* leaves them unmeasured */
    double check_seconds, evaluations, body_steps, imbalance;
} dc_tree;

/* For the rank with the largest share, beside the particles as they were read. Not collective. */
dc_memory_need dc_tree_need(int64_t bodies, int ranks, dc_precision precision);

dc_status dc_tree_create(dc_tree *tree, dc_team *team, dc_device *device, dc_particles *particles,
                         dc_precision precision, double theta);

/* It must be the first of its list: its search for faults, and its errors, look at all that the
 * accelerations hold. */
dc_force dc_tree_force(dc_tree *tree);
