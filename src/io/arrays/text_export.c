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

/* The numbers at `places` of the view, counted along its rows. */
static void format_run(dc_view view, dc_range places, char delimiter, run *run) {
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
        to = stpcpy(to, dc_say_real(run->values[i]).text);
        *to++ = (char)((places.first + i + 1) % columns ? delimiter : '\n');
    }
    run->length = to - run->text;
}

dc_status dc_export_text(dc_team *team, const dc_array *array, char delimiter,
                         const dc_shared_file *file) {
    dc_error *error = &team->error;
    const dc_view view = {array, delimiter == '\n'};
    const dc_range all = {0, array->rows * array->columns};
    char header[128] = "";
    if (view.transposed)
        dc_append(header, sizeof header,
                  "%%%%MatrixMarket matrix array real general\n%" PRId64 " %" PRId64 "\n",
                  array->rows, array->columns);
    int64_t written = (int64_t)strlen(header);
    dc_shared_write(file, 0, header, team->rank ? 0 : written, error);

    const int64_t count =
        dc_max(FEWEST_RUNS, dc_team_allreduce_integer(team, DC_MIN, omp_get_max_threads()));
    DC_SCOPED_ARENA(arena);
    run *runs = dc_arena_alloc(&arena, count, sizeof *runs, error);
    char *text = dc_arena_alloc(&arena, count, RUN_BYTES, error);
    for (int64_t first = 0; !dc_team_agree(team) && first < all.count;
         first += RUN * count * team->size) {
#pragma omp parallel for
        for (int64_t i = 0; i < count; i++) {
            dc_range places = {first + RUN * (team->rank * count + i), RUN};
            runs[i].text = text + i * RUN_BYTES;
            format_run(view, dc_range_overlap(places, all), delimiter, &runs[i]);
        }
        int64_t length = 0;
        for (int64_t i = 0; i < count; length += runs[i++].length) {
            dc_error_adopt(error, &runs[i].error);
            memmove(text + length, runs[i].text, (size_t)runs[i].length);
        }
        int64_t offset = length;
        dc_team_exscan(team, &offset, 1);
        dc_shared_write(file, written + offset, text, length, error);
        written += dc_team_allreduce_integer(team, DC_SUM, length);
    }
    return error->status;
}
