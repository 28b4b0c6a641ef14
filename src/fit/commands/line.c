/* From fit's options to its cost, its parameters and their bounds. */
#include "fit/commands/fitting.h"

DC_DEFINE_OPTION(dc_opt_start, "Fit", "start", DC_TEXTS, "LIST",
                 "the parameters and their first values, as in a=500,b=1e-4");
DC_DEFINE_OPTION(dc_opt_bounds, "Fit", "bounds", DC_TEXTS, "LIST",
                 "on some parameters, as in a=0:1000,b=0:");
DC_DEFINE_OPTION(dc_opt_sigma, "Fit", "sigma", DC_TEXT, "COLUMN",
                 "the left side's standard error: a column, a number or a formula of them");
DC_DEFINE_OPTION(dc_opt_loss, "Fit", "loss", DC_CHOICE, "NAME",
                 "of a residual; all but the first resist outliers", "squares",
                 DC_CHOICES("squares", "huber", "soft-l1", "cauchy"));
DC_DEFINE_OPTION(dc_opt_loss_scale, "Fit", "loss-scale", DC_POSITIVE, "R",
                 "the residual at which outliers begin; 1 with --sigma");
DC_DEFINE_OPTION(dc_opt_fit_method, "Fit", "method", DC_CHOICE, "NAME",
                 "for a formula without a left side; auto is Newton's", "auto",
                 DC_CHOICES("auto", "lbfgs", "nelder-mead", "powell"));
DC_DEFINE_OPTION(dc_opt_max_evaluations, "Fit", "max-evaluations", DC_INTEGER, "N",
                 "passes over the rows before the fit gives up", "20000", .least = 1,
                 .most = INT64_MAX / 2);

/* For each choice of --loss: the cost of the residual a at the scale b, and the root of its slope
 * against that of a². They are SciPy's. */
static const struct {
    const char *cost, *weight;
} losses[] = {{"a^2", "1"},
              {"where(abs(a) > b, 2*b*abs(a) - b^2, a^2)", "where(abs(a) > b, sqrt(b/abs(a)), 1)"},
              {"2*a^2/(1 + sqrt(1 + (a/b)^2))", "1/sqrt(sqrt(1 + (a/b)^2))"},
              {"b^2*log1p((a/b)^2)", "1/sqrt(1 + (a/b)^2)"}};

typedef dc_status take_item(dc_fitting *fitting, dc_span name, dc_span value, dc_error *error);

static dc_status read_list(dc_fitting *fitting, const dc_option *option, take_item *take) {
    dc_job *job = fitting->arrays.job;
    const dc_value lists = dc_value_of(job->invocation, option);
    for (int i = 0; i < lists.count; i++) {
        dc_tokens items = dc_tokens_of(dc_span_of(lists.texts[i]), ',');
        for (dc_span item; dc_tokens_next(&items, &item);) {
            const char *sign = memchr(item.text, '=', (size_t)item.length);
            if (!sign)
                return dc_refuse(&job->team->error, "--%s needs %s, and has '%s'", option->name,
                                 option == &dc_opt_start ? "NAME=NUMBER" : "NAME=LOW:HIGH",
                                 dc_say_excerpt(item.text, item.length).text);
            DC_TRY(take(fitting, dc_span_trimmed((dc_span){item.text, sign - item.text}),
                        dc_span_trimmed((dc_span){sign + 1, item.text + item.length - sign - 1}),
                        &job->team->error));
        }
    }
    return DC_OK;
}

static int find_parameter(const dc_fitting *fitting, dc_span name) {
    int k = fitting->fit.size - 1;
    while (k >= 0 && !dc_same_span(fitting->parameters[k].name, name))
        k--;
    return k;
}

static dc_status take_start(dc_fitting *fitting, dc_span name, dc_span value, dc_error *error) {
    dc_fit *fit = &fitting->fit;
    const dc_invocation *line = fit->job->invocation;
    const dc_word shown = dc_say_excerpt(name.text, name.length);
    if (fit->size == DC_MOST_PARAMETERS)
        return dc_refuse(error, "a fit has %d parameters at most", DC_MOST_PARAMETERS);
    if (find_parameter(fitting, name) >= 0 ||
        dc_find_named(line->named_values, line->named_count, shown.text))
        return dc_refuse(error, "%s is given twice", shown.text);
    const int k = fit->size++;
    fitting->parameters[k].name = name;
    fit->lower[k] = -INFINITY;
    fit->upper[k] = INFINITY;
    if (!dc_token_real(value, '.', &fit->start[k]) || !isfinite(fit->start[k]))
        return dc_refuse(error, "--start needs a finite number for %s, not '%s'", shown.text,
                         dc_say_excerpt(value.text, value.length).text);
    for (DC_EACH_OPEN(symbol, &fit->graph))
        if (dc_same_span(dc_span_of(symbol->name), name)) {
            fit->parameter[k] = symbol->node;
            dc_bind_number(&fit->graph, symbol, fit->start[k]);
        }
    return error->status;
}

static bool read_bound(dc_span text, double *bound) {
    text = dc_span_trimmed(text);
    return !text.length || (dc_token_real(text, '.', bound) && !isnan(*bound));
}

static dc_status take_bounds(dc_fitting *fitting, dc_span name, dc_span value, dc_error *error) {
    dc_fit *fit = &fitting->fit;
    const dc_word shown = dc_say_excerpt(name.text, name.length);
    const int k = find_parameter(fitting, name);
    const char *colon = memchr(value.text, ':', (size_t)value.length);
    if (k < 0)
        return dc_refuse(error, "--bounds names %s, which --start does not", shown.text);
    if (!colon || !read_bound((dc_span){value.text, colon - value.text}, &fit->lower[k]) ||
        !read_bound((dc_span){colon + 1, value.text + value.length - colon - 1}, &fit->upper[k]) ||
        fit->lower[k] >= fit->upper[k])
        return dc_refuse(
            error,
            "--bounds needs LOW:HIGH for %s, with LOW below HIGH, not '%s'; either may "
            "be left out",
            shown.text, dc_say_excerpt(value.text, value.length).text);
    if (fit->start[k] < fit->lower[k] || fit->start[k] > fit->upper[k])
        return dc_refuse(error, "%s starts at %g, outside its --bounds", shown.text, fit->start[k]);
    return DC_OK;
}

static dc_status check_options(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    dc_fit *fit = &fitting->fit;
    dc_error *error = &job->team->error;
    const dc_option *for_model =
        dc_job_first_given(job, DC_OPTIONS(&dc_opt_sigma, &dc_opt_loss, &dc_opt_loss_scale));
    const dc_term *last = &fit->graph.terms[fitting->statement.right];
    if (!fit->is_model && last->operation == DC_OP_EQUAL)
        return dc_refuse(error, "== compares; a model has one =, as in y = a*x");
    if (!fit->is_model && for_model)
        return dc_refuse(error, "--%s needs a model with a left side, as in y = a*x",
                         for_model->name);
    if (fit->is_model && dc_job_integer(job, &dc_opt_fit_method))
        return dc_refuse(error, "--method is for a loss, which has no left side; a model is fitted "
                                "by Levenberg-Marquardt");
    if (!fit->robust && dc_job_has(job, &dc_opt_loss_scale))
        return dc_refuse(error, "--loss-scale needs a robust --loss, such as huber");
    if (fit->robust && !fit->has_sigma && !dc_job_has(job, &dc_opt_loss_scale))
        return dc_refuse(error,
                         "--loss %s must know the size of a good row's residual; give that "
                         "as --loss-scale, or give --sigma",
                         dc_job_text(job, &dc_opt_loss));
    const dc_invocation *line = job->invocation;
    for (const dc_named *named = line->named_values; named < line->named_values + line->named_count;
         named++)
        if (!dc_token_real(dc_span_of(named->value), '.', &(double){0}))
            return dc_refuse(error, "%s= needs a number; a fit takes all its data from the table",
                             dc_say_excerpt(named->name.text, named->name.length).text);
    json_auto_t *text = json_string(line->formula);
    return text ? DC_OK : dc_refuse(error, "the formula is not UTF-8");
}

static void build_cost(dc_fitting *fitting) {
    dc_fit *fit = &fitting->fit;
    dc_graph *graph = &fit->graph;
    const dc_statement *model = &fitting->statement;
    if (!fit->is_model) {
        fit->cost = model->right;
        fit->size_of_cost = DC_APPLY(graph, ABS, fit->cost);
        return;
    }
    const int64_t loss = dc_job_integer(fit->job, &dc_opt_loss);
    const dc_node scale = dc_job_has(fit->job, &dc_opt_loss_scale)
                              ? dc_constant(graph, dc_job_real(fit->job, &dc_opt_loss_scale))
                              : DC_ONE;
    fit->residual = DC_RULE(graph, "(a - b)*(1/c)", model->left, model->right, fitting->sigma);
    fit->cost = DC_RULE(graph, losses[loss].cost, fit->residual, scale);
    fit->weight = DC_RULE(graph, losses[loss].weight, fit->residual, scale);
    fit->size_of_cost = DC_RULE(graph, "(abs(f) + 1e-15*(abs(a) + abs(b))/c)*(abs(a) + abs(b))/c",
                                model->left, model->right, fitting->sigma, fit->residual);
}

static int find_needed_parameter(const dc_fit *fit, dc_node node) {
    DC_SCOPED_ARENA(arena);
    const bool *needed = dc_needed_nodes(&fit->graph, &node, 1, &arena);
    for (int k = 0; needed && k < fit->size; k++)
        if (fit->parameter[k] && needed[fit->parameter[k]])
            return k;
    return -1;
}

/* project works out the right side, so that must be the model, unless it is a number. */
static dc_status check_sides(dc_fitting *fitting) {
    dc_fit *fit = &fitting->fit;
    const dc_statement *model = &fitting->statement;
    if (fit->is_model && find_needed_parameter(fit, model->right) < 0 &&
        find_needed_parameter(fit, model->left) >= 0 &&
        fit->graph.terms[model->right].operation != DC_OP_CONSTANT)
        return dc_refuse(fit->graph.error,
                         "all parameters are on the left side; write the data there, "
                         "and the model on the right");
    return fit->graph.error->status;
}

/* Errors that moved with the parameters would be least where they are largest. */
static dc_status check_sigma(dc_fitting *fitting) {
    dc_fit *fit = &fitting->fit;
    const int k = find_needed_parameter(fit, fitting->sigma);
    if (k >= 0)
        return dc_refuse(
            fit->graph.error,
            "--sigma depends on the parameter %s; fit a negative log-likelihood instead",
            dc_excerpt(dc_parameter_symbol(fit, k)->name).text);
    return fit->graph.error->status;
}

dc_status dc_fitting_read_line(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    dc_fit *fit = &fitting->fit;
    dc_graph *graph = &fit->graph;
    const dc_invocation *line = job->invocation;
    fit->job = job;
    fit->has_sigma = dc_job_has(job, &dc_opt_sigma);
    fit->robust = dc_job_integer(job, &dc_opt_loss);
    fit->most_evaluations = dc_job_integer(job, &dc_opt_max_evaluations);
    if (dc_job_integer(job, &dc_opt_fit_method)) {
        fitting->method = (dc_search_method)(dc_job_integer(job, &dc_opt_fit_method) - 1);
        fit->method = &fitting->method;
    }
    DC_TRY(dc_graph_create(graph, &job->arena, &job->team->error));
    DC_TRY(dc_parse_formula(graph, line->formula, &fitting->statement));
    dc_statement sigma = {DC_ONE};
    if (fit->has_sigma)
        DC_TRY(dc_parse_formula(graph, dc_job_text(job, &dc_opt_sigma), &sigma));
    fitting->sigma = sigma.right;
    fit->is_model = fitting->statement.left_text.length;
    DC_TRY(check_options(fitting));
    build_cost(fitting);
    DC_TRY(dc_open_names(graph, &fit->cost, 1));
    DC_TRY(read_list(fitting, &dc_opt_start, take_start));
    if (!fit->size)
        return dc_refuse(graph->error,
                         "fit needs its parameters' first values, as in --start a=1,b=0.5");
    DC_TRY(read_list(fitting, &dc_opt_bounds, take_bounds));
    dc_bind_named_numbers(graph, job->team, line->named_values, line->named_count);
    DC_TRY(check_sides(fitting));
    return check_sigma(fitting);
}
