#include "io/particles/conventions.h"

#include <math.h>

/* 100 km/s/Mpc, with GADGET's Mpc. */
#define HUBBLE_CGS (1e7 / 3.085678e24)

static dc_units gadget_units(double kpc) {
    const dc_units units = dc_units_named("gadget");
    return dc_units_from_scales(kpc * units.length_cm, units.mass_g, units.velocity_cm_per_s);
}

static double hubble_of(dc_units units) {
    return HUBBLE_CGS * units.length_cm / units.velocity_cm_per_s;
}

static void rescale(dc_particles *particles, double length, double mass, double velocity) {
    for (int64_t body = 0; body < particles->own.count; body++) {
        particles->mass[body] *= mass;
        particles->softening[body] *= length;
        for (int64_t i = 3 * body; i < 3 * body + 3; i++) {
            particles->position[i] *= length;
            particles->velocity[i] *= velocity;
        }
    }
    for (int type = 0; type < DC_TYPES; type++) {
        particles->header.softening_limit[type].comoving *= length;
        particles->header.softening_limit[type].physical *= length;
    }
    for (int i = 0; i < particles->header.extras.count; i++) {
        const dc_extra *extra = &particles->header.extras.field[i];
        if (extra->types)
            dc_note_unread(&particles->header, extra->name);
        dc_particles_drop_extra(particles, i, ~0U);
    }
}

/* Its velocities are the comoving dx/dt, in units where G and the critical density are 1. */
static void adopt_from_tipsy(dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    const double side = header->cosmology.box_size, own_hubble = sqrt(8 * M_PI / 3);
    header->units = side == 1 ? (dc_units){.G = 1} : gadget_units(1000);
    header->cosmology.hubble = side == 1 ? own_hubble : hubble_of(header->units);
    const double speed = side * header->cosmology.hubble / own_hubble;
    rescale(particles, side, side * speed * speed / header->units.G, speed * sqrt(header->time));
}

void dc_adopt_gadget_conventions(dc_particles *particles) {
    dc_particle_header *header = &particles->header;
    dc_cosmology *cosmology = &header->cosmology;
    if (cosmology->comoving == DC_COMOVING_TIPSY)
        adopt_from_tipsy(particles);
    if (cosmology->comoving == DC_COMOVING_SWIFT) {
        const double h = cosmology->hubble_param;
        header->time = 1 / (1 + cosmology->redshift);
        cosmology->box_size *= h;
        rescale(particles, h, h, 1 / sqrt(header->time));
    }
    if (cosmology->comoving) {
        cosmology->comoving = DC_COMOVING_GADGET;
        dc_set_time(header, header->time);
    }
}

double dc_omega_of(double density, double G, double hubble) {
    return 8 * M_PI * G * density / (3 * hubble * hubble);
}

double dc_hubble_in_units(const dc_particle_header *header, double density) {
    if (header->cosmology.hubble > 0)
        return header->cosmology.hubble;
    return header->units.length_cm > 0
               ? hubble_of(header->units)
               : sqrt(dc_omega_of(density, header->units.G, 1) / header->cosmology.omega_matter);
}

dc_units dc_units_by_density(double omega_matter, double density) {
    for (int kpc = 1; kpc <= 1000; kpc *= 1000) {
        const dc_units units = gadget_units(kpc);
        if (fabs(dc_omega_of(density, units.G, hubble_of(units)) - omega_matter) <
            0.1 * omega_matter)
            return units;
    }
    return (dc_units){0};
}
