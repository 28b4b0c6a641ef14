/* Gets a formula ready to run: as a card's kernel, compiled for the CPU where that pays, and else
 * interpreted. The last two give the same bits. */
#pragma once

#include "formula/card.h"
#include "formula/graph.h"
#include "run/job.h"

extern const dc_option dc_opt_evaluator;

/* Starts zeroed. */
typedef struct {
    dc_formula_code code;
    dc_device *card; /* that holds its kernel; or NULL */
    dc_card_numbers card_numbers;
    void *library;  /* of the compiled code */
    int descriptor; /* of the library's bytes */
} dc_evaluator;

/* About the cycles that a core's vectors spend on one item, in units of one addition's. */
double dc_formula_cost(const dc_graph *graph, dc_node root);

/* For dc_job_take_device, from such cycles for the whole job. It sets `cpu_only` too. */
const char *dc_why_formula_on_cpu(dc_job *job, double cost);

/* For a job that has its device, and whose symbols are bound. It interprets. Not collective. */
dc_status dc_evaluator_create(dc_evaluator *evaluator, const dc_job *job, const dc_graph *graph,
                              const dc_node *results, int count);

/* On a card it makes the frame's kernel, and sends the numbers. Else, or if that fails, it compiles
 * for the CPU if --evaluator says so, or if that pays for so many items over all ranks. */
dc_status dc_evaluator_speed_up(dc_evaluator *evaluator, dc_job *job, double items,
                                const dc_card_frame *frame);

void dc_evaluator_free(dc_evaluator *evaluator);
