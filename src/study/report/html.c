/* The report's page. */
#include "io/report/chart.h"
#include "run/remarks.h"
#include "study/report/files.h"
#include "study/report/sweep.h"
#include "view/page.h"

#include <string.h>

/* What a page shows at most; a sheet has every record. */
enum { MOST_SERIES = 200, MOST_LISTED = 200, MOST_RUN_FOLDERS = 50 };
#define PICTURE_ROOM (24 * DC_MIB)
#define FRAME_ROOM (16 * DC_MIB)

/* A browser gives a page only a few WebGL contexts. */
enum { MOST_VIEWS = 8 };

enum { SENTENCE = 8192 };

/* A series' rows, as arrays for charts. */
typedef struct {
    FILE *page;
    const json_t *rows;
    int count;
    double *ranks, *value, *low, *high, *ideal, *phases;
    const char **names;
} figures;

static void gather(const figures *figures, double *to, const char *key, const char *ending,
                   double factor) {
    for (int i = 0; i < figures->count; i++)
        to[i] = factor * dc_number_at(json_array_get(figures->rows, (size_t)i),
                                      dc_word_printf("%s%s", key, ending).text);
}

/* The caller has filled in the ideal. */
static void draw_measure(const figures *figures, const char *title, const char *key, double factor,
                         dc_axis y) {
    gather(figures, figures->value, key, "", factor);
    gather(figures, figures->low, key, "_min", factor);
    gather(figures, figures->high, key, "_max", factor);
    dc_chart chart = {
        title, {"ranks", .log = true, .ticks = figures->ranks, .tick_count = figures->count}, y};
    const dc_plot plots[] = {
        {"ideal", DC_MARK_GUIDE, figures->count, figures->ranks, figures->ideal},
        {"median and range", DC_MARK_LINE_AND_POINTS, figures->count, figures->ranks,
         figures->value, figures->low, figures->high}};
    dc_draw_plots(figures->page, &chart, plots, DC_COUNT(plots));
}

static void draw_scaling(const figures *figures, bool weak) {
    for (int i = 0; i < figures->count; i++) {
        const json_t *row = json_array_get(figures->rows, (size_t)i);
        figures->ideal[i] = dc_number_at(row, "seconds") * dc_number_at(row, "efficiency");
    }
    draw_measure(figures, "Time", "seconds", 1,
                 (dc_axis){"seconds of work", .log = !weak, .from_zero = weak});
    gather(figures, figures->ideal, "ideal_speedup", "", 1);
    draw_measure(figures, weak ? "Scaled speed-up" : "Speed-up", "speedup", 1,
                 (dc_axis){"times the smallest run", .log = true});
    for (int i = 0; i < figures->count; i++)
        figures->ideal[i] = 100;
    draw_measure(figures, "Efficiency", "efficiency", 100,
                 (dc_axis){"% of the ideal", .from_zero = true});
}

static void draw_phases(const figures *figures) {
    static const dc_phase order[DC_PHASES] = {DC_PHASE_COMPUTE, DC_PHASE_EXCHANGE, DC_PHASE_READ,
                                              DC_PHASE_WRITE,   DC_PHASE_VERIFY,   DC_PHASE_START};
    const char *names[DC_PHASES];
    for (int layer = 0; layer < DC_PHASES; layer++) {
        names[layer] = dc_phase_name(order[layer]);
        gather(figures, figures->value, "phases.", names[layer], 1);
        for (int i = 0; i < figures->count; i++)
            figures->phases[i * DC_PHASES + layer] = figures->value[i];
    }
    dc_draw_bars(figures->page,
                 &(dc_chart){"Time by phase", {"ranks"}, {"seconds, mean over ranks"}},
                 &(dc_bars){figures->count, DC_PHASES, figures->names, names, figures->phases});
}

static void draw_bar_each(const figures *figures, const dc_chart *chart, const char *key,
                          double factor) {
    gather(figures, figures->value, key, "", factor);
    dc_draw_bars(
        figures->page, chart,
        &(dc_bars){figures->count, 1, figures->names, (const char *[]){NULL}, figures->value});
}

static void draw_series(FILE *page, const json_t *series, dc_error *error) {
    figures figures = {page, json_object_get(series, "rows")};
    figures.count = (int)json_array_size(figures.rows);
    DC_SCOPED_ARENA(arena);
    double **arrays[] = {&figures.ranks, &figures.value, &figures.low,
                         &figures.high,  &figures.ideal, &figures.phases};
    for (int i = 0; i < DC_COUNT(arrays); i++)
        *arrays[i] = dc_arena_alloc(&arena, figures.count, sizeof(double[DC_PHASES]), error);
    figures.names = (const char **)dc_arena_alloc(&arena, figures.count, sizeof(char *), error);
    if (!error->status)
        gather(&figures, figures.ranks, "ranks", "", 1);
    for (int i = 0; i < figures.count && !error->status; i++)
        figures.names[i] = dc_arena_format(&arena, error, "%s", dc_say_real(figures.ranks[i]).text);
    if (!error->status) {
        dc_page_begin_figures(page, false);
        if (figures.count > 1)
            draw_scaling(&figures, !strcmp(dc_text_at(series, "scaling"), "weak"));
        draw_phases(&figures);
        if (figures.count > 1) {
            draw_bar_each(
                &figures,
                &(dc_chart){"Imbalance", {"ranks"}, {"% more compute on the slowest rank"}},
                "imbalance", 100);
            draw_bar_each(&figures,
                          &(dc_chart){"Node-hours", {"ranks"}, {"times the smallest run"}},
                          "relative_node_hours", 1);
        }
        dc_page_end_figures(page);
    }
}

/* Only entries of several words may wrap. */
static void write_entry(FILE *page, const char *text) {
    dc_page_element(page, "td", strchr(text, ' ') ? "text" : NULL, text);
}

static void write_table(FILE *page, const json_t *series) {
    const json_t *rows = json_object_get(series, "rows");
    bool shown[DC_SERIES_COLUMNS];
    for (int column = 0; column < DC_SERIES_COLUMNS; column++)
        shown[column] = dc_series_has_column(series, column);
    fputs("<div class=\"table\"><table>\n", page);
    for (size_t line = 0; line <= json_array_size(rows); line++) {
        fputs("<tr>", page);
        for (int column = 0; column < DC_SERIES_COLUMNS; column++)
            if (shown[column] && line)
                write_entry(page, dc_series_entry(json_array_get(rows, line - 1), column).text);
            else if (shown[column])
                dc_page_element(page, "th", NULL, dc_series_heading(column));
        fputs("</tr>\n", page);
    }
    fputs("</table></div>\n", page);
}

static void write_result(FILE *page, json_t *result) {
    char text[SENTENCE] = "";
    const char *key;
    json_t *value;
    json_object_foreach(result, key, value) {
        dc_append(text, sizeof text, "%s%s ", *text ? ", " : "Result of the first run: ", key);
        dc_append_json(text, sizeof text, value);
    }
    if (*text)
        dc_page_element(page, "p", "aside", text);
}

static void write_series(FILE *page, const json_t *series, dc_error *error) {
    const json_t *cautions = json_object_get(series, "cautions");
    bool gpu = !strcmp(dc_text_at(series, "device"), "gpu");
    char text[SENTENCE] = "";
    dc_page_element(page, "h2", NULL, dc_text_at(series, "title"));
    if (json_array_size(json_object_get(series, "rows")) > 1)
        dc_append(text, sizeof text, "%s scaling. ",
                  strcmp(dc_text_at(series, "scaling"), "weak") ? "Strong" : "Weak");
    dc_append(
        text, sizeof text, "%s: %s. %s%s", gpu ? "GPU" : "CPU", dc_text_at(series, "processor"),
        gpu ? "Kernels run during the exchange phase too. " : "", dc_series_agreement(series).text);
    dc_page_element(page, "p", "aside", text);
    dc_page_element(page, "p", "lead", dc_text_at(series, "bottleneck"));
    for (size_t i = 0; i < json_array_size(cautions); i++)
        dc_page_element(page, "p", "caution", json_string_value(json_array_get(cautions, i)));
    write_table(page, series);
    draw_series(page, series, error);
    write_result(page, json_object_get(series, "result"));
}

static void say_rest(FILE *page, size_t count, size_t most, const char *what) {
    if (count > most)
        fprintf(page,
                "<p class=\"caution\">This page leaves out %zu more %s; a report as .csv has every "
                "record.</p>\n",
                count - most, what);
}

/* `append` puts one entry into words, and `what` names the entries in the plural. */
static void write_list(FILE *page, const char *heading, const json_t *entries,
                       void (*append)(char *text, size_t size, const json_t *entry),
                       const char *style, const char *what) {
    if (json_array_size(entries))
        dc_page_element(page, "h2", NULL, heading);
    for (size_t i = 0; i < json_array_size(entries) && i < MOST_LISTED; i++) {
        char text[SENTENCE] = "";
        append(text, sizeof text, json_array_get(entries, i));
        dc_page_element(page, "p", style, text);
    }
    say_rest(page, json_array_size(entries), MOST_LISTED, what);
}

typedef struct {
    const json_t *result;
    const char *const *run_folders;
} contents;

static dc_status write_page(dc_team *team, FILE *page, const void *context) {
    const contents *contents = context;
    const json_t *result = contents->result, *all = json_object_get(result, "series");
    double records = dc_number_at(result, "records");
    dc_page_room room = {PICTURE_ROOM, FRAME_ROOM};
    for (int i = 0; i < MOST_RUN_FOLDERS && contents->run_folders[i] && room.views < MOST_VIEWS;
         i++)
        room.views += dc_has_frames(contents->run_folders[i]);
    const bool has_views = room.views;
    (has_views ? dc_view_begin_page : dc_page_begin)(page, "distcompute report");
    fprintf(
        page,
        "<p class=\"aside\">From %.0f record%s. Times are those of the work, without the start, "
        "the first read and the last write.</p>\n",
        records, records == 1 ? "" : "s");
    write_list(page, "Warnings", json_object_get(result, "warnings"), dc_append_remark, "caution",
               "warnings");
    const json_t *sweeps = json_object_get(result, "sweeps");
    for (size_t i = 0; i < json_array_size(sweeps); i++)
        dc_page_sweep(page, json_array_get(sweeps, i));
    size_t folders = 0;
    for (; contents->run_folders[folders]; folders++)
        if (folders < MOST_RUN_FOLDERS)
            DC_TRY(dc_report_run_folder(team, page, contents->run_folders[folders], &room));
    say_rest(page, folders, MOST_RUN_FOLDERS, "folders");
    for (size_t i = 0; i < json_array_size(all) && i < MOST_SERIES; i++)
        write_series(page, json_array_get(all, i), &team->error);
    say_rest(page, json_array_size(all), MOST_SERIES, "series");
    write_list(page, "Runs without a timing", json_object_get(result, "left_out"),
               dc_append_left_out, NULL, "runs");
    write_list(page, "Notes", json_object_get(result, "notes"), dc_append_remark, NULL, "notes");
    (has_views ? dc_view_end_page : dc_page_end)(page);
    return team->error.status;
}

dc_status dc_save_report(dc_team *team, const char *path, const json_t *result,
                         const char *const *run_folders) {
    return dc_save_stream(team, path, write_page, &(contents){result, run_folders});
}
