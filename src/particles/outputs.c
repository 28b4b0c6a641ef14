#include "particles/outputs.h"

#include "io/run_table.h"
#include "particles/structure.h"

#include <math.h>

bool dc_outputs_hide_errors(const dc_outputs *outputs) {
    return outputs->external->count || dc_totals_internal_factor(&outputs->initial) > 2;
}

const char *dc_outputs_scale_name(const dc_outputs *outputs) {
    const dc_energy_scales scales = dc_energy_scales_of(&outputs->initial);
    return dc_outputs_hide_errors(outputs) && scales.internal < scales.total
               ? " of the bodies' internal energy"
               : "";
}

static double softening_work(const dc_outputs *outputs) {
    return outputs->softening_work ? *outputs->softening_work : 0;
}

/* Sets the energy error, and returns the part of it that may stop the run. */
static double measure_energy(dc_outputs *outputs, double time) {
    const dc_totals *then = &outputs->initial;
    const double lost = outputs->lost_energy ? *outputs->lost_energy : 0;
    dc_totals now = outputs->totals;
    if (now.periodic) {
        outputs->energy_error =
            dc_layzer_irvine_error(&outputs->particles->header, then, &now,
                                   (double[]){outputs->start, time}, lost, softening_work(outputs));
        return fabs(outputs->energy_error);
    }
    now.value[DC_TOTAL_KINETIC] += lost;
    double start = then->value[DC_TOTAL_KINETIC] + dc_totals_potential(then);
    double change = now.value[DC_TOTAL_KINETIC] + dc_totals_potential(&now) - start;
    double scale = dc_totals_energy_scale(then);
    outputs->energy_error = scale > 0 ? change / scale : 0;
    return dc_energy_unexplained(then, &now, outputs->dt, outputs->by_tree);
}

static void check_energy(dc_outputs *outputs, double time) {
    const dc_totals *then = &outputs->initial;
    if (outputs->external->changes) { /* it does work, which nothing adds up */
        outputs->energy_error = NAN;
        return;
    }
    const double unexplained = measure_energy(outputs, time);
    if (unexplained > outputs->worst_error) {
        outputs->worst_error = unexplained;
        outputs->worst_time = time;
    }
    const double judged = dc_energy_rescaled(then, outputs->energy_error);
    if (fabs(judged) > DC_ENERGY_ERROR_LIMIT && !dc_outputs_strayed(outputs) &&
        dc_energy_rescaled(then, outputs->energy_error_max) <= DC_ENERGY_ERROR_LIMIT)
        dc_team_say(outputs->team, DC_WARNING,
                    "the energy is off by %.3g%%%s at time %g; use a smaller "
                    "%s%s or a larger --softening",
                    100 * judged, dc_outputs_scale_name(outputs), time, outputs->step_option,
                    outputs->by_tree ? " or --theta," : "");
    outputs->energy_error_max = fmax(outputs->energy_error_max, fabs(outputs->energy_error));
}

static dc_status note_time(void *context, const dc_moment *moment) {
    ((dc_outputs *)context)->time = moment->time;
    return DC_OK;
}

static void sum_totals(void *context, dc_error *error) {
    dc_outputs *outputs = context;
    dc_totals_sum(&outputs->totals, outputs->particles, outputs->external, outputs->time);
    if (outputs->tracers.first)
        dc_tracers_measure(&outputs->tracers);
}

static void merge_totals(void *context, const dc_moment *moment, bool *again) {
    dc_outputs *outputs = context;
    if (dc_totals_merge(outputs->team, &outputs->totals))
        check_energy(outputs, moment->time);
    else
        dc_error_set(
            &outputs->team->error, DC_FAILED,
            "by time %g the bodies have flown beyond the range of doubles; use a smaller %s",
            moment->time, outputs->step_option);
    if (outputs->tracers.first && !outputs->team->error.status)
        dc_tracers_judge(outputs->team, &outputs->tracers, moment->time, outputs->tolerance,
                         outputs->step_option);
}

static dc_status begin_snapshots(void *context, const dc_moment *moment) {
    dc_outputs *outputs = context;
    const dc_moment_names names = dc_moment_names_of(moment);
    outputs->state = *outputs->particles;
    dc_set_time(&outputs->state.header, moment->time);
    outputs->state.acceleration = NULL;
    outputs->state.potential = outputs->potential;
    for (outputs->writers = 0; outputs->writers < names.count;) {
        const dc_path path = dc_run_file(outputs->folder, "%s.hdf5", names.name[outputs->writers]);
        DC_TRY(dc_particles_begin(outputs->team, &outputs->writer[outputs->writers++], path.text,
                                  &outputs->state, false));
    }
    return DC_OK;
}

static void write_snapshots(void *context, dc_error *error) {
    dc_outputs *outputs = context;
    if (outputs->potential) {
        dc_particles shown = *outputs->particles;
        shown.header.time = outputs->time;
        dc_whole_potentials(&shown, outputs->external, outputs->potential);
    }
    for (int i = 0; i < outputs->writers; i++)
        dc_particles_fill(&outputs->writer[i], error);
}

static void finish_snapshots(void *context, const dc_moment *moment, bool *again) {
    dc_outputs *outputs = context;
    for (int i = 0; i < outputs->writers; i++)
        dc_particles_finish(outputs->team, &outputs->writer[i]);
}

static void append_row(dc_outputs *outputs, double time, const dc_structure *structure) {
    const dc_totals *totals = &outputs->totals;
    const double *value = totals->value, *p = value + DC_TOTAL_MOMENTUM,
                 *l = value + DC_TOTAL_ANGULAR_MOMENTUM, binding = -value[DC_TOTAL_POTENTIAL];
    const dc_table_entry entries[] = {
        {"time", time},
        {"kinetic", value[DC_TOTAL_KINETIC]},
        {"potential", dc_totals_potential(totals)},
        {"energy_error", outputs->energy_error},
        {"px", p[0]},
        {"py", p[1]},
        {"pz", p[2]},
        {"lx", l[0]},
        {"ly", l[1]},
        {"lz", l[2]},
        {"virial_ratio", binding > 0 ? 2 * dc_totals_internal_kinetic(totals) / binding : NAN},
        {"r10", structure->radius[0]},
        {"r50", structure->radius[1]},
        {"r90", structure->radius[2]},
        {"centre_x", structure->centre[0]},
        {"centre_y", structure->centre[1]},
        {"centre_z", structure->centre[2]},
        {"external_potential", value[DC_TOTAL_EXTERNAL]},
        {"energy_error_internal",
         outputs->energy_error * dc_totals_internal_factor(&outputs->initial)},
        {"lost_energy", outputs->lost_energy ? *outputs->lost_energy : 0},
    };
    dc_run_table_add_row(outputs->folder, DC_ENERGY_TABLE, entries,
                         DC_COUNT(entries) - !outputs->lost_energy, &outputs->team->error);
}

/* A periodic box has no centre, and conserves no angular momentum. */
static void append_periodic_row(dc_outputs *outputs, double time) {
    const double *value = outputs->totals.value, *p = value + DC_TOTAL_MOMENTUM;
    const dc_table_entry entries[] = {
        {"time", time},
        {"kinetic", value[DC_TOTAL_KINETIC]},
        {"potential", value[DC_TOTAL_POTENTIAL]},
        {"energy_error", outputs->energy_error},
        {"px", p[0]},
        {"py", p[1]},
        {"pz", p[2]},
        {"redshift", 1 / time - 1},
        {"expansion_loss", *outputs->lost_energy},
        {"softening_work", softening_work(outputs)},
    };
    /* The last three need an expansion, and the very last a softening with a limit. */
    int count = DC_COUNT(entries);
    if (!outputs->particles->header.cosmology.comoving)
        count -= 3;
    else if (!outputs->softening_work)
        count -= 1;
    dc_run_table_add_row(outputs->folder, DC_ENERGY_TABLE, entries, count, &outputs->team->error);
}

static void finish_row(void *context, const dc_moment *moment, bool *again) {
    dc_outputs *outputs = context;
    dc_team *team = outputs->team;
    dc_structure structure;
    if (team->error.status)
        return;
    if (outputs->totals.periodic) {
        if (!team->rank)
            append_periodic_row(outputs, moment->time);
    } else if (!dc_structure_measure(team, outputs->particles, outputs->totals.value[DC_TOTAL_MASS],
                                     &structure) &&
               !team->rank) {
        append_row(outputs, moment->time, &structure);
    }
}

static dc_status aim_picture(void *context, const dc_moment *moment) {
    dc_outputs *outputs = context;
    return dc_picture_aim(outputs->team, outputs->picture, outputs->particles, moment->time);
}

/* A picture takes two turns: all ranks bin their bodies, and then the first draws the merged bins.
 */
static void make_picture(void *context, dc_error *error) {
    dc_outputs *outputs = context;
    if (!outputs->drawing)
        dc_picture_bin(outputs->picture, outputs->particles);
    else if (!outputs->team->rank)
        dc_picture_draw(outputs->picture, error);
}

static void finish_picture(void *context, const dc_moment *moment, bool *again) {
    dc_outputs *outputs = context;
    dc_team *team = outputs->team;
    const dc_moment_names names = dc_moment_names_of(moment);
    *again = outputs->drawing = !outputs->drawing && !team->error.status;
    if (*again)
        dc_picture_merge(team, outputs->picture);
    else if (outputs->picture->empty && !outputs->warned_of_empty && !team->error.status) {
        dc_picture_warn_of_empty(team, moment->time);
        outputs->warned_of_empty = true;
    }
    for (int i = 0; !*again && i < names.count && !team->error.status; i++)
        dc_shared_save(team, dc_run_file(outputs->folder, "%s.png", names.name[i]).text,
                       outputs->picture->png, outputs->picture->png_bytes);
}

dc_status dc_outputs_attach(dc_outputs *outputs, dc_observers *observers) {
    dc_observers_add(observers,
                     (dc_observer){outputs, NULL, note_time, sum_totals, merge_totals, true});
    if (!outputs->folder)
        return DC_OK;
    if (outputs->for_potentials)
        outputs->potential = dc_arena_alloc(outputs->for_potentials, outputs->particles->own.count,
                                            sizeof(double), &outputs->team->error);
    dc_observers_add(observers, (dc_observer){outputs, dc_due_with_files, begin_snapshots,
                                              write_snapshots, finish_snapshots, true});
    dc_observers_add(observers,
                     (dc_observer){outputs, dc_due_with_row, NULL, NULL, finish_row, true});
    if (outputs->picture)
        dc_observers_add(observers, (dc_observer){outputs, dc_due_with_files, aim_picture,
                                                  make_picture, finish_picture, true});
    return dc_team_agree(outputs->team);
}
