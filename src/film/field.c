/* A film of a field, or of a slice of it, whose camera zooms in on a place. */
#include "film/film.h"
#include "grids/commands/fields.h"
#include "grids/outputs.h"
#include "io/run_folder.h"
#include "particles/commands/bodies.h"
#include "run/record_reader.h"
#include "run/resources.h"

typedef struct {
    dc_film *film;
    dc_grid grid;
    dc_field_picture picture, kept; /* the second has the frame that this rank draws */
    int64_t held;                   /* the snapshot that the first shows, or -1 */
} scene;

/* What a field's files do not say of themselves. */
typedef struct {
    bool wave;
    double interval; /* between the snapshots; or 0 */
    char dx[128];    /* as it was typed; or empty */
} run_facts;

/* A run that is under way, or was killed, has no record yet. Its table shows whether it is heat. */
static run_facts find_facts(dc_team *team, const char *folder) {
    run_facts facts = {0};
    if (!team->rank) {
        json_auto_t *record =
            json_load_file(dc_path_printf("%s/" DC_RECORD_NAME, folder).text, 0, NULL);
        facts.interval = dc_number_at(record, "options.snapshot-every");
        dc_append(facts.dx, sizeof facts.dx, "%s", dc_text_at(record, "options.dx"));
        char names[64] = "";
        FILE *table = fopen(dc_path_printf("%s/" DC_TOTALS_TABLE, folder).text, "re");
        facts.wave = table && fgets(names, sizeof names, table) && !strstr(names, "heat");
        if (table)
            fclose(table);
    }
    dc_team_broadcast(team, 0, &facts, sizeof facts);
    return facts;
}

static dc_status open_grid(scene *scene, const char *spacing) {
    dc_team *team = scene->film->job->team;
    const dc_path path = dc_snapshots_path(&scene->film->snapshots, 0, NULL);
    dc_array array = {0};
    if (!dc_array_open(team, &array, (dc_array_request){.name = path.text}))
        dc_grid_of_field(&array, spacing, &scene->grid, &team->error);
    dc_array_close(team, &array);
    return team->error.status;
}

/* The place is given as for --source-at: a length along each axis, from the first cell. */
static dc_status find_middle(dc_job *job, const dc_grid *grid, double middle[DC_AXES]) {
    const char *text = dc_job_text(job, &dc_opt_centre);
    if (!text)
        return DC_OK;
    double place[DC_AXES];
    bool good = dc_parse_numbers(text, place) == grid->dimensions;
    for (int i = 0; good && i < grid->dimensions; i++) {
        const int axis = dc_grid_axis(grid, i);
        middle[axis] = (place[i] / grid->spacing[axis] + 0.5) / (double)grid->extent[axis];
        good = middle[axis] >= 0 && middle[axis] <= 1;
    }
    if (!good)
        return dc_refuse(&job->team->error,
                         "--centre must be a place within the field, with a length for each of "
                         "its %d axes, not '%s'",
                         grid->dimensions, dc_excerpt(text).text);
    return DC_OK;
}

static dc_status take(void *context, dc_film_moment frame, int drawer) {
    scene *scene = context;
    const dc_film *film = scene->film;
    dc_team *team = film->job->team;
    dc_field_picture *picture = &scene->picture, *kept = &scene->kept;
    const double zoom = pow(dc_job_real(film->job, &dc_opt_zoom), frame.progress);
    if (frame.snapshot != scene->held || zoom != picture->zoom) {
        dc_profile_enter(&team->profile, DC_PHASE_READ);
        scene->held = frame.snapshot;
        picture->zoom = zoom;
        DC_TRY(dc_field_picture_read_file(
            team, picture, dc_snapshots_path(&film->snapshots, frame.snapshot, NULL).text));
        dc_field_picture_join(team, picture);
    }
    if (team->rank == drawer) {
        kept->zoom = zoom;
        kept->time = film->snapshots.entry[frame.snapshot].time;
        memcpy(kept->values, picture->values,
               (size_t)kept->shown.width * (size_t)kept->shown.height * sizeof *kept->values);
    }
    return DC_OK;
}

static dc_figure draw(void *context, dc_arena *arena, bool *empty, dc_error *error) {
    const scene *scene = context;
    *empty = dc_job_has(scene->film->job, &dc_opt_range) && dc_field_picture_is_blank(&scene->kept);
    return dc_field_picture_figure(&scene->kept, arena, error);
}

static dc_memory_need need(const void *style, int ranks) {
    return (dc_memory_need){.host = 2 * dc_field_picture_need(*(const dc_field_style *)style)};
}

static dc_status film_scene(scene *scene) {
    dc_film *film = scene->film;
    dc_job *job = film->job;
    dc_team *team = job->team;
    dc_snapshot_list *list = &film->snapshots;
    dc_field_picture *picture = &scene->picture;
    DC_TRY(dc_job_refuse_options(
        job, DC_OPTIONS(&dc_opt_turn, &dc_opt_tilt, &dc_opt_width, &dc_opt_types),
        "holds a field"));
    if (dc_job_real(job, &dc_opt_zoom) < 1)
        return dc_refuse(&team->error,
                         "--zoom must be 1 or more for a field, whose film starts with all of it");
    const run_facts facts = find_facts(team, list->folder);
    const char *spacing =
        *facts.dx && !dc_job_has(job, &dc_opt_dx) ? facts.dx : dc_job_text(job, &dc_opt_dx);
    DC_TRY(open_grid(scene, spacing));
    dc_field_style style;
    DC_TRY(dc_field_style_of(job, &scene->grid, &style));
    if (facts.wave && !dc_job_has(job, &dc_opt_colours))
        style.map = DC_DIVERGING;
    DC_TRY(dc_job_check_memory(job, need, &style));
    DC_TRY(dc_field_picture_create(team, picture, &scene->grid, style));
    DC_TRY(find_middle(job, &scene->grid, picture->middle));
    film->format.width = picture->width;
    film->format.height = picture->height;
    dc_job_note_no_legend(job, picture->width, picture->height);
    if (!dc_snapshots_date(team, list, DC_TOTALS_TABLE, facts.interval) && !picture->style.bare)
        dc_team_say(team, DC_NOTE,
                    "the frames show no time, since the folder has no " DC_TOTALS_TABLE
                    " that matches its snapshots");
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    if (!dc_job_has(job, &dc_opt_range))
        DC_TRY(dc_field_picture_fit_range(team, picture, list, NULL));
    json_object_set_new(job->result, "range",
                        json_pack("[ff]", picture->style.low, picture->style.high));
    DC_TRY(dc_field_picture_create(team, &scene->kept, &scene->grid, picture->style));
    scene->kept.time_decimals =
        list->count > 1 ? dc_time_decimals(list->entry[1].time - list->entry[0].time) : -1;
    return dc_film_shoot(film, &(dc_subject){scene, take, draw, "widen --range, or leave it out"});
}

dc_status dc_film_field(dc_film *film) {
    scene scene = {film, .held = -1};
    const dc_status status = film_scene(&scene);
    dc_arena_free(&scene.kept.arena);
    dc_arena_free(&scene.picture.arena);
    return status;
}
