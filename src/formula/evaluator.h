/* Runs a formula on the CPU: compiled where that pays, and else interpreted, with the same bits. */
#pragma once

#include "formula/graph.h"
#include "host/formula/formula.h"
#include "run/job.h"

extern const dc_option dc_opt_evaluator;

/* For dc_job_take_device. */
#define DC_FORMULAS_ON_CPU "formulas have no kernels for a card"

/* Starts zeroed. */
typedef struct {
    dc_program program;
    dc_interpreter *interpret;
    dc_formula_function *compiled; /* or NULL */
    void *library;
    int descriptor; /* of the library's bytes */
} dc_evaluator;

/* For a job that has its device, and whose symbols are bound. It interprets. Not collective. */
dc_status dc_evaluator_create(dc_evaluator *evaluator, const dc_job *job, const dc_graph *graph,
                              const dc_node *results, int count);

/* Compiles it if --evaluator says so, or if that pays for so many items over all ranks. */
dc_status dc_evaluator_speed_up(dc_evaluator *evaluator, dc_job *job, double items);

void dc_evaluator_free(dc_evaluator *evaluator);

/* As a dc_formula_function. It is thread-safe. */
static inline void dc_evaluator_run(const dc_evaluator *evaluator, int64_t count,
                                    const double *const *columns, const double *numbers,
                                    double *const *results) {
    if (evaluator->compiled)
        evaluator->compiled(count, columns, numbers, results);
    else
        evaluator->interpret(&evaluator->program, count, columns, numbers, results);
}
