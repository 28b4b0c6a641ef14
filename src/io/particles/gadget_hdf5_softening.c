/* The softening that a run had, from the parameters that its code put into the snapshot. */
#include "io/particles/gadget_hdf5.h"

#include "base/words.h"

#include <math.h>

/* In GADGET's kernel, the reach of a body's mass over its Plummer-equivalent length. */
#define SPLINE_REACH 2.8

/* A comoving length stops growing at a physical one. fmin passes over a limit that is absent. */
static double capped(double comoving, double physical, double scale_factor) {
    return isnan(comoving) || !(scale_factor > 0) ? comoving
                                                  : fmin(comoving, physical / scale_factor);
}

static double number(hid_t group, const char *prefix, const char *suffix) {
    return dc_hdf5_number(group, dc_word_printf("%s%s", prefix, suffix).text, NAN);
}

/* GADGET-4 and AREPO give each type a class, which they call a Class and a Type. */
static double of_class(hid_t group, const char *word, int type, double scale_factor) {
    const double class =
        dc_hdf5_number(group, dc_word_printf("Softening%sOfPartType%d", word, type).text, NAN);
    const dc_word name = dc_word_printf("%s%.0f", word, class);
    return capped(number(group, "SofteningComoving", name.text),
                  number(group, "SofteningMaxPhys", name.text), scale_factor);
}

static double of_gadget3(hid_t group, int type, double scale_factor) {
    static const char *const names[] = {"SofteningGas",   "SofteningHalo",  "SofteningDisk",
                                        "SofteningBulge", "SofteningStars", "SofteningBndry"};
    if (type >= DC_COUNT(names))
        return NAN;
    return capped(number(group, names[type], ""), number(group, names[type], "MaxPhys"),
                  scale_factor);
}

static double of_gizmo(hid_t group, int type) {
    double reach[DC_TYPES];
    const int count =
        dc_hdf5_numbers(group, "Fixed_ForceSoftening_Keplerian_Kernel_Extent", reach, DC_TYPES);
    return type < count ? reach[type] / SPLINE_REACH : NAN;
}

/* Its type 2 is a background of dark bodies, whose lengths follow from their masses. */
static double of_swift(hid_t file, int type, const dc_particle_header *header) {
    enum { BACKGROUND = 2, NEUTRINOS = 6 };
    if (type == BACKGROUND || type > NEUTRINOS)
        return NAN;
    const char *kind = type == DC_HALO ? "DM" : type == NEUTRINOS ? "neutrino" : "baryon";
    char comoving[128] = "", physical[128] = "";
    dc_append(comoving, sizeof comoving,
              "Comoving %s softening length (Plummer equivalent)  [internal units]", kind);
    dc_append(physical, sizeof physical,
              "Maximal physical %s softening length (Plummer equivalent) [internal units]", kind);
    const hid_t group = dc_hdf5_group(file, "GravityScheme");
    const double most = dc_hdf5_number(group, physical, NAN);
    const double length = header->cosmology.comoving
                              ? capped(dc_hdf5_number(group, comoving, NAN), most,
                                       1 / (1 + header->cosmology.redshift))
                              : most;
    const double unit =
        dc_hdf5_number(dc_hdf5_group(file, "InternalCodeUnits"), "Unit length in cgs (U_L)", 0);
    return unit > 0 && header->units.length_cm > 0 ? length * (unit / header->units.length_cm)
                                                   : length;
}

double dc_gadget_hdf5_run_softening(hid_t file, int type, const dc_particle_header *header) {
    const hid_t parameters = dc_hdf5_group(file, "Parameters");
    const double scale_factor = header->cosmology.comoving ? header->time : 0;
    const double lengths[] = {of_class(parameters, "Class", type, scale_factor),
                              of_class(parameters, "Type", type, scale_factor),
                              of_gadget3(parameters, type, scale_factor),
                              of_gizmo(dc_hdf5_group(file, "Header"), type),
                              of_swift(file, type, header)};
    for (int i = 0; i < DC_COUNT(lengths); i++)
        if (lengths[i] > 0 && isfinite(lengths[i]))
            return lengths[i];
    return NAN;
}

/* Late enough, a length with a physical limit is that limit over the scale factor. */
void dc_gadget_hdf5_note_softening_limit(hid_t file, int type, dc_particle_header *header) {
    const double late = 1e6;
    dc_particle_header then = *header;
    then.time = late;
    then.cosmology.redshift = 1 / late - 1;
    const double from = late * dc_gadget_hdf5_run_softening(file, type, &then) /
                        dc_gadget_hdf5_run_softening(file, type, header);
    if (from < late / 2 && (header->softening_shrinks == 0 || from < header->softening_shrinks))
        header->softening_shrinks = from;
}
