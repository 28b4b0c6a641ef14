#include "io/particles/unit_text.h"

#include "io/particles/units.h"
#include "io/text/decimal.h"
#include "io/text/tokens.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    double scale;
    int mass, length, time; /* the powers */
} unit;

#define SUN (DC_SUN_GM / DC_G_CGS)

/* Letter case does not count, except in those that it tells apart from others. */
static const struct {
    const char *spellings;
    unit unit;
    bool exact;
} symbols[] = {
    {"g", {1, 1}, true},
    {"kg", {1e3, 1}},
    {"msun|solmass|msol|mo|m_sun|m_sol|m_odot|m_\\odot|msolar|m\xe2\x98\x89|m\xe2\x8a\x99",
     {SUN, 1}},
    {"mearth|m_earth|earthmass|mgeo", {3.986004e20 / DC_G_CGS, 1}},
    {"mjup|m_jup|jupitermass|mjupiter|m_jupiter", {1.2668653e23 / DC_G_CGS, 1}},
    {"m", {100, 0, 1}, true},
    {"cm", {1, 0, 1}},
    {"km", {1e5, 0, 1}},
    {"au", {DC_AU_CM, 0, 1}},
    {"pc|parsec", {DC_PARSEC_CM, 0, 1}},
    {"kpc", {1e3 * DC_PARSEC_CM, 0, 1}},
    {"Mpc", {1e6 * DC_PARSEC_CM, 0, 1}, true},
    {"ly|lyr", {2.99792458e10 * DC_YEAR_S, 0, 1}},
    {"rsun|solrad|r_sun", {6.957e10, 0, 1}},
    {"s|sec", {1, 0, 0, 1}},
    {"d|day|days", {86400, 0, 0, 1}},
    {"yr|year|years", {DC_YEAR_S, 0, 0, 1}},
    {"kyr", {1e3 * DC_YEAR_S, 0, 0, 1}},
    {"myr", {1e6 * DC_YEAR_S, 0, 0, 1}},
    {"gyr", {1e9 * DC_YEAR_S, 0, 0, 1}},
};

/* A whole power, as in ^-1, **-1, ^{-1} or -1; it is 1 where there is none. */
static int take_power(const char **at) {
    const char *digits = *at + strspn(*at, "^*({");
    const bool marked = **at == '^' || !strncmp(*at, "**", 2);
    if ((digits > *at && !marked) ||
        !isdigit((unsigned char)digits[*digits == '-' || *digits == '+']))
        return 1;
    char *end;
    const long power = strtol(digits, &end, 10);
    *at = end + (digits > *at && strchr("({", digits[-1]) && (*end == ')' || *end == '}'));
    return labs(power) < 100 ? (int)power : 0;
}

/* Its scale is 0 if it is unknown. */
static unit take_factor(const char **at) {
    const char *begin = *at;
    if (isdigit((unsigned char)*begin)) {
        unit number = {0};
        *at = dc_read_decimal(begin, begin + strlen(begin), '.', &number.scale);
        return number;
    }
    while (isalpha((unsigned char)**at) || **at & 0x80 || **at == '_' || **at == '\\')
        ++*at;
    const dc_span word = {begin, *at - begin};
    for (int i = 0; i < DC_COUNT(symbols); i++)
        if (symbols[i].exact ? dc_same_span(word, dc_span_of(symbols[i].spellings))
                             : dc_span_among(word, symbols[i].spellings))
            return symbols[i].unit;
    return (unit){0};
}

bool dc_is_no_unit(const char *text) {
    return dc_span_among(dc_span_of(text), "|-|--|---|1|none|code|code units|nbody|n-body|henon|"
                                           "dimensionless|float|double|real|int");
}

double dc_unit_in_cgs(const char *text, dc_unit_kind quantity) {
    static const unit wanted[] = {[DC_UNIT_OF_MASS] = {1, 1},
                                  [DC_UNIT_OF_LENGTH] = {1, 0, 1},
                                  [DC_UNIT_OF_VELOCITY] = {1, 0, 1, -1}};
    unit product = {1};
    for (const char *at = text; *(at += strspn(at, " *.$"));) {
        const bool divides = *at == '/';
        at += divides ? 1 + strspn(at + 1, " ") : 0;
        const unit factor = take_factor(&at);
        const int power = take_power(&at) * (divides ? -1 : 1);
        if (!(factor.scale > 0) || !power)
            return 0;
        product.scale *= pow(factor.scale, power);
        product.mass += factor.mass * power;
        product.length += factor.length * power;
        product.time += factor.time * power;
    }
    const unit *kind = &wanted[quantity];
    return product.mass == kind->mass && product.length == kind->length &&
                   product.time == kind->time && isnormal(product.scale)
               ? product.scale
               : 0;
}
