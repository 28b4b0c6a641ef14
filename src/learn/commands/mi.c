#include "io/png.h"
#include "io/report/stream.h"
#include "learn/commands/resident.h"
#include "learn/information.h"
#include "mpi/agree.h"

static DC_DEFINE_OPTION(opt_bins, "Learning", "bins", DC_INTEGER, "N",
                        "for each column; by default the cube root of the rows, up to 32",
                        .least = 2, .most = DC_MOST_BINS);

enum {
    MOST_DEFAULT_BINS = 32,
    STRONGEST = 100,
    SHOWN = 20,
    IN_RESULT = 5,
    MOST_CELLS = 400,
    PIXELS = 400,
    CHECKED = 8
};

/* With fewer columns, most of a card would idle. */
enum { CARD_COLUMNS = 128 };

typedef struct {
    double nats;
    int64_t first, second;
} pair;

typedef struct {
    dc_learning *learning;
    dc_information information;
    pair strongest[STRONGEST]; /* from the top; a place that no pair has taken has -1 */
    int64_t cells;             /* along the picture's side */
    double *largest;           /* of each cell's entries off the diagonal */
    dc_array_check check;
    json_t *names;
    const void *png;
    int64_t png_bytes;
} mi;

static dc_status plan(mi *mi) {
    dc_learning *learning = mi->learning;
    dc_job *job = learning->job;
    DC_TRY(dc_learning_open(learning, job->invocation->input[0]));
    DC_TRY(dc_resident_claim(learning, NULL, DC_RESIDENT_FILES("mi.npy|pairs.csv")));
    const dc_array *table = learning->learner.table;
    if (table->rows > INT32_MAX - DC_MOST_BINS || table->columns > 1 << 24)
        return dc_refuse(&job->team->error,
                         "%s has the shape %s, and mi takes up to 2^31 rows and 2^24 columns",
                         table->name, dc_say_shape(&table->shape).text);
    DC_TRY(dc_learning_prepare(learning,
                               table->columns < CARD_COLUMNS
                                   ? 0
                                   : 10 * (double)table->rows * pow((double)table->columns, 2)));
    table = learning->learner.table;
    const int64_t bins =
        dc_job_has(job, &opt_bins)
            ? dc_job_integer(job, &opt_bins)
            : dc_max(2, dc_min(MOST_DEFAULT_BINS, (int64_t)cbrt((double)table->rows + 0.5)));
    if (bins > table->rows)
        return dc_refuse(&job->team->error,
                         "%" PRId64 " bins need as many rows, and %s has %" PRId64 " to use", bins,
                         table->name, table->rows);
    mi->information.bins = (int)bins;
    dc_json_set_integer(job->options, opt_bins.name, bins);
    dc_result_shape(job, &(dc_shape){2, {table->columns, table->columns}});
    dc_json_set_integer(job->result, "bins", bins);
    return dc_resident_begin(learning, dc_information_need, &mi->information,
                             DC_DOUBLES(table->columns * table->columns));
}

/* Pairs come in the order of their columns, so ties stay in it. */
static void offer(pair *strongest, pair found) {
    int place = STRONGEST;
    for (; place && strongest[place - 1].nats < found.nats; place--)
        if (place < STRONGEST)
            strongest[place] = strongest[place - 1];
    if (place < STRONGEST)
        strongest[place] = found;
}

static void look_at_row(mi *mi, int64_t first, const double *row) {
    const int64_t columns = mi->information.job.columns;
    for (int64_t cell = first * mi->cells / columns; cell < mi->cells; cell++) {
        double *largest = mi->largest + first * mi->cells / columns * mi->cells + cell;
        for (int64_t second = dc_max(first + 1, dc_ceil_div(cell * columns, mi->cells)),
                     end = dc_ceil_div((cell + 1) * columns, mi->cells);
             second < end; second++) {
            *largest = row[second] > *largest ? row[second] : *largest;
            if (row[second] > mi->strongest[STRONGEST - 1].nats)
                offer(mi->strongest, (pair){row[second], first, second});
        }
    }
}

static void check_rows(mi *mi, dc_range rows, const double *values) {
    const int64_t columns = mi->information.job.columns;
    for (int64_t k = 0; k < mi->check.samples; k++) {
        const int64_t first = dc_split(columns, mi->check.samples, k).first,
                      second = k % 2 ? columns - 1 : first / 2;
        if (dc_range_holds(rows, first))
            dc_check_include(&mi->check,
                             fabs(values[(first - rows.first) * columns + second] -
                                  dc_plain_information(&mi->information, first, second,
                                                       &mi->learning->job->team->error)));
    }
}

/* Rank 0 has the most rows, so all take as many turns as it does. */
static dc_status compute(mi *mi, const dc_array_sink *sink) {
    dc_job *job = mi->learning->job;
    dc_team *team = job->team;
    const int64_t columns = mi->information.job.columns, height = mi->information.tile_rows,
                  most = dc_ceil_div(columns, team->size);
    const dc_range own = dc_split(columns, team->size, team->rank);
    const double began = dc_now();
    for (int64_t done = 0; done < most; done += height) {
        const dc_range rows = dc_range_overlap(own, (dc_range){own.first + done, height});
        const double *values = rows.count ? dc_information_rows(&mi->information, rows) : NULL;
        for (int64_t i = 0; values && i < rows.count; i++)
            look_at_row(mi, rows.first + i, values + i * columns);
        if (values)
            check_rows(mi, rows, values);
        if (values && sink)
            dc_sink_write(sink, (dc_rectangle){rows, {0, columns}}, values, &team->error);
        DC_TRY(dc_agree_on_device(team, &job->device));
        const int64_t met = dc_min(most, done + height);
        dc_team_progress(team,
                         (dc_progress){met * columns / most, columns, NAN,
                                       (dc_now() - began) * (double)(most - met) / (double)met,
                                       .unit = "column"});
    }
    pair own_best[STRONGEST];
    memcpy(own_best, mi->strongest, sizeof own_best);
    dc_team_broadcast(team, 0, mi->strongest, sizeof own_best);
    for (int rank = 1; rank < team->size; rank++) {
        pair others[STRONGEST];
        dc_team_broadcast(team, rank, memcpy(others, own_best, sizeof others), sizeof others);
        for (int i = 0; i < STRONGEST; i++)
            offer(mi->strongest, others[i]);
    }
    dc_team_allreduce_reals(team, DC_MAX, mi->largest, mi->cells * mi->cells);
    mi->check.largest = dc_team_allreduce_real(team, DC_MAX, mi->check.largest);
    return DC_OK;
}

/* It lasts until the names are freed. */
static const char *name_of(const mi *mi, int64_t column, dc_word *spare) {
    const char *name = json_string_value(json_array_get(mi->names, (size_t)column));
    *spare = dc_say_column(NULL, column);
    return name ? name : spare->text;
}

static dc_status write_pairs(dc_team *team, FILE *csv, const void *context) {
    const mi *mi = context;
    fputs("first,second,nats\n", csv);
    for (const pair *at = mi->strongest; at < mi->strongest + STRONGEST && at->nats >= 0; at++) {
        dc_sheet_text(csv, name_of(mi, at->first, &(dc_word){""}));
        fputc(',', csv);
        dc_sheet_text(csv, name_of(mi, at->second, &(dc_word){""}));
        fprintf(csv, ",%s\n", dc_say_real(at->nats).text);
    }
    return DC_OK;
}

static void draw_matrix(FILE *page, const void *context) {
    const mi *mi = context;
    dc_page_picture(
        page,
        dc_word_printf("All pairs, from 0 (black) to %.3g nats", fmax(0, mi->strongest->nats)).text,
        mi->png, mi->png_bytes);
}

static void list_pairs(FILE *page, const void *context) {
    const mi *mi = context;
    dc_page_element(page, "h2", NULL, "The strongest pairs");
    fputs("<div class=\"table\"><table><tr><th>first</th><th>second</th><th>nats</th></tr>\n",
          page);
    for (const pair *at = mi->strongest; at < mi->strongest + SHOWN && at->nats >= 0; at++) {
        fputs("<tr>", page);
        dc_page_element(page, "td", NULL, name_of(mi, at->first, &(dc_word){""}));
        dc_page_element(page, "td", NULL, name_of(mi, at->second, &(dc_word){""}));
        fprintf(page, "<td>%.4f</td></tr>\n", at->nats);
    }
    fputs("</table></div>\n", page);
}

static dc_status describe(mi *mi) {
    dc_learning *learning = mi->learning;
    dc_team *team = learning->job->team;
    float *levels =
        dc_arena_alloc(&learning->arena, (int64_t)PIXELS * PIXELS, sizeof *levels, &team->error);
    for (int i = 0; levels && i < PIXELS * PIXELS && mi->strongest->nats > 0; i++) {
        const int64_t row = i / PIXELS * mi->cells / PIXELS,
                      column = i % PIXELS * mi->cells / PIXELS;
        levels[i] = (float)(mi->largest[dc_min(row, column) * mi->cells + dc_max(row, column)] /
                            mi->strongest->nats);
    }
    if (levels && !team->rank)
        mi->png =
            dc_png_encode(levels, PIXELS, PIXELS, &learning->arena, &mi->png_bytes, &team->error);
    DC_TRY(dc_save_stream(team, dc_run_file(&learning->job->folder, "pairs.csv").text, write_pairs,
                          mi));
    const dc_information_job *job = &mi->information.job;
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "The %" PRId64 " columns of %s, each in %d bins. By chance alone, two unrelated "
              "columns share about %.2g nats.",
              job->columns, learning->learner.table->name, job->bins,
              pow(job->bins - 1, 2) / (2 * (double)job->rows));
    return dc_learning_report(
        learning, (dc_model_page){"Mutual information", lead, NULL, draw_matrix, mi, list_pairs});
}

static void report(const mi *mi) {
    dc_job *job = mi->learning->job;
    json_t *strongest = json_object();
    for (const pair *at = mi->strongest; at < mi->strongest + IN_RESULT && at->nats >= 0; at++) {
        const char *key = dc_arena_format(&job->arena, &job->team->error, "%s & %s",
                                          name_of(mi, at->first, &(dc_word){""}),
                                          name_of(mi, at->second, &(dc_word){""}));
        json_object_set_new(strongest, key, dc_json_real(at->nats));
    }
    json_object_set_new(job->result, "strongest", strongest);
    if (mi->information.constant)
        dc_team_say(job->team, DC_NOTE,
                    "%" PRId64 " of the columns are constant, and so share nothing with any",
                    mi->information.constant);
}

static dc_status find(mi *mi) {
    dc_learning *learning = mi->learning;
    dc_job *job = learning->job;
    dc_team *team = job->team;
    DC_TRY(plan(mi));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    const dc_array *table = learning->learner.table;
    mi->names = dc_json_names(table->names);
    mi->cells = dc_min(MOST_CELLS, table->columns);
    mi->largest = dc_learner_reals(&learning->learner, mi->cells * mi->cells);
    mi->check = (dc_array_check){
        dc_job_has(job, &dc_opt_verify) ? dc_min(CHECKED, table->columns) : 0, 0, 1e-11};
    for (int i = 0; i < STRONGEST; i++)
        mi->strongest[i].nats = -1;
    DC_TRY(dc_resident_start_work(learning, false));
    DC_TRY(dc_information_prepare(&mi->information));
    dc_array_sink *sink = job->folder.path ? &learning->arrays.sink : NULL;
    if (sink) {
        DC_TRY(dc_resident_open_folder(learning));
        DC_TRY(dc_sink_create(team, sink, dc_run_file(&job->folder, "mi.npy").text,
                              (dc_shape){2, {table->columns, table->columns}}, DC_DOUBLE));
    }
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    DC_TRY(compute(mi, sink));
    dc_resident_end_work(learning, pow((double)table->columns, 2), "pairs/s");
    report(mi);
    if (mi->check.samples)
        DC_TRY(dc_job_report_check(job, mi->check));
    return sink ? describe(mi) : DC_OK;
}

static dc_status with_names(dc_learning *learning) {
    mi mi = {learning, {&learning->learner}};
    const dc_status status = find(&mi);
    json_decref(mi.names);
    return status;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, with_names);
}

const dc_command dc_mi_command = {
    .name = "mi",
    .usage = "X [-o DIR]",
    .summary = "find the mutual information between all pairs of columns",
    .details = DC_TABLE_INPUTS,
    .examples = {"distcompute mi random:1000x20 --verify",
                 "distcompute mi genes.csv --bins 8 -o network"},
    .inputs = 1,
    .options =
        DC_COMMAND_OPTIONS(&dc_opt_output, &opt_bins, &dc_opt_drop_missing, DC_ARRAY_OPTIONS),
    .output_is_folder = true,
    .check_line = dc_any_line,
    .run = run,
};
