#include "md/outputs.h"

#include "io/atoms/xyz_write.h"
#include "io/run_table.h"
#include "kernels/md/sample_view.h"

static dc_team *team_of(const dc_md_outputs *outputs) {
    return outputs->system->domain.team;
}

static double volume_of(const dc_md_outputs *outputs) {
    const double *length = outputs->atoms->header.length;
    return length[0] * length[1] * length[2];
}

double dc_md_temperature(const dc_md_outputs *outputs) {
    return 2 * outputs->latest.kinetic /
           (outputs->freedoms * outputs->system->model->units->boltzmann);
}

double dc_md_pressure(const dc_md_outputs *outputs) {
    return (2 * outputs->latest.kinetic + outputs->latest.virial) / (3 * volume_of(outputs)) *
           outputs->system->model->units->pressure_of_density;
}

static double conserved(const dc_md_totals *totals) {
    return totals->kinetic + (totals->potential - totals->shift);
}

/* A little of the potential energy keeps the scale above 0 for atoms at rest. */
double dc_md_drift(const dc_md_outputs *outputs) {
    const dc_md_totals *first = &outputs->first, *latest = &outputs->latest;
    const double change = conserved(latest) - conserved(first);
    return change == 0
               ? 0
               : change / (fmax(first->kinetic, latest->kinetic) + 0.01 * fabs(first->potential));
}

static void add_row(dc_md_outputs *outputs, const dc_moment *moment) {
    const dc_md_totals *totals = &outputs->latest;
    const dc_table_entry row[] = {{"time", moment->time},
                                  {"step", (double)moment->step},
                                  {"temperature", dc_md_temperature(outputs)},
                                  {"pressure", dc_md_pressure(outputs)},
                                  {"potential", totals->potential},
                                  {"kinetic", totals->kinetic},
                                  {"energy", totals->potential + totals->kinetic},
                                  {"virial", totals->virial}};
    if (outputs->folder && !team_of(outputs)->rank)
        dc_run_table_add_row(outputs->folder, DC_THERMO_TABLE, row, DC_COUNT(row),
                             &team_of(outputs)->error);
    if (!moment->step)
        return;
    outputs->samples++;
    for (int bin = 0; bin < DC_RDF_BINS; bin++)
        outputs->pairs[bin] += totals->histogram[bin];
}

/* The start counts only where there is nothing else, since it is often a lattice. */
static dc_status write_rdf(const dc_md_outputs *outputs) {
    const double *pairs = outputs->samples > 0 ? outputs->pairs : outputs->latest.histogram;
    const double atoms = (double)outputs->atoms->header.total, samples = fmax(1, outputs->samples),
                 width = outputs->system->model->cutoff / DC_RDF_BINS;
    char text[80 * DC_RDF_BINS] = "r,g,coordination\n";
    double within = 0;
    for (int bin = 0; bin < DC_RDF_BINS; bin++) {
        const double shell = 4 * M_PI / 3 * (3.0 * bin * (bin + 1) + 1) * width * width * width,
                     neighbours = pairs[bin] / (samples * atoms);
        within += pairs[bin];
        dc_append(text, sizeof text, "%s,%s,%s\n", dc_say_real((bin + 0.5) * width).text,
                  dc_say_real(neighbours * volume_of(outputs) / (fmax(1, atoms - 1) * shell)).text,
                  dc_say_real(within / (samples * atoms)).text);
    }
    return dc_shared_save(team_of(outputs), dc_run_file(outputs->folder, DC_RDF_TABLE).text, text,
                          (int64_t)strlen(text));
}

static dc_status take_totals(void *context, const dc_moment *moment) {
    dc_md_outputs *outputs = context;
    dc_team *team = team_of(outputs);
    if (moment->step)
        DC_TRY(dc_md_measure(outputs->system, &outputs->latest));
    else
        outputs->latest = outputs->first;
    if (outputs->system->blown_up)
        return dc_fail(&team->error,
                       "the run blew up at step %lld: the energy of atom %lld is out of range",
                       (long long)moment->step, (long long)outputs->system->mishap.id);
    if (!moment->repeated)
        add_row(outputs, moment);
    if (!outputs->system->verlet.langevin && !outputs->warned &&
        fabs(dc_md_drift(outputs)) > DC_MOST_MD_DRIFT) {
        outputs->warned = true;
        dc_team_say(team, DC_WARNING,
                    "by time %g the energy has drifted by %.2g%% of the kinetic energy; use a "
                    "smaller --dt than %g",
                    moment->time, 100 * dc_md_drift(outputs), outputs->system->verlet.dt);
    }
    DC_TRY(dc_team_agree(team));
    return moment->last && outputs->folder ? write_rdf(outputs) : DC_OK;
}

static dc_status begin_file(dc_md_outputs *outputs, int index, const char *name) {
    return dc_shared_begin(team_of(outputs), &outputs->files[index],
                           dc_run_file(outputs->folder, "%s.xyz", name).text);
}

static dc_status begin_files(void *context, const dc_moment *moment) {
    dc_md_outputs *outputs = context;
    const dc_moment_names names = dc_moment_names_of(moment);
    outputs->atoms->header.time = moment->time;
    for (int i = 0; i < names.count; i++)
        DC_TRY(begin_file(outputs, i, names.name[i]));
    return DC_OK;
}

static void write_files(void *context, dc_error *error) {
    const dc_md_outputs *outputs = context;
    for (int i = 0; i < DC_MOST_MOMENT_NAMES; i++)
        if (outputs->files[i].begun)
            dc_xyz_write(&outputs->files[i], outputs->atoms, error);
}

static void finish_files(void *context, const dc_moment *moment, bool *again) {
    dc_md_outputs *outputs = context;
    for (int i = 0; i < DC_MOST_MOMENT_NAMES; i++) {
        dc_shared_finish(team_of(outputs), &outputs->files[i]);
        outputs->files[i] = (dc_shared_file){0};
    }
}

dc_status dc_md_write_atoms(dc_md_outputs *outputs, const char *name, double time) {
    outputs->atoms->header.time = time;
    DC_TRY(begin_file(outputs, 0, name));
    write_files(outputs, &team_of(outputs)->error);
    finish_files(outputs, NULL, NULL);
    return team_of(outputs)->error.status;
}

static void take_sample(void *workload, double reached, double *values) {
    const dc_md_outputs *outputs = workload;
    const dc_md_domain *domain = &outputs->system->domain;
    const dc_md_pick_job job = {domain->layout.box, domain->atoms.memory, domain->count,
                                domain->total,      outputs->picked,      values};
    DC_LAUNCH(domain->device, DC_STREAM_COMPUTE, md_pick, &job);
}

void dc_md_outputs_attach(dc_md_outputs *outputs, dc_run *run) {
    const json_int_t total = outputs->atoms->header.total;
    dc_observers_add(&run->observers, (dc_observer){outputs, .take = take_totals});
    if (outputs->folder)
        dc_observers_add(&run->observers,
                         (dc_observer){outputs, dc_due_with_files, begin_files, write_files,
                                       finish_files, .needs_state = true});
    outputs->picked = dc_min(total, run->live.points);
    if (outputs->picked)
        run->live.sampler = (dc_sampler){outputs, outputs->system->domain.device,
                                         DC_VALUES_PER_POINT * outputs->picked, take_sample,
                                         json_pack("{s:s, s:I}", "kind", "bodies", "total", total)};
}
