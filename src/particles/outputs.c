#include "particles/outputs.h"

#include "base/words.h"
#include "io/run_table.h"
#include "particles/structure.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

static bool has_picture(const dc_outputs *outputs) {
    return outputs->picture && outputs->names.count;
}

static void write_task(void *argument, dc_error *error) {
    dc_outputs *outputs = argument;
    dc_totals_sum(&outputs->totals, &outputs->particles, outputs->external);
    if (has_picture(outputs))
        dc_picture_bin(outputs->picture, &outputs->particles);
    for (int i = 0; i < outputs->names.count; i++)
        dc_particles_fill(&outputs->writer[i], error);
}

static void draw_task(void *argument, dc_error *error) {
    dc_outputs *outputs = argument;
    dc_picture_draw(outputs->picture, error);
}

static dc_status finish_files(dc_outputs *outputs) {
    for (int i = 0; i < outputs->names.count; i++)
        dc_particles_finish(outputs->team, &outputs->writer[i]);
    return outputs->team->error.status;
}

dc_status dc_outputs_begin(dc_outputs *outputs, const dc_particles *particles,
                           const dc_moment *moment) {
    outputs->moment = *moment;
    outputs->state = outputs->particles = *particles;
    outputs->state.header.time = moment->time;
    outputs->state.acceleration = outputs->state.potential = NULL;
    outputs->names = outputs->folder ? dc_moment_names_of(moment) : (dc_moment_names){0};
    for (int i = 0; i < outputs->names.count; i++)
        if (dc_particles_begin(outputs->team, &outputs->writer[i],
                               dc_run_file(outputs->folder, "%s.hdf5", outputs->names.name[i]).text,
                               &outputs->state, false))
            return finish_files(outputs);
    outputs->stage = DC_OUTPUT_WRITING;
    dc_worker_start(&outputs->worker, write_task, outputs);
    return DC_OK;
}

bool dc_outputs_hide_errors(const dc_outputs *outputs) {
    return outputs->external->count || dc_totals_internal_factor(&outputs->initial) > 2;
}

const char *dc_outputs_scale_name(const dc_outputs *outputs) {
    const dc_energy_scales scales = dc_energy_scales_of(&outputs->initial);
    return dc_outputs_hide_errors(outputs) && scales.internal < scales.total
               ? " of the bodies' internal energy"
               : "";
}

static void judge_energy(dc_outputs *outputs) {
    const dc_totals *now = &outputs->totals, *then = &outputs->initial;
    double start = then->value[DC_TOTAL_KINETIC] + dc_totals_potential(then);
    double change = now->value[DC_TOTAL_KINETIC] + dc_totals_potential(now) - start;
    double scale = dc_totals_energy_scale(then);
    outputs->energy_error = scale > 0 ? change / scale : 0;
    const double unexplained = dc_energy_unexplained(then, now, outputs->dt, outputs->by_tree);
    if (unexplained > outputs->worst_error) {
        outputs->worst_error = unexplained;
        outputs->worst_time = outputs->moment.time;
    }
    const double judged = dc_energy_judged(then, outputs->energy_error);
    if (fabs(judged) > DC_ENERGY_ERROR_LIMIT && !dc_outputs_strayed(outputs) &&
        dc_energy_judged(then, outputs->energy_error_max) <= DC_ENERGY_ERROR_LIMIT)
        dc_team_say(outputs->team, DC_WARNING,
                    "the energy is off by %.3g%%%s at time %g; use a smaller "
                    "%s or a larger --softening",
                    100 * judged, dc_outputs_scale_name(outputs), outputs->moment.time,
                    outputs->step_option);
    outputs->energy_error_max = fmax(outputs->energy_error_max, fabs(outputs->energy_error));
}

/* A table that an earlier release began has fewer, and keeps them. */
static int columns_of(const char *path) {
    FILE *file = fopen(path, "re");
    int commas = 0;
    for (int byte; file && (byte = getc(file)) != EOF && byte != '\n';)
        commas += byte == ',';
    if (file)
        fclose(file);
    return commas ? commas + 1 : INT_MAX;
}

static void append_row(dc_outputs *outputs, const dc_structure *structure) {
    const dc_totals *totals = &outputs->totals;
    const double *value = totals->value, *p = value + DC_TOTAL_MOMENTUM,
                 *l = value + DC_TOTAL_ANGULAR_MOMENTUM, binding = -value[DC_TOTAL_POTENTIAL];
    const struct {
        const char *name;
        double value;
    } entries[] = {
        {"time", outputs->moment.time},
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
    };
    int64_t columns =
        dc_min(DC_COUNT(entries), columns_of(dc_run_file(outputs->folder, DC_ENERGY_TABLE).text));
    char header[1024] = "", row[1024] = "";
    for (int i = 0; i < columns; i++) {
        char end = i + 1 < columns ? ',' : '\n';
        dc_append(header, sizeof header, "%s%c", entries[i].name, end);
        dc_append(row, sizeof row, "%s%c", dc_say_real(entries[i].value).text, end);
    }
    dc_run_table_append(outputs->folder, DC_ENERGY_TABLE, header, row, &outputs->team->error);
}

static dc_status finish_writing(dc_outputs *outputs) {
    dc_team *team = outputs->team;
    if (!dc_totals_merge(team, &outputs->totals))
        dc_error_set(&team->error, DC_FAILED,
                     "by time %g the bodies have flown beyond the range of "
                     "doubles; use a smaller %s",
                     outputs->moment.time, outputs->step_option);
    finish_files(outputs);
    DC_TRY(dc_team_agree(team));
    judge_energy(outputs);
    if (outputs->folder && !outputs->moment.repeated) {
        dc_structure structure;
        DC_TRY(dc_structure_measure(team, &outputs->particles, outputs->totals.value[DC_TOTAL_MASS],
                                    &structure));
        if (!team->rank)
            append_row(outputs, &structure);
    }
    DC_TRY(dc_team_agree(team));
    if (has_picture(outputs)) {
        dc_picture_merge(team, outputs->picture);
        outputs->stage = DC_OUTPUT_DRAWING;
        if (!team->rank)
            dc_worker_start(&outputs->worker, draw_task, outputs);
    }
    return DC_OK;
}

static dc_status finish_drawing(dc_outputs *outputs) {
    for (int i = 0; i < outputs->names.count; i++)
        DC_TRY(dc_shared_save(outputs->team,
                              dc_run_file(outputs->folder, "%s.png", outputs->names.name[i]).text,
                              outputs->picture->png, outputs->picture->png_bytes));
    return DC_OK;
}

dc_status dc_outputs_advance(dc_outputs *outputs, bool wait) {
    dc_team *team = outputs->team;
    dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    dc_status status = DC_OK;
    while (outputs->stage != DC_OUTPUT_IDLE &&
           (wait || !dc_team_allreduce_integer(team, DC_MAX, dc_worker_busy(&outputs->worker)))) {
        bool writing = outputs->stage == DC_OUTPUT_WRITING;
        outputs->stage = DC_OUTPUT_IDLE;
        dc_worker_join(&outputs->worker, &team->error);
        status = writing ? finish_writing(outputs) : finish_drawing(outputs);
    }
    dc_profile_enter(&team->profile, outer);
    return status;
}
