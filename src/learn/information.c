#include "learn/information.h"

#include "base/quantile.h"
#include "mpi/agree.h"

#define STRIP_BYTES (64 * DC_MIB)
#define TILE_BYTES (32 * DC_MIB)

/* Between tiles the ranks show progress. */
#define TILE_COUNTS 2e10

enum { MOST_TILE_ROWS = 4096 };

static int64_t strip_columns(const dc_array *table, int ranks) {
    return dc_max(
        1, dc_min(dc_ceil_div(table->columns, ranks), STRIP_BYTES / DC_DOUBLES(2 * table->rows)));
}

static int64_t list_bytes(const dc_information *information) {
    return (information->bins + information->learner->table->rows) * (int64_t)sizeof(int32_t);
}

static int64_t tile_rows(const dc_information *information, int ranks) {
    const dc_array *table = information->learner->table;
    const int64_t fitting = TILE_BYTES / (DC_DOUBLES(table->columns) + list_bytes(information));
    const int64_t timely = (int64_t)(TILE_COUNTS / (double)(table->rows * table->columns));
    return dc_max(1, dc_min(dc_min(dc_min(fitting, timely), MOST_TILE_ROWS),
                            dc_ceil_div(table->columns, ranks)));
}

dc_memory_need dc_information_need(const void *problem, int ranks) {
    const dc_information *information = problem;
    const dc_array *table = information->learner->table;
    const int64_t both =
        table->rows * table->columns + DC_DOUBLES(table->rows + table->columns) +
        tile_rows(information, ranks) * (DC_DOUBLES(table->columns) + list_bytes(information));
    return (dc_memory_need){both + DC_STAGING_BYTES +
                                DC_DOUBLES((2 * strip_columns(table, ranks) + 2) * table->rows),
                            information->learner->budget.gpu ? both : 0};
}

/* Equal values share the bin of their middle rank. `sorted` is scratch for the column's values. */
static void bin_column(dc_information *information, int64_t column, const double *values,
                       int64_t stride, double *sorted) {
    const int64_t rows = information->job.rows;
    for (int64_t row = 0; row < rows; row++)
        sorted[row] = values[row * stride];
    dc_sort(sorted, rows);
    double highest[DC_MOST_BINS];
    int64_t counts[DC_MOST_BINS] = {0};
    for (int bin = 0; bin < information->bins; bin++)
        highest[bin] = -INFINITY;
    for (int64_t first = 0, end = 1; first < rows; first = end++) {
        while (end < rows && sorted[end] == sorted[first])
            end++;
        const int64_t bin = information->bins * (first + end) / (2 * rows);
        highest[bin] = sorted[first];
        counts[bin] += end - first;
    }
    for (int64_t row = 0; row < rows; row++) {
        uint8_t bin = 0;
        while (values[row * stride] > highest[bin])
            bin++;
        information->codes[row * information->job.columns + column] = bin;
    }
    for (int bin = 0; bin < information->bins; bin++)
        information->margins[column] += information->terms[counts[bin]];
}

static dc_status bin_table(dc_information *information) {
    dc_team *team = information->learner->team;
    const dc_array *table = information->learner->table;
    const dc_range own = dc_split(table->columns, team->size, team->rank);
    const int64_t width = strip_columns(table, team->size);
    DC_SCOPED_ARENA(arena);
    double *strip = dc_arena_alloc(&arena, 2 * width * table->rows, sizeof *strip, &team->error);
    for (int64_t left = own.first; strip && left < dc_range_end(own); left += width) {
        const dc_range columns = dc_range_overlap(own, (dc_range){left, width});
        if (dc_read_finite(table, (dc_rectangle){{0, table->rows}, columns},
                           (dc_rows){strip, columns.count, DC_DOUBLE}, &team->error))
            break;
#pragma omp parallel for
        for (int64_t k = 0; k < columns.count; k++)
            bin_column(information, left + k, strip + k, columns.count,
                       strip + (width + k) * table->rows);
    }
    DC_TRY(dc_team_agree(team));
    dc_team_allgather_in_place(team, information->codes, table->rows * table->columns);
    dc_team_allgather_in_place(team, information->margins, DC_DOUBLES(table->columns));
    for (int64_t column = 0; column < table->columns; column++)
        information->constant += information->margins[column] == information->terms[table->rows];
    return DC_OK;
}

dc_status dc_information_prepare(dc_information *information) {
    const dc_learner *learner = information->learner;
    dc_team *team = learner->team;
    dc_device *device = learner->device;
    const int64_t rows = learner->table->rows, columns = learner->table->columns;
    information->codes = dc_arena_alloc(learner->arena, rows, columns, &team->error);
    information->terms = dc_arena_alloc(learner->arena, rows + 1, sizeof(int64_t), &team->error);
    information->margins = dc_arena_alloc(learner->arena, columns, sizeof(int64_t), &team->error);
    DC_TRY(dc_team_agree(team));
    information->unit = ldexp(1, ilogb((double)rows * log((double)rows) + 1) - 60);
    for (int64_t count = 1; count <= rows; count++)
        information->terms[count] = llrint((double)count * log((double)count) / information->unit);
    dc_team_broadcast(team, 0, information->terms, DC_DOUBLES(rows + 1));
    dc_information_job *job = &information->job;
    *job = (dc_information_job){rows, columns, information->bins};
    DC_TRY(bin_table(information));
    information->tile_rows = tile_rows(information, team->size);
    information->lists = dc_twin_create(device, information->tile_rows * list_bytes(information));
    information->sums = dc_twin_create(device, DC_DOUBLES(information->tile_rows * columns));
    job->codes = dc_lend_to_device(device, information->codes, rows * columns);
    job->terms = dc_lend_to_device(device, information->terms, DC_DOUBLES(rows + 1));
    job->lists = information->lists.device;
    job->sums = information->sums.device;
    return dc_agree_on_device(team, device);
}

static void list_by_bin(const dc_information *information, int64_t column, int32_t *list) {
    const dc_information_job *job = &information->job;
    const uint8_t *codes = information->codes + column;
    int32_t counts[DC_MOST_BINS] = {0};
    for (int64_t row = 0; row < job->rows; row++)
        counts[codes[row * job->columns]]++;
    for (int bin = 0; bin < job->bins; bin++)
        list[bin] = bin ? list[bin - 1] + counts[bin - 1] : 0;
    for (int32_t row = 0; row < job->rows; row++)
        list[job->bins + list[codes[row * job->columns]]++] = row;
}

const double *dc_information_rows(dc_information *information, dc_range rows) {
    dc_device *device = information->learner->device;
    dc_information_job *job = &information->job;
#pragma omp parallel for
    for (int64_t i = 0; i < rows.count; i++)
        list_by_bin(information, rows.first + i,
                    (int32_t *)information->lists.host + i * dc_bin_list_length(job));
    job->firsts = rows.count;
    dc_twin_send(device, information->lists, rows.count * list_bytes(information));
    DC_LAUNCH(device, DC_STREAM_COMPUTE, information_sums, job);
    dc_twin_fetch(device, information->sums, DC_DOUBLES(rows.count * job->columns));
    if (device->error.status)
        return NULL;
#pragma omp parallel for
    for (int64_t i = 0; i < rows.count; i++)
        for (int64_t j = 0; j < job->columns; j++) {
            int64_t *entry = (int64_t *)information->sums.host + i * job->columns + j;
            const int64_t sum =
                (*entry - information->margins[j]) +
                (information->terms[job->rows] - information->margins[rows.first + i]);
            memcpy(entry, &(double){(double)dc_max(0, sum) * information->unit / (double)job->rows},
                   sizeof *entry);
        }
    return information->sums.host;
}

/* How many of the sorted values lie below this one, or with `or_equal` not above it. */
static int64_t rank_of(const double *sorted, int64_t count, double value, bool or_equal) {
    int64_t low = 0;
    while (low < count) {
        const int64_t middle = (low + count) / 2;
        if (sorted[middle] < value || (or_equal && sorted[middle] == value))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

double dc_plain_information(const dc_information *information, int64_t first, int64_t second,
                            dc_error *error) {
    const int64_t rows = information->job.rows, bins = information->bins;
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, 4 * rows + bins * bins, sizeof *values, error);
    if (!values)
        return NAN;
    double *sorted = values + 2 * rows, *joint = sorted + 2 * rows,
           margins[2][DC_MOST_BINS] = {{0}}, sum = 0;
    for (int side = 0; side < 2; side++) {
        dc_read_doubles((dc_view){information->learner->table},
                        (dc_rectangle){{0, rows}, {side ? second : first, 1}}, values + side * rows,
                        error);
        dc_sort(memcpy(sorted + side * rows, values + side * rows, (size_t)DC_DOUBLES(rows)), rows);
    }
    for (int64_t row = 0; row < rows && !error->status; row++) {
        int64_t bin[2];
        for (int side = 0; side < 2; side++) {
            const double *column = sorted + side * rows, value = values[side * rows + row];
            bin[side] = bins *
                        (rank_of(column, rows, value, false) + rank_of(column, rows, value, true)) /
                        (2 * rows);
            margins[side][bin[side]]++;
        }
        joint[bin[0] * bins + bin[1]]++;
    }
    for (int64_t i = 0; i < bins * bins; i++)
        if (joint[i] > 0)
            sum += joint[i] *
                   log(joint[i] * (double)rows / (margins[0][i / bins] * margins[1][i % bins]));
    return sum / (double)rows;
}
