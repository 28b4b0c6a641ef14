#include "md/verify.h"

#include "md/ewald.h"
#include "mpi/agree.h"

#include <string.h>

enum { SAMPLES = 64 };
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

/* The forces are checked whole, against a plain Ewald sum, and so only to their accuracy. Of the
 * energy and the virial, an atom's share holds only the pairs' half. */
static void add_charges(const dc_md_system *system, const dc_atoms *atoms, const sample *samples,
                        const dc_array_check *check, double (*plain)[2][VALUES]) {
    const dc_md_model *model = system->model;
    const dc_coulomb *coulomb = &model->potential.coulomb;
    dc_team *team = system->domain.team;
    const bool affordable = dc_ewald_is_affordable(&atoms->header);
    dc_atom probes[SAMPLES];
    double fields[SAMPLES][3] = {0};
    for (int64_t i = 0; i < SAMPLES; i++)
        probes[i] = samples[i].atom;
    if (affordable)
        dc_ewald_add_fields(atoms, probes, check->samples, fields);
    else
        dc_team_say(team, DC_WARNING,
                    "--verify checks only the pairs' energies and virials, as a plain Ewald sum of "
                    "this size would take too long");
    for (int64_t i = 0; i < check->samples; i++) {
        const dc_atom *atom = &probes[i];
        double *values = plain[i][0], *sizes = plain[i][1];
        /* In a droplet the errors follow the neighbours, and not the mean density. */
        double allowed = team->rank ? 0 : MOST_OF_RMS * model->field_error * fabs(atom->charge);
        for (const dc_atom *other = atoms->atoms; other < atoms->atoms + atoms->own.count;
             other++) {
            double apart[3];
            const double r2 = separation(&atoms->header, atom, other, apart),
                         charges = atom->charge * other->charge;
            if (other->id == atom->id || r2 >= coulomb->cutoff2)
                continue;
            const dc_pair_terms terms = dc_coulomb_at(coulomb, charges, r2);
            values[ENERGY] += terms.energy / 2;
            values[VIRIAL] += terms.virial / 2;
            for (int value = ENERGY; value < VALUES; value++)
                sizes[value] += fabs(terms.virial) + 0x1p-30 * model->potential.energy_unit;
            allowed += model->accuracy * coulomb->constant * fabs(charges) / r2;
        }
        for (int axis = 0; axis < 3; axis++) {
            values[axis] += coulomb->constant * atom->charge * fields[i][axis];
            sizes[axis] += affordable ? allowed / check->limit : INFINITY;
        }
    }
}

static dc_status take_samples(dc_md_system *system, sample *samples, int64_t count) {
    dc_md_domain *domain = &system->domain;
    dc_device *device = domain->device;
    DC_SCOPED_ARENA(arena);
    dc_atom *atoms = dc_arena_alloc(&arena, domain->count, sizeof *atoms, &domain->team->error);
    if (atoms)
        dc_copy_from_card(device, atoms, domain->atoms.memory,
                          domain->count * (int64_t)sizeof *atoms);
    DC_TRY(dc_agree_on_device(domain->team, device));
    for (int64_t i = 0; atoms && i < domain->count; i++) {
        if (atoms[i].index * count % domain->total >= count)
            continue;
        sample *one = &samples[atoms[i].index * count / domain->total];
        dc_atom_share share = {0};
        one->atom = atoms[i];
        for (int axis = 0; axis < 3; axis++)
            one->atom.position[axis] =
                dc_periodic_wrap(atoms[i].position[axis], domain->layout.box.length[axis]);
        dc_copy_from_card(device, one->values, (double *)domain->forces.memory + 3 * i,
                          3 * sizeof(double));
        dc_copy_from_card(device, &share, (dc_atom_share *)system->shares.memory + i, sizeof share);
        one->values[ENERGY] = share.energy;
        one->values[VIRIAL] = share.virial;
    }
    dc_team_allgather_in_place(domain->team, samples, count * (int64_t)sizeof *samples);
    return dc_agree_on_device(domain->team, device);
}

dc_status dc_md_verify(dc_md_system *system, const dc_atoms *atoms, dc_array_check *check) {
    *check = (dc_array_check){dc_min(SAMPLES, atoms->header.total),
                              .limit = system->single ? ALLOWED_IN_SINGLE : ALLOWED_ERROR};
    sample samples[SAMPLES] = {0};
    double plain[SAMPLES][2][VALUES] = {0};
    DC_TRY(take_samples(system, samples, check->samples));
#pragma omp parallel for
    for (int64_t i = 0; i < check->samples; i++)
        add_pairs(system, atoms, &samples[i].atom, plain[i][0], plain[i][1]);
    if (atoms->header.has_charges)
        add_charges(system, atoms, samples, check, plain);
    dc_team_allreduce_reals(system->domain.team, DC_SUM, plain[0][0],
                            sizeof plain / sizeof(double));
    for (int64_t i = 0; i < check->samples; i++)
        for (int value = 0; value < VALUES; value++) {
            const double off = fabs(samples[i].values[value] - plain[i][0][value]);
            const double error = off == 0 ? 0 : off / plain[i][1][value];
            check->largest = isnan(error) || error > check->largest ? error : check->largest;
        }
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
