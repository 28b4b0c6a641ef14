/* The kernel for a job of pairs, and its memory on the card. */
#pragma once

#include "pairs/pairs.h"

/* For each rank, beside the host's rows. Not collective. */
dc_memory_need dc_pairs_card_need(const dc_pairs *pairs, int ranks);

/* Chooses the arithmetic from the rows' values, and sets `single` and `rows_at_once`. */
dc_card_frame dc_pairs_frame(dc_team *team, dc_pairs *pairs);

/* The rest is not collective, and leaves its errors in the device. */

typedef struct {
    dc_device *device;
    dc_pairs_job job;
    int64_t height; /* the most rows of a panel */
    double *pinned;
    dc_event *uploaded, *began, *ended;
} dc_pairs_card;

/* Uploads the rows of X and their partial results, from a job in the host's memory. */
dc_pairs_card dc_pairs_card_begin(const dc_pairs *pairs, int ranks, dc_pairs_job on_host);

/* Copies the panel, and queues its kernel. */
void dc_pairs_card_meet(dc_pairs_card *card, const dc_row_tiles *panel);

/* Returns the seconds that the panels took. */
double dc_pairs_card_end(dc_pairs_card *card, dc_partial *partials);
