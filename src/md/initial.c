#include "md/initial.h"

#include "base/passes.h"
#include "kernels/md/verlet.h"
#include "kernels/mesh/periodic.h"

void dc_md_settle_atoms(dc_atoms *atoms, const dc_md_box *box, const dc_md_model *model) {
    dc_atoms_header *header = &atoms->header;
    for (dc_atom *atom = atoms->atoms; atom < atoms->atoms + atoms->own.count; atom++)
        for (int axis = 0; axis < 3; axis++) {
            const double near = fmod(atom->position[axis], header->length[axis]);
            atom->position[axis] =
                dc_periodic_wrap(dc_quantised(near, box->quantum), box->length[axis]);
            const dc_atom_type *type = &header->type[atom->type];
            if (header->has_momenta)
                atom->velocity[axis] *=
                    model->units->ase_speed /
                    (isnan(type->mass_in_momenta) ? type->mass : type->mass_in_momenta);
        }
    header->has_momenta = false;
    for (int axis = 0; axis < 3; axis++)
        header->length[axis] = box->length[axis];
}

bool dc_md_any_atom_moves(dc_team *team, const dc_atoms *atoms) {
    bool moves = false;
    for (int64_t i = 0; i < 3 * atoms->own.count && !moves; i++)
        moves = atoms->atoms[i / 3].velocity[i % 3] != 0;
    return dc_team_allreduce_integer(team, DC_MAX, moves);
}

void dc_md_draw_velocities(dc_team *team, dc_atoms *atoms, const dc_md_model *model, double kinetic,
                           uint64_t seed) {
    dc_atom *const end = atoms->atoms + atoms->own.count;
    dc_exact_sum momentum[4] = {0}, *mass = &momentum[3], twice_kinetic = {0};
#pragma omp parallel for if (atoms->own.count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < atoms->own.count; i++)
        dc_atom_noise(seed, atoms->atoms[i].id, 0, atoms->atoms[i].velocity);
    for (dc_atom *atom = atoms->atoms; atom < end; atom++) {
        const double inertia = model->inertia[atom->type];
        for (int axis = 0; axis < 3; axis++) {
            atom->velocity[axis] /= sqrt(inertia);
            dc_sum_add(&momentum[axis], inertia * atom->velocity[axis]);
        }
        dc_sum_add(mass, inertia);
    }
    dc_team_sum_exactly(team, momentum, DC_COUNT(momentum));
    for (int axis = 0; axis < 3; axis++) {
        const double mean =
            atoms->header.total > 1 ? dc_sum_value(&momentum[axis]) / dc_sum_value(mass) : 0;
        for (dc_atom *atom = atoms->atoms; atom < end; atom++) {
            const double speed = atom->velocity[axis] -= mean;
            dc_sum_add(&twice_kinetic, model->inertia[atom->type] * speed * speed);
        }
    }
    dc_team_sum_exactly(team, &twice_kinetic, 1);
    const double scale = sqrt(2 * kinetic / dc_sum_value(&twice_kinetic));
    for (dc_atom *atom = atoms->atoms; atom < end; atom++)
        for (int axis = 0; axis < 3; axis++)
            atom->velocity[axis] *= scale;
}
