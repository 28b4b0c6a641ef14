/* Classical scaling: the first eigenvectors of B = -J D² J / 2, where J centres. For a centred
 * table B is X Xᵀ. Subspace iteration needs only its products with a few vectors. */
#include "host/blas.h"
#include "io/random.h"
#include "learn/mds.h"
#include "mpi/agree.h"

/* More vectors than axes make it converge sooner, and leave room for negative eigenvalues. */
enum { SPARE_VECTORS = 10, MOST_VECTORS = DC_MOST_MAP_AXES + SPARE_VECTORS, PRODUCTS = 24 };

static int64_t vector_count(const dc_mds *mds) {
    return dc_min(mds->axes + SPARE_VECTORS, mds->given.rows);
}

int64_t dc_mds_start_bytes(const dc_mds *mds) {
    return DC_DOUBLES(vector_count(mds) * (3 * mds->given.rows + mds->given.columns));
}

typedef struct {
    dc_mds *mds;
    int64_t count, points;
    dc_twin vectors, share; /* each vector is a row */
    double *between, *products;
} subspace;

static void centre(double *vectors, int64_t count, int64_t points) {
    for (double *vector = vectors; vector < vectors + count * points; vector += points) {
        double sum = 0;
        for (int64_t i = 0; i < points; i++)
            sum += vector[i];
        for (int64_t i = 0; i < points; i++)
            vector[i] -= sum / (double)points;
    }
}

/* The vectors must be centred. */
static dc_status multiply(subspace *space) {
    const dc_mds *mds = space->mds;
    dc_device *device = mds->learner->device;
    const int64_t count = space->count, points = space->points, columns = mds->given.columns;
    const dc_range own = mds->own;
    dc_twin_send(device, space->vectors, DC_DOUBLES(count * points));
    if (!mds->of_matrix)
        dc_gemm(device, 0, count, columns, points, space->vectors.device, mds->on_device,
                space->between);
    if (own.count)
        dc_gemm(device, DC_TRANSPOSE_B, count, own.count, columns,
                mds->of_matrix ? space->vectors.device : space->between,
                mds->on_device + (own.first - mds->given.own.first) * columns, space->share.device);
    dc_twin_fetch(device, space->share, DC_DOUBLES(count * own.count));
    DC_TRY(dc_agree_on_device(mds->learner->team, device));
    memset(space->products, 0, (size_t)DC_DOUBLES(count * points));
    for (int64_t i = 0; i < count * own.count; i++)
        space->products[i / own.count * points + own.first + i % own.count] =
            ((const double *)space->share.host)[i] * (mds->of_matrix ? -0.5 : 1);
    dc_team_allgather_in_place(mds->learner->team, space->products, DC_DOUBLES(count * points));
    centre(space->products, count, points);
    return DC_OK;
}

/* The best vectors within the subspace. Each gets its largest value positive, as in pca. */
static int place_points(const subspace *space, const dc_blas *lapack) {
    const dc_mds *mds = space->mds;
    const int count = (int)space->count, axes = (int)dc_min(mds->axes, count);
    const double *vectors = space->vectors.host;
    double within[MOST_VECTORS * MOST_VECTORS], values[MOST_VECTORS],
        mixes[MOST_VECTORS * MOST_VECTORS];
    lapack->multiply(&(dc_array_job){DC_DOUBLE, count, count, vectors, space->products, within,
                                     .depth = space->points, .b_transposed = true},
                     (dc_range){0, count}, (dc_range){0, count});
    const int code = lapack->eigen(within, count, axes, values, mixes);
    for (int axis = 0; axis < axes && !code; axis++) {
        double *places = mds->map + axis * space->points, largest = 0;
        for (int64_t i = 0; i < space->points; i++) {
            for (int k = 0; k < count; k++)
                places[i] += mixes[(axes - 1 - axis) * count + k] * vectors[k * space->points + i];
            largest = fabs(places[i]) > (1 + 1e-8) * fabs(largest) ? places[i] : largest;
        }
        for (int64_t i = 0; i < space->points; i++)
            places[i] *= copysign(sqrt(fabs(values[axes - 1 - axis])), largest);
    }
    return code;
}

static dc_status iterate(subspace *space, const dc_blas *lapack) {
    dc_team *team = space->mds->learner->team;
    const int64_t values = space->count * space->points;
    int code = 0;
    for (int64_t i = 0; i < values; i++)
        space->products[i] = dc_random_uniform(&(dc_random){0, UINT64_MAX - (uint64_t)i}) - 0.5;
    for (int product = 0; product < PRODUCTS; product++) {
        /* Where B has a low rank, the spare vectors are arbitrary, and ranks must not differ on
         * them. */
        if (!team->rank)
            code |= lapack->orthonormalise(space->products, (int)space->count, (int)space->points);
        dc_team_broadcast(team, 0, space->products, DC_DOUBLES(values));
        centre(memcpy(space->vectors.host, space->products, (size_t)DC_DOUBLES(values)),
               space->count, space->points);
        DC_TRY(multiply(space));
    }
    if (!team->rank && (code || (code = place_points(space, lapack))))
        dc_error_set(&team->error, DC_FAILED, "LAPACK failed with code %d", code);
    dc_team_broadcast(team, 0, space->mds->map, DC_DOUBLES(space->mds->axes * space->points));
    return dc_team_agree(team);
}

dc_status dc_mds_start(dc_mds *mds) {
    dc_team *team = mds->learner->team;
    dc_device *device = mds->learner->device;
    const dc_device_mark mark = dc_device_now(device);
    const int64_t count = vector_count(mds), points = mds->given.rows;
    DC_SCOPED_ARENA(arena);
    subspace space = {
        mds,
        count,
        points,
        dc_twin_create(device, DC_DOUBLES(count * points)),
        dc_twin_create(device, DC_DOUBLES(count * mds->own.count)),
        dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(count * mds->given.columns)),
        dc_arena_alloc(&arena, count * points, sizeof(double), &team->error)};
    const dc_blas *lapack = dc_load_blas(1, &team->error);
    if (!dc_agree_on_device(team, device))
        iterate(&space, lapack);
    dc_device_release(device, mark);
    return team->error.status;
}
