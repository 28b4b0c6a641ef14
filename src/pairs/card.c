#include "pairs/card.h"

#include "device/staging.h"

/* With fewer rows of X a card would idle, so its blocks share the tiles of Y out too. */
enum { FILLING_ROWS = 1 << 17 };

#define PANEL_BYTES (8 * DC_MIB)
#define PANEL_PAIRS 5e10
#define TILE_PARTIAL_BYTES (32 * DC_MIB)

/* The registers that a thread may give to rows of X, and the most that one row may take. */
enum { X_REGISTERS = 64, WIDEST_X = 96, WIDEST_Y = 160 };

/* Between these, squares and their sums stay far within the range of floats. */
#define LEAST_SINGLE 0x1p-40
#define MOST_SINGLE 0x1p40

static int64_t tile_partial_bytes(int64_t rows) {
    return rows < FILLING_ROWS ? rows * (int64_t)sizeof(dc_partial) : 0;
}

static int64_t height_of(const dc_pairs *pairs, int ranks) {
    const int64_t rows = dc_ceil_div(pairs->x_rows, ranks);
    const int64_t tiles = dc_min(PANEL_BYTES / dc_row_tiles_bytes(1, pairs->y.fields),
                                 TILE_PARTIAL_BYTES / dc_max(1, tile_partial_bytes(rows)));
    const int64_t timely = dc_min((int64_t)(PANEL_PAIRS / (double)rows), pairs->y_rows);
    return dc_max(1, dc_min(tiles, dc_tiles_for(timely))) * DC_TILE_ROWS;
}

dc_memory_need dc_pairs_card_need(const dc_pairs *pairs, int ranks) {
    const int64_t rows = dc_ceil_div(pairs->x_rows, ranks), height = height_of(pairs, ranks);
    const int64_t panel = dc_row_tiles_bytes(height, pairs->y.fields);
    return (dc_memory_need){2 * panel + DC_STAGING_BYTES,
                            dc_row_tiles_bytes(rows, pairs->x.fields) +
                                rows * (int64_t)sizeof(dc_partial) + panel +
                                dc_tiles_for(height) * tile_partial_bytes(rows)};
}

static bool suits_single(double size) {
    return size == 0 || isinf(size) || (size >= LEAST_SINGLE && size <= MOST_SINGLE);
}

/* `inexact` learns whether a float would round any coordinate. */
static bool rows_suit_single(dc_team *team, const dc_row_tiles *tiles, int64_t coordinates,
                             bool *inexact) {
    bool suit = true, rounds = false;
    for (int64_t field = 0; field < tiles->fields; field++) {
        double largest = 0;
        for (int64_t row = 0; row < tiles->own.count; row++) {
            const double value = *dc_field_at(tiles, row, field);
            largest = dc_do_MAX(largest, fabs(value), 0);
            rounds |= field < coordinates && (float)value != value;
        }
        suit &= suits_single(dc_team_allreduce_real(team, DC_MAX, largest));
    }
    *inexact |= dc_team_allreduce_integer(team, DC_MAX, rounds) != 0;
    return suit;
}

static const char *why_double(dc_team *team, const dc_pairs *pairs, bool *inexact) {
    bool suit = rows_suit_single(team, &pairs->x, pairs->x.fields, inexact);
    suit &= rows_suit_single(team, &pairs->y, pairs->x.fields, inexact);
    for (int symbol = 0; symbol < pairs->graph.symbol_count; symbol++) {
        const int place = pairs->graph.places[symbol];
        suit &= suits_single(fabs(pairs->graph.numbers[symbol]));
        if ((place == DC_PAIR_X_ROW && pairs->x_rows > 1 << 24) ||
            (place == DC_PAIR_Y_ROW && pairs->y_rows > 1 << 24))
            return "single cannot hold the rows' numbers";
    }
    return suit ? NULL : "some values are too large or too small for single";
}

dc_card_frame dc_pairs_frame(dc_team *team, dc_pairs *pairs) {
    bool inexact = false;
    const char *why = pairs->single ? why_double(team, pairs, &inexact) : NULL;
    if (why)
        dc_team_say(team, DC_NOTE, "computing in double, as %s", why);
    pairs->single &= !why;
    const bool residuals = pairs->single && inexact;
    const int64_t words = pairs->single && !residuals ? 1 : 2, x_words = words * pairs->x.fields;
    const bool wide =
        x_words > WIDEST_X || words * pairs->y.fields + residuals * x_words > WIDEST_Y;
    const bool brief = dc_formula_cost(&pairs->graph, pairs->root) < 64;
    pairs->rows_at_once = brief ? (int)dc_max(1, dc_min(4, X_REGISTERS / x_words)) : 1;
    dc_card_frame frame = {"kernels/pairs/pairs_meet.cuh",
                           .arithmetic = pairs->single ? DC_QUICK_SINGLE : DC_QUICK_DOUBLE};
    dc_append(frame.settings, sizeof frame.settings,
              "#define DC_REDUCTION %d\n#define DC_X_FIELDS %d\n#define DC_Y_FIELDS %d\n"
              "#define DC_RESIDUALS %d\n#define DC_WIDE %d\n#define DC_ROWS %d\n"
              "#define DC_UNROLLED %d\n",
              pairs->reduction, (int)pairs->x.fields, (int)pairs->y.fields, residuals, wide,
              pairs->rows_at_once,
              !brief || wide                  ? 1
              : pairs->single && x_words <= 8 ? 8
                                              : 2);
    return frame;
}

dc_pairs_card dc_pairs_card_begin(const dc_pairs *pairs, int ranks, dc_pairs_job on_host) {
    dc_device *device = pairs->evaluator.card;
    dc_pairs_card card = {device, on_host, height_of(pairs, ranks)};
    dc_pairs_job *job = &card.job;
    const int64_t rows = job->x.own.count, panel = dc_row_tiles_bytes(card.height, pairs->y.fields);
    const int64_t room =
        dc_tiles_for(card.height) * tile_partial_bytes(dc_ceil_div(pairs->x_rows, ranks));
    job->rows_at_once = pairs->rows_at_once;
    job->x.values = dc_copy_to_card(device, job->x.values, dc_row_tiles_bytes(rows, job->x.fields));
    job->partials = dc_copy_to_card(device, job->partials, rows * (int64_t)sizeof(dc_partial));
    job->y.values = dc_device_alloc(device, DC_DEVICE_MEMORY, panel);
    job->tile_partials = room ? dc_device_alloc(device, DC_DEVICE_MEMORY, room) : NULL;
    card.pinned = dc_device_alloc(device, DC_PINNED_MEMORY, panel);
    card.uploaded = dc_event_create(device, "panel uploaded");
    card.began = dc_timer_create(device, "pairs began");
    card.ended = dc_timer_create(device, "pairs ended");
    dc_event_record(device, DC_STREAM_COMPUTE, card.began);
    return card;
}

void dc_pairs_card_meet(dc_pairs_card *card, const dc_row_tiles *panel) {
    const int64_t bytes = dc_row_tiles_bytes(panel->own.count, panel->fields);
    if (!card->job.x.own.count)
        return;
    dc_host_wait(card->device, card->uploaded);
    memcpy(card->pinned, panel->values, (size_t)bytes);
    dc_upload(card->device, DC_STREAM_COMPUTE, card->job.y.values, card->pinned, bytes);
    dc_event_record(card->device, DC_STREAM_COMPUTE, card->uploaded);
    card->job.y.own = panel->own;
    DC_LAUNCH(card->device, DC_STREAM_COMPUTE, pairs_meet, &card->job);
}

double dc_pairs_card_end(dc_pairs_card *card, dc_partial *partials) {
    dc_event_record(card->device, DC_STREAM_COMPUTE, card->ended);
    dc_copy_from_card(card->device, partials, card->job.partials,
                      card->job.x.own.count * (int64_t)sizeof(dc_partial));
    dc_device_drain(card->device);
    return dc_seconds_between(card->device, card->began, card->ended);
}
