/* The range and the ticks of a chart's axis. */
#pragma once

#include "base/words.h"

/* The caller's settings for an axis. */
typedef struct {
    const char *label;
    bool log;
    bool from_zero;
    const double *ticks; /* ascending; NULL for round numbers */
    int tick_count;
} dc_axis;

enum { DC_MOST_TICKS = 32 };

/* Maps an axis's values to positions on the page. Create it with dc_ruler_of. */
typedef struct {
    dc_axis axis;
    double low, high; /* as logarithms on a log axis */
    double from, to;  /* their places on the page */
    double ticks[DC_MOST_TICKS];
    int tick_count;
} dc_ruler;

dc_ruler dc_ruler_of(dc_axis axis, double from, double to);

/* False for what is not finite or too large to draw, and on a log axis for what is not positive. */
bool dc_ruler_shows(const dc_ruler *ruler, double value);

void dc_ruler_include(dc_ruler *ruler, double value);

/* Settles the range and the ticks, which lie at least `gap` apart on the page. */
void dc_ruler_finish(dc_ruler *ruler, double gap);

double dc_ruler_place(const dc_ruler *ruler, double value);

/* A tick's label, with enough digits to tell it from its neighbours. */
dc_word dc_ruler_say(const dc_ruler *ruler, int tick);
