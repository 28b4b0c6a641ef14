/* What a page shows of a run's folder: the energy error or the total, and some of the pictures. */
#include "io/input.h"
#include "io/report/chart.h"
#include "io/report/curve.h"
#include "study/report/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_PICTURES = 12, FEW_ROWS = 50 };

#define PNG_MAGIC "\x89PNG\r\n\x1a\n"

static const struct table {
    const char *name, *columns;
    dc_chart chart;
} tables[] = {{"energy.csv",
               "time,energy_error",
               {"Energy error", {"time"}, {"(E − E₀) / |E₀|", .from_zero = true}, .wide = true}},
              {"totals.csv", "time,sum", {"Sum of the field", {"time"}, {"sum"}, .wide = true}},
              {"totals.csv", "time,max", {"Largest value", {"time"}, {"max"}, .wide = true}}};

static void draw_table(dc_team *team, FILE *page, const char *path, const struct table *table) {
    dc_curve curve;
    /* What the reader notes about the file's layout is no news: the program wrote it. */
    dc_listener listener = team->listener;
    team->listener = (dc_listener){0};
    dc_status status = dc_curve_read(team, &curve, path, table->columns);
    team->listener = listener;
    if (status) {
        dc_team_say(team, DC_WARNING, "the page leaves a plot out: %s", team->error.message);
        team->error.status = DC_OK;
        return;
    }
    dc_page_begin_figures(page, false);
    dc_draw_plots(page, &table->chart,
                  &(dc_plot){NULL, curve.count <= FEW_ROWS ? DC_MARK_LINE_AND_POINTS : DC_MARK_LINE,
                             curve.count, curve.x, curve.y},
                  1);
    dc_page_end_figures(page);
    if (curve.count < curve.rows)
        fprintf(
            page,
            "<p class=\"aside\">The line joins the lowest and the highest value of each stretch "
            "of the %" PRId64 " rows.</p>\n",
            curve.rows);
}

static int is_picture(const struct dirent *entry) {
    return !strcmp(entry->d_name, "final.png") || !fnmatch("snapshot_[0-9]*.png", entry->d_name, 0);
}

static int in_order_of_time(const struct dirent **a, const struct dirent **b) {
    int final_last = (*(*a)->d_name == 'f') - (*(*b)->d_name == 'f');
    return final_last ? final_last : versionsort(a, b);
}

/* False if it is no PNG file, or takes more than `most` bytes. */
static bool embed(FILE *page, const char *folder, const char *name, int64_t most, int64_t *room) {
    char path[PATH_MAX] = "";
    dc_append(path, sizeof path, "%s/%s", folder, name);
    struct stat about;
    dc_input input = {.path = path, .descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (input.descriptor < 0)
        return false;
    bool fits = !fstat(input.descriptor, &about) && about.st_size > (off_t)strlen(PNG_MAGIC) &&
                about.st_size <= most;
    unsigned char *png = fits ? malloc((size_t)about.st_size) : NULL;
    bool good = png && !dc_input_read(&input, 0, png, about.st_size, &(dc_error){0}) &&
                !memcmp(png, PNG_MAGIC, strlen(PNG_MAGIC));
    if (good) {
        json_t *caption = dc_json_text(name);
        dc_page_picture(page, json_string_value(caption), png, about.st_size);
        json_decref(caption);
        *room -= about.st_size;
    }
    free(png);
    dc_input_close(&input);
    return good;
}

/* As many as the room allows at the last one's size, evenly spaced, and ending with it. */
static int pictures_to_show(const char *folder, struct dirent **entries, int count, int64_t room) {
    char path[PATH_MAX] = "";
    struct stat last;
    dc_append(path, sizeof path, "%s/%s", folder, entries[count - 1]->d_name);
    return (int)dc_min(dc_min(count, MOST_PICTURES),
                       room / (stat(path, &last) ? 1 : dc_max(1, last.st_size)));
}

static void show_pictures(FILE *page, const char *folder, struct dirent **entries, int count,
                          int64_t *room) {
    int wanted = pictures_to_show(folder, entries, count, *room), shown = 0;
    dc_page_begin_figures(page, true);
    for (int64_t i = 0; i < wanted; i++) {
        int64_t index = wanted > 1 ? i * (count - 1) / (wanted - 1) : count - 1;
        shown += embed(page, folder, entries[index]->d_name, *room / (wanted - i), room);
    }
    dc_page_end_figures(page);
    if (shown < count)
        fprintf(page, "<p class=\"aside\">This page holds %d of the folder's %d pictures.</p>\n",
                shown, count);
}

dc_status dc_report_run_folder(dc_team *team, FILE *page, const char *folder,
                               int64_t *picture_room) {
    char paths[DC_COUNT(tables)][PATH_MAX] = {""};
    unsigned present = 0;
    for (int i = 0; i < DC_COUNT(tables); i++) {
        dc_append(paths[i], sizeof paths[i], "%s/%s", folder, tables[i].name);
        present |= (unsigned)dc_team_allreduce_integer(team, DC_MAX, !access(paths[i], F_OK)) << i;
    }
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_picture, in_order_of_time);
    json_t *name = dc_json_text(folder);
    if (present || count > 0)
        dc_page_element(page, "h2", NULL, json_string_value(name));
    json_decref(name);
    for (int i = 0; i < DC_COUNT(tables) && !dc_team_agree(team); i++)
        if (present >> i & 1)
            draw_table(team, page, paths[i], &tables[i]);
    if (count > 0)
        show_pictures(page, folder, entries, count, picture_room);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
    return team->error.status;
}
