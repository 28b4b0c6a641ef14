#include "io/picture/colours.h"

#include <math.h>

static uint8_t to_srgb(double linear) {
    linear = fmin(1, fmax(0, linear));
    return (uint8_t)lround(
        255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* From Ottosson's Oklab, with the hue in degrees. */
static dc_colour from_oklab(double lightness, double chroma, double hue) {
    double a = chroma * cos(hue * M_PI / 180), b = chroma * sin(hue * M_PI / 180);
    double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    return (dc_colour){to_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
                       to_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
                       to_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

/* Lightness rises evenly, while the hue turns from violet to yellow. */
static dc_colour sequential(double level) {
    return from_oklab(0.1 + 0.88 * level, 0.03 + 0.14 * sin(M_PI * pow(level, 1.1) * 0.93),
                      270 + 200 * level);
}

/* Lightness falls evenly to both sides. The two middle colours are one, so that rounding noise
 * about 0 does not show. */
static dc_colour diverging(double level) {
    const double size = fmax(0, (fabs(2 * level - 1) * (DC_COLOURS - 1) - 1) / (DC_COLOURS - 2));
    return from_oklab(0.97 - 0.55 * size, 0.16 * sin(0.62 * M_PI * size),
                      level < 0.5 ? 240 + 20 * size : 45 - 25 * size);
}

dc_palette dc_palette_of(dc_colour_map map) {
    dc_palette palette;
    for (int i = 0; i < DC_COLOURS; i++)
        palette.colour[i] = (map == DC_DIVERGING ? diverging : sequential)(i / (DC_COLOURS - 1.0));
    return palette;
}

/* The values are halved, so that no difference overflows. */
float dc_colour_level(double value, double low, double high) {
    return high > low ? (float)fmin(1, fmax(0, (value / 2 - low / 2) / (high / 2 - low / 2)))
                      : 0.5F;
}
