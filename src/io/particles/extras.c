#include "io/particles/extras.h"

#include "base/words.h"
#include "io/particles/particles.h"
#include "io/scalar.h"
#include "io/text/tokens.h"

#include <string.h>

dc_extra dc_real_extra(const char *name, unsigned types, int width, int components) {
    dc_extra extra = {.types = types, .width = width, .components = components};
    dc_append(extra.name, sizeof extra.name, "%s", name);
    return extra;
}

int dc_extras_find(const dc_extras *extras, const char *name, int type) {
    for (int i = 0; i < extras->count; i++)
        if (dc_extra_covers(&extras->field[i], type) && !strcmp(extras->field[i].name, name))
            return i;
    return -1;
}

int dc_extras_find_real(const dc_extras *extras, const char *name, int type) {
    /* SWIFT's SmoothingLengths are not here, since it defines them otherwise. */
    static const char *const plurals[][2] = {{DC_INTERNAL_ENERGY, "InternalEnergies"},
                                             {DC_DENSITY, "Densities"},
                                             {DC_METALLICITY, "MetalMassFractions"},
                                             {DC_TEMPERATURE, "Temperatures"},
                                             {DC_POTENTIAL, "Potentials"}};
    int found = dc_extras_find(extras, name, type);
    for (int i = 0; found < 0 && i < DC_COUNT(plurals); i++)
        if (!strcmp(name, plurals[i][0]))
            found = dc_extras_find(extras, plurals[i][1], type);
    return found >= 0 && extras->field[found].components == 1 &&
                   extras->field[found].kind == DC_EXTRA_REAL
               ? found
               : -1;
}

bool dc_extras_alike(const dc_extra *one, const dc_extra *other) {
    return !strcmp(one->name, other->name) && one->kind == other->kind &&
           one->width == other->width && one->components == other->components;
}

bool dc_extras_add(dc_extras *extras, const dc_extra *extra) {
    dc_extra *alike = NULL;
    for (dc_extra *known = extras->field; known < extras->field + extras->count; known++) {
        if (known->types & extra->types && !strcmp(known->name, extra->name))
            return false;
        alike = dc_extras_alike(known, extra) ? known : alike;
    }
    if (alike)
        alike->types |= extra->types;
    else if (extras->count < DC_MOST_EXTRAS)
        extras->field[extras->count++] = *extra;
    else
        return false;
    return true;
}

int64_t dc_extra_bodies(const dc_extra *extra, const int64_t *count_of_type) {
    int64_t bodies = 0;
    for (int type = 0; type < DC_TYPES; type++)
        bodies += dc_extra_covers(extra, type) ? count_of_type[type] : 0;
    return bodies;
}

int64_t dc_extras_body_bytes(const dc_extras *extras) {
    int64_t most = 0;
    for (int type = 0; type < DC_TYPES; type++) {
        int64_t bytes = 0;
        for (int i = 0; i < extras->count; i++)
            if (dc_extra_covers(&extras->field[i], type))
                bytes += dc_extra_bytes(&extras->field[i]);
        most = dc_max(most, bytes);
    }
    return most;
}

int64_t dc_extras_numbers(const dc_extras *extras) {
    int64_t numbers = 0;
    for (int i = 0; i < extras->count; i++)
        numbers += extras->field[i].types ? extras->field[i].components : 0;
    return numbers;
}

bool dc_extra_follows_forces(const dc_extra *extra) {
    const char *name = extra->name;
    return strcasestr(name, "accel") || strcasestr(name, "potential") ||
           strcasestr(name, "timestep") || dc_span_among(dc_span_of(name), "pot|phi|acc|ax|ay|az");
}

double dc_extra_real(const dc_extra *extra, const void *values, int64_t index) {
    return dc_load_real((const char *)values + index * extra->width, extra->width, false);
}

uint64_t dc_extra_integer(const dc_extra *extra, const void *values, int64_t index,
                          bool *negative) {
    const uint64_t bits =
        dc_load_unsigned((const char *)values + index * extra->width, extra->width, false);
    const uint64_t sign = UINT64_C(1) << (8 * extra->width - 1);
    *negative = extra->kind == DC_EXTRA_SIGNED && bits & sign;
    return *negative ? sign - (bits ^ sign) : bits;
}
