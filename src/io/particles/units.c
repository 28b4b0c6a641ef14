#include "io/particles/units.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

#define SOLAR(length, time)                                                                        \
    {                                                                                              \
        DC_SUN_GM *(time) * (time) / ((length) * (length) * (length)), length,                     \
            DC_SUN_GM / DC_G_CGS, (length) / (time)                                                \
    }

#define SOLAR_KMS(length)                                                                          \
    { DC_SUN_GM / (length) / 1e10, length, DC_SUN_GM / DC_G_CGS, 1e5 }

const char *const dc_unit_names[] = {"gadget",      "nbody",        "si",
                                     "cgs",         "pc-msun-myr",  "au-msun-yr",
                                     "pc-msun-kms", "kpc-msun-kms", NULL};

static const dc_units systems[] = {
    {43007.1, 3.085678e21, 1.989e43, 1e5}, /* GADGET's own constants */
    {1, 0, 0, 0},
    {6.67430e-11, 100, 1000, 100},
    {DC_G_CGS, 1, 1, 1},
    SOLAR(DC_PARSEC_CM, 1e6 * DC_YEAR_S),
    SOLAR(DC_AU_CM, DC_YEAR_S),
    SOLAR_KMS(DC_PARSEC_CM),
    SOLAR_KMS(1e3 * DC_PARSEC_CM),
};

dc_units dc_units_named(const char *name) {
    for (int i = 0; i < DC_COUNT(systems); i++)
        if (!strcmp(name, dc_unit_names[i]))
            return systems[i];
    return (dc_units){0};
}

static bool near(double a, double b) {
    return fabs(a - b) <= 1e-5 * b;
}

bool dc_units_alike(dc_units a, dc_units b) {
    return near(a.length_cm, b.length_cm) && near(a.mass_g, b.mass_g) &&
           near(a.velocity_cm_per_s, b.velocity_cm_per_s);
}

dc_units dc_units_from_scales(double length_cm, double mass_g, double velocity_cm_per_s) {
    double G = DC_G_CGS * mass_g / length_cm / (velocity_cm_per_s * velocity_cm_per_s);
    if (!(length_cm > 0 && mass_g > 0 && velocity_cm_per_s > 0 && isnormal(G)))
        return (dc_units){0};
    dc_units units = {G, length_cm, mass_g, velocity_cm_per_s};
    for (int i = 0; i < DC_COUNT(systems); i++)
        if (dc_units_alike(units, systems[i]))
            units.G = systems[i].G;
    return units;
}
