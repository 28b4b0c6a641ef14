/* The softening that a run had, from the parameters that its code put into the snapshot. */
#include "io/particles/gadget_hdf5.h"

#include "base/words.h"
#include "io/particles/softening_limit.h"

#include <math.h>

/* In GADGET's kernel, the reach of a body's mass over its Plummer-equivalent length. */
#define SPLINE_REACH 2.8

#define CLASS_OF_TYPE "Softening%sOfPartType%d"
#define COMOVING "SofteningComoving"
#define PHYSICAL "SofteningMaxPhys"

static const dc_softening_limit unknown = {NAN, NAN};

static double number(hid_t group, const char *prefix, const char *suffix) {
    return dc_hdf5_number(group, dc_word_printf("%s%s", prefix, suffix).text, NAN);
}

/* GADGET-4 and AREPO give each type a class, which they call a Class and a Type. */
static dc_softening_limit of_class(hid_t group, const char *word, int type) {
    const double class = dc_hdf5_number(group, dc_word_printf(CLASS_OF_TYPE, word, type).text, NAN);
    const dc_word name = dc_word_printf("%s%.0f", word, class);
    return (dc_softening_limit){number(group, COMOVING, name.text),
                                number(group, PHYSICAL, name.text)};
}

static dc_softening_limit of_gadget3(hid_t group, int type) {
    static const char *const names[] = {"SofteningGas",   "SofteningHalo",  "SofteningDisk",
                                        "SofteningBulge", "SofteningStars", "SofteningBndry"};
    if (type >= DC_COUNT(names))
        return unknown;
    return (dc_softening_limit){number(group, names[type], ""),
                                number(group, names[type], "MaxPhys")};
}

static dc_softening_limit of_gizmo(hid_t group, int type) {
    double reach[DC_TYPES];
    const int count =
        dc_hdf5_numbers(group, "Fixed_ForceSoftening_Keplerian_Kernel_Extent", reach, DC_TYPES);
    return type < count ? (dc_softening_limit){reach[type] / SPLINE_REACH} : unknown;
}

/* Its type 2 is a background of dark bodies, whose lengths follow from their masses. */
static dc_softening_limit of_swift(hid_t file, int type, const dc_particle_header *header) {
    enum { BACKGROUND = 2, NEUTRINOS = 6 };
    if (type == BACKGROUND || type > NEUTRINOS)
        return unknown;
    const char *kind = type == DC_HALO ? "DM" : type == NEUTRINOS ? "neutrino" : "baryon";
    char comoving[128] = "", physical[128] = "";
    dc_append(comoving, sizeof comoving,
              "Comoving %s softening length (Plummer equivalent)  [internal units]", kind);
    dc_append(physical, sizeof physical,
              "Maximal physical %s softening length (Plummer equivalent) [internal units]", kind);
    const hid_t group = dc_hdf5_group(file, "GravityScheme");
    const double unit =
        dc_hdf5_number(dc_hdf5_group(file, "InternalCodeUnits"), "Unit length in cgs (U_L)", 0);
    const double factor =
        unit > 0 && header->units.length_cm > 0 ? unit / header->units.length_cm : 1;
    const double most = factor * dc_hdf5_number(group, physical, NAN);
    return header->cosmology.comoving
               ? (dc_softening_limit){factor * dc_hdf5_number(group, comoving, NAN), most}
               : (dc_softening_limit){most};
}

double dc_gadget_hdf5_scan_softening(hid_t file, int type, dc_particle_header *header) {
    const hid_t parameters = dc_hdf5_group(file, "Parameters");
    const dc_softening_limit stated[] = {
        of_class(parameters, "Class", type), of_class(parameters, "Type", type),
        of_gadget3(parameters, type), of_gizmo(dc_hdf5_group(file, "Header"), type),
        of_swift(file, type, header)};
    for (int i = 0; i < DC_COUNT(stated); i++) {
        const double length = dc_limited_softening(stated[i], dc_softening_epoch(header));
        if (!(length > 0 && isfinite(length)))
            continue;
        if (stated[i].physical > 0)
            header->softening_limit[type] = stated[i];
        return length;
    }
    return NAN;
}

void dc_gadget_hdf5_add_softening_limits(dc_hdf5_file *file, hid_t parameters,
                                         const dc_particle_header *header) {
    for (int type = 0; type < DC_TYPES; type++) {
        if (!dc_softening_is_limited(header, type))
            continue;
        const dc_softening_limit limit = header->softening_limit[type];
        dc_hdf5_add_attribute(file, parameters, dc_word_printf(CLASS_OF_TYPE, "Class", type).text,
                              H5T_NATIVE_INT, &type, 0);
        dc_hdf5_add_real(file, parameters, dc_word_printf(COMOVING "Class%d", type).text,
                         limit.comoving);
        dc_hdf5_add_real(file, parameters, dc_word_printf(PHYSICAL "Class%d", type).text,
                         limit.physical);
    }
}
