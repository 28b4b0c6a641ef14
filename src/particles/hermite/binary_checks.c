/* Finds the binaries that may follow Kepler's equation, and resolves those that no longer may. */
#include "kernels/particles/hermite_math.h"
#include "particles/hermite/accuracy.h"
#include "particles/hermite/binaries.h"
#include "particles/vectors.h"

/* So often, a search tries so many of the bodies with the shortest steps. */
enum { SEARCH_BLOCKS = 1024, CANDIDATES = 16 };

typedef struct {
    double perturbation; /* the tide over the pair's own pull, at apocentre */
    double distance;     /* of the nearest body, in apocentres */
    double turn; /* of a companion's orbit, in radians for each crossing time of the system */
} limits;

/* A pair is taken within the first limits, and resolved beyond the second. */
static const limits to_take = {1e-5, 30, 0.03}, to_keep = {4e-5, 20, 0.1};

/* No body comes nearer by more than this share between two checks. */
#define CHECK_SHARE 0.25

/* A pair on a more radial orbit is about to collide, which the blocks must report. */
#define LEAST_MOMENTUM 1e-3

static dc_neighbourhood neighbourhood(const dc_binaries *binaries, const dc_binary *binary,
                                      dc_fine_state centre) {
    return dc_neighbourhood_of(&binaries->neighbours, centre, binary->mass[0] + binary->mass[1],
                               (int64_t[]){(int64_t)binary->member[0], (int64_t)binary->member[1]});
}

/* Whether other bodies' orbits need the pair's flattened field: it rules the system, or it turns a
 * companion's orbit at about 3/4 n (m1 m2 / M²) (a / p)². */
static bool shapes_orbits(const dc_binaries *binaries, const dc_binary *binary,
                          const dc_neighbourhood *around, limits limit) {
    const dc_neighbours *neighbours = &binaries->neighbours;
    const dc_hermite_job *job = &neighbours->blocks->job;
    const double whole = job->mass * neighbours->mass_unit, radius = 1 / job->inverse_length;
    const double crossing = radius * sqrt(radius / (neighbours->G * whole));
    const double rate = -0.75 * dc_binary_lever(binary, 0) * dc_binary_lever(binary, 1) *
                        binary->orbit.a * binary->orbit.a * around->companion;
    return binary->mass[0] + binary->mass[1] >= DC_RULING_SHARE * whole ||
           rate * crossing > limit.turn;
}

/* If the pair is within the limits, this sets its next check. That falls on a multiple of a power
 * of two, so that many binaries share it. */
static bool is_calm(const dc_binaries *binaries, dc_binary *binary, const dc_neighbourhood *around,
                    limits limit) {
    const dc_blocks *blocks = binaries->neighbours.blocks;
    const double size = dc_orbit_apocentre(&binary->orbit);
    const double interval =
        dc_power_of_two_below(fmin(DC_ENDLESS_STEP, CHECK_SHARE * around->time / blocks->job.tick));
    binary->tide = around->tide;
    binary->checked = blocks->clock;
    binary->due = (floor(blocks->clock / interval) + 1) * interval;
    return around->strength * size * size * size < limit.perturbation * binary->orbit.GM &&
           around->nearest > limit.distance * size && binary->due > blocks->clock &&
           (binaries->motion == DC_BINARIES_KEPLER ||
            (binaries->motion == DC_BINARIES_AUTO &&
             !shapes_orbits(binaries, binary, around, limit)));
}

static void resolve(dc_binaries *binaries, const dc_binary *binary, dc_fine_state centre) {
    const dc_state_vector relative = dc_orbit_state(&binary->orbit);
    dc_fine_state place[2];
    for (int member = 0; member < 2; member++) {
        place[member] = dc_fine_plus(centre, relative, dc_binary_lever(binary, member));
        dc_source_move(&binaries->neighbours, (int64_t)binary->member[member], place[member],
                       binary->mass[member]);
    }
    for (int member = 0; member < 2; member++) {
        const int64_t index = (int64_t)binary->member[member];
        const dc_neighbourhood around = dc_neighbourhood_of(
            &binaries->neighbours, place[member], binary->mass[member], (int64_t[]){index, index});
        dc_source_start(&binaries->neighbours, index, place[member], &around);
    }
}

/* Returns false if it has resolved the binary. Between two checks the tide is their mean. */
static bool check(dc_binaries *binaries, dc_binary *binary) {
    const dc_blocks *blocks = binaries->neighbours.blocks;
    const dc_fine_state centre =
        dc_source_state(&binaries->neighbours, (int64_t)binary->member[0], &(double){0});
    const dc_neighbourhood around = neighbourhood(binaries, binary, centre);
    dc_tide mean;
    for (int i = 0; i < 3; i++)
        for (int k = 0; k < 3; k++)
            mean.at[i][k] = (binary->tide.at[i][k] + around.tide.at[i][k]) / 2;
    binary->orbit =
        dc_orbit_after(binary->orbit, &mean, (blocks->clock - binary->checked) * blocks->job.tick);
    if (is_calm(binaries, binary, &around, to_keep))
        return true;
    resolve(binaries, binary, centre);
    return false;
}

static void check_due(dc_binaries *binaries, double time) {
    binaries->neighbours.blocks->clock = time;
    dc_blocks_list_all(binaries->neighbours.blocks);
    for (int64_t i = binaries->count - 1; i >= 0; i--) {
        if (binaries->list[i].due > time || check(binaries, &binaries->list[i]))
            continue;
        binaries->list[i] = binaries->list[--binaries->count];
        binaries->list[binaries->count] = (dc_binary){0};
    }
}

static bool is_member(const dc_binaries *binaries, int64_t index) {
    for (const dc_binary *binary = binaries->list; binary < binaries->list + binaries->count;
         binary++)
        if ((int64_t)binary->member[0] == index || (int64_t)binary->member[1] == index)
            return true;
    return false;
}

static void try_pair(dc_binaries *binaries, int64_t first, int64_t second) {
    dc_neighbours *neighbours = &binaries->neighbours;
    dc_binary binary = {{(double)first, (double)second}};
    const dc_fine_state one = dc_source_state(neighbours, first, &binary.mass[0]);
    const dc_fine_state other = dc_source_state(neighbours, second, &binary.mass[1]);
    const dc_state_vector relative = dc_fine_minus(&other, &one);
    const double mass = binary.mass[0] + binary.mass[1];
    if (!dc_orbit_of(relative, neighbours->G * mass, &binary.orbit) ||
        dc_dot(binary.orbit.j, binary.orbit.j) < LEAST_MOMENTUM * LEAST_MOMENTUM)
        return;
    const dc_fine_state centre = dc_fine_plus(one, relative, -dc_binary_lever(&binary, 0));
    const dc_neighbourhood around = neighbourhood(binaries, &binary, centre);
    if (!is_calm(binaries, &binary, &around, to_take))
        return;
    dc_source_park(neighbours, second);
    dc_source_move(neighbours, first, centre, mass);
    dc_source_start(neighbours, first, centre, &around);
    binaries->list[binaries->count++] = binary;
}

static void pass_over(dc_binaries *binaries, int64_t index) {
    const int64_t slot = dc_source_slot(&binaries->neighbours.blocks->job, index);
    if (slot >= 0)
        binaries->steps[slot] = INFINITY;
}

/* The first source with the shortest step; -1 if none is left, or if a step has collapsed. */
static int64_t next_candidate(const dc_binaries *binaries) {
    const dc_blocks *blocks = binaries->neighbours.blocks;
    double least = INFINITY;
    int64_t found = INT64_MAX;
    for (int64_t slot = 0; slot < blocks->job.sources; slot++)
        if (binaries->steps[slot] < least) {
            least = binaries->steps[slot];
            found = blocks->job.first_source + slot;
        }
    const double shortest = dc_team_allreduce_real(blocks->team, DC_MIN, least);
    found = dc_team_allreduce_integer(blocks->team, DC_MIN, least == shortest ? found : INT64_MAX);
    return shortest > 0 && found < INT64_MAX ? found : -1;
}

/* Returns whether it has found any. */
static bool search(dc_binaries *binaries) {
    dc_blocks *blocks = binaries->neighbours.blocks;
    const int64_t before = binaries->count;
    memcpy(binaries->steps, dc_blocks_fetch_steps(blocks),
           (size_t)blocks->job.sources * sizeof(double));
    for (int64_t i = 0; i < 2 * before; i++)
        pass_over(binaries, (int64_t)binaries->list[i / 2].member[i % 2]);
    dc_blocks_list_all(blocks);
    for (int tried = 0; tried < CANDIDATES && binaries->count < binaries->room; tried++) {
        const int64_t first = next_candidate(binaries), count = binaries->count;
        if (first < 0)
            break;
        const int64_t second = dc_blocks_nearest_source(blocks, dc_source_slot(&blocks->job, first),
                                                        &(dc_target){0}, &(double){0});
        if (second < INT64_MAX && !is_member(binaries, second))
            try_pair(binaries, first, second);
        pass_over(binaries, first);
        if (binaries->count > count)
            pass_over(binaries, second);
    }
    return binaries->count > before;
}

/* Searches go by the count of blocks, and checks by the time. So no output or stop moves either. */
void dc_binaries_advance(dc_binaries *binaries, double until, double seconds, dc_advance *advance) {
    dc_blocks *blocks = binaries->neighbours.blocks;
    const double deadline = dc_now() + seconds;
    for (bool more = true; more;) {
        while (binaries->until_search == 0)
            binaries->until_search =
                binaries->motion != DC_BINARIES_DIRECT && search(binaries) ? 0 : SEARCH_BLOCKS;
        double due = INFINITY;
        for (int64_t i = 0; i < binaries->count; i++)
            due = fmin(due, binaries->list[i].due);
        dc_advance part = {0};
        dc_blocks_advance(blocks, fmin(due, until), (int64_t)binaries->until_search,
                          deadline - dc_now(), &part);
        binaries->until_search -= (double)part.steps;
        advance->steps += part.steps;
        advance->arrived = part.arrived && due > until;
        more = part.arrived ? due <= until : binaries->until_search == 0;
        if (part.arrived && more) {
            check_due(binaries, due);
            advance->steps++;
        }
        more = more && !dc_team_allreduce_integer(blocks->team, DC_MAX, dc_now() > deadline);
    }
}
