#include "md/system.h"

#include "mpi/agree.h"

#include <stddef.h>

#define STREAM DC_STREAM_COMPUTE

/* In one step, as a share of the atoms' size. Sound runs stay below a fifth of it. */
#define LONGEST_MOVE 0.25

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
                            domain->forces.memory,
                            system->single ? domain->binned.memory : NULL,
                            domain->ghosts,
                            domain->layout.box};
}

static void find_forces(dc_md_system *system, dc_atom_part part) {
    const dc_md_pair_job job = pair_job(system, part);
    if (system->potential.formula.count)
        DC_LAUNCH(system->domain.device, STREAM, md_formula, &job);
    else
        DC_LAUNCH(system->domain.device, STREAM, md_lennard_jones, &job);
    if (system->mesh)
        DC_LAUNCH(system->domain.device, STREAM, md_coulomb, &job);
}

/* With `totals` it finds only those, and else it adds to the pairs' forces. */
static dc_status use_mesh(dc_md_system *system, dc_long_range_totals *totals) {
    if (!system->mesh)
        return DC_OK;
    enum { STRIDE = sizeof(dc_atom) / sizeof(double) };
    const dc_md_domain *domain = &system->domain;
    double *reals = domain->atoms.memory;
    const dc_mesh_points points = {
        domain->count,
        {reals, STRIDE, DC_DOUBLE},
        {reals ? reals + offsetof(dc_atom, charge) / sizeof *reals : NULL, STRIDE, DC_DOUBLE}};
    const dc_mesh_results results = {{totals ? NULL : domain->forces.memory, 3, DC_DOUBLE},
                                     system->potential.coulomb.constant,
                                     .times_weight = true};
    return dc_long_range_add(system->mesh, &points, &results, totals);
}

static void report_alarms(dc_md_system *system) {
    dc_device *device = system->domain.device;
    const dc_twin alarms = system->domain.alarms;
    if (alarms.host != alarms.device)
        dc_download(device, STREAM, alarms.host, alarms.device, sizeof(dc_md_alarms));
    dc_event_record(device, STREAM, system->reported);
}

/* The one collective of a step. The last forces before the report were those of `forces_step`. */
static dc_status hear_alarms(dc_md_system *system, int64_t forces_step) {
    dc_md_domain *domain = &system->domain;
    const dc_md_alarms *own = domain->alarms.host;
    dc_host_wait(domain->device, system->reported);
    enum { STALE, RUNAWAY, OVERLAP, FAILED };
    int64_t all[] = {own->stale, own->runaway, own->overlap, domain->device->error.status};
    dc_team_allreduce_integers(domain->team, DC_MAX, all, DC_COUNT(all));
    if (all[FAILED])
        return dc_agree_on_device(domain->team, domain->device);
    system->staleness = (dc_staleness)all[STALE];
    system->blown_up = all[OVERLAP] >= 0 || all[RUNAWAY] >= 0;
    system->mishap = all[OVERLAP] >= 0 ? (dc_md_mishap){forces_step, all[OVERLAP], true}
                                       : (dc_md_mishap){forces_step + 1, all[RUNAWAY]};
    return DC_OK;
}

static dc_status check_alarms(dc_md_system *system, int64_t forces_step) {
    report_alarms(system);
    return hear_alarms(system, forces_step);
}

dc_status dc_md_start(dc_md_system *system, const dc_atoms *atoms) {
    dc_device *device = system->domain.device;
    const dc_pair_potential *given = &system->model->potential;
    if (!system->potential.rows) {
        system->potential = *given;
        system->potential.pull = system->model->formula.evaluator.code;
        system->potential.rows =
            dc_lend_to_device(device, given->rows, given->types * (int64_t)sizeof *given->rows);
        if (given->formula.count)
            system->potential.formula.on_device =
                dc_lend_to_device(device, given->formula.on_host,
                                  given->formula.count * (int64_t)sizeof(dc_instruction));
        system->sums = dc_twin_create(device, sizeof(dc_md_sums));
        system->reported = dc_event_create(device, "alarms reported");
        if (given->coulomb.constant > 0)
            DC_TRY(dc_long_range_create(system->domain.team, device, &system->model->mesh,
                                        &system->mesh));
    }
    dc_md_domain_load(&system->domain, atoms);
    DC_TRY(dc_md_domain_rebuild(&system->domain));
    find_forces(system, DC_ALL_ATOMS);
    DC_TRY(use_mesh(system, NULL));
    return check_alarms(system, 0);
}

void dc_md_system_free(dc_md_system *system) {
    dc_long_range_free(system->mesh);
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

/* A card does not wait for the ranks' verdict on fresh lists: it starts on the forces, and in the
 * rare case that the lists turn out stale, those are found again. */
static dc_status take_step(dc_md_system *system) {
    dc_md_domain *domain = &system->domain;
    const bool ahead = !dc_is_cpu(domain->device) && system->staleness == DC_FRESH;
    DC_LAUNCH(domain->device, STREAM, md_drift, verlet_job(system));
    report_alarms(system);
    if (ahead)
        find_forces_with_old_lists(system);
    DC_TRY(hear_alarms(system, system->verlet.step - 1));
    if (system->blown_up)
        return DC_OK;
    if (system->staleness == DC_STALE) {
        DC_TRY(dc_md_domain_rebuild(domain));
        find_forces(system, DC_ALL_ATOMS);
    } else if (!ahead) {
        find_forces_with_old_lists(system);
    }
    return use_mesh(system, NULL);
}

dc_status dc_md_advance(dc_md_system *system, int64_t after, int64_t count) {
    dc_md_domain *domain = &system->domain;
    dc_device *device = domain->device;
    const int64_t bytes = (system->backup_count = domain->count) * (int64_t)sizeof(dc_atom);
    dc_copy_on_device(device, STREAM, dc_buffer_grow(device, &system->backup, bytes + 1, 0),
                      domain->atoms.memory, bytes);
    system->backup_step = after;
    for (int64_t step = after + 1; step <= after + count; step++) {
        system->verlet.step = step;
        system->verlet.owes_kick = step > after + 1;
        DC_TRY(take_step(system));
        if (system->blown_up)
            return DC_OK;
    }
    DC_LAUNCH(device, STREAM, md_kick, verlet_job(system));
    return check_alarms(system, after + count);
}

int64_t dc_md_roll_back(dc_md_system *system) {
    const dc_buffer atoms = system->domain.atoms;
    system->domain.atoms = system->backup;
    system->domain.count = system->backup_count;
    system->backup = atoms;
    return system->backup_step;
}

dc_status dc_md_measure(dc_md_system *system, dc_md_totals *totals) {
    dc_md_domain *domain = &system->domain;
    const double cutoff = system->model->cutoff;
    dc_md_measure_job job = {
        pair_job(system, DC_ALL_ATOMS), .bins_per_length = DC_RDF_BINS / cutoff,
        .longest_cutoff2 = cutoff * cutoff,
        .shares = dc_buffer_grow(domain->device, &system->shares,
                                 (domain->count + 1) * (int64_t)sizeof *job.shares, 0),
        .sums = system->sums.device};
    memcpy(job.inertia, system->model->inertia, sizeof job.inertia);
    dc_clear(domain->device, STREAM, job.sums, sizeof *job.sums);
    DC_LAUNCH(domain->device, STREAM, md_measure, &job);
    dc_twin_fetch(domain->device, system->sums, sizeof *job.sums);
    DC_TRY(check_alarms(system, system->verlet.step));
    if (system->blown_up)
        return DC_OK;
    dc_md_sums *sums = system->sums.host;
    const dc_exact_sum *exact = sums->exact;
    dc_team_sum_exactly(domain->team, sums->exact, DC_MD_SUMS);
    dc_team_allreduce_integers(domain->team, DC_SUM, sums->histogram, DC_RDF_BINS);
    *totals =
        (dc_md_totals){dc_sum_value(&exact[DC_MD_POTENTIAL]), dc_sum_value(&exact[DC_MD_VIRIAL]),
                       dc_sum_value(&exact[DC_MD_KINETIC]), dc_sum_value(&exact[DC_MD_SHIFT]),
                       sqrt(dc_team_allreduce_real(domain->team, DC_MAX, sums->fastest2))};
    dc_long_range_totals far = {0};
    DC_TRY(use_mesh(system, &far));
    totals->potential += system->potential.coulomb.constant * far.energy;
    totals->virial += system->potential.coulomb.constant * far.virial;
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        totals->histogram[bin] = (double)sums->histogram[bin];
    return dc_agree_on_device(domain->team, domain->device);
}
