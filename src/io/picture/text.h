/* A line of text on a canvas, by stb_truetype, in the font that was built into the program. */
#pragma once

#include "io/picture/canvas.h"

#include <stdbool.h>

/* False for a build without stb or the font. Text then has no width, and paints nothing. */
bool dc_has_font(void);

typedef struct {
    double size; /* of the em, in pixels */
    dc_colour colour;
} dc_pen;

typedef enum { DC_FLUSH_LEFT, DC_CENTRED, DC_FLUSH_RIGHT } dc_alignment;

/* Text is in UTF-8. */
double dc_text_width(dc_pen pen, const char *text);
void dc_paint_text(const dc_canvas *canvas, dc_pen pen, double x, double baseline,
                   dc_alignment alignment, const char *text);
