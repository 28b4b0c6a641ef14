#include "mesh/assign.h"

#include "mesh/route.h"

#include <omp.h>
#include <string.h>

enum { POINTS_AT_ONCE = 1 << 18, SUM_BITS = 61 };

/* Its coordinates are in cells, and its weight in the integers' unit. */
typedef struct {
    double x[3], weight;
} point;

typedef struct {
    const dc_mesh *mesh;
    int order;
    int *owner; /* of each plane */
    point *points;
} batch;

/* It touches the mesh points floor(x), floor(x) - 1 and so on. */
static int64_t touched(const batch *batch, double x, int step) {
    return ((int64_t)x - step) % batch->mesh->size;
}

/* The recurrence of Cox and de Boor. */
static void spline_weights(int order, double fraction, double weights[DC_HIGHEST_SPLINE_ORDER]) {
    weights[0] = 1;
    for (int degree = 1; degree < order; degree++) {
        const double share = 1.0 / degree;
        weights[degree] = 0;
        for (int i = degree; i > 0; i--)
            weights[i] = share * ((fraction + i) * weights[i] +
                                  (degree + 1 - fraction - i) * weights[i - 1]);
        weights[0] *= share * fraction;
    }
}

static int owners_of(const void *context, int64_t item, int *ranks) {
    const batch *batch = context;
    int count = 0;
    for (int step = 0; step < batch->order && step < batch->mesh->size; step++) {
        const int rank = batch->owner[touched(batch, batch->points[item].x[0], step)];
        if (!count || (rank != ranks[count - 1] && rank != ranks[0]))
            ranks[count++] = rank;
    }
    return count;
}

static void deposit(const batch *batch, const point *point, dc_range planes, int64_t *sums) {
    const dc_mesh *mesh = batch->mesh;
    const int order = batch->order;
    int64_t at[3][DC_HIGHEST_SPLINE_ORDER];
    double weights[3][DC_HIGHEST_SPLINE_ORDER];
    bool any = false;
    for (int axis = 0; axis < 3; axis++) {
        int64_t index = touched(batch, point->x[axis], 0);
        for (int i = 0; i < order; i++, index = (index ? index : mesh->size) - 1) {
            at[axis][i] = index;
            any |= dc_range_holds(planes, index);
        }
        if (!any)
            return;
        spline_weights(order, point->x[axis] - floor(point->x[axis]), weights[axis]);
    }
    for (int i = 0; i < order; i++)
        for (int j = 0; j < order && dc_range_holds(planes, at[0][i]); j++) {
            int64_t *row =
                sums + ((at[0][i] - mesh->planes.first) * mesh->size + at[1][j]) * mesh->size;
            const double weight = point->weight * weights[0][i] * weights[1][j];
            for (int k = 0; k < order; k++)
                row[at[2][k]] += llrint(weight * weights[2][k]);
        }
}

/* Each thread has planes of its own. */
static dc_status add_batch(const batch *batch, int64_t count, int64_t *sums) {
    DC_SCOPED_ARENA(arena);
    dc_route route;
    DC_TRY(dc_route_plan(batch->mesh->team, &route, count, owners_of, batch, &arena));
    const point *points = dc_route_deliver(&route, sizeof *points, batch->points, &arena);
    if (!points)
        return batch->mesh->team->error.status;
#pragma omp parallel
    {
        const dc_range planes =
            dc_split_range(batch->mesh->planes, omp_get_num_threads(), omp_get_thread_num());
        for (int64_t i = 0; i < route.received; i++)
            deposit(batch, &points[i], planes, sums);
    }
    return DC_OK;
}

/* The power of two that brings the sum of all magnitudes below 2^SUM_BITS. */
static int scaling_exponent(dc_team *team, const dc_assignment *assignment) {
    dc_exact_sum sum = {0};
    for (int64_t i = 0; i < assignment->count; i++)
        dc_sum_add(&sum, fabs(assignment->weight[i]));
    dc_team_sum_exactly(team, &sum, 1);
    int exponent;
    frexp(dc_sum_value(&sum), &exponent);
    return SUM_BITS - exponent;
}

dc_status dc_mesh_assign(dc_mesh *mesh, const dc_assignment *assignment) {
    DC_SCOPED_ARENA(arena);
    dc_team *team = mesh->team;
    const int64_t size = mesh->size,
                  most = dc_team_allreduce_integer(team, DC_MAX, assignment->count);
    batch batch = {mesh, assignment->order};
    batch.owner = dc_arena_alloc(&arena, size, sizeof *batch.owner, &team->error);
    batch.points =
        dc_arena_alloc(&arena, dc_min(most, POINTS_AT_ONCE), sizeof(point), &team->error);
    DC_TRY(dc_team_agree(team));
    for (int rank = 0, plane = 0; rank < team->size; rank++)
        while (plane < dc_range_end(dc_split(size, team->size, rank)))
            batch.owner[plane++] = rank;
    const int exponent = scaling_exponent(team, assignment);
    /* It centres the spline, and whole boxes keep the touched points above 0. */
    const double offset =
        assignment->shift + batch.order / 2.0 + (double)(size * dc_ceil_div(batch.order, size));
    int64_t *sums = memset(mesh->spare, 0, (size_t)dc_mesh_modes(mesh) * sizeof *mesh->spare);
    for (int64_t first = 0; first < most; first += POINTS_AT_ONCE) {
        const int64_t count = dc_max(0, dc_min(POINTS_AT_ONCE, assignment->count - first));
#pragma omp parallel for
        for (int64_t i = 0; i < count; i++) {
            const double *x = assignment->position + 3 * (first + i);
            for (int axis = 0; axis < 3; axis++)
                batch.points[i].x[axis] = x[axis] / assignment->side * (double)size + offset;
            batch.points[i].weight = ldexp(assignment->weight[first + i], exponent);
        }
        DC_TRY(add_batch(&batch, count, sums));
    }
#pragma omp parallel for
    for (int64_t row = 0; row < dc_mesh_rows(mesh); row++)
        for (int64_t z = 0; z < size; z++)
            mesh->values[2 * row * mesh->depth + z] =
                ldexp((double)sums[row * size + z], -exponent);
    return DC_OK;
}

int64_t dc_assignment_bytes(int64_t count, int order) {
    return dc_min(count, POINTS_AT_ONCE) * (int64_t)sizeof(point) * (1 + 2 * order);
}

double dc_assignment_window(int order, int64_t wave, int64_t size) {
    const double phase = M_PI * (double)wave / (double)size;
    return wave ? pow(sin(phase) / phase, order) : 1;
}
