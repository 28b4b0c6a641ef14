#include "io/particles/text_epochs.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum { ROWS_AT_ONCE = 1 << 18 };

#define ALL_AT_ONCE "give --epoch all if the rows are different bodies at one time"

/* The first column of numbers from `column` on whose name is one for a time; or -1. */
static int64_t next_time_column(const dc_layout *layout, int64_t column) {
    for (; layout->names && column < layout->columns; column++) {
        const char *name = layout->names[column];
        name += isdigit((unsigned char)*name) ? strspn(name, "0123456789:") : 0;
        const dc_span word = {name, (int64_t)strcspn(name, " [(/")};
        if (!layout->worded[column] && dc_span_among(word, DC_EPOCH_NAMES))
            return column;
    }
    return -1;
}

static dc_status read_times(const dc_table *table, int64_t column, dc_range rows, double *times,
                            dc_error *error) {
    dc_table with_gaps = *table;
    with_gaps.gaps = DC_GAPS_AS_NAN;
    return dc_table_read(&with_gaps, rows, &(dc_range){column, 1}, &(dc_column_sink){times, 1},
                         NULL, NULL, error);
}

/* The latest time, and the earliest with its sign turned. */
static dc_status find_extremes(dc_team *team, const dc_table *table, int64_t column,
                               double ends[2]) {
    const dc_range own = dc_split(table->rows, team->size, team->rank);
    DC_SCOPED_ARENA(arena);
    double *times =
        dc_arena_alloc(&arena, dc_min(own.count, ROWS_AT_ONCE), sizeof *times, &team->error);
    ends[0] = ends[1] = -INFINITY;
    for (int64_t done = 0; times && done < own.count; done += ROWS_AT_ONCE) {
        const dc_range rows = {own.first + done, dc_min(ROWS_AT_ONCE, own.count - done)};
        if (read_times(table, column, rows, times, &team->error))
            break;
        for (int64_t i = 0; i < rows.count; i++) {
            ends[0] = fmax(ends[0], times[i]);
            ends[1] = fmax(ends[1], -times[i]);
        }
    }
    dc_team_allreduce_reals(team, DC_MAX, ends, 2);
    return dc_team_agree(team);
}

/* A capital T is more often a temperature, which differs from one body to the next. */
static bool is_temperature(const dc_table *table, int64_t column) {
    double first[2];
    const char *name = table->layout.names[column];
    return *name == 'T' && !isalpha((unsigned char)name[1]) && table->rows > 1 &&
           !read_times(table, column, (dc_range){0, 2}, first, &(dc_error){0}) &&
           first[0] != first[1];
}

static dc_status refuse_several(dc_team *team, const dc_table *table) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    if (table->stamps)
        return dc_refuse(&team->error,
                         "%s has several epochs, as comments between its rows show; split it "
                         "there, or " ALL_AT_ONCE,
                         path);
    for (int64_t column = 0; (column = next_time_column(layout, column)) >= 0; column++) {
        double ends[2];
        if (is_temperature(table, column))
            continue;
        DC_TRY(find_extremes(team, table, column, ends));
        if (-ends[1] < ends[0])
            return dc_refuse(
                &team->error,
                "%s has several epochs: its column %s goes from %s to %s; pick one, as "
                "in --epoch %s, or " ALL_AT_ONCE,
                path, dc_excerpt(layout->names[column]).text, dc_say_real(-ends[1]).text,
                dc_say_real(ends[0]).text, dc_say_real(ends[0]).text);
    }
    return DC_OK;
}

dc_status dc_choose_epoch(dc_team *team, dc_table *table, const char *epoch) {
    dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    if (!epoch)
        return refuse_several(team, table);
    if (!strcmp(epoch, "all"))
        return DC_OK;
    if (!dc_token_real(dc_span_of(epoch), '.', &layout->picked_value) ||
        isnan(layout->picked_value))
        return dc_refuse(&team->error, "--epoch must be a number or all, not '%s'",
                         dc_excerpt(epoch).text);
    if (table->read_instead)
        return dc_refuse(&team->error, "--epoch picks rows of text; convert %s to .csv first",
                         path);
    /* The first column of times that differ. */
    double ends[2] = {0, 0};
    layout->picked_column = -1;
    for (int64_t column = 0;
         !(-ends[1] < ends[0]) && (column = next_time_column(layout, column)) >= 0; column++) {
        DC_TRY(find_extremes(team, table, column, ends));
        layout->picked_column = column;
    }
    if (layout->picked_column < 0)
        return dc_refuse(&team->error, "%s has no column of times for --epoch; call one t or time",
                         path);
    layout->picks_rows = true;
    DC_TRY(dc_table_index(team, table));
    if (!table->rows)
        return dc_refuse(&team->error, "%s has no row whose %s is %s; they go from %s to %s", path,
                         dc_excerpt(layout->names[layout->picked_column]).text,
                         dc_excerpt(epoch).text, dc_say_real(-ends[1]).text,
                         dc_say_real(ends[0]).text);
    return DC_OK;
}
