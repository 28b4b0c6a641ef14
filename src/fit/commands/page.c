/* report.html, for a fit. */
#include "fit/commands/fitting.h"
#include "fit/passes.h"
#include "io/report/chart.h"
#include "io/report/stream.h"

#include <inttypes.h>

enum { MOST_POINTS = 2000, CURVE_POINTS = 500 };

/* Of evenly spaced rows, each from its owner. */
typedef struct {
    double across[MOST_POINTS], left[MOST_POINTS], residual[MOST_POINTS];
} samples;

typedef struct {
    const dc_fitting *fitting;
    const dc_symbol *variable; /* the one column of the right side; or NULL */
    int64_t count;
    samples rows;
    double curve_x[CURVE_POINTS], curve_y[CURVE_POINTS];
} report;

static const dc_symbol *only_variable(const dc_fitting *fitting) {
    const dc_fit *fit = &fitting->fit;
    DC_SCOPED_ARENA(arena);
    const bool *needed = dc_needed_nodes(&fit->graph, &fitting->statement.right, 1, &arena);
    const dc_symbol *variable = NULL;
    for (int field = 0; needed && field < fit->rows.fields; field++) {
        const dc_symbol *symbol = &fit->graph.symbols[fit->fields[field].symbol];
        if (needed[symbol->node] && variable)
            return NULL;
        variable = needed[symbol->node] ? symbol : variable;
    }
    return variable;
}

static void sample_rows(report *report, int64_t first_row, double *values) {
    const dc_fit *fit = &report->fitting->fit;
    const dc_statement *model = &report->fitting->statement;
    double symbols[DC_MOST_SYMBOLS];
    for (int64_t i = 0; i < report->count; i++) {
        const int64_t row = dc_split(fit->row_count, report->count, i).first;
        if (!dc_range_holds((dc_range){first_row, fit->rows.own.count}, row))
            continue;
        dc_fit_row(fit, row - first_row, symbols);
        dc_evaluate_plainly(&fit->graph, fit->graph.count, symbols, values);
        report->rows.across[i] = report->variable ? values[report->variable->node]
                                 : fit->is_model  ? values[model->right]
                                                  : (double)row;
        report->rows.left[i] = values[fit->is_model ? model->left : model->right];
        report->rows.residual[i] = values[fit->residual];
    }
}

/* Against several variables, the data is drawn over the model, and the curve is the diagonal. */
static void trace_curve(report *report, double *values) {
    const dc_fit *fit = &report->fitting->fit;
    double least = INFINITY, most = -INFINITY, symbols[DC_MOST_SYMBOLS];
    for (int64_t i = 0; i < report->count; i++) {
        least = fmin(least, report->rows.across[i]);
        most = fmax(most, report->rows.across[i]);
    }
    memcpy(symbols, fit->graph.numbers, sizeof symbols);
    for (int i = 0; i < CURVE_POINTS; i++) {
        report->curve_y[i] = report->curve_x[i] = least + (most - least) * i / (CURVE_POINTS - 1);
        if (!report->variable)
            continue;
        symbols[dc_symbol_index(&fit->graph, report->variable)] = report->curve_x[i];
        dc_evaluate_plainly(&fit->graph, fit->graph.count, symbols, values);
        report->curve_y[i] = values[report->fitting->statement.right];
    }
}

static void draw(FILE *page, const report *report) {
    const dc_fit *fit = &report->fitting->fit;
    const dc_span left_text = report->fitting->statement.left_text;
    const dc_word left = dc_say_excerpt(left_text.text, left_text.length);
    const samples *rows = &report->rows;
    const dc_axis across = {report->variable ? report->variable->name
                            : fit->is_model  ? "model"
                                             : "row"};
    const dc_plot plots[] = {
        {"data", DC_MARK_SCATTER, report->count, rows->across, rows->left},
        {"model", DC_MARK_LINE, CURVE_POINTS, report->curve_x, report->curve_y}};
    if (!fit->is_model) {
        dc_draw_plots(page, &(dc_chart){"The rows' losses", across, {"loss"}}, plots, 1);
        return;
    }
    dc_draw_plots(page, &(dc_chart){"Fit", across, {left.text}}, plots, DC_COUNT(plots));
    const double ends[] = {report->curve_x[0], report->curve_x[CURVE_POINTS - 1]}, zeros[2] = {0};
    const dc_plot residuals[] = {
        {NULL, DC_MARK_SCATTER, report->count, rows->across, rows->residual},
        {NULL, DC_MARK_GUIDE, DC_COUNT(ends), ends, zeros}};
    dc_draw_plots(page,
                  &(dc_chart){"Residuals",
                              across,
                              {fit->has_sigma ? "(data - model) / sigma" : "data - model"}},
                  residuals, DC_COUNT(residuals));
}

static dc_status write_page(dc_team *team, FILE *page, const void *context) {
    const report *report = context;
    const dc_fit *fit = &report->fitting->fit;
    if (team->rank)
        return DC_OK;
    char facts[PATH_MAX] = "";
    dc_append(facts, sizeof facts, "Fitted to %" PRId64 " rows of %s. The %s is %.6g.",
              fit->row_count, report->fitting->arrays.input->name,
              fit->is_model ? "sum of squared residuals" : "loss",
              fit->is_model ? fit->rss : fit->total);
    if (report->count < fit->row_count)
        dc_append(facts, sizeof facts, " The plots show %" PRId64 " evenly spaced rows.",
                  report->count);
    dc_page_begin(page, "Fit");
    dc_page_element(page, "p", "lead", fit->job->invocation->formula);
    dc_page_element(page, "p", NULL, facts);
    fputs("<div class=\"table\"><table><tr><th>parameter</th><th>value</th><th>standard error</th>",
          page);
    for (int k = 0; k < fit->size; k++) {
        fputs("</tr>\n<tr>", page);
        dc_page_element(page, "td", NULL, dc_parameter_symbol(fit, k)->name);
        const double error = dc_standard_error(fit, k);
        fprintf(page, "<td>%s</td><td>%s</td>", dc_say_parameter(fit->point[k], error).text,
                fit->held[k]   ? "on its bound"
                : isnan(error) ? "none"
                               : dc_word_printf("%.4g", error).text);
    }
    fputs("</tr></table></div>\n", page);
    dc_page_begin_figures(page, false);
    draw(page, report);
    dc_page_end_figures(page);
    dc_page_end(page);
    return DC_OK;
}

dc_status dc_fitting_save_page(dc_fitting *fitting) {
    const dc_fit *fit = &fitting->fit;
    dc_team *team = fit->job->team;
    DC_SCOPED_ARENA(arena);
    report *report = dc_arena_alloc(&arena, 1, sizeof *report, &team->error);
    double *values = dc_arena_alloc(&arena, fit->graph.count, sizeof *values, &team->error);
    if (dc_team_agree(team) || !report || !values)
        return team->error.status;
    report->fitting = fitting;
    report->variable = only_variable(fitting);
    report->count = dc_min(MOST_POINTS, fit->row_count);
    int64_t first_row = fit->rows.own.count;
    dc_team_exscan(team, &first_row, 1);
    sample_rows(report, first_row, values);
    dc_team_allgather_in_place(team, &report->rows, sizeof report->rows);
    trace_curve(report, values);
    return dc_save_stream(team, dc_run_file(&fit->job->folder, "report.html").text, write_page,
                          report);
}
