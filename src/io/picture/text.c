#include "io/picture/text.h"

#include <math.h>
#include <stddef.h>

#ifdef DC_FONT_FILE

#define STBTT_STATIC
#define STB_TRUETYPE_IMPLEMENTATION
#include <stb_truetype.h>

/* The font is part of the program, so that a picture is the same on every node. */
__asm__(".pushsection .rodata\n"
        ".balign 16\n"
        ".globl dc_font_bytes\n"
        ".hidden dc_font_bytes\n"
        "dc_font_bytes: .incbin \"" DC_FONT_FILE "\"\n"
        ".popsection");
extern const unsigned char dc_font_bytes[];

bool dc_has_font(void) {
    return true;
}

static int next_character(const char **text) {
    const int first = (unsigned char)*(*text)++;
    int more = (first >= 0xC0) + (first >= 0xE0) + (first >= 0xF0);
    int character = more ? first & 0x3F >> more : first;
    for (; more && **text; more--)
        character = character << 6 | (*(*text)++ & 0x3F);
    return character;
}

/* Returns the text's width. Without a canvas it only measures. */
static double set_text(const dc_canvas *canvas, dc_pen pen, double left, int baseline,
                       const char *text) {
    stbtt_fontinfo font;
    if (!stbtt_InitFont(&font, dc_font_bytes, 0))
        return 0;
    const float scale = stbtt_ScaleForMappingEmToPixels(&font, (float)pen.size);
    double x = left;
    while (*text) {
        const int glyph = stbtt_FindGlyphIndex(&font, next_character(&text));
        int advance, width, height, dx, dy;
        unsigned char *cover =
            canvas ? stbtt_GetGlyphBitmapSubpixel(&font, scale, scale, (float)(x - floor(x)), 0,
                                                  glyph, &width, &height, &dx, &dy)
                   : NULL;
        for (int i = 0; cover && i < width * height; i++)
            dc_paint_pixel(canvas, (int)floor(x) + dx + i % width, baseline + dy + i / width,
                           pen.colour, cover[i] / 255.0);
        stbtt_FreeBitmap(cover, NULL);
        stbtt_GetGlyphHMetrics(&font, glyph, &advance, NULL);
        x += (double)scale * advance;
    }
    return x - left;
}

#else

bool dc_has_font(void) {
    return false;
}

static double set_text(const dc_canvas *canvas, dc_pen pen, double left, int baseline,
                       const char *text) {
    return 0;
}

#endif

double dc_text_width(dc_pen pen, const char *text) {
    return set_text(NULL, pen, 0, 0, text);
}

void dc_paint_text(const dc_canvas *canvas, dc_pen pen, double x, double baseline,
                   dc_alignment alignment, const char *text) {
    set_text(canvas, pen, x - dc_text_width(pen, text) * alignment / 2, (int)lround(baseline),
             text);
}
