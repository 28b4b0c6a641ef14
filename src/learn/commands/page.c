/* report.html, for a model. */
#include "io/report/stream.h"
#include "learn/commands/learning.h"

#include <inttypes.h>

enum { MOST_POINTS = 2000, MOST_COLUMNS = 100, MOST_LOADINGS = 4 };

typedef struct {
    dc_model_page page;
    const dc_array *scores;
} report;

/* A single score is plotted against the row's number. */
static void draw_scores(FILE *page, const dc_array *scores, dc_error *error) {
    const int64_t count = dc_min(MOST_POINTS, scores->rows), width = dc_min(2, scores->columns);
    double x[MOST_POINTS], y[MOST_POINTS];
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = dc_split(scores->rows, count, i).first;
        double point[2] = {(double)row, 0};
        if (dc_read_doubles((dc_view){scores}, (dc_rectangle){{row, 1}, {0, width}},
                            point + 2 - width, error))
            return;
        x[i] = point[0];
        y[i] = point[1];
    }
    char title[96] = "Scores";
    if (count < scores->rows)
        dc_append(title, sizeof title, " of %" PRId64 " evenly spaced rows", count);
    dc_draw_plots(
        page,
        &(dc_chart){title, {width > 1 ? "score 1" : "row"}, {width > 1 ? "score 2" : "score"}},
        &(dc_plot){NULL, DC_MARK_SCATTER, count, x, y}, 1);
}

static void list_columns(FILE *page, const dc_model *model) {
    const int64_t columns = dc_model_columns(model);
    const int64_t loadings = model->linear ? dc_min(MOST_LOADINGS, dc_model_scores(model)) : 0;
    dc_page_element(page, "h2", NULL, "Columns");
    fputs("<div class=\"table\"><table><tr><th>column</th><th>mean</th><th>scale</th>", page);
    for (int64_t k = 0; k < loadings; k++)
        fprintf(page, "<th>component %" PRId64 "</th>", k + 1);
    for (int64_t i = 0; i < dc_min(columns, MOST_COLUMNS); i++) {
        fputs("</tr>\n<tr>", page);
        dc_page_element(page, "td", NULL, dc_say_column(model->names, i).text);
        fprintf(page, "<td>%.6g</td><td>%.6g</td>", model->mean[i], model->scale[i]);
        for (int64_t k = 0; k < loadings; k++)
            fprintf(page, "<td>%.3f</td>", model->weights[k * columns + i]);
    }
    fputs("</tr></table></div>\n", page);
    if (columns > MOST_COLUMNS)
        dc_page_element(page, "p", "aside", "columns.csv has the rest.");
}

static dc_status write_page(dc_team *team, FILE *page, const void *context) {
    const report *report = context;
    if (team->rank)
        return DC_OK;
    dc_page_begin(page, report->page.title);
    dc_page_element(page, "p", "lead", report->page.lead);
    dc_page_begin_figures(page, false);
    report->page.draw(page, report->page.context);
    if (report->page.model)
        draw_scores(page, report->scores, &team->error);
    dc_page_end_figures(page);
    if (report->page.list)
        report->page.list(page, report->page.context);
    if (report->page.model)
        list_columns(page, report->page.model);
    dc_page_end(page);
    return team->error.status;
}

dc_status dc_learning_report(dc_learning *learning, dc_model_page page) {
    return dc_save_stream(learning->job->team,
                          dc_run_file(&learning->job->folder, "report.html").text, write_page,
                          &(report){page, &learning->arrays.result});
}
