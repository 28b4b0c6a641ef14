/* A warp walks the tree for one group. Its lanes first apply the opening criterion to 32 nodes at a
 * time, and list the sources in shared memory. Then they sum a batch of those. A lane holds several
 * of the group's bodies and takes only a share of the batch, so that one read of a source serves
 * several sums. In a periodic box the warp walks once for each image of the group that has sources
 * within the cutoff, and has no use for the local expansion. */
#include "kernels/items.cuh"
#include "kernels/particles/tree_local.h"
#include "kernels/particles/tree_split.h"

namespace {

constexpr int WARPS = 2;

/* An entry is the children of one opened node. Four are tested at once while there is room for all
 * that they may open; then one, which lets the stack grow by 7 for each level at most. */
constexpr int STACK = 640, ROOMY = STACK - 7 * DC_TREE_LEVELS - 32;

/* After so many batches, the sums go on in double. */
constexpr int BATCHES = 16;

template <class T> struct alignas(16) Source { T real[DC_SOURCE_REALS]; };
template <class T> struct alignas(16) Point { T real[4]; };
template <class T> struct Cutoff { T real[DC_CUTOFF_REALS]; };

/* What the walk needs of a node, in its precision. Each 16 bytes of it lie in an array of their
 * own, so the lanes that visit siblings read from one line of the cache. */
template <class T> struct alignas(16) WalkNode {
    double centre[3];
    T opening2, real[DC_SOURCE_REALS - 3];
    float far2;
    int first, count;
    unsigned entry; /* for the stack */
};

constexpr unsigned LEAF = ~0U;
template <class T> constexpr int PIECES = sizeof(WalkNode<T>) / sizeof(int4);
static_assert(sizeof(WalkNode<double>) <= sizeof(dc_tree_node));

template <class T> __device__ __forceinline__ void lay_out_node(const dc_tree_job *job, int64_t i) {
    const dc_tree_node node = job->nodes[i];
    WalkNode<T> made = {{node.centre[0], node.centre[1], node.centre[2]},
                        T(node.opening2),
                        {T(node.mass), T(node.softening2)},
                        node.far2,
                        node.first,
                        node.count,
                        node.children ? unsigned(node.child) << 3 | (node.children - 1) : LEAF};
    T *moment = made.real + DC_SOURCE_MOMENT - 3;
#pragma unroll
    for (int k = 0; k < 6; k++)
        moment[k] = T(DC_MOMENT_FACTOR) * T(node.moment[k]);
    made.real[DC_SOURCE_TRACE - 3] = (moment[0] + moment[1] + moment[2]) / 2;
    int4 pieces[PIECES<T>];
    memcpy(pieces, &made, sizeof made);
#pragma unroll
    for (int k = 0; k < PIECES<T>; k++)
        static_cast<int4 *>(job->walk_nodes)[k * int64_t(job->node_count) + i] = pieces[k];
}

template <class T>
__device__ __forceinline__ WalkNode<T> load_node(const dc_tree_job &job, int index) {
    int4 pieces[PIECES<T>];
#pragma unroll
    for (int k = 0; k < PIECES<T>; k++)
        pieces[k] =
            __ldg(static_cast<const int4 *>(job.walk_nodes) + k * int64_t(job.node_count) + index);
    WalkNode<T> node;
    memcpy(&node, pieces, sizeof node);
    return node;
}

template <class T, bool PERIODIC> struct Lists {
    static constexpr int POINTS = 32 + (PERIODIC ? 32 : DC_LEAF_BODIES);
    Source<T> sources[64];
    Point<T> points[POINTS];
    T softenings[POINTS];
    unsigned stack[STACK];
    double sums[4][32];
    dc_group group;
    alignas(16) T shape[DC_GROUP_REALS];
};

/* The lanes form HELD subwarps, each of which holds all bodies. */
template <class T, int HELD, int SUMS, bool SPLINE, bool PERIODIC> struct Walk {
    static constexpr int SUBWARP = 32 / HELD;

    const dc_tree_job &job;
    const Cutoff<T> &cutoff;
    Lists<T, PERIODIC> &lists;
    int lane;
    T targets[HELD][4], parts[HELD][4];
    int top, accepted, listed; /* in the lists */
    int batches;               /* in `parts` */
    int nodes, points, far;    /* so far */
    T local[DC_LOCAL_REALS];   /* of the far nodes that this lane has seen */
    T radius, most_softening2;
    bool home; /* the group is at its own place, in its own rank's tree */

    /* Whether the nodes hold none of the group's bodies. */
    __device__ __forceinline__ bool apart() const {
        return PERIODIC ? !home : job.foreign;
    }

    __device__ __forceinline__ bool in_range(const T *shift) const {
        return !PERIODIC || dc_is_near(shift, lists.shape, cutoff.real[DC_CUTOFF2]);
    }

    /* Whether the source is beyond the spline's reach for all of this lane's targets, as most are.
     */
    __device__ __forceinline__ bool is_clear(const T *source) const {
        T least = INFINITY;
#pragma unroll
        for (int k = 0; k < HELD; k++) {
            T gap[3];
            least = min(least, dc_gap2(targets[k], source, gap));
        }
        return least > dc_spline_reach2(max(most_softening2, source[DC_POINT_SOFTENING2]));
    }

    __device__ __forceinline__ int before(unsigned lanes) const {
        return __popc(lanes & ((1U << lane) - 1));
    }

    /* The place in the group of this lane's target `k`. The first is the lane's own number. */
    __device__ __forceinline__ int held(int k) const {
        return lane ^ k * SUBWARP;
    }

    __device__ __forceinline__ void keep() {
#pragma unroll
        for (int c = 0; c < SUMS; c++) {
            T sum = parts[0][c];
            parts[0][c] = 0;
#pragma unroll
            for (int k = 1; k < HELD; k++) {
                sum += __shfl_xor_sync(~0U, parts[k][c], k * SUBWARP);
                parts[k][c] = 0;
            }
            lists.sums[c][lane] += sum;
        }
        batches = 0;
    }

    __device__ __forceinline__ void end_batch() {
        __syncwarp();
        if (++batches == BATCHES)
            keep();
    }

    /* Takes the newest `count` of the accepted nodes. */
    __device__ __forceinline__ void meet_nodes(int count) {
        __syncwarp();
        accepted -= count;
        nodes += count;
#pragma unroll(SPLINE || PERIODIC ? 1 : 8 / HELD)
        for (int i = lane / SUBWARP; i < count; i += HELD) {
            const Source<T> source = lists.sources[accepted + i];
            if (PERIODIC && SPLINE && is_clear(source.real)) {
#pragma unroll
                for (int k = 0; k < HELD; k++)
                    dc_pull_split_node(cutoff.real, targets[k], source.real, DC_UNSOFTENED,
                                       parts[k]);
                continue;
            }
#pragma unroll
            for (int k = 0; k < HELD; k++)
                if constexpr (PERIODIC)
                    dc_pull_split_node(cutoff.real, targets[k], source.real, SPLINE, parts[k]);
                else if constexpr (SPLINE)
                    dc_pull_spline_node(targets[k], source.real, parts[k]);
                else
                    dc_pull_node(targets[k], source.real, parts[k]);
        }
        end_batch();
    }

    /* With OWN, the list is the group itself, in its order. */
    template <bool OWN> __device__ __forceinline__ void meet_points() {
        __syncwarp();
#pragma unroll(OWN || SPLINE ? 1 : 2)
        for (int i = lane / SUBWARP; i < listed; i += HELD) {
            const Point<T> point = lists.points[i];
            const T source[] = {point.real[0], point.real[1], point.real[2], point.real[3],
                                lists.softenings[i]};
            if (PERIODIC && SPLINE && !OWN && is_clear(source)) {
#pragma unroll
                for (int k = 0; k < HELD; k++) {
                    T gap[3], shape[DC_SHAPES], squares[2];
                    const T y =
                        dc_reach_split(targets[k], source, DC_UNSOFTENED, gap, shape, squares);
                    dc_pull_split_point(cutoff.real, gap, squares[0], source[DC_POINT_MASS], y,
                                        shape, parts[k]);
                }
                continue;
            }
#pragma unroll
            for (int k = 0; k < HELD; k++) {
                T gap[3], shape[DC_SHAPES], squares[2];
                const T y = PERIODIC
                                ? dc_reach_split(targets[k], source, SPLINE, gap, shape, squares)
                            : SPLINE ? dc_reach_spline(targets[k], source, gap, shape)
                                     : inverse_sqrt(dc_reach(targets[k], source, gap));
                const bool idle = OWN && (i == held(k) || source[DC_POINT_MASS] == 0);
                if constexpr (PERIODIC)
                    dc_pull_split_point(cutoff.real, gap, squares[0],
                                        idle ? T(0) : source[DC_POINT_MASS], idle ? T(0) : y, shape,
                                        parts[k]);
                else if constexpr (SPLINE)
                    dc_pull_spline_point(gap, source[DC_POINT_MASS], idle ? T(0) : y, shape,
                                         parts[k]);
                else
                    dc_pull_point(gap, source[DC_POINT_MASS], idle ? T(0) : y, parts[k]);
            }
        }
        listed = 0;
        end_batch();
    }

    __device__ __forceinline__ void meet_own(T mass) {
        lists.points[lane] = {{targets[0][0], targets[0][1], targets[0][2], mass}};
        lists.softenings[lane] = targets[0][3];
        listed = lists.group.count;
        points += __popc(__ballot_sync(~0U, lane < listed && mass != 0));
        meet_points<true>();
    }

    /* Each lane that has `any` brings a body of a leaf at that shift. */
    __device__ __forceinline__ void list_points(bool any, int body, const T (&shift)[3]) {
        T point[DC_POINT_REALS] = {};
        if (any && (apart() || unsigned(body - lists.group.first) >= unsigned(lists.group.count))) {
            const T *stored = static_cast<const T *>(job.points) + int64_t(body) * DC_POINT_REALS;
#pragma unroll
            for (int k = 0; k < DC_POINT_REALS; k++)
                point[k] = __ldg(stored + k);
        }
        const T place[] = {point[0] + shift[0], point[1] + shift[1], point[2] + shift[2]};
        const unsigned massive = __ballot_sync(~0U, point[DC_POINT_MASS] != 0 && in_range(place));
        if (massive >> lane & 1) {
            const int at = listed + before(massive);
            lists.points[at] = {{place[0], place[1], place[2], point[DC_POINT_MASS]}};
            lists.softenings[at] = point[DC_POINT_SOFTENING2];
        }
        listed += __popc(massive);
        points += __popc(massive);
        if (listed >= 32)
            meet_points<false>();
    }

    /* Lists the bodies of the lanes' leaves, one leaf at a time. */
    __device__ __forceinline__ void list_leaves(unsigned leaves, int first, int count,
                                                const T *shift) {
        for (; leaves; leaves &= leaves - 1) {
            const int from = __ffs(leaves) - 1;
            const T its[] = {__shfl_sync(~0U, shift[0], from), __shfl_sync(~0U, shift[1], from),
                             __shfl_sync(~0U, shift[2], from)};
            list_points(lane < __shfl_sync(~0U, count, from), __shfl_sync(~0U, first, from) + lane,
                        its);
        }
    }

    /* The same, 32 bodies at a time, for a walk that opens most leaves. */
    __device__ __forceinline__ void list_leaves_together(unsigned leaves, int first, int count,
                                                         const T *shift) {
        if (!leaves)
            return;
        const int own = leaves >> lane & 1 ? count : 0;
        int end = own; /* of this lane's bodies, among all */
        for (int step = 1; step < 32; step *= 2) {
            const int earlier = __shfl_up_sync(~0U, end, step);
            end += lane >= step ? earlier : 0;
        }
        const int total = __shfl_sync(~0U, end, 31), to_body = first - (end - own);
        for (int slot = lane; slot - lane < total; slot += 32) {
            int from = 0;
            for (int step = 16; step; step /= 2)
                from += __shfl_sync(~0U, end, from + step - 1) <= slot ? step : 0;
            const T its[] = {__shfl_sync(~0U, shift[0], from), __shfl_sync(~0U, shift[1], from),
                             __shfl_sync(~0U, shift[2], from)};
            list_points(slot < total, __shfl_sync(~0U, to_body, from) + slot, its);
        }
    }

    /* `index` is this lane's node, or -1. */
    __device__ __forceinline__ void visit(int index) {
        const WalkNode<T> node = load_node<T>(job, max(index, 0));
        Source<T> source;
        T *own_shift = source.real;
#pragma unroll
        for (int k = 0; k < DC_SOURCE_REALS; k++)
            source.real[k] =
                k < 3 ? T(node.centre[k] - lists.group.box.centre[k]) : node.real[k - 3];
        const bool counts = index >= 0 && source.real[DC_POINT_MASS] != 0;
        const bool open = dc_is_near(own_shift, lists.shape, node.opening2) ||
                          (!apart() && dc_holds_own(node.first, node.count, &lists.group));
        const bool is_far = !PERIODIC && counts && !open &&
                            dc_is_far(own_shift, lists.shape, source.real[DC_POINT_SOFTENING2],
                                      T(node.far2), SPLINE);
        const unsigned near = __ballot_sync(~0U, counts && !open && !is_far && in_range(own_shift));
        const unsigned inner = __ballot_sync(~0U, counts && open && node.entry != LEAF);
        const unsigned leaves = __ballot_sync(~0U, counts && open && node.entry == LEAF);
        if (near >> lane & 1)
            lists.sources[accepted + before(near)] = source;
        if (is_far) {
            const T softening2 =
                max(source.real[DC_POINT_SOFTENING2], lists.shape[DC_GROUP_MOST_SOFTENING2]);
            dc_expand_node(source.real, SPLINE ? T(0) : softening2, radius, local);
            far++;
        }
        if (inner >> lane & 1)
            lists.stack[top + before(inner)] = node.entry;
        accepted += __popc(near);
        top += __popc(inner);
        if constexpr (PERIODIC)
            list_leaves_together(leaves, node.first, node.count, own_shift);
        else
            list_leaves(leaves, node.first, node.count, own_shift);
        if (accepted >= 32)
            meet_nodes(32);
    }

    __device__ __forceinline__ void start() {
        const dc_group &group = lists.group;
        const dc_tree_body &body = job.bodies[group.first + (lane < group.count ? lane : 0)];
#pragma unroll
        for (int c = 0; c < 4; c++) {
            targets[0][c] = T(c < 3 ? body.position[c] * job.inverse_length - group.box.centre[c]
                                    : body.softening2);
            lists.sums[c][lane] = 0;
#pragma unroll
            for (int k = 1; k < HELD; k++)
                targets[k][c] = __shfl_xor_sync(~0U, targets[0][c], k * SUBWARP);
        }
        radius = sqrt(T(group.radius2));
        most_softening2 = T(group.most_softening2);
        if (!job.foreign)
            meet_own(T(body.mass));
    }

    __device__ __forceinline__ void meet_far() {
        for (int shift = 16; shift; shift /= 2) {
#pragma unroll
            for (int k = 0; k < DC_LOCAL_REALS; k++)
                if (k != 3 || SUMS > 3)
                    local[k] += __shfl_xor_sync(~0U, local[k], shift);
            far += __shfl_xor_sync(~0U, far, shift);
        }
        dc_evaluate_local(local, radius, targets[0], parts[0]);
    }

    __device__ __forceinline__ void descend() {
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
            visit(index);
        }
    }

    __device__ __forceinline__ void descend_for_images(const dc_box &box) {
        double centre[3];
        unsigned images =
            __ballot_sync(~0U, lane < DC_IMAGES && dc_place_image(&job, &box, lane, centre));
        for (; images; images &= images - 1) {
            const int image = __ffs(images) - 1;
            home = image == DC_HOME_IMAGE && !job.foreign;
            __syncwarp();
            if (lane == 0)
                dc_place_image(&job, &box, image, lists.group.box.centre);
            __syncwarp();
            descend();
        }
    }

    __device__ __forceinline__ void run(const dc_box &box) {
        if constexpr (PERIODIC) {
            descend_for_images(box);
        } else {
            descend();
            meet_far();
        }
        meet_nodes(accepted);
        meet_points<false>();
        keep();
    }

    __device__ __forceinline__ void finish() const {
        const dc_group &group = lists.group;
        const uint64_t cost = dc_cost_of(&group, nodes, points, far);
        const double sum[] = {lists.sums[0][lane], lists.sums[1][lane], lists.sums[2][lane],
                              lists.sums[3][lane]};
        if (lane < group.count)
            dc_add_walk(&job, group.first + lane, sum, cost);
        if (lane == 0) {
            using Word = unsigned long long;
            atomicAdd(reinterpret_cast<Word *>(&job.tally->interactions),
                      Word(nodes + points) * group.count + far);
            atomicAdd(reinterpret_cast<Word *>(&job.tally->cost), Word(cost) * group.count);
        }
    }
};

template <class T, int HELD, int BLOCKS, int SUMS, bool SPLINE, bool PERIODIC = false>
__global__ void __launch_bounds__(32 * WARPS, BLOCKS)
    tree_walk(const __grid_constant__ dc_tree_job job, const __grid_constant__ Cutoff<T> cutoff) {
    __shared__ Lists<T, PERIODIC> lists[WARPS];
    const int64_t index = int64_t(blockIdx.x) * WARPS + threadIdx.x / 32;
    if (index >= job.count || !job.groups[index].due)
        return;
    Walk<T, HELD, SUMS, SPLINE, PERIODIC> walk = {job, cutoff, lists[threadIdx.x / 32],
                                                  int(threadIdx.x % 32)};
    if (walk.lane == 0) {
        walk.lists.group = job.groups[index];
        dc_shape_of(&job.groups[index], walk.lists.shape);
    }
    __syncwarp();
    walk.start();
    walk.run(job.groups[index].box);
    walk.finish();
}

template <class T, int HELD, int BLOCKS, bool SPLINE> auto split_walk(const dc_tree_job &job) {
    return job.with_potential ? tree_walk<T, HELD, BLOCKS, 4, SPLINE, true>
                              : tree_walk<T, HELD, BLOCKS * 13 / 10, 3, SPLINE, true>;
}

/* The plainest walk needs fewer registers, so more of its blocks fit. */
template <class T, int HELD, int BLOCKS>
void launch(dc_device *device, dc_stream stream, const dc_tree_job &job) {
    dc_launch_items<dc_tree_job, lay_out_node<T>>(device, stream, &job, job.node_count);
    const auto plummer = job.with_potential ? tree_walk<T, HELD, BLOCKS, 4, false>
                                            : tree_walk<T, HELD, BLOCKS * 6 / 5, 3, false>;
    const auto spline = job.with_potential ? tree_walk<T, HELD, BLOCKS, 4, true>
                                           : tree_walk<T, HELD, BLOCKS, 3, true>;
    const auto split = job.spline ? split_walk<T, HELD, BLOCKS, true>(job)
                                  : split_walk<T, HELD, BLOCKS, false>(job);
    const auto kernel = job.split.side > 0 ? split : job.spline ? spline : plummer;
    Cutoff<T> cutoff = {};
    for (int k = 0; job.split.side > 0 && k < DC_CUTOFF_REALS; k++)
        cutoff.real[k] = T(dc_cutoff_real(job.split.cutoff, k));
    kernel<<<dc_ceil_div(job.count, WARPS), 32 * WARPS, 0, dc_cuda_stream(device, stream)>>>(
        job, cutoff);
}

} // namespace

DC_KERNEL(tree_walk) {
    if (!job->count)
        return;
    (job->precision == DC_SINGLE ? launch<float, 4, 10> : launch<double, 2, 5>)(device, stream,
                                                                                *job);
}
