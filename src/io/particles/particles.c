#include "io/particles/particles.h"

#include "base/words.h"

#include <stddef.h>
#include <string.h>

const char *const dc_kernel_names[] = {
    [DC_KERNEL_PLUMMER] = "plummer", [DC_KERNEL_SPLINE] = "spline", NULL};

bool dc_find_softening_kernel(const char *name, dc_softening_kernel *kernel) {
    for (dc_softening_kernel known = 0; dc_kernel_names[known]; known++)
        if (!strcmp(name, dc_kernel_names[known])) {
            *kernel = known;
            return true;
        }
    return false;
}

dc_status dc_particles_alloc(dc_particles *particles, dc_range own, dc_error *error) {
    dc_arena *arena = &particles->arena;
    particles->own = own;
    particles->type = dc_arena_alloc(arena, own.count, sizeof *particles->type, error);
    particles->id = dc_arena_alloc(arena, own.count, sizeof *particles->id, error);
    particles->mass = dc_arena_alloc(arena, own.count, sizeof(double), error);
    particles->softening = dc_arena_alloc(arena, own.count, sizeof(double), error);
    particles->position = dc_arena_alloc(arena, own.count, sizeof(double[3]), error);
    particles->velocity = dc_arena_alloc(arena, own.count, sizeof(double[3]), error);
    if (error->status)
        return error->status;
    for (int64_t i = 0; i < own.count; i++) {
        particles->type[i] = DC_HALO;
        particles->id[i] = (uint64_t)(own.first + i + 1);
    }
    return DC_OK;
}

void dc_particles_provide(dc_particles *particles, dc_field field, dc_error *error) {
    double **array = field == DC_FIELD_POTENTIAL ? &particles->potential : &particles->acceleration;
    if (!*array)
        *array = dc_arena_alloc(&particles->arena, particles->own.count,
                                dc_field_components(field) * (int64_t)sizeof(double), error);
}

void dc_particles_free(dc_particles *particles) {
    dc_arena_free(&particles->arena);
    *particles = (dc_particles){0};
}

double *dc_particle_reals(const dc_particles *particles, dc_field field) {
    double *const arrays[DC_FIELDS] = {[DC_FIELD_POSITION] = particles->position,
                                       [DC_FIELD_VELOCITY] = particles->velocity,
                                       [DC_FIELD_MASS] = particles->mass,
                                       [DC_FIELD_SOFTENING] = particles->softening,
                                       [DC_FIELD_ACCELERATION] = particles->acceleration,
                                       [DC_FIELD_POTENTIAL] = particles->potential};
    return arrays[field];
}

const char *dc_field_name(dc_field field) {
    static const char *const names[DC_FIELDS] = {"position",  "velocity",     "id",       "mass",
                                                 "softening", "acceleration", "potential"};
    return names[field];
}

void dc_note_unread(dc_particle_header *header, const char *name) {
    dc_append_item(header->unread, sizeof header->unread, dc_excerpt(name).text);
}

void dc_note_extra(dc_particle_header *header, const dc_extra *extra) {
    if (!dc_extras_add(&header->extras, extra))
        dc_note_unread(header, extra->name);
}

int dc_particle_format_version(const dc_particle_header *header) {
    if (header->has_softening && header->kernel == DC_KERNEL_SPLINE)
        return 3;
    return *header->potentials || header->cosmology.comoving ? 2 : 1;
}

void dc_particles_drop_extra(dc_particles *particles, int index, unsigned types) {
    dc_extra *extra = &particles->header.extras.field[index];
    const size_t bytes = (size_t)dc_extra_bytes(extra);
    char *to = particles->extra[index];
    const char *from = to;
    for (int64_t body = 0; extra->types & types && body < particles->own.count; body++) {
        if (!dc_extra_covers(extra, particles->type[body]))
            continue;
        if (!(types >> particles->type[body] & 1))
            to = (char *)memmove(to, from, bytes) + bytes;
        from += bytes;
    }
    extra->types &= ~types;
}
