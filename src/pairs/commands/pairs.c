#include "formula/results.h"
#include "pairs/card.h"
#include "pairs/commands/pairing.h"
#include "run/resources.h"

static DC_DEFINE_OPTION(opt_reduce, "Formula", "reduce", DC_CHOICE, "HOW",
                        "what to make of the terms of a row of X", "sum",
                        DC_CHOICES("sum", "min", "max", "argmin", "argmax", "logsumexp"));

static DC_DEFINE_OPTION(opt_precision, "Running", "precision", DC_CHOICE, "NAME",
                        "of the terms on a card; the CPU always takes double", "double",
                        DC_CHOICES("single", "double"));

static dc_status plan(dc_pairing *pairing) {
    dc_arrays *arrays = &pairing->arrays;
    dc_job *job = arrays->job;
    dc_pairs *pairs = &pairing->pairs;
    const dc_shape shape = {1, {pairs->x_rows}};
    dc_result_shape(job, &shape);
    arrays->captions.labelled = arrays->input;
    dc_name_result(&arrays->captions, pairing->statement.left_text, &job->arena, &job->team->error);
    const double cost = (double)pairs->x_rows * (double)pairs->y_rows *
                        (dc_formula_cost(&pairs->graph, pairs->root) + 2 * (double)pairs->x.fields);
    DC_TRY(dc_arrays_prepare(arrays, &shape, dc_why_formula_on_cpu(job, cost)));
    pairs->has_card = dc_job_on_gpu(job);
    pairs->single = pairs->has_card && dc_job_integer(job, &opt_precision) == DC_SINGLE;
    dc_evaluator_create(&pairs->evaluator, job, &pairs->graph, &pairs->root, 1);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(dc_job_check_memory(job, dc_pairs_need, pairs));
    const int64_t values = pairs->x_rows * pairs->x.fields + pairs->y_rows * pairs->y.fields;
    return dc_arrays_begin(
        arrays, (dc_array_plan){dc_pairs_need(pairs, job->team->size), dc_tiles_for(pairs->y_rows),
                                DC_TILE_ROWS, pairs->y.fields, values * (int64_t)sizeof(double),
                                &shape, DC_DOUBLE, dc_gives_rows(pairs->reduction)});
}

/* A row of Y is written as an integer, and as -1 where a term was NaN. */
static dc_status write_results(dc_pairing *pairing, double *results) {
    dc_job *job = pairing->arrays.job;
    const dc_pairs *pairs = &pairing->pairs;
    enum { NANS, INFINITIES };
    int64_t counts[] = {0, 0};
    for (int64_t row = 0; row < pairs->x.own.count; row++) {
        counts[NANS] += isnan(results[row]) != 0;
        counts[INFINITIES] += isinf(results[row]) != 0;
        if (dc_gives_rows(pairs->reduction))
            memcpy(&results[row], &(int64_t){isnan(results[row]) ? -1 : (int64_t)results[row]},
                   sizeof(int64_t));
    }
    dc_team_allreduce_integers(job->team, DC_SUM, counts, DC_COUNT(counts));
    dc_report_nonfinite(job, counts[NANS], counts[INFINITIES], pairs->x_rows);
    dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    dc_sink_write(&pairing->arrays.sink, (dc_rectangle){pairs->x.own, {0, 1}}, results,
                  &job->team->error);
    return dc_team_agree(job->team);
}

static dc_status pair_up(dc_pairing *pairing) {
    dc_arrays *arrays = &pairing->arrays;
    dc_job *job = arrays->job;
    dc_pairs *pairs = &pairing->pairs;
    pairs->reduction = (dc_pair_reduction)dc_job_integer(job, &opt_reduce);
    DC_TRY(dc_arrays_check_line(job));
    DC_TRY(dc_job_check_output(job));
    DC_TRY(dc_pairing_open(pairing));
    DC_TRY(plan(pairing));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_pairing_read(pairing));
    const double count = (double)pairs->x_rows * (double)pairs->y_rows;
    double *results =
        dc_arena_alloc(&job->arena, pairs->x.own.count, sizeof *results, &job->team->error);
    const dc_card_frame frame = dc_pairs_frame(job->team, pairs);
    const double began = dc_now();
    DC_TRY(dc_evaluator_speed_up(&pairs->evaluator, job, count, &frame));
    arrays->started += dc_now() - began; /* the rate leaves the compiler out */
    pairs->single &= pairs->evaluator.card != NULL;
    json_object_set_new(job->options, opt_precision.name,
                        json_string(pairs->single ? "single" : "double"));
    DC_TRY(dc_pairs_run(job, pairs, results, &arrays->tally));
    DC_TRY(write_results(pairing, results));
    DC_TRY(dc_arrays_end(arrays, count, "pairs/s"));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    return dc_job_report_check(job, dc_pairs_verify(job->team, pairs, &arrays->result));
}

static dc_status run(dc_job *job) {
    dc_pairing pairing = {{job}};
    pair_up(&pairing);
    dc_evaluator_free(&pairing.pairs.evaluator);
    dc_array_close(job->team, &pairing.whole_y);
    for (int i = 0; pairing.named && i < job->invocation->named_count; i++)
        dc_array_close(job->team, &pairing.named[i]);
    return dc_arrays_finish(&pairing.arrays);
}

static dc_status check_line(dc_job *job) {
    DC_TRY(dc_check_syntax(job->invocation->formula, &job->team->error));
    return dc_arrays_check_line(job);
}

const dc_command dc_pairs_command = {
    .name = "pairs",
    .usage = "FORMULA X Y [NAME=FILE | NAME=NUMBER]... -o FILE",
    .summary = "for each row of X, sum a formula over all rows of Y",
    .details =
        "d, d2 and dot are two rows' distance, its square and their product; x0, y0 and so on\n"
        "are their columns, and i and j their numbers. A named vector belongs to Y's "
        "rows.\n" DC_ARRAY_INPUTS,
    .examples =
        {"distcompute pairs 'exp(-d2/(2*s^2))' random:2000x3 random:9000x3 s=0.1 -o density.npy",
         "distcompute pairs d random:2000x3 random:9000x3 --reduce argmin -o nearest.npy"},
    .takes_formula = true,
    .inputs = 2,
    .options = DC_COMMAND_OPTIONS(&dc_opt_output, &opt_reduce, DC_ARRAY_OPTIONS, &opt_precision,
                                  &dc_opt_evaluator),
    .needs_output = true,
    .check_line = check_line,
    .run = run,
};
