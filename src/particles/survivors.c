#include "particles/survivors.h"

#include "base/checksum.h"
#include "io/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

static bool is_radius(const dc_extra *extra) {
    return !strcasecmp(extra->name, DC_RADIUS) && extra->kind == DC_EXTRA_REAL &&
           extra->components == 1;
}

void dc_read_radii(const dc_particles *particles, double *radius) {
    for (int field = 0; field < particles->header.extras.count; field++) {
        const dc_extra *extra = &particles->header.extras.field[field];
        for (int64_t body = 0, at = 0; is_radius(extra) && body < particles->own.count; body++)
            if (dc_extra_covers(extra, particles->type[body])) {
                const double value = dc_extra_real(extra, particles->extra[field], at++);
                radius[body] = isnan(value) ? 0 : value;
            }
    }
}

static dc_status refuse_no_radius(const dc_extras *extras, dc_error *error) {
    for (const dc_extra *extra = extras->field; extra < extras->field + extras->count; extra++)
        if (!strncasecmp(extra->name, DC_RADIUS "_", strlen(DC_RADIUS "_")))
            return dc_refuse(error,
                             "--collisions needs the radius in the unit of the positions, and the "
                             "input has %s; convert it, and name it radius",
                             extra->name);
    return dc_refuse(error, "--collisions needs bodies with a size; give the input a column, or a "
                            "dataset of reals, named radius");
}

dc_status dc_check_radii(dc_team *team, const dc_particles *particles, uint64_t *checksum) {
    DC_SCOPED_ARENA(arena);
    double *radius = dc_arena_alloc(&arena, particles->own.count, sizeof *radius, &team->error),
           largest = 0;
    DC_TRY(dc_team_agree(team));
    dc_read_radii(particles, radius);
    int64_t points = 0;
    uint64_t sum = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        if (radius[body] < 0 || isinf(radius[body]))
            dc_error_set(&team->error, DC_REFUSED, "the body with id %" PRIu64 " has the radius %g",
                         particles->id[body], radius[body]);
        largest = fmax(largest, radius[body]);
        points += radius[body] == 0;
        sum += dc_hash(radius + body, sizeof *radius, (uint64_t)(particles->own.first + body));
    }
    DC_TRY(dc_team_agree(team));
    *checksum = dc_team_checksum(team, sum);
    largest = dc_team_allreduce_real(team, DC_MAX, largest);
    if (largest == 0)
        return refuse_no_radius(&particles->header.extras, &team->error);
    dc_team_say(team, DC_NOTE,
                "the largest radius is %g, in the unit of the positions, and %" PRId64
                " of the bodies have none",
                largest, dc_team_allreduce_integer(team, DC_SUM, points));
    return DC_OK;
}

dc_status dc_survivors_create(dc_team *team, dc_particles *left, dc_particles *all) {
    *left = (dc_particles){all->header, .arena = all->arena};
    dc_particles_alloc(left, all->own, &team->error);
    dc_particles_provide(left, DC_FIELD_POTENTIAL, &team->error);
    dc_particles_provide(left, DC_FIELD_ACCELERATION, &team->error);
    for (int field = 0; field < all->header.extras.count; field++)
        left->extra[field] =
            dc_arena_alloc(&left->arena, all->own.count,
                           dc_extra_bytes(&all->header.extras.field[field]), &team->error);
    all->arena = left->arena;
    left->arena = (dc_arena){0};
    return dc_team_agree(team);
}

static void take_extra(dc_particles *left, const dc_particles *all, int field,
                       const double *radius) {
    const dc_extra *extra = &all->header.extras.field[field];
    const size_t bytes = (size_t)dc_extra_bytes(extra);
    const char *from = all->extra[field];
    char *to = left->extra[field];
    for (int64_t body = 0; body < all->own.count; body++) {
        if (!dc_extra_covers(extra, all->type[body]))
            continue;
        if (radius[body] > 0 && is_radius(extra))
            dc_store_real(to, extra->width, false, radius[body]);
        else if (radius[body] >= 0)
            memcpy(to, from, bytes);
        to += radius[body] >= 0 ? bytes : 0;
        from += bytes;
    }
}

void dc_survivors_take(dc_team *team, dc_particles *left, const dc_particles *all,
                       const double *mass, const double *radius) {
    int64_t count = 0;
    for (int64_t body = 0; body < all->own.count; body++) {
        if (radius[body] < 0)
            continue;
        left->type[count] = all->type[body];
        left->id[count] = all->id[body];
        left->mass[count] = mass[body];
        left->softening[count] = all->softening[body];
        left->potential[count] = all->potential[body];
        memcpy(left->position + 3 * count, all->position + 3 * body, sizeof(double[3]));
        memcpy(left->velocity + 3 * count, all->velocity + 3 * body, sizeof(double[3]));
        if (all->acceleration)
            memcpy(left->acceleration + 3 * count, all->acceleration + 3 * body, sizeof(double[3]));
        count++;
    }
    for (int field = 0; field < all->header.extras.count; field++)
        take_extra(left, all, field, radius);
    left->own = (dc_range){count, count};
    dc_team_exscan(team, &left->own.first, 1);
    left->header.total = dc_team_allreduce_integer(team, DC_SUM, count);
}
