#include "md/verify.h"

#include "md/ewald.h"
#include "mpi/agree.h"

#include <string.h>

enum { SAMPLES = 64 };               /* with a charge, and as many without */
enum { ENERGY = 3, VIRIAL, VALUES }; /* after the force */

#define ALLOWED_ERROR 1e-9
#define ALLOWED_IN_SINGLE 1e-5

/* Single precision may put a pair on either side of a cutoff that is this close, in its square. */
#define DOUBTFUL 1e-6

/* A charge's force may be off by so many times the rms error. */
#define MOST_OF_RMS 10

typedef struct {
    dc_atom atom;
    double values[VALUES];
} sample;

/* By plain loops. Each rank adds what its own atoms give, and the ranks sum it as so many reals. */
enum { REFERENCE_REALS = 2 * VALUES + 1 };
typedef struct {
    double values[VALUES]; /* the force is the pair potential's alone */
    double sizes[VALUES];  /* against which an error counts */
    double bare_forces;    /* the sum of |q q'| / r^2 within the cutoff, as a force */
} reference;

/* Between the nearest images. */
static double separation(const dc_atoms_header *header, const dc_atom *a, const dc_atom *b,
                         double apart[3]) {
    double r2 = 0;
    for (int axis = 0; axis < 3; axis++) {
        apart[axis] =
            dc_periodic_nearest(a->position[axis] - b->position[axis], header->length[axis]);
        r2 += apart[axis] * apart[axis];
    }
    return r2;
}

/* `size` is that of the largest term, before any of them cancel. */
static dc_pair_terms plain_terms(const dc_md_model *model, dc_pair_coefficients pair, double r2,
                                 double *size) {
    if (model->potential.formula.count) {
        const dc_pair_terms terms = dc_pair_at(&model->potential, 0, 0, r2);
        *size = fabs(terms.energy) + fabs(terms.virial);
        return terms;
    }
    const long double ratio = pair.sigma / sqrtl(r2),
                      attraction = 4 * pair.epsilon * powl(ratio, 6),
                      repulsion = 4 * pair.epsilon * powl(ratio, 12);
    *size = (double)(12 * repulsion + 6 * attraction);
    return (dc_pair_terms){(double)(repulsion - attraction),
                           (double)(12 * repulsion - 6 * attraction)};
}

static void add_pairs(const dc_md_system *system, const dc_atoms *atoms, const dc_atom *atom,
                      double values[VALUES], double sizes[VALUES]) {
    const dc_md_model *model = system->model;
    const double rounding = system->single
                                ? model->potential.force_quantum * 0x1p11 / ALLOWED_IN_SINGLE
                                : model->potential.force_quantum / ALLOWED_ERROR;
    for (const dc_atom *other = atoms->atoms; other < atoms->atoms + atoms->own.count; other++) {
        double apart[3], size;
        const double r2 = separation(&atoms->header, atom, other, apart);
        const double cutoff2 = model->rows[atom->type].cutoff2[other->type];
        const bool doubtful = system->single && fabs(r2 - cutoff2) < DOUBTFUL * cutoff2;
        if (other->id == atom->id || (r2 >= cutoff2 && !doubtful))
            continue;
        const dc_pair_terms terms =
            plain_terms(model, atoms->header.pair[atom->type][other->type], r2, &size);
        for (int axis = 0; axis < 3 && doubtful; axis++)
            sizes[axis] += size / sqrt(r2) / ALLOWED_IN_SINGLE;
        if (r2 >= cutoff2)
            continue;
        for (int axis = 0; axis < 3; axis++) {
            values[axis] += terms.virial * apart[axis] / r2;
            /* The second term allows for the rounding to whole quanta. */
            sizes[axis] += size / sqrt(r2) + rounding;
        }
        values[ENERGY] += terms.energy / 2;
        values[VIRIAL] += terms.virial / 2;
        for (int value = ENERGY; value < VALUES; value++)
            sizes[value] += size + 0x1p-30 * model->potential.energy_unit;
    }
}

/* Of the energy and the virial, an atom's share holds only the pairs' half of the Ewald sum. */
static void add_charged_pairs(const dc_md_model *model, const dc_atoms *atoms, const dc_atom *atom,
                              reference *plain) {
    const dc_coulomb *coulomb = &model->potential.coulomb;
    for (const dc_atom *other = atoms->atoms; other < atoms->atoms + atoms->own.count; other++) {
        double apart[3];
        const double r2 = separation(&atoms->header, atom, other, apart),
                     charges = atom->charge * other->charge;
        if (other->id == atom->id || r2 >= coulomb->cutoff2)
            continue;
        const dc_pair_terms terms = dc_coulomb_at(coulomb, charges, r2);
        plain->values[ENERGY] += terms.energy / 2;
        plain->values[VIRIAL] += terms.virial / 2;
        for (int value = ENERGY; value < VALUES; value++)
            plain->sizes[value] += fabs(terms.virial) + 0x1p-30 * model->potential.energy_unit;
        plain->bare_forces += coulomb->constant * fabs(charges) / r2;
    }
}

/* Takes up to SAMPLES of the atoms with a charge, or of those without, evenly by their ids. */
static int64_t choose_samples(dc_team *team, const dc_atoms *atoms, bool charged, sample *samples) {
    const dc_atom *const end = atoms->atoms + atoms->own.count;
    int64_t place = 0;
    for (const dc_atom *atom = atoms->atoms; atom < end; atom++)
        place += (atom->charge != 0) == charged;
    const int64_t total = dc_team_allreduce_integer(team, DC_SUM, place),
                  count = dc_min(SAMPLES, total);
    dc_team_exscan(team, &place, 1);
    for (const dc_atom *atom = atoms->atoms; atom < end && count; atom++) {
        if ((atom->charge != 0) != charged)
            continue;
        if (place * count % total < count)
            samples[place * count / total].atom = *atom;
        place++;
    }
    dc_team_allgather_in_place(team, samples, SAMPLES * (int64_t)sizeof *samples);
    return count;
}

static dc_status fetch_values(dc_md_system *system, sample *samples, int64_t count) {
    dc_md_domain *domain = &system->domain;
    dc_device *device = domain->device;
    double values[2 * SAMPLES][VALUES] = {0};
    DC_SCOPED_ARENA(arena);
    dc_atom *atoms = dc_arena_alloc(&arena, domain->count, sizeof *atoms, &domain->team->error);
    if (atoms)
        dc_copy_from_card(device, atoms, domain->atoms.memory,
                          domain->count * (int64_t)sizeof *atoms);
    DC_TRY(dc_agree_on_device(domain->team, device));
    for (int64_t i = 0; atoms && i < domain->count; i++)
        for (int64_t one = 0; one < count; one++) {
            if (samples[one].atom.index != atoms[i].index)
                continue;
            dc_atom_share share = {0};
            dc_copy_from_card(device, values[one], (double *)domain->forces.memory + 3 * i,
                              3 * sizeof(double));
            dc_copy_from_card(device, &share, (dc_atom_share *)system->shares.memory + i,
                              sizeof share);
            values[one][ENERGY] = share.energy;
            values[one][VIRIAL] = share.virial;
        }
    dc_team_allgather_in_place(domain->team, values, sizeof values);
    for (int64_t one = 0; one < count; one++)
        memcpy(samples[one].values, values[one], sizeof *values);
    return dc_agree_on_device(domain->team, device);
}

/* `rounding` is the share of its sizes by which the pair potential's force may be off. */
static dc_coulomb_check check_coulomb(const dc_md_system *system, const dc_atoms *atoms,
                                      const sample *samples, const reference *plain, int64_t count,
                                      double rounding) {
    const dc_md_model *model = system->model;
    dc_atom probes[SAMPLES];
    double fields[SAMPLES][3] = {0}, errors2 = 0, forces2 = 0, aims2 = 0, worst = -1;
    for (int64_t i = 0; i < count; i++)
        probes[i] = samples[i].atom;
    dc_ewald_add_fields(atoms, probes, count, fields);
    dc_team_allreduce_reals(system->domain.team, DC_SUM, fields[0], 3 * count);
    dc_coulomb_check check = {count};
    for (int64_t i = 0; i < count; i++) {
        double error2 = 0;
        for (int axis = 0; axis < 3; axis++) {
            const double force = model->units->coulomb * probes[i].charge * fields[i][axis];
            error2 += pow(samples[i].values[axis] - plain[i].values[axis] - force, 2);
            forces2 += force * force;
        }
        /* In a droplet the errors follow the neighbours, and not the mean density. */
        const double aim = model->field_error * fabs(probes[i].charge), error = sqrt(error2),
                     allowed = MOST_OF_RMS * aim + model->accuracy * plain[i].bare_forces +
                               rounding * plain[i].sizes[0];
        errors2 += error2;
        aims2 += aim * aim;
        if (isnan(error) || error / allowed > worst) {
            worst = error / allowed;
            check.worst.id = probes[i].id;
            check.worst.error = error;
            check.worst.allowed = allowed;
        }
    }
    check.error = sqrt(errors2 / (double)count);
    check.relative = forces2 > aims2 ? sqrt(errors2 / forces2) : NAN;
    check.failed = !(worst <= 1);
    return check;
}

dc_status dc_md_verify(dc_md_system *system, const dc_atoms *atoms, dc_array_check *pairs,
                       dc_coulomb_check *coulomb) {
    dc_team *team = system->domain.team;
    sample samples[2 * SAMPLES] = {0};
    reference plain[2 * SAMPLES] = {0};
    const int64_t neutral = choose_samples(team, atoms, false, samples),
                  charged = choose_samples(team, atoms, true, samples + neutral);
    *pairs = (dc_array_check){neutral + charged,
                              .limit = system->single ? ALLOWED_IN_SINGLE : ALLOWED_ERROR};
    *coulomb = (dc_coulomb_check){0};
    DC_TRY(fetch_values(system, samples, pairs->samples));
#pragma omp parallel for
    for (int64_t i = 0; i < pairs->samples; i++) {
        add_pairs(system, atoms, &samples[i].atom, plain[i].values, plain[i].sizes);
        if (i >= neutral)
            add_charged_pairs(system->model, atoms, &samples[i].atom, &plain[i]);
    }
    dc_team_allreduce_reals(team, DC_SUM, (double *)plain, pairs->samples * REFERENCE_REALS);
    for (int64_t i = 0; i < pairs->samples; i++)
        for (int value = i < neutral ? 0 : ENERGY; value < VALUES; value++) {
            const double off = fabs(samples[i].values[value] - plain[i].values[value]);
            const double error = off == 0 ? 0 : off / plain[i].sizes[value];
            pairs->largest = isnan(error) || error > pairs->largest ? error : pairs->largest;
        }
    if (charged && dc_ewald_is_affordable(&atoms->header))
        *coulomb =
            check_coulomb(system, atoms, samples + neutral, plain + neutral, charged, pairs->limit);
    else if (charged)
        dc_team_say(team, DC_WARNING,
                    "--verify does not check the forces on charged atoms, as a plain Ewald sum of "
                    "this size would take too long");
    return DC_OK;
}

int64_t dc_md_closest_to(dc_team *team, const dc_md_model *model, const dc_atoms *atoms, int64_t id,
                         double *distance) {
    const dc_atom *const end = atoms->atoms + atoms->own.count;
    dc_atom atom = {0};
    for (const dc_atom *one = atoms->atoms; one < end; one++)
        if (one->id == id)
            atom = *one;
    dc_team_allgather_in_place(team, &atom, sizeof atom);
    double least = INFINITY, apart[3];
    int64_t closest = INT64_MAX;
    *distance = INFINITY;
    for (const dc_atom *one = atoms->atoms; one < end; one++) {
        const double r2 = separation(&atoms->header, &atom, one, apart),
                     scaled = r2 / model->rows[atom.type].closest2[one->type];
        if (one->id != id && scaled < least) {
            least = scaled;
            closest = one->id;
            *distance = sqrt(r2);
        }
    }
    const bool best = dc_team_allreduce_real(team, DC_MIN, least) == least;
    *distance = dc_team_allreduce_real(team, DC_MIN, best ? *distance : INFINITY);
    return dc_team_allreduce_integer(team, DC_MIN, best ? closest : INT64_MAX);
}
