#include "io/png.h"

#include <math.h>
#include <png.h>

enum { COLOURS = 256 };

static png_byte to_srgb(double linear) {
    linear = fmin(1, fmax(0, linear));
    return (png_byte)lround(
        255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * pow(linear, 1 / 2.4) - 0.055));
}

/* Lightness rises evenly in Ottosson's Oklab, while the hue turns from violet to yellow. So equal
 * steps look equal, also in grey and to colour-blind eyes. */
static void colour_of(double level, png_byte rgb[3]) {
    double lightness = 0.1 + 0.88 * level, hue = (270 + 200 * level) * M_PI / 180;
    double chroma = 0.03 + 0.14 * sin(M_PI * pow(level, 1.1) * 0.93);
    double a = chroma * cos(hue), b = chroma * sin(hue);
    double l = pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
    double m = pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
    double s = pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
    rgb[0] = to_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s);
    rgb[1] = to_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s);
    rgb[2] = to_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s);
}

const void *dc_png_encode(const float *levels, int width, int height, dc_arena *arena,
                          int64_t *bytes, dc_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = PNG_FORMAT_RGB_COLORMAP,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = COLOURS};
    int64_t pixels = (int64_t)width * height;
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    png_byte palette[COLOURS][3], *indices = dc_arena_alloc(arena, pixels, 1, error);
    void *encoded = dc_arena_alloc(arena, (int64_t)size, 1, error);
    if (!indices || !encoded)
        return NULL;
    for (int colour = 0; colour < COLOURS; colour++)
        colour_of(colour / (COLOURS - 1.0), palette[colour]);
    for (int64_t pixel = 0; pixel < pixels; pixel++) {
        float level = levels[pixel] > 0 ? levels[pixel] : 0;
        indices[pixel] = (png_byte)((level < 1 ? level : 1) * (COLOURS - 1) + 0.5F);
    }
    if (!png_image_write_to_memory(&image, encoded, &size, 0, indices, 0, palette)) {
        dc_error_set(error, DC_FAILED, "cannot make a picture: %s", image.message);
        return NULL;
    }
    *bytes = (int64_t)size;
    return encoded;
}
