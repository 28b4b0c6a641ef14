#include "io/particles/generate.h"

#include "base/words.h"
#include "io/random.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
    int type;
    double mass, position[3], velocity[3];
} body;

static void isotropic(dc_random *random, double length, double vector[3]) {
    double z = 2 * dc_random_uniform(random) - 1, angle = 2 * M_PI * dc_random_uniform(random);
    double across = length * sqrt(1 - z * z);
    vector[0] = across * cos(angle);
    vector[1] = across * sin(angle);
    vector[2] = length * z;
}

/* Plummer's sphere as Aarseth, Hénon and Wielen (1974) sample it, to a fraction of its mass. */
static body plummer_body(dc_random *random, double mass, double scale, double fraction) {
    body made = {.type = DC_HALO};
    double radius = 1 / sqrt(pow(fraction * dc_random_uniform(random), -2.0 / 3) - 1), q;
    isotropic(random, scale * radius, made.position);
    do
        q = dc_random_uniform(random);
    while (0.1 * dc_random_uniform(random) > q * q * pow(1 - q * q, 3.5));
    isotropic(random, q * sqrt(2 * mass / scale / hypot(1, radius)), made.velocity);
    return made;
}

/* Hénon's units: the energy is -1/4. */
static body plummer(dc_random *random, int64_t index, int64_t total) {
    body made = plummer_body(random, 1, 3 * M_PI / 16, 0.999);
    made.mass = 1 / (double)total;
    return made;
}

/* Uniform, at rest, and of radius 1. */
static body sphere(dc_random *random, int64_t index, int64_t total) {
    body made = {.type = DC_HALO, .mass = 1 / (double)total};
    isotropic(random, cbrt(dc_random_uniform(random)), made.position);
    return made;
}

/* Each galaxy is an exponential disc in a Plummer halo. */
#define GALAXY_MASS 0.5
#define DISC_MASS (0.12 * GALAXY_MASS)
#define HALO_SCALE 0.6
#define DISC_SCALE 0.3
#define DISC_HEIGHT 0.03
#define DISC_EDGE 5.0 /* in scale lengths */

static body disc_body(dc_random *random) {
    double x;
    do {
        x = -log(dc_random_uniform(random));
        x -= log(dc_random_uniform(random));
    } while (x > DISC_EDGE);
    double radius = DISC_SCALE * x, angle = 2 * M_PI * dc_random_uniform(random);
    double enclosed = DISC_MASS * (1 - (1 + x) * exp(-x)) +
                      (GALAXY_MASS - DISC_MASS) * pow(radius / hypot(radius, HALO_SCALE), 3);
    double surface_density = DISC_MASS * exp(-x) / (2 * M_PI * DISC_SCALE * DISC_SCALE);
    double spread = sqrt(M_PI * surface_density * DISC_HEIGHT); /* of an isothermal sheet */
    body made = {.type = DC_DISC, .position = {radius * cos(angle), radius * sin(angle)}};
    made.position[2] = DISC_HEIGHT * atanh(2 * dc_random_uniform(random) - 1);
    for (int axis = 0; axis < 3; axis++)
        made.velocity[axis] = spread * dc_random_normal(random);
    made.velocity[0] -= sqrt(enclosed / radius) * sin(angle);
    made.velocity[1] += sqrt(enclosed / radius) * cos(angle);
    return made;
}

static void tilt(double vector[3], double angle) {
    double y = vector[1], z = vector[2];
    vector[1] = y * cos(angle) - z * sin(angle);
    vector[2] = y * sin(angle) + z * cos(angle);
}

/* A prograde parabolic passage in the xy plane. The quarters of the bodies are the two halos, then
 * the two discs. */
static body collision(dc_random *random, int64_t index, int64_t total) {
    const double separation = 6, pericentre = 1.2, tilts[] = {0.25, 0.9};
    int quarter = 0;
    while (!dc_range_holds(dc_split(total, 4, quarter), index))
        quarter++;
    bool disc = quarter >= 2;
    body made = disc ? disc_body(random) : plummer_body(random, GALAXY_MASS, HALO_SCALE, 0.98);
    made.mass =
        (disc ? DISC_MASS : GALAXY_MASS - DISC_MASS) / (double)dc_split(total, 4, quarter).count;
    tilt(made.position, tilts[quarter % 2]);
    tilt(made.velocity, tilts[quarter % 2]);
    double side = quarter % 2 ? -0.5 : 0.5, speed = sqrt(4 * GALAXY_MASS / separation);
    made.position[0] += side * separation;
    made.velocity[0] -= side * speed * sqrt(1 - pericentre / separation);
    made.velocity[1] += side * speed * sqrt(pericentre / separation);
    return made;
}

static const struct generator {
    const char *prefix;
    int64_t fewest;
    body (*make)(dc_random *random, int64_t index, int64_t total);
} generators[] = {{"plummer:", 1, plummer}, {"sphere:", 1, sphere}, {"collision:", 4, collision}};

static const struct generator *generator_of(const char *name) {
    for (int i = 0; i < DC_COUNT(generators); i++)
        if (!strncmp(name, generators[i].prefix, strlen(generators[i].prefix)))
            return &generators[i];
    return NULL;
}

bool dc_is_generator(const char *name) {
    return generator_of(name);
}

/* Brings the centre of mass of these vectors to zero. The total mass is 1. */
static void centre(dc_team *team, const dc_particles *particles, double *vectors) {
    dc_exact_sum sums[3] = {0};
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        dc_sum_add(&sums[i % 3], particles->mass[i / 3] * vectors[i]);
    dc_team_sum_exactly(team, sums, 3);
    for (int axis = 0; axis < 3; axis++) {
        double mean = dc_sum_value(&sums[axis]);
        for (int64_t i = 0; i < particles->own.count; i++)
            vectors[3 * i + axis] -= mean;
    }
}

static void generate(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const struct generator *generator = generator_of(source->request.name);
#pragma omp parallel for
    for (int64_t i = 0; i < particles->own.count; i++) {
        int64_t index = particles->own.first + i;
        dc_random random = {.seed = source->request.seed, .index = (uint64_t)index};
        body made = generator->make(&random, index, particles->header.total);
        particles->type[i] = (uint8_t)made.type;
        particles->mass[i] = made.mass;
        memcpy(particles->position + 3 * i, made.position, sizeof made.position);
        memcpy(particles->velocity + 3 * i, made.velocity, sizeof made.velocity);
    }
    centre(team, particles, particles->position);
    centre(team, particles, particles->velocity);
    for (dc_field field = 0; dc_has_extension(source->request.name, ":f32") && field < DC_FIELDS;
         field++) {
        double *values = dc_particle_reals(particles, field);
        for (int64_t i = 0; values && i < particles->own.count * dc_field_components(field); i++)
            values[i] = (float)values[i];
    }
}

dc_status dc_generator_open(dc_particle_source *source, dc_error *error) {
    const char *name = source->request.name;
    const struct generator *generator = generator_of(name);
    const char *rest = name + strlen(generator->prefix);
    dc_word count =
        dc_say_excerpt(rest, (int64_t)(strlen(rest) - (dc_has_extension(rest, ":f32") ? 4 : 0)));
    source->header = (dc_particle_header){.units = dc_units_named("nbody")};
    source->read = generate;
    if (!dc_parse_integer(count.text, &source->header.total) ||
        source->header.total < generator->fewest)
        return dc_refuse(error,
                         "%s: the number of bodies must be a whole number from %" PRId64
                         " up, as in %s10000",
                         name, generator->fewest, generator->prefix);
    return DC_OK;
}
