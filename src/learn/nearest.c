#include "learn/nearest.h"

#include "base/quantile.h"
#include "mpi/agree.h"

#define PANEL_BYTES (16 * DC_MIB)
#define PRODUCT_BYTES (512 * DC_MIB)

enum { MOST_PANEL_ROWS = 8192 };

/* With fewer columns a card's full product is as quick as a rough one. */
enum { ROUGH_COLUMNS = 24 };

/* Sifting ends, and then rough products do, once more than one pair in so many is measured without
 * need. */
enum { MEASURED_ONE_IN = 128 };

/* The largest rounded value is near 2 to this power, far from both ends of the floats. */
enum { TOP_EXPONENT = 30 };

static int64_t panel_rows(int64_t columns, int64_t y_rows) {
    return dc_padded(
        dc_max(1, dc_min(dc_min(y_rows, MOST_PANEL_ROWS), PANEL_BYTES / DC_DOUBLES(columns))));
}

static int64_t rounded_bytes(int64_t rows, int64_t columns) {
    return dc_padded(rows) * dc_padded(columns) * (int64_t)sizeof(float);
}

static int64_t product_room(int64_t x_rows, int64_t panel) {
    return dc_min(PRODUCT_BYTES / (int64_t)sizeof(float), x_rows * panel);
}

dc_memory_need dc_nearest_need(const dc_samples *x, int64_t y_rows, int64_t neighbours, bool gpu) {
    const int64_t rows = x->own.count, panel = panel_rows(x->columns, y_rows);
    const int64_t both = DC_DOUBLES((panel + 2) * x->columns);
    const int64_t kept = rounded_bytes(rows + panel, x->columns + 1) +
                         dc_size_product(rows, neighbours * (int64_t)sizeof(dc_neighbour));
    const int64_t host = both + dc_excerpt_bytes(x->columns);
    if (!gpu)
        return (dc_memory_need){host + kept};
    return (dc_memory_need){host + DC_STAGING_BYTES,
                            both + kept + dc_samples_bytes(x, rows) +
                                product_room(rows, panel) * (int64_t)sizeof(float)};
}

/* Medians, since the nearer the rows lie to it, the fewer pairs are measured. */
static dc_status find_origin(dc_nearest *nearest, const dc_samples *x) {
    dc_excerpt_rows excerpt;
    DC_TRY(dc_samples_excerpt(nearest->learner, x, &excerpt));
    double *column = dc_learner_reals(nearest->learner, excerpt.count);
    DC_TRY(dc_team_agree(nearest->learner->team));
    for (int64_t k = 0; k < x->columns; k++) {
        for (int64_t i = 0; i < excerpt.count; i++)
            column[i] = excerpt.values[i * x->columns + k];
        nearest->origin[k] = dc_select(column, excerpt.count, excerpt.count / 2);
    }
    return DC_OK;
}

static void widen_reach(dc_nearest *nearest, const dc_samples *samples) {
    enum { WIDTH = 256 };
    for (int64_t left = 0; left < samples->columns; left += WIDTH) {
        const int64_t width = dc_min(WIDTH, samples->columns - left);
        double reach[WIDTH] = {0};
#pragma omp parallel for reduction(max : reach) if (samples->own.count > WIDTH)
        for (int64_t row = 0; row < samples->own.count; row++)
            for (int64_t k = 0; k < width; k++) {
                const double gap =
                    fabs(dc_sample_at(samples, row, left + k) - nearest->origin[left + k]);
                reach[k] = gap > reach[k] ? gap : reach[k];
            }
        for (int64_t k = 0; k < width; k++)
            nearest->reach[left + k] = fmax(nearest->reach[left + k], reach[k]);
    }
}

static void allocate_rounded(dc_device *device, dc_nearest_rows *rows, int64_t count,
                             int64_t columns) {
    rows->rounded = dc_device_alloc(device, DC_DEVICE_MEMORY, rounded_bytes(count, columns));
    rows->norms =
        dc_device_alloc(device, DC_DEVICE_MEMORY, dc_padded(count) * (int64_t)sizeof(float));
}

dc_status dc_nearest_create(dc_nearest *nearest, const dc_learner *learner, const dc_samples *x,
                            const dc_samples *y, int64_t y_rows, int64_t neighbours) {
    dc_device *device = learner->device;
    const int64_t columns = x->columns, rows = x->own.count, panel = panel_rows(columns, y_rows);
    *nearest = (dc_nearest){learner, .origin = dc_learner_reals(learner, columns),
                            dc_learner_reals(learner, columns), panel};
    DC_TRY(find_origin(nearest, x));
    widen_reach(nearest, x);
    if (y != x)
        widen_reach(nearest, y);
    dc_team_allreduce_reals(learner->team, DC_MAX, nearest->reach, columns);
    double largest = 0x1p-400;
    for (int64_t k = 0; k < columns; k++)
        largest = fmax(largest, nearest->reach[k]);
    dc_nearest_job *job = &nearest->job;
    *job =
        (dc_nearest_job){.x = {dc_lend_to_device(device, x->values, dc_samples_bytes(x, rows)),
                               x->precision, x->own},
                         .columns = columns,
                         .neighbours = neighbours,
                         .origin = dc_lend_to_device(device, nearest->origin, DC_DOUBLES(columns)),
                         .scale = ldexp(1, TOP_EXPONENT - ilogb(largest)),
                         .rough = !dc_is_cpu(device) && columns >= ROUGH_COLUMNS,
                         .product_room = dc_is_cpu(device) ? 0 : product_room(rows, panel)};
    allocate_rounded(device, &job->x, rows, columns);
    allocate_rounded(device, &job->y, panel, columns);
    job->lists = dc_device_alloc(device, DC_DEVICE_MEMORY,
                                 rows * neighbours * (int64_t)sizeof(dc_neighbour));
    job->products =
        dc_device_alloc(device, DC_DEVICE_MEMORY, job->product_room * (int64_t)sizeof(float));
    nearest->panel = dc_twin_create(device, DC_DOUBLES(panel * columns));
    nearest->measured = dc_twin_create(device, sizeof(int64_t));
    job->measured = nearest->measured.device;
    if (rows)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, nearest_round, job);
    return dc_agree_on_device(learner->team, device);
}

void dc_nearest_meet(dc_nearest *nearest, const dc_samples *y) {
    dc_device *device = nearest->learner->device;
    dc_nearest_job *job = &nearest->job;
    for (int64_t first = 0; first < y->own.count && job->x.rows.count && !device->error.status;
         first += nearest->panel_rows) {
        const int64_t count = dc_min(nearest->panel_rows, y->own.count - first),
                      bytes = dc_samples_bytes(y, count);
        memcpy(nearest->panel.host, dc_sample_row(y, first), (size_t)bytes);
        dc_twin_send(device, nearest->panel, bytes);
        job->y = (dc_nearest_rows){nearest->panel.device,
                                   y->precision,
                                   {y->own.first + first, count},
                                   job->y.rounded,
                                   job->y.norms};
        job->fresh = !job->y.rows.first;
        /* The lists have good limits after as many rows, or from a Y that has only moved a little.
         */
        const bool moved = count == nearest->whole_rows && job->neighbours == 1 && !job->self;
        job->sifts = job->rough && !nearest->sifts_badly &&
                     (job->fresh ? moved : job->y.rows.first >= count);
        nearest->whole_rows = job->fresh ? count : 0;
        dc_nearest_job rounding = *job;
        rounding.x = job->y;
        DC_LAUNCH(device, DC_STREAM_COMPUTE, nearest_round, &rounding);
        dc_clear(device, DC_STREAM_COMPUTE, job->measured, sizeof *job->measured);
        DC_LAUNCH(device, DC_STREAM_COMPUTE, nearest_meet, job);
        dc_twin_fetch(device, nearest->measured, sizeof *job->measured);
        /* A list that begins empty takes in several times its length before it settles. */
        const int64_t allowed = 8 * job->neighbours + count / MEASURED_ONE_IN;
        if (!device->error.status &&
            *(const int64_t *)nearest->measured.host > job->x.rows.count * allowed) {
            job->rough &= job->sifts;
            nearest->sifts_badly = true;
        }
    }
}

void dc_nearest_fetch(const dc_nearest *nearest, dc_neighbour *lists) {
    const dc_nearest_job *job = &nearest->job;
    dc_copy_from_card(nearest->learner->device, lists, job->lists,
                      job->x.rows.count * job->neighbours * (int64_t)sizeof *lists);
}
