/* The kernels of tree gravity, and the memory that they work on.
 *
 * Bodies are sorted along a Hilbert curve. A node is a run of them, and splits where their keys
 * first differ. Keys only decide who is grouped with whom: a node's place and size come from its
 * bodies. Groups of neighbours share one walk of the tree.
 *
 * Positions, velocities and accelerations are in the user's units, and all else in the frame's. */
#pragma once

#include "base/precision.h"
#include "base/sizes.h"
#include "kernels/particles/leapfrog.h"

#include <math.h>

enum {
    DC_LEAF_BODIES = 16,
    DC_GROUP_BODIES = 32,
    DC_DISTRICT_BODIES = 512, /* a node with no more is cut into groups */
    DC_DISTRICT_DEPTH = 10,   /* unless two of them are 2 to this power closer than it is wide */
    DC_KEY_DIGITS = 21,       /* of 3 bits, in each of a key's two words */
    DC_TREE_LEVELS = 56,      /* all digits, and then even splits of bodies with equal keys */
    DC_MOST_BOXES = 256       /* in which a rank describes its bodies to the others */
};

#define DC_MOST_TREE_BODIES (INT64_C(1) << 28) /* on one rank */

/* Bodies and nodes are aligned, so that a GPU's thread moves them 16 bytes at a time. */
typedef struct __attribute__((aligned(16))) {
    double position[3], velocity[3], acceleration[3];
    double mass, softening2;
    uint64_t tag; /* see kernels/particles/leapfrog.h */
} dc_tree_body;

#define DC_GONE UINT64_MAX /* the tag of a body that has left for another rank */

DC_INLINE int64_t dc_index_of(const dc_tree_body *body) {
    return (int64_t)(body->tag & ((UINT64_C(1) << DC_INDEX_BITS) - 1));
}

/* Nodes hold no pointers, so they travel between ranks as bytes. */
typedef struct __attribute__((aligned(16))) {
    double centre[3];               /* of mass */
    double opening2;                /* nearer groups must open it; negative if none need */
    int32_t child, children;        /* none in a leaf */
    int32_t first, count;           /* its bodies, and their points */
    double mass, softening2;        /* the mean, by mass */
    double moment[6];               /* sums of m dx dx: xx, yy, zz, xy, xz, yz */
    float radius, least_softening2; /* of the bodies with mass */
    union {
        float most_softening2; /* until the node has its opening radius */
        float far2; /* a group that it sees under a smaller angle than this one's root may expand it
                     */
    };
    int32_t parent;
} dc_tree_node;

/* A body as a source: this many reals, with the offset from its leaf's centre first. */
enum { DC_POINT_MASS = 3, DC_POINT_SOFTENING2, DC_POINT_REALS };

typedef struct {
    double centre[3], half[3];
} dc_box;

DC_INLINE double dc_distance2(const dc_box *box, const double point[3]) {
    double sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double gap = fabs(point[axis] - box->centre[axis]) - box->half[axis];
        sum += gap > 0 ? gap * gap : 0;
    }
    return sum;
}

typedef struct {
    dc_box box;
    double radius2; /* about the box's centre */
    double least_softening2, most_softening2;
    int32_t first, count;
    /* Some of its bodies are; else it needs no walk. A bool would leave bytes that a copy reads,
     * and that nothing wrote. */
    int64_t due;
} dc_group;

typedef struct {
    uint64_t high, low;
} dc_key;

/* Where the bodies' softenings differ, one digit of a key tells their classes apart. It comes where
 * nodes get small enough for that to matter, so that they have one softening from there on. */
typedef struct {
    double origin[3], scale; /* a position becomes a number from 0 to 1 */
    int class_digit;         /* or -1 */
    double most_softening2;
} dc_key_space;

/* What the kernels count, for the host to read. */
typedef struct {
    uint64_t inverted_lowest[3], highest[3]; /* of the positions, as in dc_key_of */
    int32_t nodes[DC_TREE_LEVELS + 1];       /* at each level */
    int32_t entries[DC_TREE_LEVELS + 1];     /* for other ranks, at each level */
    int32_t groups;
    int32_t crowded; /* the keys' high words do not tell the bodies apart */
    int32_t full;    /* there was no room for some nodes or groups */
    int32_t fault;   /* 1 + the place of a body whose force is not finite; or 0 */
    uint64_t interactions, cost;
} dc_tree_tally;

/* For choosing the domains. */
typedef struct {
    dc_key key;
    uint64_t cost;
} dc_key_sample;

/* Nodes that hold all of a rank's bodies. Their bounds are as in dc_key_of: the lowest with its
 * sign turned, and the highest. */
typedef struct {
    int64_t count;
    dc_range bodies[DC_MOST_BOXES];
    uint64_t bounds[DC_MOST_BOXES][2][3];
} dc_cover;

/* A LET is the part of a tree that one other rank gets. This is one of its nodes. */
typedef struct __attribute__((aligned(16))) {
    uint64_t near[DC_MOST_BOXES / 64]; /* a bit for each of that rank's boxes that may open it */
    int32_t node, rank;
    int32_t place, inside; /* in the LET: its own, and its first child's or point's; or -1 */
} dc_let_entry;

typedef struct {
    int32_t nodes, points;
    int32_t near; /* the top of the tree, which all ranks get, is not enough for that one */
} dc_let_size;

typedef struct {
    int64_t node, point;
} dc_let_start;

/* Bodies in the input's order and the user's units. Arrays that are not needed are NULL. */
typedef struct {
    double *position, *velocity, *acceleration, *mass, *softening, *potential;
    double *step_tag; /* a tag without its index */
    int64_t first;    /* the index of the first */
    double common_softening, mass_unit;
} dc_body_columns;

/* The cutoff times Ewald's alpha. There the pairs have 4e-4 of Newton's force. */
#define DC_CUTOFF_WIDTHS 3.0

/* In a periodic cube the tree has only the short range, and a mesh the rest. All is 0 for open
 * boundaries. */
typedef struct {
    double side, cutoff; /* the second is below the first */
    double density;      /* the mean */
} dc_short_range;

typedef enum { DC_KEY_INDEX, DC_KEY_LOW, DC_KEY_HIGH } dc_key_word;

/* Each kernel does one thing for each of `count` items; tree_transfer.h, tree_steps.h and
 * tree_let.h say what. */
typedef struct {
    int64_t count;
    dc_precision precision;
    double theta, inverse_length, acceleration_unit, potential_unit;
    dc_key_space space;
    dc_short_range split;
    bool deep;   /* keys have both words */
    bool shared; /* other ranks have the bodies before and after these */
    bool spline; /* the softening's kernel; else Plummer's */

    const dc_tree_body *from;
    dc_tree_body *bodies;
    double *potential;
    int64_t body_count;
    dc_body_columns columns;

    uint64_t *keys[2];  /* the second is a sort's spare, and then holds the low words */
    uint32_t *order[2]; /* likewise, and then has a byte of kinship for each body */
    dc_key_word word;
    bool reordered; /* `order` is set already */
    void *scratch;
    int64_t scratch_bytes;

    dc_tree_node *nodes;
    dc_group *groups;
    void *points;
    int32_t node_count, node_room, group_room;
    void *walk_nodes; /* room for a copy of the nodes, which a GPU lays out for its walk */
    int level;
    int roots; /* a walk starts from so many nodes at the front */
    bool with_potential;
    int resting;  /* as in dc_evaluation */
    bool foreign; /* the nodes, or the bodies of `from`, have come from other ranks */

    int rank, ranks;
    const dc_key *borders;  /* the first key of each rank but the first */
    const dc_range *inputs; /* each rank's part of the input */
    int32_t *posted;        /* for each rank */
    int64_t holes;
    int64_t stride; /* samples are the bodies whose index is a multiple of it */
    void *samples;

    dc_cover *cover;
    int box_count; /* of each rank */
    int32_t top;   /* the number of nodes in the top of the tree, which has whole levels */
    dc_box *boxes; /* of all ranks */
    dc_let_entry *entries;
    int64_t entry_room;
    dc_let_size *sizes; /* for each rank */
    dc_let_start *starts;
    dc_tree_node *let_nodes;
    void *let_points;

    dc_tree_tally *tally;
} dc_tree_job;

// clang-format off
#define DC_TREE_STEPS(X) \
    X(load) X(count_away) X(unload) X(sample) X(route) X(post) X(receive) X(key) X(untie) \
    X(gather) X(kinship) X(enclose) X(opening_radius) X(faults) X(pick) X(cover) X(bound) \
    X(select) X(pack) X(join)
// clang-format on

/* Their items are the nodes of one level. */
#define DC_TREE_LEVEL_STEPS(X) X(split) X(multipoles)

#define DC_DECLARE_TREE_STEP(name) DC_DECLARE_KERNEL(tree_##name, dc_tree_job);
DC_TREE_STEPS(DC_DECLARE_TREE_STEP)
DC_TREE_LEVEL_STEPS(DC_DECLARE_TREE_STEP)

/* Puts the bounds of the bodies into the tally. */
DC_DECLARE_KERNEL(tree_extent, dc_tree_job);
/* Sorts the first of `keys` and of `order` by the keys, and keeps the order of equals. */
DC_DECLARE_KERNEL(tree_sort, dc_tree_job);
/* Adds the nodes' forces and potentials to the bodies of `count` groups. */
DC_DECLARE_KERNEL(tree_walk, dc_tree_job);

/* The scratch memory that tree_sort needs. This queues nothing, so it is run and not launched. */
typedef struct {
    int64_t count, *bytes;
} dc_sort_scratch_job;

DC_DECLARE_KERNEL(tree_sort_scratch, dc_sort_scratch_job);
