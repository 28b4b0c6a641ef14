/* A film of bodies, whose camera turns, zooms and follows. */
#include "particles/commands/bodies.h"
#include "film/film.h"
#include "grids/commands/fields.h"
#include "run/resources.h"

/* Seen straight down the z axis, a turn about it would only spin the picture. */
#define TILT_OF_A_TURN 60

/* The colours suit the brightest of so many frames, spread over the film. */
enum { TRIAL_FRAMES = 5 };

typedef struct {
    dc_film *film;
    dc_bodies bodies;
    int64_t held; /* the snapshot that the bodies are from */
    dc_picture picture;
    dc_picture kept; /* with a grid of its own: the frame that this rank draws */
    double turn, tilt, zoom;
} scene;

static dc_status read_snapshot(scene *scene, int64_t index) {
    dc_job *job = scene->film->job;
    dc_bodies *bodies = &scene->bodies;
    const dc_path path = dc_snapshots_path(&scene->film->snapshots, index, NULL);
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    dc_bodies_free(bodies);
    *bodies = (dc_bodies){.extra_bytes = bodies->extra_bytes, .extra_body_bytes = sizeof(double)};
    scene->held = index;
    DC_TRY(dc_particles_open(job->team, &bodies->source, (dc_particle_request){.name = path.text}));
    dc_bodies_skip_extras(bodies);
    if (!scene->picture.grid)
        DC_TRY(dc_job_check_memory(job, dc_bodies_need, bodies));
    DC_TRY(dc_particles_read(job->team, &bodies->source, &bodies->particles));
    dc_particles_close(&bodies->source);
    return DC_OK;
}

static void turn_about_z(double vector[3], double angle) {
    const double x = vector[0], y = vector[1];
    vector[0] = x * cos(angle) - y * sin(angle);
    vector[1] = x * sin(angle) + y * cos(angle);
}

static void move_camera(scene *scene, double progress) {
    const dc_picture_style *style = &scene->picture.style;
    dc_camera *camera = &scene->picture.camera;
    const int depth = 3 - style->across - style->up;
    memset(camera->across, 0, sizeof camera->across);
    memset(camera->up, 0, sizeof camera->up);
    camera->across[style->across] = 1;
    camera->up[style->up] = cos(scene->tilt);
    /* From the view xy a tilt goes down to the side, and from the others it goes up. */
    camera->up[depth] = (depth ? 1 : -1) * sin(scene->tilt);
    turn_about_z(camera->across, progress * scene->turn);
    turn_about_z(camera->up, progress * scene->turn);
    camera->width = style->width / pow(scene->zoom, progress);
}

static dc_status take(void *context, dc_film_moment frame, int drawer) {
    scene *scene = context;
    dc_team *team = scene->film->job->team;
    dc_picture *picture = &scene->picture, *kept = &scene->kept;
    const dc_particles *particles = &scene->bodies.particles;
    if (frame.snapshot != scene->held) {
        DC_TRY(read_snapshot(scene, frame.snapshot));
        DC_TRY(dc_picture_aim(team, picture, particles, particles->header.time));
    }
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    move_camera(scene, frame.progress);
    dc_picture_bin(picture, particles);
    dc_picture_merge(team, picture);
    const int64_t bytes = dc_picture_grid_cells(picture->style) * (int64_t)sizeof *picture->grid;
    if (team->rank == drawer) {
        kept->camera = picture->camera;
        kept->time = picture->time;
    }
    if (!team->rank && !drawer)
        memcpy(kept->grid, picture->grid, (size_t)bytes);
    else if (!team->rank)
        dc_team_sendrecv(team, drawer, picture->grid, bytes, drawer, NULL, 0);
    else if (team->rank == drawer)
        dc_team_sendrecv(team, 0, NULL, 0, 0, kept->grid, bytes);
    return DC_OK;
}

static dc_figure draw(void *context, dc_arena *arena, bool *empty, dc_error *error) {
    dc_picture *kept = &((scene *)context)->kept;
    const dc_figure figure = dc_picture_figure(kept, error);
    *empty = kept->empty;
    return figure;
}

/* The same frames show how many decimals the time needs. */
static dc_status choose_colours(scene *scene) {
    const dc_film *film = scene->film;
    dc_team *team = film->job->team;
    dc_picture *kept = &scene->kept;
    const double first_time = scene->picture.time;
    double brightest = 0;
    for (int trial = 0; trial < TRIAL_FRAMES; trial++) {
        const int drawer = trial % team->size;
        DC_TRY(take(scene, dc_film_frame(film, trial * (film->frames - 1) / (TRIAL_FRAMES - 1)),
                    drawer));
        if (team->rank == drawer) {
            kept->brightest = 0;
            dc_picture_figure(kept, &team->error);
            brightest = kept->empty ? brightest : fmax(brightest, kept->brightest);
        }
        DC_TRY(dc_team_agree(team));
    }
    brightest = dc_team_allreduce_real(team, DC_MAX, brightest);
    kept->brightest = brightest > 0 ? brightest : 1;
    kept->time_decimals =
        dc_time_decimals((scene->picture.time - first_time) * kept->units.time.factor /
                         (double)dc_max(1, film->snapshots.count - 1));
    return DC_OK;
}

static dc_status film_scene(scene *scene) {
    dc_film *film = scene->film;
    dc_job *job = film->job;
    dc_team *team = job->team;
    dc_picture_style style;
    DC_TRY(dc_job_refuse_options(job, DC_OPTIONS(DC_FIELD_PICTURE_OPTIONS), "holds particles"));
    DC_TRY(dc_picture_style_of(job, &style));
    const bool needs_tilt =
        dc_job_has(job, &dc_opt_turn) && !dc_job_has(job, &dc_opt_tilt) && style.up == 1;
    scene->turn = dc_job_real(job, &dc_opt_turn) * (M_PI / 180);
    scene->tilt = (needs_tilt ? TILT_OF_A_TURN : dc_job_real(job, &dc_opt_tilt)) * (M_PI / 180);
    scene->zoom = dc_job_real(job, &dc_opt_zoom);
    const int64_t cells = dc_picture_grid_cells(style);
    scene->bodies.extra_bytes = dc_picture_need(style) + cells * (int64_t)sizeof(int64_t);
    DC_TRY(read_snapshot(scene, 0));
    style.orbiting = *scene->bodies.particles.header.potentials;
    DC_TRY(dc_picture_create(team, &scene->picture, &scene->bodies.particles, style));
    film->format.width = film->format.height = style.pixels;
    dc_job_note_no_legend(job, style.pixels, style.pixels);
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    scene->kept = scene->picture;
    scene->kept.arena = scene->kept.drawing = (dc_arena){0};
    scene->kept.grid = dc_arena_alloc(&scene->kept.arena, cells, sizeof(int64_t), &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(choose_colours(scene));
    return dc_film_shoot(film, &(dc_subject){scene, take, draw,
                                             "use a larger --width, another --centre, or --centre "
                                             "density to follow the bodies"});
}

dc_status dc_film_bodies(dc_film *film) {
    scene scene = {film};
    const dc_status status = film_scene(&scene);
    dc_picture_free(&scene.kept);
    dc_picture_free(&scene.picture);
    dc_bodies_free(&scene.bodies);
    return status;
}
