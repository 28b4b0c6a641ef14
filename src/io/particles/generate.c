#include "io/particles/generate.h"

#include "io/particles/galaxy.h"
#include "io/particles/generator_name.h"
#include "io/random.h"

#include <math.h>
#include <string.h>

/* The places of a generator's parameters. */
enum { MASS, SIZE, SHAPE };
enum { DISC_M = SHAPE, DISC_R, DISC_Z, BULGE_M, BULGE_A, TOOMRE_Q, STARS };

typedef struct {
    dc_generator_name name;
    dc_sphere *sphere; /* for a model from a table */
    dc_galaxy *galaxy;
    double drawn; /* the part of that one's mass, from the centre on, that bodies stand for */
    /* In the units that bodies are made in: the mass and the length that the parameters MASS and
     * SIZE stand for, and the length that is 1 where SIZE is not given. */
    double mass, size, unit;
} model;

#define PLUMMER_SCALE (3 * M_PI / 16)

/* Plummer's sphere as Aarseth, Hénon and Wielen (1974) sample it, to a fraction of its mass. */
static dc_drawn_body plummer_body(dc_random *random, double mass, double scale, double fraction) {
    dc_drawn_body made = {.type = DC_HALO};
    double radius = 1 / sqrt(pow(fraction * dc_random_uniform(random), -2.0 / 3) - 1), q;
    dc_isotropic(random, scale * radius, made.position);
    do
        q = dc_random_uniform(random);
    while (0.1 * dc_random_uniform(random) > q * q * pow(1 - q * q, 3.5));
    dc_isotropic(random, q * sqrt(2 * mass / scale / hypot(1, radius)), made.velocity);
    return made;
}

/* Hénon's units: the energy is -1/4. */
static dc_drawn_body plummer(dc_random *random, int64_t index, const model *model) {
    dc_drawn_body made = plummer_body(random, 1, PLUMMER_SCALE, DC_DRAWN_SHARE);
    made.mass = 1 / (double)model->name.count;
    return made;
}

static void prepare_plummer(model *model) {
    model->size = PLUMMER_SCALE;
}

static dc_drawn_body tabled(dc_random *random, int64_t index, const model *model) {
    dc_drawn_body made = dc_sphere_body(model->sphere, model->drawn, random);
    made.mass = 1 / (double)model->name.count;
    return made;
}

static double given_or(const model *model, int parameter, double usual) {
    return model->name.given[parameter] ? model->name.value[parameter] : usual;
}

static void prepare_hernquist(model *model) {
    dc_sphere_hernquist(model->sphere);
    model->mass = dc_sphere_mass(model->sphere);
    model->drawn = DC_DRAWN_SHARE * model->mass;
}

static void prepare_nfw(model *model) {
    dc_sphere_nfw(model->sphere, given_or(model, SHAPE, 10));
    model->mass = dc_sphere_mass_within(model->sphere, 1);
    model->drawn = dc_sphere_mass(model->sphere);
}

static void prepare_king(model *model) {
    dc_sphere_king(model->sphere, given_or(model, SHAPE, 6));
    model->mass = model->drawn = dc_sphere_mass(model->sphere);
    model->size = dc_sphere_radius_of(model->sphere, model->mass / 2);
    model->unit = dc_sphere_virial_radius(model->sphere);
}

static dc_drawn_body galaxy(dc_random *random, int64_t index, const model *model) {
    return dc_galaxy_body(model->galaxy, index, random);
}

static dc_status prepare_galaxy(model *model, const char *name, dc_error *error) {
    dc_galaxy *made = model->galaxy;
    const double M = given_or(model, MASS, 1), a = given_or(model, SIZE, 1);
    const double Rd = given_or(model, DISC_R, 0.12 * a);
    made->bodies = model->name.count;
    made->disc_mass = given_or(model, DISC_M, 0.02 * M) / M;
    made->disc_scale = Rd / a;
    made->disc_height = given_or(model, DISC_Z, 0.2 * Rd) / a;
    made->bulge_mass = given_or(model, BULGE_M, 0.01 * M) / M;
    made->bulge_scale = given_or(model, BULGE_A, 0.2 * Rd) / a;
    made->Q = given_or(model, TOOMRE_Q, 1.5);
    made->stars = given_or(model, STARS, 0.25);
    if (made->disc_mass + made->bulge_mass >= 1)
        return dc_refuse(error, "%s: Md and Mb leave nothing of M = %g for the halo", name, M);
    if (fmin(made->disc_scale, made->bulge_scale) < 1e-4 ||
        fmax(made->disc_scale, made->bulge_scale) > 10)
        return dc_refuse(error, "%s: Rd and ab must be from 0.0001 to 10 times the halo's a = %g",
                         name, a);
    if (made->disc_height > made->disc_scale)
        return dc_refuse(error, "%s: a disc's z0 must not exceed its Rd = %g", name, Rd);
    if (!dc_galaxy_prepare(made))
        return dc_refuse(
            error, "%s has no equilibrium: its disc is too hot to rotate; lower Q or Md", name);
    return DC_OK;
}

/* Kroupa (2001): dN/dm goes as m^-1.3 from 0.08 to 0.5 solar masses, and as m^-2.3 on to 100. */
static double kroupa_mass(dc_random *random) {
    const double knee = 0.5, light = (pow(0.08 / knee, -0.3) - 1) / 0.3,
                 heavy = (1 - pow(100 / knee, -1.3)) / 1.3;
    const double from_knee = dc_random_uniform(random) * (light + heavy) - light;
    const double power = from_knee < 0 ? 0.3 : 1.3;
    return knee * pow(1 - power * from_knee, -1 / power);
}

/* Uniform, at rest, and of radius 1. */
static dc_drawn_body sphere(dc_random *random, int64_t index, const model *model) {
    dc_drawn_body made = {.type = DC_HALO, .mass = 1 / (double)model->name.count};
    dc_isotropic(random, cbrt(dc_random_uniform(random)), made.position);
    return made;
}

/* Each galaxy is an exponential disc in a Plummer halo. */
#define GALAXY_MASS 0.5
#define DISC_MASS (0.12 * GALAXY_MASS)
#define HALO_SCALE 0.6
#define DISC_SCALE 0.3
#define DISC_HEIGHT 0.03
#define DISC_EDGE 5.0 /* in scale lengths */

static dc_drawn_body disc_body(dc_random *random) {
    const double x = dc_exponential_disc_radius(random, DISC_EDGE);
    double radius = DISC_SCALE * x, angle = 2 * M_PI * dc_random_uniform(random);
    double enclosed = DISC_MASS * (1 - (1 + x) * exp(-x)) +
                      (GALAXY_MASS - DISC_MASS) * pow(radius / hypot(radius, HALO_SCALE), 3);
    double surface_density = DISC_MASS * exp(-x) / (2 * M_PI * DISC_SCALE * DISC_SCALE);
    double spread = sqrt(M_PI * surface_density * DISC_HEIGHT); /* of an isothermal sheet */
    dc_drawn_body made = {.type = DC_DISC, .position = {radius * cos(angle), radius * sin(angle)}};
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
static dc_drawn_body collision(dc_random *random, int64_t index, const model *model) {
    const double separation = 6, pericentre = 1.2, tilts[] = {0.25, 0.9};
    const int64_t total = model->name.count;
    int quarter = 0;
    while (!dc_range_holds(dc_split(total, 4, quarter), index))
        quarter++;
    bool disc = quarter >= 2;
    dc_drawn_body made =
        disc ? disc_body(random) : plummer_body(random, GALAXY_MASS, HALO_SCALE, 0.98);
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

/* Wide enough for any units, and narrow enough that no product overflows. */
#define ANY_SCALE 1e-60, 1e60

static const struct generator {
    const char *prefix;
    int64_t fewest;
    dc_drawn_body (*make)(dc_random *random, int64_t index, const model *model);
    void (*prepare)(model *model); /* or NULL */
    dc_generator_parameter parameters[DC_MOST_GENERATOR_PARAMETERS];
    /* A cusp stays at the origin: far bodies would put the centre of mass beside it. */
    bool has_cusp;
} generators[] = {
    {"plummer:", 1, plummer, prepare_plummer, {{"M", ANY_SCALE}, {"a", ANY_SCALE}}},
    {"king:", 1, tabled, prepare_king, {{"M", ANY_SCALE}, {"rh", ANY_SCALE}, {"W0", 0.1, 16}}},
    {"hernquist:", 1, tabled, prepare_hernquist, {{"M", ANY_SCALE}, {"a", ANY_SCALE}}, true},
    {"nfw:", 1, tabled, prepare_nfw, {{"M", ANY_SCALE}, {"R", ANY_SCALE}, {"c", 1, 1000}}, true},
    {"galaxy:",
     100,
     galaxy,
     NULL,
     {{"M", ANY_SCALE},
      {"a", ANY_SCALE},
      {"Md", ANY_SCALE},
      {"Rd", ANY_SCALE},
      {"z0", ANY_SCALE},
      {"Mb", 0, 1e60},
      {"ab", ANY_SCALE},
      {"Q", 0.1, 10},
      {"stars", 0.02, 0.98}},
     true},
    {"sphere:", 1, sphere},
    {"collision:", 4, collision},
};

static const struct generator *generator_of(const char *name) {
    for (int i = 0; i < DC_COUNT(generators); i++)
        if (!strncmp(name, generators[i].prefix, strlen(generators[i].prefix)))
            return &generators[i];
    return NULL;
}

bool dc_is_generator(const char *name) {
    return generator_of(name) || dc_is_lcdm(name);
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

/* Returns what the masses must be multiplied by, to add up to 1. */
static double mass_factor(dc_team *team, const dc_particles *particles) {
    dc_exact_sum sum = {0};
    for (int64_t i = 0; i < particles->own.count; i++)
        dc_sum_add(&sum, particles->mass[i]);
    dc_team_sum_exactly(team, &sum, 1);
    return 1 / dc_sum_value(&sum);
}

static void multiply(double *values, int64_t count, double factor) {
    for (int64_t i = 0; i < count; i++)
        values[i] *= factor;
}

/* From a total mass of 1. A Plummer sphere without parameters is in Hénon's units, whatever G
 * is. */
static void scale(const model *model, dc_particles *particles) {
    const double *given = model->name.value;
    const bool takes_G =
        model->sphere || model->galaxy || model->name.kroupa || given[MASS] > 0 || given[SIZE] > 0;
    const double G = takes_G ? particles->header.units.G : 1;
    const double mass = given_or(model, MASS, 1) / model->mass;
    const double length = given[SIZE] > 0 ? given[SIZE] / model->size : 1 / model->unit;
    const int64_t count = particles->own.count;
    multiply(particles->mass, count, mass * (model->sphere ? dc_sphere_mass(model->sphere) : 1));
    multiply(particles->position, 3 * count, length);
    multiply(particles->velocity, 3 * count, sqrt(G * mass / length));
}

static void generate(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const struct generator *generator = generator_of(source->request.name);
    const model *model = source->state;
#pragma omp parallel for
    for (int64_t i = 0; i < particles->own.count; i++) {
        int64_t index = particles->own.first + i;
        dc_random random = {.seed = source->request.seed, .index = (uint64_t)index};
        dc_drawn_body made = generator->make(&random, index, model);
        particles->type[i] = (uint8_t)made.type;
        particles->mass[i] = model->name.kroupa ? kroupa_mass(&random) : made.mass;
        memcpy(particles->position + 3 * i, made.position, sizeof made.position);
        memcpy(particles->velocity + 3 * i, made.velocity, sizeof made.velocity);
    }
    if (model->name.kroupa)
        multiply(particles->mass, particles->own.count, mass_factor(team, particles));
    if (!generator->has_cusp)
        centre(team, particles, particles->position);
    centre(team, particles, particles->velocity);
    scale(model, particles);
    for (dc_field field = 0; model->name.single && field < DC_FIELDS; field++) {
        double *values = dc_particle_reals(particles, field);
        for (int64_t i = 0; values && i < particles->own.count * dc_field_components(field); i++)
            values[i] = (float)values[i];
    }
}

dc_status dc_generator_open(dc_particle_source *source, dc_error *error) {
    const char *name = source->request.name;
    const struct generator *generator = generator_of(name);
    if (!generator)
        return dc_refuse(error,
                         "%s is a periodic box with comoving values, which only convert, nbody, "
                         "forces, spectrum and groups take",
                         name);
    model *made = source->state = dc_arena_alloc(&source->arena, 1, sizeof *made, error);
    if (!made)
        return error->status;
    *made = (model){.mass = 1, .size = 1, .unit = 1};
    DC_TRY(dc_generator_name_parse(name, generator->fewest, generator->parameters,
                                   generator->parameters->name && generator->make != galaxy,
                                   &made->name, error));
    if (generator->make == galaxy)
        made->galaxy = dc_arena_alloc(&source->arena, 1, sizeof *made->galaxy, error);
    if (made->galaxy)
        DC_TRY(prepare_galaxy(made, name, error));
    if (generator->make == tabled)
        made->sphere = dc_arena_alloc(&source->arena, 1, sizeof *made->sphere, error);
    if (generator->prepare && !error->status)
        generator->prepare(made);
    source->header =
        (dc_particle_header){.total = made->name.count, .units = dc_units_named("nbody")};
    source->read = generate;
    return error->status;
}
