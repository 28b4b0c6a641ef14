#include "io/picture/unit_names.h"

#include "base/sizes.h"

#include <math.h>

typedef struct {
    const char *name;
    double size; /* in cgs */
} unit;

/* Each list falls. */
static const unit lengths[] = {{"Mpc", 1e6 * DC_PARSEC_CM},
                               {"kpc", 1e3 * DC_PARSEC_CM},
                               {"pc", DC_PARSEC_CM},
                               {"au", DC_AU_CM},
                               {"km", 1e5},
                               {"m", 100},
                               {"cm", 1}};
static const unit times[] = {
    {"Gyr", 1e9 * DC_YEAR_S}, {"Myr", 1e6 * DC_YEAR_S}, {"yr", DC_YEAR_S}, {"s", 1}};
static const unit masses[] = {{"M☉", DC_SUN_GM / DC_G_CGS}, {"kg", 1000}, {"g", 1}};

/* The largest that is not much larger than `size`. */
static dc_shown_unit nearest(const unit *units, int count, double size) {
    int i = 0;
    while (i < count - 1 && units[i].size > 20 * size)
        i++;
    const double factor = size / units[i].size;
    return (dc_shown_unit){dc_word_printf("%s", units[i].name),
                           fabs(factor - 1) < 1e-5 ? 1 : factor};
}

dc_shown_units dc_shown_units_of(dc_units units) {
    if (!(units.length_cm > 0 && units.mass_g > 0 && units.velocity_cm_per_s > 0))
        return (dc_shown_units){.length.factor = 1, .time.factor = 1, .surface_density.factor = 1};
    const dc_shown_unit length = nearest(lengths, DC_COUNT(lengths), units.length_cm),
                        mass = nearest(masses, DC_COUNT(masses), units.mass_g);
    return (dc_shown_units){
        length,
        nearest(times, DC_COUNT(times), units.length_cm / units.velocity_cm_per_s),
        {dc_word_printf("%s/%s²", mass.name.text, length.name.text),
         mass.factor / (length.factor * length.factor)}};
}
