/* In each round every rank formats the next runs of numbers, one or more on each thread. The ranks
 * then add up their lengths, and each writes its runs in one piece. */
#include "io/arrays/text_export.h"

#include "base/words.h"

#include <inttypes.h>
#include <omp.h>
#include <string.h>

/* Four runs of numbers with all their digits are over 1 MiB. */
enum { RUN = 1 << 14, FEWEST_RUNS = 4, LONGEST_NUMBER = 25, RUN_BYTES = RUN * LONGEST_NUMBER + 1 };

typedef struct {
    double values[RUN];
    char *text;
    int64_t length;
    dc_error error;
} run;

/* What comes before each of the rows that begin in a rank's runs of one round. */
typedef struct {
    dc_range rows;
    char **text; /* NULL without labels */
} row_starts;

static dc_range rows_beginning_in(dc_range places, int64_t columns) {
    const int64_t first = dc_ceil_div(places.first, columns);
    return (dc_range){first, dc_ceil_div(dc_range_end(places), columns) - first};
}

static int64_t start_bytes(row_starts starts, dc_range rows) {
    int64_t bytes = 0;
    for (int64_t row = rows.first; starts.text && row < dc_range_end(rows); row++)
        bytes += (int64_t)strlen(starts.text[row - starts.rows.first]);
    return bytes;
}

/* The numbers at `places` of the view, counted along its rows. */
static void format_run(dc_view view, dc_range places, char delimiter, row_starts starts, run *run) {
    const int64_t columns = dc_view_columns(view);
    for (int64_t done = 0; done < places.count && !run->error.status;) {
        int64_t place = places.first + done, left = places.count - done, column = place % columns;
        dc_rectangle rectangle = {{place / columns, column ? 1 : dc_max(1, left / columns)},
                                  {column, dc_min(left, columns - column)}};
        dc_view_read(view, rectangle,
                     (dc_rows){run->values + done, rectangle.columns.count, DC_DOUBLE},
                     &run->error);
        done += dc_rectangle_size(rectangle);
    }
    char *to = run->text;
    for (int64_t i = 0; i < places.count; i++) {
        if (starts.text && (places.first + i) % columns == 0)
            to = stpcpy(to, starts.text[(places.first + i) / columns - starts.rows.first]);
        to = stpcpy(to, dc_say_real(run->values[i]).text);
        *to++ = (char)((places.first + i + 1) % columns ? delimiter : '\n');
    }
    run->length = to - run->text;
}

/* Formats `count` runs from `places.first` on, and returns their text in one piece. */
static dc_span format_runs(dc_view view, dc_range places, char delimiter,
                           const dc_captions *captions, run *runs, int64_t count, dc_arena *arena,
                           dc_error *error) {
    const int64_t columns = dc_view_columns(view);
    row_starts starts = {rows_beginning_in(places, columns)};
    if (dc_has_labels(captions))
        starts.text = dc_caption_rows(captions, starts.rows, delimiter, arena, error);
    char *text =
        dc_arena_alloc(arena, count * RUN_BYTES + start_bytes(starts, starts.rows), 1, error);
    if (!text || error->status)
        return (dc_span){NULL, 0};
    for (int64_t i = 0, at = 0; i < count; i++) {
        const dc_range own = dc_range_overlap(places, (dc_range){places.first + i * RUN, RUN});
        runs[i].text = text + at;
        at += RUN_BYTES + start_bytes(starts, rows_beginning_in(own, columns));
    }
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        format_run(view, dc_range_overlap(places, (dc_range){places.first + i * RUN, RUN}),
                   delimiter, starts, &runs[i]);
    int64_t length = 0;
    for (int64_t i = 0; i < count; length += runs[i++].length) {
        dc_error_adopt(error, &runs[i].error);
        memmove(text + length, runs[i].text, (size_t)runs[i].length);
    }
    return (dc_span){text, length};
}

dc_status dc_export_text(dc_team *team, const dc_array *array, char delimiter, dc_captions captions,
                         const dc_shared_file *file) {
    dc_error *error = &team->error;
    const dc_view view = {array, delimiter == '\n'};
    const dc_range all = {0, array->rows * array->columns};
    DC_SCOPED_ARENA(arena);
    if (view.transposed)
        captions = (dc_captions){0};
    const char *header =
        view.transposed ? dc_arena_format(&arena, error,
                                          "%%%%MatrixMarket matrix array real general\n%" PRId64
                                          " %" PRId64 "\n",
                                          array->rows, array->columns)
                        : dc_caption_header(&captions, array->columns, delimiter, &arena, error);
    int64_t written = header ? (int64_t)strlen(header) : 0;
    dc_shared_write(file, 0, header, team->rank ? 0 : written, error);

    const int64_t count =
        dc_max(FEWEST_RUNS, dc_team_allreduce_integer(team, DC_MIN, omp_get_max_threads()));
    run *runs = dc_arena_alloc(&arena, count, sizeof *runs, error);
    for (int64_t first = 0; !dc_team_agree(team) && first < all.count;
         first += RUN * count * team->size) {
        DC_SCOPED_ARENA(round);
        const dc_range places = {first + RUN * count * team->rank, RUN * count};
        const dc_span text = format_runs(view, dc_range_overlap(places, all), delimiter, &captions,
                                         runs, count, &round, error);
        int64_t offset = text.length;
        dc_team_exscan(team, &offset, 1);
        dc_shared_write(file, written + offset, text.text, text.length, error);
        written += dc_team_allreduce_integer(team, DC_SUM, text.length);
    }
    return error->status;
}
