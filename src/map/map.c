#include "map/map.h"

#include "base/bits.h"
#include "formula/columns.h"
#include "host/arrays/arrays.h"
#include "host/map/map.h"

#include <pthread.h>

/* A slot's buffers: room to read into, each operand's values in turn, and the results. */
#define SCRATCH DC_IN_A
#define OPERANDS DC_IN_B

/* An array of the result's shape, which is as awkward to read as all the large operands are. */
static dc_array stand_in_for(const dc_formula_map *map, int64_t batch) {
    dc_array result = {.rows = batch ? batch : dc_shape_rows(&map->shape),
                       .columns = dc_shape_columns(&map->shape),
                       .grain_rows = 1,
                       .grain_columns = 1};
    for (const dc_operand *operand = map->operands; operand < map->operands + map->operand_count;
         operand++) {
        const dc_array *array = operand->array;
        result.main_thread_only |= array && array->main_thread_only;
        if (!array || batch || !dc_same_shape(&operand->shape, &map->shape))
            continue;
        const int64_t columns = dc_min(array->grain_columns, result.columns);
        result.by_columns |= array->by_columns && result.columns > 1;
        if (array->grain_rows * columns > result.grain_rows * result.grain_columns) {
            result.grain_rows = array->grain_rows;
            result.grain_columns = dc_max(1, columns);
        }
    }
    return result;
}

dc_map_tiles dc_formula_map_plan(const dc_formula_map *map, int64_t batch, dc_budget budget) {
    const dc_array stand_in = stand_in_for(map, batch);
    budget.hybrid = false; /* the bits would depend on which device took a tile */
    const int64_t width = sizeof(double), operands = width * map->operand_count;
    /* The tile's size goes by the first buffer, so that it shrinks as the operands grow. */
    const dc_tile_spec spec = {.each_value = {{dc_max(width, operands), operands, width}}};
    dc_map_tiles tiles = {dc_choose_tiling(&(dc_view){&stand_in}, 1, spec, budget),
                          map->shape.dimensions - 1, 1, 1};
    if (tiles.split < 1 || !stand_in.columns)
        return (dc_map_tiles){tiles.tiling, .sections = stand_in.columns};
    const int64_t *extent = map->shape.extent;
    int64_t inner = 1;
    while (tiles.split > 1 && inner * extent[tiles.split] <= tiles.tiling.tile_columns)
        inner *= extent[tiles.split--];
    tiles.step = dc_min(tiles.tiling.tile_columns / inner, extent[tiles.split]);
    tiles.tiling.tile_columns = tiles.step * inner;
    tiles.sections = stand_in.columns / inner / extent[tiles.split] *
                     dc_ceil_div(extent[tiles.split], tiles.step);
    return tiles;
}

dc_card_frame dc_formula_map_frame(const dc_formula_map *map) {
    dc_card_frame frame = {"kernels/map/map_formula.cuh"};
    dc_append(frame.settings, sizeof frame.settings, "#define DC_OPERANDS %d\n",
              map->operand_count);
    return frame;
}

static int64_t bands_of(const dc_map_tiles *tiles, int64_t rows) {
    return dc_ceil_div(rows, tiles->tiling.tile_rows);
}

int64_t dc_map_tile_count(const dc_map_tiles *tiles) {
    return bands_of(tiles, tiles->tiling.rows) * tiles->sections;
}

typedef struct {
    const dc_formula_map *map;
    const dc_map_tiles *tiles;
    const dc_array_sink *sink;
    const dc_map_rounds *rounds;
    const dc_team *team;
    dc_range rows, own_tiles; /* of this round, or of all the work */
    dc_isa isa;
    pthread_mutex_t lock;
    dc_map_summary *summary;
} mapping;

static dc_box box_of(const mapping *work, int64_t index) {
    const dc_map_tiles *tiles = work->tiles;
    const int64_t tile = work->own_tiles.first + index, bands = bands_of(tiles, work->rows.count);
    const int64_t band = tiles->tiling.down_first ? tile % bands : tile / tiles->sections;
    int64_t section = tiles->tiling.down_first ? tile / bands : tile % tiles->sections;
    dc_box box;
    for (int axis = work->map->shape.dimensions - 1; axis >= 0; axis--) {
        const dc_range whole = axis ? (dc_range){0, work->map->shape.extent[axis]} : work->rows;
        const int64_t step = !axis                 ? tiles->tiling.tile_rows
                             : axis < tiles->split ? 1
                             : axis > tiles->split ? whole.count
                                                   : tiles->step;
        const int64_t parts = dc_ceil_div(whole.count, step);
        box.along[axis] = dc_range_overlap(
            whole, (dc_range){whole.first + (axis ? section % parts : band) * step, step});
        section /= parts;
    }
    return box;
}

static dc_rectangle rectangle_of(const mapping *work, int64_t index) {
    const dc_box box = box_of(work, index);
    return dc_box_rectangle(&box, &work->map->shape);
}

static double *values_of(const dc_slot *slot, int operand, int64_t size) {
    return (double *)slot->buffer[OPERANDS] + operand * size;
}

/* A table's columns are read together, so that its text is taken apart once. */
static void load(void *argument, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const mapping *work = argument;
    const dc_formula_map *map = work->map;
    dc_box box = box_of(work, slot->index);
    const dc_rectangle whole = dc_box_rectangle(&box, &map->shape),
                       rectangle = dc_rectangle_portion(whole, portion);
    const int64_t first = (rectangle.rows.first - whole.rows.first) * whole.columns.count;
    double *scratch = (double *)slot->buffer[SCRATCH] + first * map->operand_count;
    if (!rectangle.rows.count)
        return;
    box.along[0] = rectangle.rows;
    const dc_array *table = NULL;
    int64_t columns[DC_MOST_SYMBOLS];
    double *column_values[DC_MOST_SYMBOLS];
    int count = 0;
    for (int i = 0; i < map->operand_count && !error->status; i++) {
        const dc_operand *operand = &map->operands[i];
        double *to = values_of(slot, i, dc_rectangle_size(whole)) + first;
        if (operand->column >= 0 && dc_is_aligned(operand, &map->shape)) {
            table = operand->array;
            columns[count] = operand->column;
            column_values[count++] = to;
        } else {
            dc_operand_read(operand, &map->shape, &box, to, scratch, error);
        }
    }
    if (!error->status)
        dc_read_columns(table, rectangle.rows, columns, count, column_values, scratch, error);
}

static dc_map_job job_of(const mapping *work, const dc_slot *slot) {
    return (dc_map_job){work->map->evaluator.code, slot->buffer[OPERANDS], slot->buffer[DC_OUT],
                        dc_rectangle_size(rectangle_of(work, slot->index))};
}

static dc_tile_sizes sizes(void *argument, int64_t index) {
    const mapping *work = argument;
    const int64_t bytes = dc_rectangle_size(rectangle_of(work, index)) * (int64_t)sizeof(double);
    return work->map->evaluator.card
               ? (dc_tile_sizes){{[OPERANDS] = work->map->operand_count * bytes, [DC_OUT] = bytes}}
               : (dc_tile_sizes){{0}};
}

static void compute(void *argument, dc_device *device, const dc_slot *slot) {
    const mapping *work = argument;
    const dc_map_job job = job_of(work, slot);
    if (work->map->evaluator.card)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, map_formula, &job);
}

static bool lacks_operand(const dc_formula_map *map, const double *const *columns, int64_t place) {
    bool missing = false;
    for (int k = 0; k < map->operand_count; k++)
        missing |= dc_is_missing(columns[map->operands[k].symbol][place]);
    return missing;
}

/* Only a choice or a comparison can make a number of NaN. */
static bool can_fill_gaps(const dc_program *program) {
    for (int i = 0; i < program->count; i++) {
        const dc_operation operation = program->instructions[i].operation;
        if (operation == DC_OP_LESS || operation == DC_OP_AT_MOST || operation == DC_OP_EQUAL ||
            operation == DC_OP_WHERE)
            return true;
    }
    return false;
}

static unsigned char *levels_of(const mapping *work) {
    return work->rounds ? work->rounds->levels : NULL;
}

/* Where a rectangle of whole rows, or of a part of one, begins among the round's places. */
static int64_t place_of(const mapping *work, dc_rectangle rectangle) {
    return (rectangle.rows.first - work->rows.first) * work->tiles->tiling.columns +
           rectangle.columns.first;
}

/* Returns how many were clipped. NaN becomes 0. Adding 2^52 rounds to even, into the low bits. */
static int64_t to_levels(const double *results, int64_t count, unsigned char *levels) {
    int64_t clipped = 0;
    for (int64_t i = 0; i < count; i++) {
        const double result = results[i], positive = result > 0 ? result : 0;
        clipped += (result < -0.5) + (result >= UCHAR_MAX + 0.5);
        levels[i] =
            (unsigned char)dc_bits_of((positive < UCHAR_MAX ? positive : UCHAR_MAX) + 0x1p52);
    }
    return clipped;
}

/* Counts what is not finite. A NaN becomes the plain one, whose bits are the same everywhere; or,
 * if the statistics are to leave it out, a missing value. */
static void classify(const mapping *work, const double *const *columns, double *results,
                     int64_t count, dc_map_summary *summary) {
    const dc_formula_map *map = work->map;
    const bool can_fill = can_fill_gaps(&map->evaluator.code.program);
    for (int64_t i = 0; i < count; i++) {
        summary->filled += can_fill && !isnan(results[i]) && lacks_operand(map, columns, i);
        if (map->precision == DC_SINGLE)
            results[i] = (float)results[i];
        if (isfinite(results[i]))
            continue;
        if (isinf(results[i])) {
            summary->infinities++;
            continue;
        }
        const bool missing = lacks_operand(map, columns, i);
        ++*(missing ? &summary->missing : &summary->nans);
        results[i] = missing && !work->sink && !levels_of(work) ? dc_missing() : NAN;
    }
}

/* The CPU works the formula out here, since all threads take part in a store, even if only the main
 * one may read. */
static void store(void *argument, const dc_slot *slot, dc_portion portion, dc_error *error) {
    mapping *work = argument;
    const dc_formula_map *map = work->map;
    const dc_rectangle whole = rectangle_of(work, slot->index),
                       own = dc_rectangle_portion(whole, portion);
    const int64_t first = (own.rows.first - whole.rows.first) * whole.columns.count,
                  count = dc_rectangle_size(own);
    const double *columns[DC_MOST_SYMBOLS];
    for (int i = 0; i < map->operand_count; i++)
        columns[map->operands[i].symbol] = values_of(slot, i, dc_rectangle_size(whole)) + first;
    double *results = (double *)slot->buffer[DC_OUT] + first;
    const dc_map_job job = job_of(work, slot);
    if (!map->evaluator.card)
        dc_host_map_formula(&job, (dc_range){first, count});

    dc_map_summary summary = {0};
    classify(work, columns, results, count, &summary);
    if (levels_of(work)) {
        summary.clipped = to_levels(results, count, levels_of(work) + place_of(work, own));
    } else if (!work->sink) {
        const int64_t present = summary.missing + summary.nans
                                    ? dc_pack_present(results, DC_DOUBLE, count, map->drops_nan)
                                    : count;
        dc_host_tile_moments(work->isa, &(dc_array_job){DC_DOUBLE, 1, present, .a = results,
                                                        .out = &summary.moments});
    } else if (map->precision == DC_SINGLE) {
        float *singles = (float *)slot->buffer[SCRATCH] + first;
        for (int64_t i = 0; i < count; i++)
            singles[i] = (float)results[i];
        dc_sink_write(work->sink, own, singles, error);
    } else {
        dc_sink_write(work->sink, own, results, error);
    }
    pthread_mutex_lock(&work->lock);
    work->summary->missing += summary.missing;
    work->summary->filled += summary.filled;
    work->summary->clipped += summary.clipped;
    work->summary->nans += summary.nans;
    work->summary->infinities += summary.infinities;
    dc_moments_merge(&work->summary->moments, &summary.moments);
    pthread_mutex_unlock(&work->lock);
}

static int64_t take_rows(mapping *work, dc_range rows) {
    work->rows = rows;
    work->own_tiles = dc_split(bands_of(work->tiles, rows.count) * work->tiles->sections,
                               work->team->size, work->team->rank);
    return work->own_tiles.count;
}

static int64_t next_round(void *argument) {
    mapping *work = argument;
    dc_range own = {0, 0};
    if (work->own_tiles.count) {
        const dc_rectangle last = rectangle_of(work, work->own_tiles.count - 1);
        own.first = place_of(work, rectangle_of(work, 0));
        own.count = place_of(work, last) + dc_rectangle_size(last) - own.first;
    }
    work->rounds->advance(work->rounds->context, own);
    return work->rounds->rows.count ? take_rows(work, work->rounds->rows) : -1;
}

dc_status dc_formula_map_run(dc_job *job, const dc_formula_map *map, const dc_map_tiles *tiles,
                             const dc_array_sink *sink, const dc_map_rounds *rounds,
                             dc_map_summary *summary, dc_pipeline_tally *tally) {
    dc_team *team = job->team;
    *summary = (dc_map_summary){0};
    mapping mapping = {map,
                       tiles,
                       sink,
                       rounds,
                       team,
                       .isa = job->device.isa,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .summary = summary};
    const int64_t own = take_rows(&mapping, (dc_range){0, rounds ? 0 : tiles->tiling.rows});
    const dc_tile_work work = {
        &mapping, own, sizes, load, store, compute, .next_round = rounds ? next_round : NULL};
    DC_TRY(dc_pipeline_run(team, &job->device, &tiles->tiling.pipeline, &work, tally));
    summary->missing = dc_team_allreduce_integer(team, DC_SUM, summary->missing);
    summary->filled = dc_team_allreduce_integer(team, DC_SUM, summary->filled);
    summary->clipped = dc_team_allreduce_integer(team, DC_SUM, summary->clipped);
    summary->nans = dc_team_allreduce_integer(team, DC_SUM, summary->nans);
    summary->infinities = dc_team_allreduce_integer(team, DC_SUM, summary->infinities);
    dc_team_merge_moments(team, &summary->moments, 1);
    return DC_OK;
}
