/* The pictures of `heat` and `wave`. */
#include "grids/commands/field_run.h"

/* The labels of a narrower plot could not be read. */
enum { LEAST_PLOT_WIDTH = 480 };

dc_status dc_field_begin_pictures(dc_field_job *field) {
    dc_job *job = field->job;
    dc_field_style style = field->picture.style;
    if (field->problem.wave && !dc_job_has(job, &dc_opt_colours))
        style.map = DC_DIVERGING;
    DC_TRY(dc_field_picture_create(job->team, &field->picture, &field->problem.grid, style));
    dc_job_note_no_legend(job, field->picture.width, field->picture.height);
    field->run.outputs.picture = &field->picture;
    return DC_OK;
}

static bool wrote(dc_team *team, const dc_run_folder *folder, dc_path path) {
    return dc_team_allreduce_integer(
        team, DC_MAX, !team->rank && dc_manifest_has(&folder->manifest, dc_name_of(path.text)));
}

static dc_status redraw(dc_team *team, dc_field_picture *picture, dc_path from, double time,
                        dc_path to) {
    DC_TRY(dc_field_picture_read_file(team, picture, from.text));
    picture->time = time;
    return dc_field_picture_save(team, picture, (const char *[]){to.text}, 1);
}

/* A user's own files in the folder play no part. */
static dc_status redraw_all(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_run_folder *folder = field->run.outputs.folder;
    const dc_timeline *timeline = &field->run.run.timeline;
    dc_snapshot_list list;
    DC_TRY(dc_snapshots_list(team, folder->path, &list, &field->arena));
    int64_t own = 0;
    for (int64_t i = 0; i < list.count; i++)
        if (wrote(team, folder, dc_snapshots_path(&list, i, NULL)))
            list.entry[own++] = list.entry[i];
    list.count = own;
    if (!own)
        return DC_OK;
    if (!dc_snapshots_date(team, &list, DC_TOTALS_TABLE, timeline->snapshot_every)) {
        dc_team_say(team, DC_NOTE,
                    "each picture keeps a scale of its own, since " DC_TOTALS_TABLE
                    " does not show which time each snapshot has; --range sets one for all");
        return DC_OK;
    }
    const dc_path final = dc_run_file(folder, "final.%s", field->run.outputs.extension);
    const double end = field->picture.time;
    DC_TRY(dc_field_picture_fit_range(team, &field->picture, &list, final.text));
    for (int64_t i = 0; i < list.count; i++)
        if (wrote(team, folder, dc_snapshots_path(&list, i, "png")))
            DC_TRY(redraw(team, &field->picture, dc_snapshots_path(&list, i, NULL),
                          list.entry[i].time, dc_snapshots_path(&list, i, "png")));
    return redraw(team, &field->picture, final, end, dc_run_file(folder, "final.png"));
}

dc_status dc_field_finish_pictures(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_field_style *style = &field->picture.style;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (field->run.seismogram.count)
        DC_TRY(dc_seismogram_plot(&field->run.seismogram,
                                  dc_run_file(field->run.outputs.folder, "traces.png").text,
                                  field->problem.trace_interval,
                                  (int)dc_max(LEAST_PLOT_WIDTH, style->pixels), style->map));
    if (!dc_job_has(field->job, &dc_opt_range) && redraw_all(field))
        return team->error.status = DC_FAILED; /* a run that has begun cannot be refused */
    return DC_OK;
}
