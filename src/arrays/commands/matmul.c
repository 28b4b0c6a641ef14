#include "arrays/commands/arrays.h"
#include "run/resources.h"

static DC_DEFINE_OPTION(opt_transpose_a, "Arrays", "transpose-a", DC_FLAG, NULL,
                        "use the transpose of A");
static DC_DEFINE_OPTION(opt_transpose_b, "Arrays", "transpose-b", DC_FLAG, NULL,
                        "use the transpose of B");

/* Estimates for --device auto: FLOP/s in double on a core and on a card, values a second between
 * host and card, and the seconds that a card and cuBLAS take to start. */
#define CORE_RATE 40e9
#define CARD_RATE 30e12
#define LINK_RATE 2e9
#define CARD_START 0.8

static const char *why_cpu(dc_job *job, const dc_product *product) {
    double m = (double)dc_view_rows(product->a), n = (double)dc_view_columns(product->b);
    double k = (double)dc_view_columns(product->a), ranks = job->team->size;
    double work = 2 * m * n * k / (product->precision == DC_SINGLE ? 2 : 1);
    double on_cpu =
        work / (CORE_RATE * (double)dc_team_allreduce_integer(job->team, DC_SUM, job->threads));
    double on_gpu = CARD_START + (work / CARD_RATE + (m * k + k * n + m * n) / LINK_RATE) / ranks;
    return on_gpu < on_cpu ? NULL : DC_TOO_SMALL;
}

/* As in NumPy, a vector is a row on the left and a column on the right, and leaves no axis. */
static dc_status find_shape(dc_job *job, dc_product *product, dc_shape *shape) {
    const dc_array *a = product->a.array, *b = product->b.array;
    product->a.transposed = a->shape.dimensions == 1 || dc_job_has(job, &opt_transpose_a);
    product->b.transposed = b->shape.dimensions == 2 && dc_job_has(job, &opt_transpose_b);
    bool matrices = a->shape.dimensions >= 1 && a->shape.dimensions <= 2 &&
                    b->shape.dimensions >= 1 && b->shape.dimensions <= 2;
    if (!matrices || dc_view_columns(product->a) != dc_view_rows(product->b))
        return dc_refuse(&job->team->error, "%s has the shape %s%s and %s has %s%s; %s", a->name,
                         dc_say_shape(&a->shape).text,
                         dc_job_has(job, &opt_transpose_a) ? " before --transpose-a," : "", b->name,
                         dc_say_shape(&b->shape).text,
                         product->b.transposed ? " before --transpose-b" : "",
                         matrices ? "the first must have as many columns as the second has rows "
                                    "(see --transpose-a and --transpose-b)"
                                  : "a product takes matrices or vectors");
    if (a->shape.dimensions == 1 && b->shape.dimensions == 2) {
        /* A vector is written as a column, so work out the transposed product. */
        *product = (dc_product){{b, !product->b.transposed}, {a, false}, product->precision};
        *shape = (dc_shape){1, {dc_view_rows(product->a)}};
        return DC_OK;
    }
    *shape = (dc_shape){a->shape.dimensions + b->shape.dimensions - 2,
                        {dc_view_rows(product->a), dc_view_columns(product->b)}};
    return DC_OK;
}

static dc_status begin(dc_arrays *arrays, const dc_product *product, const dc_product_plan *plan,
                       const dc_shape *shape) {
    dc_job *job = arrays->job;
    dc_job_plan(job, "ranks_down", plan->grid[DC_ROWS]);
    dc_job_plan(job, "ranks_across", plan->grid[DC_COLUMNS]);
    dc_job_plan(job, "ranks_deep", plan->grid[DC_DEPTH]);
    dc_job_plan(job, "tile_depth", plan->tile[DC_DEPTH]);
    return dc_arrays_begin(
        arrays, (dc_array_plan){plan->need, dc_product_tiles(plan), plan->tile[DC_ROWS],
                                plan->tile[DC_COLUMNS],
                                dc_product_values_read(plan) * dc_real_bytes(product->precision),
                                shape, product->precision});
}

static dc_status matmul(dc_arrays *arrays) {
    dc_job *job = arrays->job;
    dc_team *team = job->team;
    const dc_array *a = &arrays->input[0], *b = &arrays->input[1];
    DC_TRY(dc_arrays_open(arrays, 0));
    DC_TRY(dc_arrays_open(arrays, 1));
    dc_product product = {{a}, {b}, a->precision == b->precision ? a->precision : DC_DOUBLE};
    dc_shape shape;
    DC_TRY(find_shape(job, &product, &shape));
    dc_result_shape(job, &shape);
    if (shape.dimensions == 2 && !product.b.transposed)
        arrays->captions.names = b->names;
    if (dc_size_product(dc_view_rows(product.a), dc_view_columns(product.b)) > DC_MOST_VALUES)
        return dc_refuse(&team->error,
                         "the product would have the shape %s, and the limit is 2^50 values",
                         dc_say_shape(&shape).text);
    job->shares_on_cards = true;
    DC_TRY(dc_arrays_prepare(arrays, &shape, why_cpu(job, &product)));
    dc_product_plan plan = dc_plan_product(&product, arrays->budget);
    DC_TRY(begin(arrays, &product, &plan, &shape));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    dc_profile_enter(&team->profile, DC_PHASE_START);
    job->device.backend->start_blas(&job->device, job->threads);
    arrays->started = dc_now();
    DC_TRY(dc_product_run(team, &job->device, &product, &plan, &arrays->sink, &arrays->tally));
    const double values = (double)plan.size[DC_ROWS] * (double)plan.size[DC_COLUMNS];
    DC_TRY(dc_arrays_end(arrays, 2 * values * (double)plan.size[DC_DEPTH], "FLOP/s"));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    return dc_job_report_check(job, dc_verify_product(team, &product, &arrays->result));
}

static dc_status run(dc_job *job) {
    return dc_run_on_arrays(job, matmul);
}

const dc_command dc_matmul_command = {
    .name = "matmul",
    .usage = "A B -o FILE",
    .summary = "multiply two matrices",
    .details = DC_ARRAY_INPUTS,
    .examples = {"distcompute matmul random:2000x500 random:500x3000 -o c.npy --verify",
                 "srun distcompute matmul a.npy a.npy --transpose-a -o gram.npy --gpu-memory 8G"},
    .inputs = 2,
    .options =
        DC_COMMAND_OPTIONS(&dc_opt_output, &opt_transpose_a, &opt_transpose_b, DC_ARRAY_OPTIONS),
    .scaling = {.power = 3, .sizes = 2, .output = "result.npy", .likeness = DC_SAME_TO_ROUNDING},
    .needs_output = true,
    .check_line = dc_arrays_check_line,
    .run = run,
};
