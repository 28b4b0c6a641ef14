#include "io/png.h"

#include <png.h>

_Static_assert(sizeof(dc_colour) == 3, "libpng takes packed colours");

/* With a palette the pixels are its indices, and else colours. */
static const void *encode(const void *pixels, int width, int height, const dc_palette *palette,
                          dc_arena *arena, int64_t *bytes, dc_error *error) {
    png_image image = {.version = PNG_IMAGE_VERSION,
                       .width = (png_uint_32)width,
                       .height = (png_uint_32)height,
                       .format = palette ? PNG_FORMAT_RGB_COLORMAP : PNG_FORMAT_RGB,
                       .flags = PNG_IMAGE_FLAG_FAST,
                       .colormap_entries = palette ? DC_COLOURS : 0};
    png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
    void *encoded = dc_arena_alloc(arena, (int64_t)size, 1, error);
    if (!encoded)
        return NULL;
    if (!png_image_write_to_memory(&image, encoded, &size, 0, pixels, 0, palette)) {
        dc_error_set(error, DC_FAILED, "cannot make a picture: %s", image.message);
        return NULL;
    }
    *bytes = (int64_t)size;
    return encoded;
}

const void *dc_png_of_levels(const float *levels, int width, int height, dc_colour_map map,
                             dc_arena *arena, int64_t *bytes, dc_error *error) {
    const int64_t pixels = (int64_t)width * height;
    const dc_palette palette = dc_palette_of(map);
    uint8_t *indices = dc_arena_alloc(arena, pixels, 1, error);
    if (!indices)
        return NULL;
    for (int64_t pixel = 0; pixel < pixels; pixel++)
        indices[pixel] = dc_colour_index(levels[pixel]);
    return encode(indices, width, height, &palette, arena, bytes, error);
}

const void *dc_png_of_canvas(const dc_canvas *canvas, dc_arena *arena, int64_t *bytes,
                             dc_error *error) {
    return encode(canvas->pixel, canvas->width, canvas->height, NULL, arena, bytes, error);
}
