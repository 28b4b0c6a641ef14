#include "io/picture/legend.h"

#include "io/picture/text.h"
#include "io/report/axis.h"

#include <math.h>
#include <string.h>

/* The band's height in ems, and the smallest em in pixels. */
#define BAND 3.7
#define LEAST_EM 8

/* Where the items lie, as shares of the width. */
#define MARGIN 0.025
#define SCALE_MIDDLE 0.39
#define LONGEST_SCALE 0.2
#define COLOURS_LEFT 0.56
#define COLOURS_RIGHT 0.96

const dc_colour dc_legend_ground = {32, 34, 42}, dc_legend_ink = {238, 238, 242};

static double em_of(int width, int height) {
    return fmin(fmin(fmax(11, fmax(width, height) / 46.0), width / 30.0), height / (2.5 * BAND));
}

int dc_legend_height(int width, int height) {
    const double em = em_of(width, height);
    return dc_has_font() && em >= LEAST_EM ? (int)lround(BAND * em) : 0;
}

dc_word dc_say_time(double time, int decimals, const char *unit) {
    if (isnan(time))
        return (dc_word){""};
    return decimals >= 0 && decimals <= 6 && fabs(time) < 1e7
               ? dc_word_printf("t = %.*f %s", decimals, time, unit)
               : dc_word_printf("t = %.5g %s", time, unit);
}

int dc_time_decimals(double interval) {
    if (!(interval > 0 && isfinite(interval)))
        return -1;
    const int fewest = (int)fmax(0, ceil(-log10(interval) - 1e-6));
    const double scaled = interval * pow(10, fewest);
    return fewest + (scaled < 10 && fabs(scaled - round(scaled)) > 1e-6);
}

static dc_word say_power_of_ten(int power) {
    static const char *const raised[] = {"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
    const dc_word digits = dc_word_printf("%d", power);
    dc_word word = {"10"};
    for (const char *digit = digits.text; *digit; digit++)
        dc_append(word.text, sizeof word.text, "%s", *digit == '-' ? "⁻" : raised[*digit - '0']);
    return word;
}

/* Sets the text smaller if it would take more than `room`. */
static void paint_within(const dc_canvas *canvas, dc_pen pen, double x, double baseline,
                         dc_alignment alignment, double room, const char *text) {
    pen.size *= fmin(1, room / fmax(1, dc_text_width(pen, text)));
    dc_paint_text(canvas, pen, x, baseline, alignment, text);
}

/* Its length is 1, 2 or 5 times a power of ten. */
static void paint_scale_bar(const dc_canvas *canvas, const dc_legend *legend, dc_pen pen, int top) {
    const double longest = LONGEST_SCALE * canvas->width * legend->pixel_length;
    if (!(longest > 1e-300 && longest < 1e300))
        return;
    const int exponent = (int)floor(log10(longest) + 1e-9);
    const double power = pow(10, exponent), ratio = longest / power + 1e-9;
    const int digit = ratio >= 5 ? 5 : ratio >= 2 ? 2 : 1;
    const int pixels = (int)lround(digit * power / legend->pixel_length);
    const double middle = SCALE_MIDDLE * canvas->width;
    dc_paint_rectangle(canvas,
                       (dc_pane){(int)middle - pixels / 2, top + (int)(2.25 * pen.size), pixels,
                                 (int)fmax(2, round(pen.size / 5))},
                       pen.colour, 1);
    const dc_word number = exponent >= -4 && exponent <= 5
                               ? dc_word_printf("%g", digit * power)
                               : dc_word_printf("%d×%s", digit, say_power_of_ten(exponent).text);
    const char *unit = legend->length_unit.text;
    paint_within(canvas, pen, middle, top + 1.8 * pen.size, DC_CENTRED,
                 LONGEST_SCALE * canvas->width,
                 dc_word_printf("%s%s%s", number.text, *unit ? " " : "", unit).text);
}

static void paint_tick(const dc_canvas *canvas, dc_pen pen, dc_pane bar, double share,
                       const char *label) {
    const int thickness = (int)fmax(1, round(pen.size / 14));
    const int x = bar.left + (int)lround(share * (bar.width - thickness));
    const double half = dc_text_width(pen, label) / 2;
    dc_paint_rectangle(canvas, (dc_pane){x, bar.top + bar.height, thickness, (int)(0.3 * pen.size)},
                       pen.colour, 1);
    dc_paint_text(canvas, pen, fmin(x, canvas->width - half - 2),
                  bar.top + bar.height + 1.3 * pen.size, DC_CENTRED, label);
}

/* Round values, as close together as their labels allow; or else the two ends. */
static void paint_even_ticks(const dc_canvas *canvas, const dc_legend *legend, dc_pen pen,
                             dc_pane bar) {
    for (int ems = 3; ems * pen.size < bar.width && legend->low < legend->high; ems++) {
        dc_ruler ruler = dc_ruler_of((dc_axis){0}, 0, bar.width);
        dc_ruler_include(&ruler, legend->low);
        dc_ruler_include(&ruler, legend->high);
        dc_ruler_finish(&ruler, ems * pen.size);
        int first = 0, end = ruler.tick_count;
        while (first < end && ruler.ticks[first] < legend->low)
            first++;
        while (first < end && ruler.ticks[end - 1] > legend->high)
            end--;
        if (end - first < 2)
            break;
        const double range = legend->high - legend->low;
        double widest = 0;
        for (int i = first; i < end; i++)
            widest = fmax(widest, dc_text_width(pen, dc_ruler_say(&ruler, i).text));
        if (widest + 0.6 * pen.size > (ruler.ticks[1] - ruler.ticks[0]) / range * bar.width)
            continue;
        for (int i = first; i < end; i++)
            paint_tick(canvas, pen, bar, (ruler.ticks[i] - legend->low) / range,
                       dc_ruler_say(&ruler, i).text);
        return;
    }
    if (legend->low == legend->high) {
        paint_tick(canvas, pen, bar, 0.5, dc_word_printf("%g", legend->low).text);
        return;
    }
    int digits = 3;
    while (digits < 17 && !strcmp(dc_word_printf("%.*g", digits, legend->low).text,
                                  dc_word_printf("%.*g", digits, legend->high).text))
        digits++;
    for (int end = 0; end < 2; end++)
        paint_within(canvas, pen, bar.left + end * bar.width, bar.top + bar.height + 1.3 * pen.size,
                     end ? DC_FLUSH_RIGHT : DC_FLUSH_LEFT, 0.47 * bar.width,
                     dc_word_printf("%.*g", digits, end ? legend->high : legend->low).text);
}

static void paint_colour_bar(const dc_canvas *canvas, const dc_legend *legend, dc_pen pen,
                             int top) {
    const double em = pen.size;
    const dc_pane bar = {(int)(COLOURS_LEFT * canvas->width),
                         top + (int)((*legend->quantity.text ? 1.45 : 0.9) * em),
                         (int)((COLOURS_RIGHT - COLOURS_LEFT) * canvas->width), (int)(0.7 * em)};
    float ramp[DC_COLOURS];
    for (int i = 0; i < DC_COLOURS; i++)
        ramp[i] = (float)i / (DC_COLOURS - 1);
    dc_paint_rectangle(canvas, (dc_pane){bar.left - 1, bar.top - 1, bar.width + 2, bar.height + 2},
                       pen.colour, 0.5);
    dc_paint_levels(canvas, bar, ramp, DC_COLOURS, 1, legend->map);
    pen.size *= 0.85;
    paint_within(canvas, pen, bar.left + bar.width / 2.0, top + 1.1 * em, DC_CENTRED, bar.width,
                 legend->quantity.text);
    if (!legend->log) {
        paint_even_ticks(canvas, legend, pen, bar);
        return;
    }
    const double low = log10(legend->low), high = log10(legend->high);
    if (isfinite(low) && isfinite(high))
        for (int power = (int)ceil(low); power <= high; power++)
            paint_tick(canvas, pen, bar, (power - low) / (high - low),
                       say_power_of_ten(power).text);
}

void dc_paint_legend(const dc_canvas *canvas, const dc_legend *legend) {
    const int height = dc_legend_height(canvas->width, canvas->height),
              top = canvas->height - height;
    const dc_pen pen = {em_of(canvas->width, canvas->height), dc_legend_ink};
    dc_paint_rectangle(canvas, (dc_pane){0, top, canvas->width, height}, dc_legend_ground, 0.7);
    paint_within(canvas, (dc_pen){1.2 * pen.size, pen.colour}, MARGIN * canvas->width,
                 top + 2.25 * pen.size, DC_FLUSH_LEFT,
                 (SCALE_MIDDLE - LONGEST_SCALE / 2 - 1.5 * MARGIN) * canvas->width,
                 legend->time.text);
    paint_scale_bar(canvas, legend, pen, top);
    paint_colour_bar(canvas, legend, pen, top);
}
