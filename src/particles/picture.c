#include "particles/picture.h"

#include "base/quantile.h"
#include "particles/sample.h"
#include "particles/structure.h"

#include <math.h>
#include <string.h>

#define MEAN_BODY 0x1p24 /* in the grid */
#define DECADES 4.0F

/* Sparse regions are smoothed more: mass is spread over the first of these radii, in pixels, that
 * holds NEIGHBOURS bodies. */
static const int radii[] = {0, 1, 2, 4, 7, 12};
#define NEIGHBOURS 6.0F
enum { MOST_REACH = 60, FEW_BODIES = 1000, FEW_BODIES_LEVELS = 3 };

/* The pixels around the frame whose bodies matter to it: the widest blur's reach, and its radius.
 */
enum { MARGIN = 52 + 12 };

static bool shows(const dc_picture *picture, const dc_particles *particles, int64_t body) {
    return picture->style.types >> particles->type[body] & 1;
}

static int64_t grid_side(dc_picture_style style) {
    return style.pixels + 2 * MARGIN;
}

int64_t dc_picture_grid_cells(dc_picture_style style) {
    return grid_side(style) * grid_side(style);
}

int64_t dc_picture_need(dc_picture_style style) {
    return dc_picture_grid_cells(style) *
           (int64_t)(sizeof(int64_t) + sizeof(double) + 3 * sizeof(float) + 3 * sizeof(dc_colour));
}

/* A few bodies will circle their centre of mass. Many get the box that holds most of them; their
 * median would sit in the larger of two galaxies. */
static void choose_frame(dc_picture *picture, const dc_sample *sample,
                         const dc_exact_sum moment[3]) {
    const bool few = picture->bodies < FEW_BODIES / 10 && picture->mean_mass > 0;
    double reach = 0, *centre = picture->camera.centre;
    for (int axis = 0; axis < 3; axis++) {
        double low = dc_sample_quantile(sample, axis, 0.04),
               high = dc_sample_quantile(sample, axis, 0.96);
        centre[axis] =
            few ? dc_sum_value(&moment[axis]) / picture->mean_mass / (double)picture->bodies
                : low / 2 + high / 2;
        if (axis == picture->style.across || axis == picture->style.up)
            reach = fmax(reach, high - low);
    }
    reach = few ? 2 * dc_sample_radius(sample, centre, 1) : reach;
    double width = reach > 0 ? 1.4 * reach : 1;
    dc_picture_style *style = &picture->style;
    if (style->centring == DC_CENTRE_GIVEN) {
        width += 2 * fmax(fabs(centre[style->across] - style->centre[style->across]),
                          fabs(centre[style->up] - style->centre[style->up]));
        memcpy(centre, style->centre, sizeof style->centre);
    } else if (style->centring == DC_CENTRE_OF_BODIES && style->orbiting) {
        width += 2.5 * hypot(hypot(centre[0], centre[1]), centre[2]);
        memset(centre, 0, sizeof(double[3]));
    }
    picture->camera.width = style->width = style->width > 0 ? style->width : width;
    picture->camera.across[style->across] = picture->camera.up[style->up] = 1;
}

/* The centre is that of the bodies that are shown. Test particles count only where none has mass.
 */
dc_status dc_picture_aim(dc_team *team, dc_picture *picture, const dc_particles *particles,
                         double time) {
    picture->time = time;
    if (picture->style.centring != DC_CENTRE_OF_DENSITY)
        return DC_OK;
    DC_SCOPED_ARENA(arena);
    dc_particles shown = *particles;
    shown.mass = dc_arena_alloc(&arena, shown.own.count, sizeof(double), &team->error);
    DC_TRY(dc_team_agree(team));
    dc_exact_sum mass = {0};
    for (int64_t body = 0; body < shown.own.count; body++)
        if (shows(picture, particles, body))
            dc_sum_add(&mass,
                       shown.mass[body] = picture->mean_mass > 0 ? particles->mass[body] : 1);
    dc_team_sum_exactly(team, &mass, 1);
    dc_structure structure;
    DC_TRY(dc_structure_measure(team, &shown, dc_sum_value(&mass), &structure));
    memcpy(picture->camera.centre, structure.centre, sizeof structure.centre);
    return DC_OK;
}

dc_status dc_picture_create(dc_team *team, dc_picture *picture, const dc_particles *particles,
                            dc_picture_style style) {
    /* Comoving values hold factors of a and h, which the units' names would hide. */
    const dc_comoving comoving = particles->header.cosmology.comoving;
    *picture = (dc_picture){
        .style = style,
        .time_decimals = -1,
        .time_is_scale_factor = comoving && comoving != DC_COMOVING_SWIFT,
        .units = dc_shown_units_of(comoving ? (dc_units){0} : particles->header.units)};
    picture->grid = dc_arena_alloc(&picture->arena, dc_picture_grid_cells(style),
                                   sizeof *picture->grid, &team->error);
    double *shown =
        dc_arena_alloc(&picture->drawing, particles->own.count, sizeof(double[3]), &team->error);
    DC_TRY(dc_team_agree(team));
    dc_range own = {0, 0};
    dc_exact_sum mass = {0}, moment[3] = {0};
    for (int64_t body = 0; body < particles->own.count; body++)
        if (shows(picture, particles, body)) {
            memcpy(shown + 3 * own.count++, particles->position + 3 * body, sizeof(double[3]));
            dc_sum_add(&mass, particles->mass[body]);
            for (int axis = 0; axis < 3; axis++)
                dc_sum_add(&moment[axis],
                           particles->mass[body] * particles->position[3 * body + axis]);
        }
    own.first = own.count;
    dc_team_exscan(team, &own.first, 1);
    dc_team_sum_exactly(team, &mass, 1);
    dc_team_sum_exactly(team, moment, 3);
    picture->bodies = dc_team_allreduce_integer(team, DC_SUM, own.count);
    if (!picture->bodies)
        return dc_refuse(&team->error, "no body has a type that --types lists");
    picture->mean_mass = dc_sum_value(&mass) / (double)picture->bodies;
    dc_sample sample;
    dc_sample_take(team, &sample, picture->bodies, own, shown);
    choose_frame(picture, &sample, moment);
    dc_arena_free(&picture->drawing);
    return dc_picture_aim(team, picture, particles, particles->header.time);
}

void dc_picture_free(dc_picture *picture) {
    dc_arena_free(&picture->arena);
    dc_arena_free(&picture->drawing);
}

void dc_picture_bin(dc_picture *picture, const dc_particles *particles) {
    const dc_camera *camera = &picture->camera;
    const int64_t side = grid_side(picture->style);
    const double pixels = picture->style.pixels, scale = pixels / camera->width;
    /* Test particles have no mass to show, and a planet has too little beside its sun. */
    const double faintest = picture->bodies < FEW_BODIES ? 0.05 : 0;
    memset(picture->grid, 0, (size_t)(side * side) * sizeof *picture->grid);
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double *position = particles->position + 3 * body, mass = particles->mass[body];
        double across = 0, up = 0;
        for (int axis = 0; axis < 3; axis++) {
            across += (position[axis] - camera->centre[axis]) * camera->across[axis];
            up += (position[axis] - camera->centre[axis]) * camera->up[axis];
        }
        const double x = floor(pixels / 2 + across * scale) + MARGIN,
                     y = floor(pixels / 2 - up * scale) + MARGIN;
        if (shows(picture, particles, body) && x >= 0 && x < (double)side && y >= 0 &&
            y < (double)side)
            picture->grid[(int64_t)y * side + (int64_t)x] +=
                (int64_t)(MEAN_BODY * (mass > 0 && picture->mean_mass > 0
                                           ? fmax(mass / picture->mean_mass, faintest)
                                           : 1));
    }
}

void dc_picture_merge(dc_team *team, dc_picture *picture) {
    dc_team_sum_at_root(team, picture->grid, dc_picture_grid_cells(picture->style));
}

/* Adds a Gaussian blur of `layer`, which is mostly empty, to `density`. It reaches past the colour
 * scale. */
static void add_blurred(float *restrict density, const float *restrict layer, float *restrict spare,
                        int64_t side, float sigma) {
    const int64_t reach = (int64_t)(4.4F * sigma);
    float weights[2 * MOST_REACH + 1] = {0}, *weight = weights + MOST_REACH, total = 0;
    for (int64_t k = -reach; k <= reach; k++)
        total += weight[k] = k ? expf(-0.5F * (float)(k * k) / (sigma * sigma)) : 1;
    for (int64_t y = 0; y < side; y++) {
        int64_t left = side, right = 0;
        memset(spare, 0, (size_t)side * sizeof *spare);
        for (int64_t x = 0; x < side; x++) {
            if (layer[y * side + x] == 0)
                continue;
            const float share = layer[y * side + x] / (total * total);
            left = dc_min(left, dc_max(0, x - reach));
            right = dc_min(side, x + reach + 1);
            for (int64_t other = dc_max(0, x - reach); other < right; other++)
                spare[other] += share * weight[other - x];
        }
        for (int64_t other = dc_max(0, y - reach); other < dc_min(side, y + reach + 1); other++)
            for (int64_t x = left; x < right; x++)
                density[other * side + x] += weight[other - y] * spare[x];
    }
}

static bool has_neighbours(const dc_picture *picture, int64_t pixel, int64_t radius) {
    const int64_t side = grid_side(picture->style), x = pixel % side, y = pixel / side;
    int64_t mass = 0;
    for (int64_t row = dc_max(0, y - radius); row < dc_min(side, y + radius + 1); row++)
        for (int64_t column = dc_max(0, x - radius); column < dc_min(side, x + radius + 1);
             column++)
            mass += picture->grid[row * side + column];
    return picture->bodies >= FEW_BODIES && (double)mass >= NEIGHBOURS * MEAN_BODY;
}

static void smooth(const dc_picture *picture, float *density, float *work) {
    const int64_t side = grid_side(picture->style), pixels = side * side;
    const int levels = picture->bodies < FEW_BODIES ? FEW_BODIES_LEVELS : DC_COUNT(radii);
    float *left = work, *layer = work + pixels, *spare = work + 2 * pixels;
    for (int64_t i = 0; i < pixels; i++)
        left[i] = (float)((double)picture->grid[i] / MEAN_BODY);
    for (int level = 0; level < levels; level++) {
        for (int64_t i = 0; i < pixels; i++) {
            bool now =
                left[i] != 0 && (level == levels - 1 || has_neighbours(picture, i, radii[level]));
            layer[i] = now ? left[i] : 0;
            left[i] -= layer[i];
        }
        add_blurred(density, layer, spare, side, (float)radii[level]);
    }
}

/* Not the very brightest pixel: one heavy body must not push all the others below the scale. */
static float top_of_scale(const float *density, int64_t pixels, dc_arena *arena, dc_error *error) {
    double *lit = dc_arena_alloc(arena, pixels, sizeof *lit, error);
    int64_t count = 0;
    for (int64_t i = 0; lit && i < pixels; i++)
        if (density[i] > 0)
            lit[count++] = density[i];
    return count ? (float)dc_quantile(lit, count, 0.9999) : 1;
}

/* Moves the frame's pixels to the front. Returns whether any of them holds a body. */
static bool cut_margin(const dc_picture *picture, float *density) {
    const int64_t side = grid_side(picture->style), pixels = picture->style.pixels;
    bool any = false;
    for (int64_t y = 0; y < pixels; y++)
        for (int64_t x = 0; x < pixels; x++) {
            const int64_t from = (y + MARGIN) * side + x + MARGIN;
            density[y * pixels + x] = density[from];
            any |= picture->grid[from] != 0;
        }
    return any;
}

static dc_legend legend_of(const dc_picture *picture) {
    const dc_shown_units *units = &picture->units;
    const double first_pixel = picture->style.width / picture->style.pixels;
    const bool has_mass = picture->mean_mass > 0;
    const double top = picture->brightest / first_pixel / first_pixel *
                       (has_mass ? picture->mean_mass * units->surface_density.factor
                                 : 1 / (units->length.factor * units->length.factor));
    const char *length = units->length.name.text, *density = units->surface_density.name.text;
    return (dc_legend){
        .time = picture->time_is_scale_factor
                    ? dc_word_printf("a = %.4f", picture->time)
                    : dc_say_time(picture->time * units->time.factor, picture->time_decimals,
                                  units->time.name.text),
        .pixel_length = picture->camera.width / picture->style.pixels * units->length.factor,
        .length_unit = units->length.name,
        .low = top / pow(10, DECADES),
        .high = top,
        .log = true,
        .quantity = has_mass
                        ? dc_word_printf("surface density%s%s", *density ? ", " : "", density)
                        : dc_word_printf("bodies per %s%s", length, *length ? "²" : "unit area")};
}

dc_figure dc_picture_figure(dc_picture *picture, dc_error *error) {
    const int side = picture->style.pixels;
    const int64_t cells = dc_picture_grid_cells(picture->style), pixels = (int64_t)side * side;
    dc_arena_free(&picture->drawing);
    float *density = dc_arena_alloc(&picture->drawing, 3 * cells + grid_side(picture->style),
                                    sizeof *density, error);
    if (!density)
        return (dc_figure){0};
    smooth(picture, density, density + cells);
    picture->empty = !cut_margin(picture, density);
    /* A colour stands for one surface density at any zoom. */
    const double pixel_area = pow(picture->camera.width / picture->style.width, 2);
    if (picture->brightest == 0)
        picture->brightest = top_of_scale(density, pixels, &picture->drawing, error) / pixel_area;
    const float top = (float)(picture->brightest * pixel_area);
    for (int64_t i = 0; i < pixels; i++)
        density[i] = density[i] > 0 ? 1 + log10f(density[i] / top) / DECADES : 0;
    return (dc_figure){side,
                       side,
                       {0, 0, side, side},
                       density,
                       legend_of(picture),
                       picture->style.bare || !dc_legend_height(side, side)};
}

void dc_picture_draw(dc_picture *picture, dc_error *error) {
    const dc_figure figure = dc_picture_figure(picture, error);
    picture->png = dc_figure_encode(&figure, &picture->drawing, &picture->png_bytes, error);
}

void dc_picture_warn_of_empty(dc_team *team, double time) {
    dc_team_say(team, DC_WARNING,
                "the frame at time %g is empty, since no body lies within it; use a larger "
                "--width, another --centre, or --centre density to follow the bodies",
                time);
}
