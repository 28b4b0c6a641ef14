#include "workloads/nbody/outputs.h"

#include "base/words.h"

#include <math.h>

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

/* Whether the latest error, times `factor`, is the first to pass the limit. */
static bool first_too_large(const dc_outputs *outputs, double factor) {
    return factor * fabs(outputs->energy_error) > DC_ENERGY_ERROR_LIMIT &&
           factor * outputs->energy_error_max <= DC_ENERGY_ERROR_LIMIT;
}

static void judge_energy(dc_outputs *outputs) {
    const dc_totals *now = &outputs->totals, *then = &outputs->initial;
    double start = then->value[DC_TOTAL_KINETIC] + dc_totals_potential(then);
    double change = now->value[DC_TOTAL_KINETIC] + dc_totals_potential(now) - start;
    double scale = dc_totals_energy_scale(then), internal = dc_totals_internal_factor(then);
    outputs->energy_error = scale > 0 ? change / scale : 0;
    bool total = first_too_large(outputs, 1);
    if (total || (outputs->external->count && internal > 1 && first_too_large(outputs, internal)))
        dc_team_say(outputs->team, DC_WARNING,
                    "the energy is off by %.3g%%%s at time %g; use a smaller "
                    "--dt or a larger --softening",
                    100 * outputs->energy_error * (total ? 1 : internal),
                    total ? "" : " of the bodies' internal energy", outputs->moment.time);
    outputs->energy_error_max = fmax(outputs->energy_error_max, fabs(outputs->energy_error));
}

static void append_row(dc_outputs *outputs) {
    const double *value = outputs->totals.value;
    char row[1024] = "";
    dc_append(row, sizeof row, "%s,%s,%s,%s", dc_say_real(outputs->moment.time).text,
              dc_say_real(value[DC_TOTAL_KINETIC]).text,
              dc_say_real(dc_totals_potential(&outputs->totals)).text,
              dc_say_real(outputs->energy_error).text);
    for (int total = DC_TOTAL_MOMENTUM; total < DC_TOTALS; total++)
        dc_append(row, sizeof row, ",%s", dc_say_real(value[total]).text);
    dc_append(row, sizeof row, "\n");
    if (outputs->folder && !outputs->team->rank && !outputs->moment.repeated)
        dc_run_table_append(outputs->folder, DC_ENERGY_TABLE,
                            "time,kinetic,potential,energy_error,px,py,pz,lx,ly,lz\n", row,
                            &outputs->team->error);
}

static dc_status finish_writing(dc_outputs *outputs) {
    dc_team *team = outputs->team;
    if (!dc_totals_merge(team, &outputs->totals))
        dc_error_set(&team->error, DC_FAILED,
                     "by time %g the bodies have flown beyond the range of "
                     "doubles; use a smaller --dt",
                     outputs->moment.time);
    finish_files(outputs);
    DC_TRY(dc_team_agree(team));
    judge_energy(outputs);
    append_row(outputs);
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
           (wait || !dc_team_integer(team, DC_MAX, dc_worker_busy(&outputs->worker)))) {
        bool writing = outputs->stage == DC_OUTPUT_WRITING;
        outputs->stage = DC_OUTPUT_IDLE;
        dc_worker_join(&outputs->worker, &team->error);
        status = writing ? finish_writing(outputs) : finish_drawing(outputs);
    }
    dc_profile_enter(&team->profile, outer);
    return status;
}
