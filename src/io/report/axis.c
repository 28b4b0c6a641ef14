#include "io/report/axis.h"

#include <math.h>

/* Differences of values up to this size stay finite. */
#define LARGEST 1e300
/* A range narrower than this share of its values counts as one value. */
#define NARROWEST 1e-6
#define MARGIN 0.04

dc_ruler dc_ruler_of(dc_axis axis, double from, double to) {
    dc_ruler ruler = {.axis = axis, .low = INFINITY, .high = -INFINITY, .from = from, .to = to};
    if (axis.from_zero)
        dc_ruler_include(&ruler, 0);
    return ruler;
}

bool dc_ruler_shows(const dc_ruler *ruler, double value) {
    return fabs(value) <= LARGEST && (!ruler->axis.log || value >= 1 / LARGEST);
}

void dc_ruler_include(dc_ruler *ruler, double value) {
    if (!dc_ruler_shows(ruler, value))
        return;
    value = ruler->axis.log ? log10(value) : value;
    ruler->low = fmin(ruler->low, value);
    ruler->high = fmax(ruler->high, value);
}

double dc_ruler_place(const dc_ruler *ruler, double value) {
    double share =
        ((ruler->axis.log ? log10(value) : value) - ruler->low) / (ruler->high - ruler->low);
    return ruler->from + share * (ruler->to - ruler->from);
}

static void offer_tick(dc_ruler *ruler, double value, double gap) {
    if (!dc_ruler_shows(ruler, value) || ruler->tick_count == DC_MOST_TICKS)
        return;
    double place = dc_ruler_place(ruler, value);
    if (place < fmin(ruler->from, ruler->to) - 0.01 || place > fmax(ruler->from, ruler->to) + 0.01)
        return;
    if (!ruler->tick_count ||
        fabs(place - dc_ruler_place(ruler, ruler->ticks[ruler->tick_count - 1])) >= gap)
        ruler->ticks[ruler->tick_count++] = value;
}

/* At multiples of 1, 2 or 5 times a power of ten. */
static void even_ticks(dc_ruler *ruler, double low, double high, double gap) {
    double least = (high - low) * gap / fabs(ruler->to - ruler->from);
    double power = pow(10, floor(log10(least))), ratio = least / power;
    double step = power * (ratio <= 1 ? 1 : ratio <= 2 ? 2 : ratio <= 5 ? 5 : 10);
    for (int i = 0; i < DC_MOST_TICKS; i++)
        offer_tick(ruler, (floor(low / step) + i) * step + 0.0, gap / 2);
}

static void log_ticks(dc_ruler *ruler, double gap) {
    double decade = fabs(ruler->to - ruler->from) / (ruler->high - ruler->low);
    int stride = (int)ceil(gap / decade);
    for (int power = stride * (int)floor(ruler->low / stride); power <= ruler->high;
         power += stride) {
        offer_tick(ruler, pow(10, power), 0);
        if (decade * log10(2) >= gap) {
            offer_tick(ruler, 2 * pow(10, power), 0);
            offer_tick(ruler, 5 * pow(10, power), 0);
        }
    }
}

static void widen(dc_ruler *ruler) {
    if (ruler->low > ruler->high)
        ruler->low = ruler->high = 0;
    bool rests_on_zero = ruler->axis.from_zero && !ruler->axis.log && ruler->low == 0;
    double size = fmax(fabs(ruler->low), fabs(ruler->high)), range = ruler->high - ruler->low;
    double margin = MARGIN * range;
    if (ruler->axis.log && range < log10(2))
        margin = (1 + 2 * MARGIN) * log10(2) / 2 - range / 2;
    else if (range <= fmax(NARROWEST * size, 1 / LARGEST))
        margin = size > 1 / LARGEST ? size / 10 : 1;
    ruler->low -= rests_on_zero ? 0 : margin;
    ruler->high += margin;
}

void dc_ruler_finish(dc_ruler *ruler, double gap) {
    widen(ruler);
    for (int i = 0; i < ruler->axis.tick_count; i++)
        offer_tick(ruler, ruler->axis.ticks[i], gap / 2);
    if (ruler->axis.ticks)
        return;
    if (!ruler->axis.log)
        even_ticks(ruler, ruler->low, ruler->high, gap);
    else if (ruler->high - ruler->low < 0.8)
        even_ticks(ruler, pow(10, ruler->low), pow(10, ruler->high), gap);
    else
        log_ticks(ruler, gap);
}

dc_word dc_ruler_say(const dc_ruler *ruler, int tick) {
    const double value = ruler->ticks[tick];
    if (value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e7))
        return dc_word_printf("%.9g", value);
    const int power = (int)floor(log10(fabs(value)) + 1e-9);
    return dc_word_printf("%.9ge%d", value / pow(10, power), power);
}
