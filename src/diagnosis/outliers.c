#include "diagnosis/outliers.h"

#include "base/quantile.h"

#include <string.h>

/* A rate below this share of the typical one is an outlier. Sound cards of one model differ by a
 * tenth, and a slot or a cable at half its width must show. What crosses the sockets of a node, or
 * competes with its other work, differs by far more. */
#define CARD_SHARE 0.75
#define CABLE_SHARE 0.6
#define CPU_SHARE 0.4
#define WITHIN_NODE_SHARE 0.3

/* A latency is an outlier only if it exceeds both limits: cores that share a cache are several
 * times closer than others. */
#define LATENCY_FACTOR 3.0
#define LATENCY_MARGIN 5e-6

typedef struct {
    const dc_reading *own, *next;
} subject;

static subject subject_at(const dc_reading *all, int ranks, int rank) {
    return (subject){&all[rank], &all[(rank + 1) % ranks]};
}

static bool within_node(subject link) {
    return link.own->node == link.next->node;
}

/* The speed of a shared card or core depends on time slicing, so it is not compared. */
static bool is_comparable(subject subject, dc_measure measure) {
    return subject.own->value[measure] > 0 && !subject.own->shared &&
           !(dc_measures_link(measure) && subject.next->shared);
}

static bool same_model(const dc_reading *a, const dc_reading *b) {
    return a->card == b->card && !strcmp(a->model, b->model);
}

static bool alike(subject a, subject b, dc_measure measure) {
    if (dc_measures_link(measure))
        return within_node(a) == within_node(b) && a.own->route == b.own->route &&
               ((same_model(a.own, b.own) && same_model(a.next, b.next)) ||
                (same_model(a.own, b.next) && same_model(a.next, b.own)));
    return same_model(a.own, b.own) &&
           (a.own->card ||
            (a.own->threads == b.own->threads && a.own->ranks_on_node == b.own->ranks_on_node));
}

static double least_share(subject subject, dc_measure measure) {
    if (measure == DC_BANDWIDTH)
        return within_node(subject) ? WITHIN_NODE_SHARE : CABLE_SHARE;
    if (!subject.own->card)
        return CPU_SHARE;
    return measure == DC_ARITHMETIC || measure == DC_MEMORY_RATE ? CARD_SHARE : CABLE_SHARE;
}

/* Takes the better of two middle values, so that slow ones show even if they are half of all. */
static double better_median(double *values, int count, bool lower_is_better) {
    return dc_select(values, count, lower_is_better ? (count - 1) / 2 : count / 2);
}

dc_verdict dc_find_outliers(const dc_reading *all, int ranks, int rank, dc_measure measure,
                            double *scratch) {
    const subject tested = subject_at(all, ranks, rank);
    dc_verdict verdict = {0};
    if (!is_comparable(tested, measure))
        return verdict;
    for (int peer = 0; peer < ranks; peer++) {
        subject other = subject_at(all, ranks, peer);
        if (is_comparable(other, measure) && alike(tested, other, measure))
            scratch[verdict.peers++] = other.own->value[measure];
    }
    double value = tested.own->value[measure];
    verdict.typical = better_median(scratch, verdict.peers, measure == DC_LATENCY);
    verdict.outlier =
        measure == DC_LATENCY
            ? value > LATENCY_FACTOR * verdict.typical && value > verdict.typical + LATENCY_MARGIN
            : value < least_share(tested, measure) * verdict.typical;
    return verdict;
}

int dc_plan_turns(const dc_reading *all, int ranks, int *turns, bool *scratch) {
    bool *busy = scratch; /* by node */
    int left = 0, turn = 0;
    for (int rank = 0; rank < ranks; rank++) {
        turns[rank] = -1;
        left += dc_has_link(ranks, rank);
    }
    for (; left; turn++) {
        memset(busy, 0, (size_t)ranks * sizeof *busy);
        for (int rank = 0; rank < ranks; rank++) {
            subject link = subject_at(all, ranks, rank);
            if (!dc_has_link(ranks, rank) || turns[rank] >= 0 || busy[link.own->node] ||
                busy[link.next->node])
                continue;
            busy[link.own->node] = busy[link.next->node] = true;
            turns[rank] = turn;
            left--;
        }
    }
    return turn;
}
