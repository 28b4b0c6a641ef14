/* A warp walks the tree for one group. Its lanes first judge 32 cells at a time, and list the
 * sources in shared memory; then each lane sums a batch of those for its own body. */
#include "kernels/launch.h"
#include "kernels/tree.h"

namespace {

template <class T> __device__ __forceinline__ T mul_add(T a, T b, T c) {
    return fma(a, b, c);
}

template <class T> __device__ __forceinline__ T larger(T a, T b) {
    return fmax(a, b);
}

__device__ __forceinline__ float inverse_sqrt(float x) {
    return rsqrtf(x);
}

__device__ __forceinline__ double inverse_sqrt(double x) {
    return rsqrt(x);
}

} // namespace

#include "backend/tree_walk.h"

namespace {

constexpr int WARPS = 4;

/* An entry is the children of one opened cell. Four are judged at once while there is room for all
 * that they may open; then one, which lets the stack grow by 7 for each level at most. */
constexpr int STACK = 640, ROOMY = STACK - 7 * DC_TREE_LEVELS - 32;

template <class T> struct alignas(16) Source { T real[DC_SOURCE_REALS]; };
template <class T> struct alignas(16) Point { T real[4]; };
template <class T> struct alignas(2 * sizeof(T)) PointRest {
    T softening2;
    int lane; /* that of the body itself, if it is in the group */
};

template <class T> struct Lists {
    Source<T> sources[32];
    Point<T> points[32 + DC_LEAF_BODIES];
    PointRest<T> rests[32 + DC_LEAF_BODIES];
    int accepted[64];
    unsigned stack[STACK];
};

template <class T> struct Walk {
    const dc_tree_job &job;
    Lists<T> &lists;
    dc_group group;
    int lane;
    T target[4];
    double sum[4];
    int top, accepted, listed; /* in the lists */
    int cells, points;         /* so far */

    __device__ __forceinline__ int before(unsigned lanes) const {
        return __popc(lanes & ((1U << lane) - 1));
    }

    __device__ __forceinline__ void keep(const T (&part)[4]) {
#pragma unroll
        for (int c = 0; c < 4; c++)
            sum[c] += part[c];
    }

    /* Takes the newest `count` of the accepted cells. */
    __device__ __forceinline__ void meet_cells(int count) {
        __syncwarp();
        accepted -= count;
        cells += count;
        if (lane < count) {
            const dc_cell &cell = job.cells[lists.accepted[accepted + lane]];
            Source<T> source;
#pragma unroll
            for (int axis = 0; axis < 3; axis++)
                source.real[axis] = T(cell.centre[axis] - group.box.centre[axis]);
            source.real[DC_POINT_MASS] = T(cell.mass);
            source.real[DC_POINT_SOFTENING2] = T(cell.softening2);
#pragma unroll
            for (int k = 0; k < 6; k++)
                source.real[DC_SOURCE_MOMENT + k] = T(cell.moment[k]);
            source.real[DC_SOURCE_TRACE] =
                T(1.5 * (cell.moment[0] + cell.moment[1] + cell.moment[2]));
            lists.sources[lane] = source;
        }
        __syncwarp();
        T part[4] = {};
#pragma unroll 4
        for (int i = 0; i < count; i++) {
            const Source<T> source = lists.sources[i];
            dc_pull_cell(target, source.real, part);
        }
        keep(part);
    }

    __device__ __forceinline__ void meet_points() {
        __syncwarp();
        T part[4] = {};
#pragma unroll 4
        for (int i = 0; i < listed; i++) {
            const Point<T> point = lists.points[i];
            const PointRest<T> rest = lists.rests[i];
            const T source[] = {point.real[0], point.real[1], point.real[2], point.real[3],
                                rest.softening2};
            T gap[3];
            const T y = inverse_sqrt(dc_reach(target, source, gap));
            dc_pull_point(gap, source[DC_POINT_MASS], rest.lane == lane ? T(0) : y, part);
        }
        keep(part);
        points += listed;
        listed = 0;
        __syncwarp();
    }

    __device__ __forceinline__ void list_points(int first, int count, const T (&shift)[3]) {
        T point[DC_POINT_REALS] = {};
        if (lane < count) {
            const T *stored =
                static_cast<const T *>(job.points) + int64_t(first + lane) * DC_POINT_REALS;
#pragma unroll
            for (int k = 0; k < DC_POINT_REALS; k++)
                point[k] = __ldg(stored + k);
        }
        const unsigned massive = __ballot_sync(~0U, point[DC_POINT_MASS] != 0);
        if (massive >> lane & 1) {
            const int at = listed + before(massive);
            lists.points[at] = {{point[0] + shift[0], point[1] + shift[1], point[2] + shift[2],
                                 point[DC_POINT_MASS]}};
            lists.rests[at] = {point[DC_POINT_SOFTENING2],
                               job.foreign ? -1 : first + lane - group.first};
        }
        listed += __popc(massive);
        if (listed >= 32)
            meet_points();
    }

    /* `index` is this lane's cell, or -1. */
    __device__ __forceinline__ void judge(int index) {
        dc_cell cell = {};
        if (index >= 0) {
            const dc_cell &stored = job.cells[index];
            cell = {{stored.centre[0], stored.centre[1], stored.centre[2]},
                    stored.opening2,
                    stored.child,
                    stored.children,
                    stored.first,
                    stored.count,
                    stored.mass};
        }
        const bool counts = cell.mass != 0,
                   open = counts && dc_must_open(&cell, &group, job.foreign);
        const unsigned far = __ballot_sync(~0U, counts && !open);
        const unsigned inner = __ballot_sync(~0U, open && cell.children);
        unsigned leaves = __ballot_sync(~0U, open && !cell.children);
        if (far >> lane & 1)
            lists.accepted[accepted + before(far)] = index;
        if (inner >> lane & 1)
            lists.stack[top + before(inner)] = unsigned(cell.child) << 3 | (cell.children - 1);
        accepted += __popc(far);
        top += __popc(inner);
        T own_shift[3];
#pragma unroll
        for (int axis = 0; axis < 3; axis++)
            own_shift[axis] = T(cell.centre[axis] - group.box.centre[axis]);
        for (; leaves; leaves &= leaves - 1) {
            const int from = __ffs(leaves) - 1;
            const T shift[] = {__shfl_sync(~0U, own_shift[0], from),
                               __shfl_sync(~0U, own_shift[1], from),
                               __shfl_sync(~0U, own_shift[2], from)};
            list_points(__shfl_sync(~0U, cell.first, from), __shfl_sync(~0U, cell.count, from),
                        shift);
        }
        if (accepted >= 32)
            meet_cells(32);
    }

    __device__ __forceinline__ void run() {
        for (int root = 0; root < job.roots || top;) {
            int index = root + lane < job.roots ? root + lane : -1;
            if (top) {
                __syncwarp();
                const int taken = top < ROOMY ? min(top, 4) : 1;
                top -= taken;
                const unsigned entry = lane / 8 < taken ? lists.stack[top + lane / 8] : 0;
                index =
                    lane / 8 < taken && lane % 8 <= (entry & 7) ? int(entry >> 3) + lane % 8 : -1;
                __syncwarp();
            } else {
                root += 32;
            }
            judge(index);
        }
        meet_cells(accepted);
        meet_points();
    }
};

template <class T>
__global__ void __launch_bounds__(32 * WARPS) tree_walk(const __grid_constant__ dc_tree_job job) {
    __shared__ Lists<T> lists[WARPS];
    const int64_t index = int64_t(blockIdx.x) * WARPS + threadIdx.x / 32;
    if (index >= job.count)
        return;
    Walk<T> walk = {job, lists[threadIdx.x / 32], job.groups[index], int(threadIdx.x % 32)};
    const dc_group &group = walk.group;
    const int64_t at = group.first + (walk.lane < group.count ? walk.lane : 0);
#pragma unroll
    for (int axis = 0; axis < 3; axis++)
        walk.target[axis] =
            T(job.bodies[at].position[axis] * job.inverse_length - group.box.centre[axis]);
    walk.target[3] = T(job.bodies[at].softening2);
    walk.run();
    const uint64_t cost = dc_cost_of(&group, walk.cells, walk.points);
    if (walk.lane < group.count)
        dc_add_walk(&job, at, walk.sum, cost);
    if (walk.lane == 0) {
        using Word = unsigned long long;
        atomicAdd(reinterpret_cast<Word *>(&job.tally->interactions),
                  Word(walk.cells + walk.points) * group.count);
        atomicAdd(reinterpret_cast<Word *>(&job.tally->cost), Word(cost) * group.count);
    }
}

} // namespace

void dc_gpu_tree_walk(dc_device *device, dc_stream stream, const dc_tree_job *job) {
    if (!job->count)
        return;
    const auto kernel = job->precision == DC_SINGLE ? tree_walk<float> : tree_walk<double>;
    kernel<<<dc_ceil_div(job->count, WARPS), 32 * WARPS, 0, dc_cuda_stream(device, stream)>>>(*job);
    dc_cuda_ok(device, cudaGetLastError(), "launching the walk of the tree");
}
