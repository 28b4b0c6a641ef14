#include "io/particles/cosmology.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

static const struct {
    const char *name;
    size_t offset;
} numbers[DC_COSMOLOGY_NUMBERS] = {{"Redshift", offsetof(dc_cosmology, redshift)},
                                   {"BoxSize", offsetof(dc_cosmology, box_size)},
                                   {"Omega0", offsetof(dc_cosmology, omega_matter)},
                                   {"OmegaLambda", offsetof(dc_cosmology, omega_lambda)},
                                   {"OmegaBaryon", offsetof(dc_cosmology, omega_baryon)},
                                   {"HubbleParam", offsetof(dc_cosmology, hubble_param)},
                                   {"Hubble", offsetof(dc_cosmology, hubble)}};

const char *dc_cosmology_name(int number) {
    return numbers[number].name;
}

double dc_cosmology_get(const dc_cosmology *cosmology, int number) {
    double value;
    memcpy(&value, (const char *)cosmology + numbers[number].offset, sizeof value);
    return value;
}

void dc_cosmology_set(dc_cosmology *cosmology, int number, double value) {
    value = isfinite(value) ? value : 0;
    memcpy((char *)cosmology + numbers[number].offset, &value, sizeof value);
}

const char *dc_comoving_name(dc_comoving comoving) {
    static const char *const names[DC_COMOVING_KINDS] = {"no", "GADGET", "SWIFT", "Tipsy"};
    return names[comoving];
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
        *cosmology = (dc_cosmology){.box_size = cosmology->box_size};
    cosmology->comoving = DC_NOT_COMOVING;
}
