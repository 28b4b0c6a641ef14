#include "io/particles/cosmology.h"

#include <math.h>

const char *const dc_cosmology_names[DC_COSMOLOGY_NUMBERS] = {
    "Redshift", "BoxSize", "Omega0", "OmegaLambda", "OmegaBaryon", "HubbleParam", "Hubble"};

void dc_cosmology_set(dc_cosmology *cosmology, int number, double value) {
    cosmology->number[number] = isfinite(value) ? value : 0;
}

const char *dc_comoving_name(dc_comoving comoving) {
    static const char *const names[DC_COMOVING_KINDS] = {"no", "GADGET", "SWIFT", "Tipsy"};
    return names[comoving];
}

dc_unmodelled dc_unmodelled_of(double number) {
    return number > 0 && number <= DC_DARK_ENERGY ? (dc_unmodelled)number : DC_ALL_MODELLED;
}

const char *dc_unmodelled_name(dc_unmodelled unmodelled) {
    static const char *const names[] = {"nothing", "radiation", "massive neutrinos",
                                        "a dark energy whose w is not -1"};
    return names[unmodelled];
}

bool dc_has_cosmology(const dc_cosmology *cosmology) {
    return cosmology->comoving || cosmology->redshift != 0 || cosmology->box_size != 0 ||
           cosmology->omega_matter != 0 || cosmology->omega_lambda != 0 ||
           (cosmology->hubble_param != 0 && cosmology->hubble_param != 1);
}

/* An isolated system may carry a stray box or redshift, but then its time is not 1 / (1 + z). The
 * exception is a time of 1 with a redshift of 0, where only a universe with matter counts. */
bool dc_looks_comoving(const dc_cosmology *cosmology, double scale_factor) {
    return scale_factor > 0 && fabs(scale_factor * (1 + cosmology->redshift) - 1) < 1e-3 &&
           (cosmology->redshift != 0 || cosmology->omega_matter > 0);
}

void dc_cosmology_isolate(dc_cosmology *cosmology) {
    /* Readers of GADGET's layout would divide by h, which SWIFT's values do not hold. */
    if (cosmology->comoving == DC_COMOVING_SWIFT)
        *cosmology =
            (dc_cosmology){.box_size = cosmology->box_size, .periodic = cosmology->periodic};
    cosmology->comoving = DC_NOT_COMOVING;
}
