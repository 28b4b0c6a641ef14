/* A picture that is ready to be painted: its levels, their place, and its legend. Any thread may
 * call these. */
#pragma once

#include "base/arena.h"
#include "io/picture/legend.h"

typedef struct {
    int width, height;
    dc_pane shown;       /* all of a bare picture */
    const float *levels; /* from 0 to 1, for each pixel of `shown`; NULL after an error */
    dc_legend legend;
    bool bare; /* of the legend, only the map counts */
} dc_figure;

/* Fills `pixels`, of which there are the width times the height. */
void dc_figure_paint(const dc_figure *figure, dc_colour *pixels);

/* A PNG; or NULL, with `error` set. A bare one has a palette, whose indices are the levels. */
const void *dc_figure_encode(const dc_figure *figure, dc_arena *arena, int64_t *bytes,
                             dc_error *error);
