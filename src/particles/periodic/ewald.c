#include "particles/periodic/ewald.h"

#include "host/particles/tree.h"
#include "particles/totals.h"

/* The pairs reach to half the box, so that only the nearest image of each counts. */
#define ALPHA (2 * DC_CUTOFF_WIDTHS)

/* Beyond this wave number, a mode has under 3e-6 of its weight. */
enum { REACH = 6, WAVES = 2 * REACH + 1, REACH2 = 46 };

/* The bodies are summed in so many portions, whatever the threads. */
enum { MOST_PORTIONS = 64, LEAST_PORTION = 4096 };

/* The modes with a first wave number from 0 up; the others are their conjugates. */
typedef struct {
    double cosine[REACH + 1][WAVES][WAVES], sine[REACH + 1][WAVES][WAVES];
} modes;

/* Adds mass times exp(i k x), for a position in a box of that side. */
static void add_waves(modes *sum, const double position[3], double side, double mass) {
    double c[3][WAVES], s[3][WAVES];
    for (int axis = 0; axis < 3; axis++) {
        const double angle = 2 * M_PI * position[axis] / side, c1 = cos(angle), s1 = sin(angle);
        double *cosine = c[axis] + REACH, *sine = s[axis] + REACH;
        cosine[0] = 1;
        sine[0] = 0;
        for (int n = 1; n <= REACH; n++) {
            cosine[n] = cosine[-n] = cosine[n - 1] * c1 - sine[n - 1] * s1;
            sine[n] = sine[n - 1] * c1 + cosine[n - 1] * s1;
            sine[-n] = -sine[n];
        }
    }
    for (int x = 0; x <= REACH; x++)
        for (int y = 0; y < WAVES; y++) {
            if (x * x + (y - REACH) * (y - REACH) > REACH2)
                continue;
            const double cxy = mass * (c[0][REACH + x] * c[1][y] - s[0][REACH + x] * s[1][y]),
                         sxy = mass * (s[0][REACH + x] * c[1][y] + c[0][REACH + x] * s[1][y]);
#pragma omp simd
            for (int z = 0; z < WAVES; z++) {
                sum->cosine[x][y][z] += cxy * c[2][z] - sxy * s[2][z];
                sum->sine[x][y][z] += sxy * c[2][z] + cxy * s[2][z];
            }
        }
}

/* In units of the box. */
static void add_long_range(const modes *all, const double position[3], double side,
                           double pull[3]) {
    modes own = {0};
    add_waves(&own, position, side, 1);
    for (int x = 0; x <= REACH; x++)
        for (int y = 0; y < WAVES; y++)
            for (int z = 0; z < WAVES; z++) {
                const int n[] = {x, y - REACH, z - REACH};
                const int n2 = n[0] * n[0] + n[1] * n[1] + n[2] * n[2];
                if (!n2 || n2 > REACH2)
                    continue;
                const double sine = all->sine[x][y][z] * own.cosine[x][y][z] -
                                    all->cosine[x][y][z] * own.sine[x][y][z];
                const double weight = (x ? 4 : 2) * exp(-M_PI * M_PI * n2 / (ALPHA * ALPHA)) / n2;
                for (int axis = 0; axis < 3; axis++)
                    pull[axis] += weight * sine * n[axis];
            }
}

dc_status dc_ewald_pull(dc_team *team, dc_isa isa, const dc_particles *particles,
                        dc_ewald_probes probes, double *pull) {
    enum { REALS = sizeof(modes) / sizeof(double) };
    const double side = particles->header.cosmology.box_size;
    const int64_t count = particles->own.count,
                  portions = dc_min(MOST_PORTIONS, 1 + count / LEAST_PORTION);
    DC_SCOPED_ARENA(arena);
    modes *sums = dc_arena_alloc(&arena, portions, sizeof *sums, &team->error);
    DC_TRY(dc_team_agree(team));
#pragma omp parallel for schedule(dynamic) if (portions > 1)
    for (int64_t portion = 0; portion < portions; portion++) {
        const dc_range own = dc_split(count, portions, portion);
        for (int64_t body = own.first; body < dc_range_end(own); body++)
            add_waves(&sums[portion], particles->position + 3 * body, side, particles->mass[body]);
    }
    double *reals = (double *)sums;
    for (int64_t i = REALS; i < portions * REALS; i++)
        reals[i % REALS] += reals[i];
    dc_team_allreduce_reals(team, DC_SUM, reals, REALS);

    dc_host_sum_plainly(isa, &(dc_plain_job){probes.count, count, probes.self, probes.position,
                                             probes.softening, particles->position, particles->mass,
                                             particles->softening, 1 / side, 1, pull,
                                             particles->header.kernel == DC_KERNEL_SPLINE, true});
    dc_team_allreduce_reals(team, DC_SUM, pull, 3 * probes.count);
#pragma omp parallel for
    for (int64_t i = 0; i < probes.count; i++) {
        add_long_range(sums, probes.position + 3 * i, side, pull + 3 * i);
        for (int axis = 0; axis < 3; axis++)
            pull[3 * i + axis] /= side * side;
    }
    return DC_OK;
}

double dc_neighbour_pull(dc_team *team, const dc_particles *particles) {
    const double side = particles->header.cosmology.box_size;
    return dc_total_mass(team, particles) / (side * side * cbrt((double)particles->header.total));
}
