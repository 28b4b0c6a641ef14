/* Principal components of the callers' rows. */
#include "learn/pca.h"
#include "api/arguments.h"
#include "api/cached_device.h"
#include "api/table.h"

#include <inttypes.h>

typedef struct {
    int64_t rows, columns, count;
    const double *values;
    double *components, *variances, *ratios, *mean, *scale, *scores;
    distcompute_pca_options options;

    dc_range held;
    int64_t all_rows;
    dc_array table;
    dc_arena arena;
} analysis;

static dc_status check(dc_team *team, analysis *call) {
    const int64_t columns = call->columns, count = call->count;
    const bool standardize = call->options.standardize;
    dc_check_count(team, "columns", columns, 1, DC_PCA_COLUMNS);
    dc_check_values(team, "table", call->values, call->rows, columns, -INFINITY);
    DC_TRY(DC_AGREE_ON_CALL(team, DC_SAME(columns), DC_SAME(count), DC_SAME(standardize)));
    call->held = dc_own_rows(team, call->rows, &call->all_rows);
    const int64_t side = dc_min(call->all_rows, columns);
    if (call->all_rows < 2 || side > DC_PCA_SMALLER_SIDE)
        return dc_refuse(&team->error,
                         "the table is %" PRId64 " x %" PRId64
                         "; it needs two rows or more, and its smaller side may be %d at most",
                         call->all_rows, columns, DC_PCA_SMALLER_SIDE);
    if (count < 1 || count > side)
        return dc_refuse(&team->error,
                         "the table has from 1 to %" PRId64 " components, not %" PRId64, side,
                         count);
    return DC_OK;
}

static void copy_out(double *to, const double *from, int64_t count) {
    if (to)
        memcpy(to, from, (size_t)DC_DOUBLES(count));
}

static void score(dc_team *self, dc_learner learner, const dc_model *model, const analysis *call) {
    dc_array own;
    learner.team = self;
    learner.table = &own;
    learner.budget.ranks = 1;
    if (!dc_array_in_memory(&own, (dc_rows){(void *)call->values, call->columns, DC_DOUBLE},
                            (dc_shape){2, {call->rows, call->columns}}, &self->error)) {
        const dc_strips strips = dc_plan_projection(&learner, model, 1);
        const dc_array_sink sink = {{2, {call->rows, call->count}}, DC_DOUBLE, call->scores};
        if (!dc_strips_check(&strips))
            dc_project(&learner, model, 1, &sink);
    }
    dc_array_close(self, &own);
}

static dc_status fit(distcompute_context *context, dc_cached_device *cached, analysis *call) {
    dc_team *team = &context->team;
    dc_pipeline_tally tally = {0};
    dc_learner learner = {team,         &cached->job.device,
                          &call->table, dc_cached_device_budget(cached),
                          &tally,       &call->arena};
    dc_pca pca = {.components = call->count, .standardize = call->options.standardize};
    dc_cached_device_start_blas(cached, DC_OPENMP_THREADS);
    DC_TRY(dc_distribute_table(team, &call->table, (dc_shape){2, {call->all_rows, call->columns}},
                               call->held, call->values, &learner.budget.room.host));
    const dc_strips strips = dc_plan_pca(&learner, &pca);
    DC_TRY(dc_strips_check(&strips));
    DC_TRY(dc_pca_fit(&learner, &pca));
    if (call->scores && call->rows)
        score(&context->self, learner, &pca.model, call);
    copy_out(call->components, pca.model.weights, call->count * call->columns);
    copy_out(call->variances, pca.variances, call->count);
    copy_out(call->mean, pca.model.mean, call->columns);
    copy_out(call->scale, pca.model.scale, call->columns);
    for (int64_t k = 0; call->ratios && k < call->count; k++)
        call->ratios[k] = pca.total > 0 ? pca.variances[k] / pca.total : 0;
    return DC_OK;
}

distcompute_status distcompute_pca(distcompute_context *context,
                                   const distcompute_pca_options *options, int64_t rows,
                                   int64_t columns, const double *table, int64_t count,
                                   double *components, double *variances, double *variance_ratios,
                                   double *mean, double *scale, double *scores) {
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_team *team = &context->team;
    analysis call = {rows,      columns,         count, table, components,
                     variances, variance_ratios, mean,  scale, scores};
    dc_take_options(team, &call.options, sizeof call.options, sizeof call.options, options);
    if (check(team, &call))
        return dc_call_end(context);
    const double operations =
        (double)call.all_rows * (double)columns * (double)dc_min(call.all_rows, columns);
    dc_cached_device *cached = dc_cached_device_acquire(context, operations >= DC_LARGE_OPERATIONS);
    if (cached) {
        fit(context, cached, &call);
        dc_cached_device_release(cached);
    }
    dc_arena_free(&call.table.arena);
    dc_arena_free(&call.arena);
    return dc_call_end(context);
}
