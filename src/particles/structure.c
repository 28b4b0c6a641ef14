#include "particles/structure.h"

#include "base/digits.h"

#include <math.h>
#include <string.h>

enum { FEWEST_PICKS = 1 << 10, MOST_PICKS = 1 << 15 };

/* The densest place is sought among so many of the picks, by so many neighbours of each. The centre
 * starts as that of a sphere REACH times as wide as those, which spans the core of a Plummer
 * sphere. */
enum { CANDIDATES = 1024, NEIGHBOURS = 16, REACH = 4, MOST_MOVES = 20, MOST_DOUBLINGS = 6 };

/* Each pass over the bodies finds this many more bits of each radius's square. */
enum { DIGIT_BITS = 12, BINS = 1 << DIGIT_BITS, PASSES = 3, THREADED_BODIES = 1 << 16 };

/* Masses count in whole numbers, of which the system has about this many. */
#define WHOLE (INT64_C(1) << 60)

typedef struct {
    double position[3], weight;
} pick;

static int64_t weight_of(const dc_particles *particles, int64_t body, double mass) {
    return (int64_t)(particles->mass[body] / mass * (double)WHOLE);
}

static double distance2(const double a[3], const double b[3]) {
    double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
    return x * x + y * y + z * z;
}

/* Picks bodies at equal strides of mass. One that outweighs a stride keeps its own weight. Returns
 * how many there are. */
static int64_t take_sample(dc_team *team, const dc_particles *particles, double mass, pick *picks,
                           int64_t room) {
    const int64_t stride = WHOLE / room;
    int64_t before = 0, count = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        before += weight_of(particles, body, mass);
    dc_team_exscan(team, &before, 1);
    int64_t next = (before + stride / 2) / stride;
    for (int64_t body = 0; body < particles->own.count && next < room; body++) {
        int64_t weight = weight_of(particles, body, mass);
        before += weight;
        if (before + stride / 2 < (next + 1) * stride)
            continue;
        memcpy(picks[next].position, particles->position + 3 * body, sizeof(double[3]));
        picks[next].weight = (double)dc_max(weight, stride) / (double)WHOLE;
        next = (before + stride / 2) / stride;
    }
    dc_team_allgather_in_place(team, picks, room * (int64_t)sizeof *picks);
    for (int64_t k = 0; k < room; k++)
        if (picks[k].weight > 0)
            picks[count++] = picks[k];
    return count;
}

typedef struct {
    double distance2, weight;
} neighbour;

/* The ball about a place that holds its nearest candidates, as its outermost one with the weight of
 * them all. So many count that a binary does not pass for a core. */
static neighbour ball_about(const double place[3], const pick *candidates, int64_t count) {
    neighbour nearest[NEIGHBOURS + 2] = {{0}};
    int held = 0;
    for (int64_t k = 0; k < count; k++) {
        neighbour other = {distance2(place, candidates[k].position), candidates[k].weight};
        int at = held;
        for (; at && nearest[at - 1].distance2 > other.distance2; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = other;
        held += held <= NEIGHBOURS;
    }
    neighbour ball = {0};
    for (int i = 0; i < held; i++)
        ball = (neighbour){nearest[i].distance2, ball.weight + nearest[i].weight};
    return ball;
}

/* Returns the square of the radius of the ball there. */
static double find_densest(const pick *picks, int64_t count, double place[3]) {
    pick candidates[CANDIDATES];
    const int64_t tried = dc_min(count, CANDIDATES);
    for (int64_t k = 0; k < tried; k++)
        candidates[k] = picks[k * count / tried];
    double least = INFINITY, radius2 = 0;
    for (int64_t k = 0; k < tried; k++) {
        neighbour ball = ball_about(candidates[k].position, candidates, tried);
        double volume = ball.distance2 * sqrt(ball.distance2) / ball.weight;
        if (k && volume >= least)
            continue;
        least = volume;
        radius2 = ball.distance2;
        memcpy(place, candidates[k].position, sizeof(double[3]));
    }
    return radius2;
}

/* Moves a sphere to the centre of the mass within it, until that mass stays the same. Returns it.
 */
static double settle_sphere(const pick *picks, int64_t count, double radius2, double centre[3]) {
    double last = 0;
    for (int move = 0; move < MOST_MOVES; move++) {
        double weight = 0, moment[3] = {0};
        for (int64_t k = 0; k < count; k++) {
            if (distance2(picks[k].position, centre) > radius2)
                continue;
            weight += picks[k].weight;
            for (int axis = 0; axis < 3; axis++)
                moment[axis] += picks[k].weight * (picks[k].position[axis] - centre[axis]);
        }
        for (int axis = 0; weight > 0 && axis < 3; axis++)
            centre[axis] += moment[axis] / weight;
        if (weight == last)
            break;
        last = weight;
    }
    return last;
}

/* Where the density is flat, its peak is only noise. So the sphere's volume doubles for as long as
 * its mean density stays above a quarter of the first. */
static void find_centre(const pick *picks, int64_t count, double centre[3]) {
    const double growth = 1.5874; /* of the radius's square */
    double radius2 = REACH * REACH * find_densest(picks, count, centre);
    double least = settle_sphere(picks, count, radius2, centre) / 4;
    for (int doubling = 0; doubling < MOST_DOUBLINGS; doubling++) {
        double wider[3] = {centre[0], centre[1], centre[2]};
        radius2 *= growth;
        least *= 2;
        if (settle_sphere(picks, count, radius2, wider) < least)
            return;
        memcpy(centre, wider, sizeof wider);
    }
}

/* For each radius, the mass in each bin of the digit at `shift`, among the bodies whose squared
 * distance has the higher digits that were found for it. Such doubles sort as their bits do. */
static void count_digits(const dc_particles *particles, double mass, const double centre[3],
                         const uint64_t found[DC_MASS_RADII], int shift, int64_t *bins) {
#pragma omp parallel for reduction(+ : bins[ : DC_MASS_RADII * BINS])                              \
    if (particles->own.count > THREADED_BODIES)
    for (int64_t body = 0; body < particles->own.count; body++) {
        uint64_t digits = dc_bits_of(distance2(particles->position + 3 * body, centre)) >> shift;
        for (uint64_t i = 0; i < DC_MASS_RADII; i++)
            if (digits / BINS == found[i])
                bins[i * BINS + digits % BINS] += weight_of(particles, body, mass);
    }
}

static void find_radii(dc_team *team, const dc_particles *particles, double mass, int64_t *bins,
                       dc_structure *structure) {
    static const double fractions[DC_MASS_RADII] = {0.1, 0.5, 0.9};
    uint64_t found[DC_MASS_RADII] = {0};
    int64_t wanted[DC_MASS_RADII];
    /* Less what the weights lost in rounding, so that 500 of 1000 equal bodies make a half. */
    for (int i = 0; i < DC_MASS_RADII; i++)
        wanted[i] = (int64_t)(fractions[i] * (1 - 1e-14) * (double)WHOLE) - particles->header.total;
    int shift = 63;
    for (int pass = 0; pass < PASSES; pass++) {
        shift -= DIGIT_BITS;
        memset(bins, 0, sizeof(int64_t[DC_MASS_RADII][BINS]));
        count_digits(particles, mass, structure->centre, found, shift, bins);
        dc_team_allreduce_integers(team, DC_SUM, bins, (int64_t)DC_MASS_RADII * BINS);
        for (int64_t i = 0; i < DC_MASS_RADII; i++) {
            int64_t digit = 0;
            for (; digit < BINS - 1 && bins[i * BINS + digit] < wanted[i]; digit++)
                wanted[i] -= bins[i * BINS + digit];
            found[i] = found[i] * BINS + (uint64_t)digit;
        }
    }
    for (int i = 0; i < DC_MASS_RADII; i++)
        structure->radius[i] = sqrt(dc_double_of(found[i] << shift));
}

dc_status dc_structure_measure(dc_team *team, const dc_particles *particles, double mass,
                               dc_structure *structure) {
    *structure = (dc_structure){{NAN, NAN, NAN}, {NAN, NAN, NAN}};
    if (mass == 0)
        return DC_OK;
    int64_t room = FEWEST_PICKS;
    while (room < dc_min(MOST_PICKS, 16 * particles->header.total))
        room *= 2;
    DC_SCOPED_ARENA(arena);
    pick *picks = dc_arena_alloc(&arena, room, sizeof *picks, &team->error);
    int64_t *bins = dc_arena_alloc(&arena, DC_MASS_RADII, sizeof(int64_t[BINS]), &team->error);
    if (!dc_team_agree(team)) {
        find_centre(picks, take_sample(team, particles, mass, picks, room), structure->centre);
        find_radii(team, particles, mass, bins, structure);
    }
    return team->error.status;
}
