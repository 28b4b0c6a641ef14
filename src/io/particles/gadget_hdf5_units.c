/* What yt and pynbody need in order to find the units of a snapshot that we write. */
#include "io/particles/gadget_hdf5.h"

#include <math.h>

/* A unit, as the powers of those of length, mass and velocity. Comoving values become physical with
 * the powers of a and h. pynbody parses the description, as OWLS and EAGLE wrote it. */
static const struct {
    const char *description;
    double length, mass, velocity, a, h;
} dimensions[DC_FIELDS] = {
    [DC_FIELD_POSITION] = {"Position, in U_L [cm]", 1, 0, 0, 1, -1},
    [DC_FIELD_VELOCITY] = {"Velocity, in U_V [cm/s]", 0, 0, 1, 0.5, 0},
    [DC_FIELD_ID] = {"Identifier"},
    [DC_FIELD_MASS] = {"Mass, in U_M [g]", 0, 1, 0, 0, -1},
    [DC_FIELD_SOFTENING] = {"Plummer-equivalent softening, in U_L [cm]", 1, 0, 0, 1, -1},
    [DC_FIELD_ACCELERATION] = {"Acceleration, in U_V^2 U_L^-1 [cm/s^2]", -1, 0, 2, 0, 1},
    [DC_FIELD_POTENTIAL] = {"Potential, in U_V^2 [cm^2/s^2]", 0, 0, 2, -1, 0}};

void dc_gadget_hdf5_describe(dc_hdf5_file *file, hid_t dataset, dc_field field,
                             const dc_particle_header *header) {
    const dc_units units = header->units;
    const bool comoving = header->cosmology.comoving;
    const double a = comoving ? dimensions[field].a : 0, h = comoving ? dimensions[field].h : 0;
    if (comoving) { /* as GADGET-4 and AREPO name them */
        dc_hdf5_add_real(file, dataset, "a_scaling", a);
        dc_hdf5_add_real(file, dataset, "h_scaling", h);
    }
    if (units.length_cm == 0)
        return;
    dc_hdf5_add_text(file, dataset, "VarDescription", dimensions[field].description);
    dc_hdf5_add_real(file, dataset, "CGSConversionFactor",
                     pow(units.length_cm, dimensions[field].length) *
                         pow(units.mass_g, dimensions[field].mass) *
                         pow(units.velocity_cm_per_s, dimensions[field].velocity));
    dc_hdf5_add_real(file, dataset, "aexp-scale-exponent", a);
    dc_hdf5_add_real(file, dataset, "h-scale-exponent", h);
}

/* yt assumes GADGET's default units, but for the files of AREPO, which it knows by an attribute of
 * the group Config. Its reader of those cannot place gas that has no density. */
void dc_gadget_hdf5_point_to_units(dc_hdf5_file *file, const dc_snapshot_plan *plan) {
    const dc_particle_header *header = &plan->particles->header;
    if (header->units.length_cm == 0 || dc_units_alike(header->units, dc_units_named("gadget")) ||
        (plan->census.count[DC_GAS] &&
         dc_extras_find_real(&header->extras, DC_DENSITY, DC_GAS) < 0))
        return;
    dc_hdf5_add_text(file, dc_hdf5_add_group(file, "Config"), "AMR",
                     "No: distcompute wrote this file. The name makes yt take the units from "
                     "Parameters.");
}
