#include "md/system.h"

#include "mpi/agree.h"

#define STREAM DC_STREAM_COMPUTE

/* In one step, as a share of the atoms' size. Sound runs stay below a fifth of it. */
#define LONGEST_MOVE 0.25

/* Atoms that the host sums at a time. */
enum { PIECE = 512 };

dc_md_box dc_md_box_of(const double length[3]) {
    dc_md_box box = {.quantum = ldexp(1, ilogb(fmax(length[0], fmax(length[1], length[2]))) - 50)};
    for (int axis = 0; axis < 3; axis++)
        box.length[axis] = ceil(length[axis] / box.quantum) * box.quantum;
    return box;
}

/* The margin covers the rounding of cells' and domains' edges. */
double dc_md_reach(const dc_md_box *box, double cutoff, double skin) {
    return cutoff + skin + 64 * box->quantum;
}

static dc_md_pair_job pair_job(const dc_md_system *system, dc_atom_part part) {
    const dc_md_domain *domain = &system->domain;
    return (dc_md_pair_job){system->potential,
                            domain->atoms.memory,
                            domain->sites.memory,
                            domain->count,
                            domain->lists,
                            domain->alarms.device,
                            part,
                            domain->at_edge.memory,
                            domain->forces.memory};
}

static void find_forces(dc_md_system *system, dc_atom_part part) {
    const dc_md_pair_job job = pair_job(system, part);
    if (system->potential.formula.count)
        DC_LAUNCH(system->domain.device, STREAM, md_formula, &job);
    else
        DC_LAUNCH(system->domain.device, STREAM, md_lennard_jones, &job);
}

/* The one collective of a step. The latest forces were those of `forces_step`. */
static dc_status hear_alarms(dc_md_system *system, int64_t forces_step, bool *stale) {
    dc_md_domain *domain = &system->domain;
    const dc_md_alarms *own = domain->alarms.host;
    dc_twin_fetch(domain->device, domain->alarms, sizeof *own);
    enum { STALE, RUNAWAY, OVERLAP, FAILED };
    int64_t all[] = {own->stale, own->runaway, own->overlap, domain->device->error.status};
    dc_team_allreduce_integers(domain->team, DC_MAX, all, DC_COUNT(all));
    if (all[FAILED])
        return dc_agree_on_device(domain->team, domain->device);
    *stale = all[STALE];
    system->blown_up = all[OVERLAP] >= 0 || all[RUNAWAY] >= 0;
    system->mishap = all[OVERLAP] >= 0 ? (dc_md_mishap){forces_step, all[OVERLAP], true}
                                       : (dc_md_mishap){forces_step + 1, all[RUNAWAY]};
    return DC_OK;
}

dc_status dc_md_start(dc_md_system *system, const dc_atoms *atoms) {
    dc_device *device = system->domain.device;
    const dc_pair_potential *given = &system->model->potential;
    if (!system->potential.rows) {
        system->potential = *given;
        system->potential.rows =
            dc_lend_to_device(device, given->rows, given->types * (int64_t)sizeof *given->rows);
        if (given->formula.count)
            system->potential.formula.on_device =
                dc_lend_to_device(device, given->formula.on_host,
                                  given->formula.count * (int64_t)sizeof(dc_instruction));
        system->histogram = dc_twin_create(device, DC_RDF_BINS * sizeof(int64_t));
    }
    dc_md_domain_load(&system->domain, atoms);
    DC_TRY(dc_md_domain_rebuild(&system->domain));
    find_forces(system, DC_ALL_ATOMS);
    return hear_alarms(system, 0, &(bool){false});
}

void dc_md_set_step(dc_md_system *system, double dt, double temperature, double damping,
                    uint64_t seed) {
    const dc_md_model *model = system->model;
    dc_md_verlet_job *job = &system->verlet;
    *job = (dc_md_verlet_job){.dt = dt,
                              .quantum = system->domain.layout.box.quantum,
                              .half_skin = system->skin / 2,
                              .longest_move = LONGEST_MOVE * model->size,
                              .alarms = system->domain.alarms.device,
                              .langevin = damping > 0,
                              .decay = damping > 0 ? exp(-dt / damping) : 1,
                              .seed = seed};
    for (int type = 0; type < model->potential.types; type++) {
        job->half_kick[type] = dt / 2 / model->inertia[type];
        job->jolt[type] = sqrt((1 - job->decay * job->decay) * model->units->boltzmann *
                               temperature / model->inertia[type]);
    }
}

static const dc_md_verlet_job *verlet_job(dc_md_system *system) {
    const dc_md_domain *domain = &system->domain;
    dc_md_verlet_job *job = &system->verlet;
    job->atoms = domain->atoms.memory;
    job->forces = domain->forces.memory;
    job->count = domain->count;
    job->sites = domain->sites.memory;
    job->anchors = domain->anchors.memory;
    return job;
}

static void find_forces_with_old_lists(dc_md_system *system) {
    const bool alone = system->domain.team->size == 1;
    dc_md_ghosts_start(&system->domain);
    if (!alone)
        find_forces(system, DC_INTERIOR_ATOMS);
    dc_md_ghosts_finish(&system->domain);
    find_forces(system, alone ? DC_ALL_ATOMS : DC_EDGE_ATOMS);
}

dc_status dc_md_advance(dc_md_system *system, int64_t after, int64_t count) {
    dc_md_domain *domain = &system->domain;
    dc_device *device = domain->device;
    const int64_t bytes = (system->backup_count = domain->count) * (int64_t)sizeof(dc_atom);
    dc_copy_on_device(device, STREAM, dc_buffer_grow(device, &system->backup, bytes + 1, 0),
                      domain->atoms.memory, bytes);
    bool stale = false;
    for (int64_t step = after + 1; step <= after + count; step++) {
        system->verlet.step = step;
        system->verlet.owes_kick = step > after + 1;
        DC_LAUNCH(device, STREAM, md_drift, verlet_job(system));
        DC_TRY(hear_alarms(system, step - 1, &stale));
        if (system->blown_up)
            return DC_OK;
        if (stale) {
            DC_TRY(dc_md_domain_rebuild(domain));
            find_forces(system, DC_ALL_ATOMS);
        } else {
            find_forces_with_old_lists(system);
        }
    }
    DC_LAUNCH(device, STREAM, md_kick, verlet_job(system));
    return hear_alarms(system, after + count, &stale);
}

void dc_md_roll_back(dc_md_system *system) {
    const dc_buffer atoms = system->domain.atoms;
    system->domain.atoms = system->backup;
    system->domain.count = system->backup_count;
    system->backup = atoms;
}

enum { POTENTIAL, VIRIAL, KINETIC, SHIFT, SUMS };

/* Returns the square of the highest speed. */
static double sum_shares(dc_md_system *system, dc_exact_sum sums[SUMS]) {
    const dc_md_domain *domain = &system->domain;
    dc_atom atoms[PIECE];
    dc_atom_share shares[PIECE];
    double fastest2 = 0;
    for (int64_t first = 0; first < domain->count; first += PIECE) {
        const int64_t count = dc_min(PIECE, domain->count - first);
        dc_copy_from_card(domain->device, atoms, (dc_atom *)domain->atoms.memory + first,
                          count * (int64_t)sizeof *atoms);
        dc_copy_from_card(domain->device, shares, (dc_atom_share *)system->shares.memory + first,
                          count * (int64_t)sizeof *shares);
        for (int64_t i = 0; i < count && !domain->device->error.status; i++) {
            const double *v = atoms[i].velocity, inertia = system->model->inertia[atoms[i].type];
            const double speed2 = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
            dc_sum_add(&sums[POTENTIAL], shares[i].energy);
            dc_sum_add(&sums[VIRIAL], shares[i].virial);
            dc_sum_add(&sums[KINETIC], inertia * speed2 / 2);
            dc_sum_add(&sums[SHIFT], shares[i].shift);
            fastest2 = fmax(fastest2, speed2 + 2 * shares[i].steepest / inertia);
        }
    }
    return fastest2;
}

dc_status dc_md_measure(dc_md_system *system, dc_md_totals *totals) {
    dc_md_domain *domain = &system->domain;
    int64_t *histogram = system->histogram.host;
    dc_md_pair_job job = pair_job(system, DC_ALL_ATOMS);
    job.shares = dc_buffer_grow(domain->device, &system->shares,
                                (domain->count + 1) * (int64_t)sizeof *job.shares, 0);
    job.histogram = system->histogram.device;
    job.longest_cutoff2 = system->model->cutoff * system->model->cutoff;
    job.bins_per_length = DC_RDF_BINS / system->model->cutoff;
    dc_clear(domain->device, STREAM, job.histogram, DC_RDF_BINS * sizeof *histogram);
    DC_LAUNCH(domain->device, STREAM, md_measure, &job);
    dc_twin_fetch(domain->device, system->histogram, DC_RDF_BINS * sizeof *histogram);
    DC_TRY(hear_alarms(system, system->verlet.step, &(bool){false}));
    if (system->blown_up)
        return DC_OK;
    dc_exact_sum sums[SUMS] = {0};
    const double fastest2 = dc_team_allreduce_real(domain->team, DC_MAX, sum_shares(system, sums));
    dc_team_sum_exactly(domain->team, sums, SUMS);
    dc_team_allreduce_integers(domain->team, DC_SUM, histogram, DC_RDF_BINS);
    *totals =
        (dc_md_totals){dc_sum_value(&sums[POTENTIAL]), dc_sum_value(&sums[VIRIAL]),
                       dc_sum_value(&sums[KINETIC]), dc_sum_value(&sums[SHIFT]), sqrt(fastest2)};
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        totals->histogram[bin] = (double)histogram[bin];
    return dc_agree_on_device(domain->team, domain->device);
}
