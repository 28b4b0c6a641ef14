/* A formula as a kernel for a card. The source is made of numbers and of the operations' names, and
 * never of a user's text. */
#pragma once

#include "device/device.h"
#include "formula/source.h"
#include "mpi/team.h"

/* The kernel around a formula. */
typedef struct {
    const char *header;       /* which defines dc_kernel, and calls a dc_card_formula there */
    char settings[256];       /* lines of #define for it */
    dc_arithmetic arithmetic; /* the memory always holds doubles */
} dc_card_frame;

/* What a card is told of the symbols that do not vary. Starts zeroed. */
typedef struct {
    bool *varies;   /* for each instruction */
    double *pinned; /* the values of the others */
} dc_card_numbers;

/* Sets the code's `card_kernel` and `known`. One rank compiles for each kind of card. Collective.
 */
dc_status dc_card_compile(dc_team *team, dc_device *device, const dc_card_frame *frame,
                          dc_formula_code *code, dc_card_numbers *numbers, dc_arena *arena);

/* Works out all that does not vary, from the code's numbers, and queues its upload on the compute
 * stream. The last upload must have ended. Not collective. */
void dc_card_send_numbers(dc_device *device, const dc_formula_code *code,
                          const dc_card_numbers *numbers);
