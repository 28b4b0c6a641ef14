/* What a page shows of a run's folder: the plots of its tables, its view, and some of the pictures.
 */
#include "io/input.h"
#include "io/report/chart.h"
#include "io/report/curve.h"
#include "study/report/files.h"
#include "view/folder.h"
#include "view/page.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_PICTURES = 12, FEW_ROWS = 50 };

#define PNG_MAGIC "\x89PNG\r\n\x1a\n"

const dc_table_plot *dc_table_plot_at(int index) {
    for (const dc_command *const *command = dc_commands; *command; command++) {
        const dc_command *const *first = dc_commands;
        while ((*first)->plots != (*command)->plots)
            first++;
        for (const dc_table_plot *plot = (*command)->plots; first == command && plot && plot->table;
             plot++)
            if (!index--)
                return plot;
    }
    return NULL;
}

dc_path dc_path_in(const char *folder, const char *name) {
    return dc_path_printf("%s/%s", folder, name);
}

static bool has_table(dc_team *team, const char *folder, const dc_table_plot *plot) {
    return dc_team_allreduce_integer(team, DC_MAX,
                                     !access(dc_path_in(folder, plot->table).text, F_OK));
}

static void draw_table(dc_team *team, FILE *page, const char *path, const dc_table_plot *plot) {
    if (plot->beside && !dc_curve_exceeds(team, path, plot->columns, plot->beside))
        return;
    dc_curve curve;
    if (dc_curve_read(team, &curve, path, plot->columns)) {
        dc_team_say(team, DC_WARNING, "the page leaves a plot out: %s", team->error.message);
        team->error.status = DC_OK;
        return;
    }
    dc_page_begin_figures(page, false);
    const bool log = plot->across && !plot->linear;
    const dc_axis across = {plot->across ? plot->across : "time", .log = log};
    const dc_axis up = {plot->axis, .log = log, .from_zero = plot->from_zero};
    dc_draw_plots(page, &(dc_chart){plot->title, across, up, .wide = true},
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
    const dc_path path = dc_path_in(folder, name);
    struct stat about;
    dc_input input = {path.text, open(path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (input.descriptor < 0)
        return false;
    bool fits = !fstat(input.descriptor, &about) && about.st_size > (off_t)strlen(PNG_MAGIC) &&
                about.st_size <= most;
    unsigned char *png = fits ? malloc((size_t)about.st_size) : NULL;
    bool good = png && !dc_input_read(&input, 0, png, about.st_size, &(dc_error){0}) &&
                !memcmp(png, PNG_MAGIC, strlen(PNG_MAGIC));
    if (good) {
        json_auto_t *caption = dc_json_text(name);
        dc_page_picture(page, json_string_value(caption), png, about.st_size);
        *room -= about.st_size;
    }
    free(png);
    dc_input_close(&input);
    return good;
}

/* Counts how many pictures fit, if each is as large as the last. */
static int pictures_to_show(const char *folder, struct dirent **entries, int count, int64_t room) {
    const dc_path path = dc_path_in(folder, entries[count - 1]->d_name);
    struct stat last;
    return (int)dc_min(dc_min(count, MOST_PICTURES),
                       room / (stat(path.text, &last) ? 1 : dc_max(1, last.st_size)));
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

bool dc_has_frames(const char *folder) {
    DC_SCOPED(dc_live_file_close) dc_live_file file = {0};
    dc_view_open(&file, folder, &(dc_error){0});
    return file.count;
}

static void show_view(dc_team *team, FILE *page, const char *folder, dc_page_room *room) {
    DC_SCOPED(dc_live_file_close) dc_live_file file = {0};
    dc_error problem = {0};
    if (dc_view_open(&file, folder, &problem))
        dc_team_say(team, DC_WARNING, "the page leaves a view out: %s", problem.message);
    if (!file.count)
        return;
    const int64_t share = room->views ? room->frame_bytes / room->views-- : 0;
    room->frame_bytes -= dc_view_embed(page, &file, share);
}

dc_status dc_report_run_folder(dc_team *team, FILE *page, const char *folder, dc_page_room *room) {
    const dc_table_plot *plot;
    bool present = false;
    for (int i = 0; (plot = dc_table_plot_at(i)); i++)
        present |= has_table(team, folder, plot);
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_picture, in_order_of_time);
    json_auto_t *name = dc_json_text(folder);
    if (present || count > 0)
        dc_page_element(page, "h2", NULL, json_string_value(name));
    show_view(team, page, folder, room);
    for (int i = 0; (plot = dc_table_plot_at(i)) && !dc_team_agree(team); i++)
        if (has_table(team, folder, plot))
            draw_table(team, page, dc_path_in(folder, plot->table).text, plot);
    if (count > 0)
        show_pictures(page, folder, entries, count, &room->picture_bytes);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free((void *)entries);
    return team->error.status;
}
