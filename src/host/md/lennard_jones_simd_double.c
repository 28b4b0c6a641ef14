/* Lennard-Jones forces, with a lane for each neighbour of one atom. */
#include "host/md/loops.h"
#include "host/simd.h"

typedef uint64_t integers __attribute__((vector_size(VECTOR_BYTES)));

typedef struct {
    vector x, y, z;
    integers label;
} site_lanes;

/* Whole sites, transposed, are quicker than gathers. The lanes come in any order. */
static inline site_lanes load_sites(const dc_site *sites, const uint32_t *entries) {
#if VECTOR_BYTES == 64
    const double *words = sites->position;
    vector two[4];
    for (int64_t i = 0; i < 4; i++)
        two[i] = _mm512_insertf64x4(_mm512_castpd256_pd512(_mm256_load_pd(words + entries[2 * i])),
                                    _mm256_load_pd(words + entries[2 * i + 1]), 1);
    const vector xz[2] = {_mm512_unpacklo_pd(two[0], two[1]), _mm512_unpacklo_pd(two[2], two[3])},
                 yt[2] = {_mm512_unpackhi_pd(two[0], two[1]), _mm512_unpackhi_pd(two[2], two[3])};
    return (site_lanes){_mm512_shuffle_f64x2(xz[0], xz[1], 0x88),
                        _mm512_shuffle_f64x2(yt[0], yt[1], 0x88),
                        _mm512_shuffle_f64x2(xz[0], xz[1], 0xDD),
                        (integers)_mm512_shuffle_f64x2(yt[0], yt[1], 0xDD)};
#elif VECTOR_BYTES == 32
    const double *words = sites->position;
    vector xy[2], zt[2];
    for (int i = 0; i < 2; i++) {
        xy[i] = _mm256_loadu2_m128d(words + entries[i + 2], words + entries[i]);
        zt[i] = _mm256_loadu2_m128d(words + entries[i + 2] + 2, words + entries[i] + 2);
    }
    return (site_lanes){_mm256_unpacklo_pd(xy[0], xy[1]), _mm256_unpackhi_pd(xy[0], xy[1]),
                        _mm256_unpacklo_pd(zt[0], zt[1]),
                        (integers)_mm256_unpackhi_pd(zt[0], zt[1])};
#else
    const dc_site *a = sites + entries[0] / DC_SITE_WORDS, *b = sites + entries[1] / DC_SITE_WORDS;
    return (site_lanes){{a->position[0], b->position[0]},
                        {a->position[1], b->position[1]},
                        {a->position[2], b->position[2]},
                        {a->label, b->label}};
#endif
}

typedef enum { ONE_TYPE, FEW_TYPES, MANY_TYPES } mixture;

static inline vector by_type(const double *values, integers label, mixture kind) {
    if (kind == ONE_TYPE)
        return splat(values[0]);
#if VECTOR_BYTES == 64
    if (kind == FEW_TYPES)
        return _mm512_permutexvar_pd((__m512i)label, _mm512_loadu_pd(values));
#endif
    vector found = {0};
    for (int lane = 0; lane < LANES; lane++)
        found[lane] = values[label[lane] & DC_TYPE_BITS];
    return found;
}

static inline double total_of(integers sums, int64_t terms, double quantum) {
    uint64_t total = -(uint64_t)terms * dc_bits_of(dc_rounder(quantum));
    for (int lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return (double)(int64_t)total * quantum;
}

static inline __attribute__((always_inline)) int64_t add_up(const dc_md_pair_job *job,
                                                            dc_range atoms, mixture kind) {
    const double quantum = job->potential.force_quantum;
    const vector rounder = splat(dc_rounder(quantum));
    int64_t overlap = -1;
    for (int64_t atom = atoms.first; atom < dc_range_end(atoms); atom++) {
        if (!dc_is_in_part(job, atom))
            continue;
        const dc_site *site = &job->sites[atom];
        const dc_pair_row *row = &job->potential.rows[kind == ONE_TYPE ? 0 : dc_type_of(site)];
        const uint32_t *list = job->lists.entries + atom * job->lists.stride;
        integers fx = {0}, fy = {0}, fz = {0};
        vector crowding = {0};
        int64_t done = 0;
        for (; done < job->lists.counts[atom]; done += LANES) {
            __builtin_prefetch(list + done + 4 * job->lists.stride);
            const site_lanes other = load_sites(job->sites, list + done);
            const vector dx = site->position[0] - other.x, dy = site->position[1] - other.y,
                         dz = site->position[2] - other.z;
            const vector r2 = mul_add(dz, dz, mul_add(dy, dy, dx * dx));
            const vector inverse2 =
                where_below(r2, by_type(row->cutoff2, other.label, kind), 1 / r2, splat(0));
            const vector inverse4 = inverse2 * inverse2;
            const vector pull =
                mul_add(12 * by_type(row->c12, other.label, kind), inverse4 * inverse2,
                        -6 * by_type(row->c6, other.label, kind)) *
                (inverse4 * inverse4);
            if (kind == ONE_TYPE)
                crowding = larger(crowding, inverse2);
            else
                crowding = larger(crowding, inverse2 * by_type(row->closest2, other.label, kind));
            fx += (integers)mul_add(pull, dx, rounder);
            fy += (integers)mul_add(pull, dy, rounder);
            fz += (integers)mul_add(pull, dz, rounder);
        }
        job->forces[3 * atom] = total_of(fx, done, quantum);
        job->forces[3 * atom + 1] = total_of(fy, done, quantum);
        job->forces[3 * atom + 2] = total_of(fz, done, quantum);
        if (any_below(splat(1), crowding * (kind == ONE_TYPE ? row->closest2[0] : 1)))
            overlap = dc_max(overlap, job->atoms[atom].id);
    }
    return overlap;
}

static int64_t forces(const dc_md_pair_job *job, dc_range atoms) {
    return job->potential.types == 1       ? add_up(job, atoms, ONE_TYPE)
           : job->potential.types <= LANES ? add_up(job, atoms, FEW_TYPES)
                                           : add_up(job, atoms, MANY_TYPES);
}

dc_force_loop DC_SIMD_TABLE = forces;
