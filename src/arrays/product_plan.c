#include "arrays/product.h"

#include <math.h>

/* Beyond these sizes a product runs no faster, and the pipeline only takes longer to fill and
 * drain. */
enum {
    STRIP_ROWS = 8192,
    PANEL_DEPTH = 1024,
    BLOCK_COLUMNS = 32768,
    THIN_VALUES = 1 << 21,
    PIECE_VALUES = 1 << 23
};

enum { SLOTS = 5, SMALLEST_SIDE = 8 };

/* The cost of one more tile, and of one more update of a value of C, in units of one value
 * transferred. */
#define TILE_COST 2e4
#define UPDATE_COST 0.03

static double own_size(const dc_product_plan *plan, dc_product_axis axis) {
    return (double)dc_ceil_div(plan->size[axis], plan->grid[axis]);
}

/* Chooses the grid of ranks that gives each rank the fewest values. C counts twice if ranks must
 * add up their parts of it. */
static void choose_grid(dc_product_plan *plan, int ranks) {
    dc_product_plan tried = *plan;
    double least = INFINITY;
    for (int deep = 1; deep <= ranks; deep++)
        for (int across = 1; ranks % deep == 0 && across <= ranks / deep; across++) {
            if (ranks / deep % across)
                continue;
            tried.grid[DC_ROWS] = ranks / deep / across;
            tried.grid[DC_COLUMNS] = across;
            tried.grid[DC_DEPTH] = deep;
            double m = own_size(&tried, DC_ROWS), n = own_size(&tried, DC_COLUMNS),
                   k = own_size(&tried, DC_DEPTH);
            double cost = m * k + k * n + (deep > 1 ? 2 : 1) * m * n;
            if (cost < least) {
                least = cost;
                *plan = tried;
            }
        }
}

static void complete(dc_product_plan *plan, int64_t width, bool gpu) {
    int64_t *tile = plan->tile;
    for (dc_product_axis axis = 0; axis < DC_PRODUCT_AXES; axis++) {
        int64_t own = (int64_t)own_size(plan, axis);
        plan->steps[axis] = dc_max(1, dc_ceil_div(own, tile[axis]));
        tile[axis] = dc_max(1, dc_ceil_div(own, plan->steps[axis]));
    }
    plan->keeps_b &= plan->steps[DC_ROWS] > 1;
    plan->splits_last_strip = gpu && plan->keeps_b && plan->steps[DC_COLUMNS] == 1;
    plan->steps[DC_ROWS] += plan->splits_last_strip;
    plan->piece_rows = dc_ceil_div(tile[DC_ROWS], plan->steps[DC_DEPTH]);
    const int64_t row = tile[DC_COLUMNS] * width;
    plan->pipeline.largest = (dc_tile_sizes){
        {tile[DC_ROWS] * tile[DC_DEPTH] * width, tile[DC_DEPTH] * row, plan->piece_rows * row}};
    plan->need = dc_pipeline_need(&plan->pipeline, gpu);
    plan->need.host += plan->grid[DC_DEPTH] > 1 ? plan->piece_rows * row : 0;
    *(gpu ? &plan->need.device : &plan->need.host) +=
        (2 * tile[DC_ROWS] + (plan->keeps_b ? plan->steps[DC_DEPTH] * tile[DC_DEPTH] : 0)) * row;
}

int64_t dc_product_tiles(const dc_product_plan *plan) {
    if (!plan->size[DC_ROWS] || !plan->size[DC_COLUMNS])
        return 0;
    return dc_size_product(plan->steps[DC_COLUMNS] * plan->steps[DC_ROWS] + 1,
                           plan->steps[DC_DEPTH]);
}

int64_t dc_product_values_read(const dc_product_plan *plan) {
    const int64_t *size = plan->size;
    double reads = (double)size[DC_ROWS] * (double)plan->steps[DC_COLUMNS] +
                   (double)size[DC_COLUMNS] * (double)(plan->keeps_b ? 1 : plan->steps[DC_ROWS]);
    return (int64_t)fmin(reads * (double)size[DC_DEPTH], 0x1p59);
}

static double cost_of(const dc_product_plan *plan) {
    double m = own_size(plan, DC_ROWS), n = own_size(plan, DC_COLUMNS),
           k = own_size(plan, DC_DEPTH);
    return m * k * (double)plan->steps[DC_COLUMNS] +
           k * n * (double)(plan->keeps_b ? 1 : plan->steps[DC_ROWS]) +
           UPDATE_COST * m * n * (double)plan->steps[DC_DEPTH] +
           TILE_COST * (double)dc_product_tiles(plan);
}

static int64_t halved(int64_t size, int times) {
    return dc_max(dc_min(size, SMALLEST_SIDE), size >> times);
}

dc_product_plan dc_plan_product(const dc_product *product, dc_budget budget) {
    dc_product_plan start = {.size = {dc_view_rows(product->a), dc_view_columns(product->b),
                                      dc_view_columns(product->a)},
                             .grid = {budget.ranks, 1, 1},
                             .pipeline = {.threads = budget.threads,
                                          .slots = SLOTS,
                                          .main_thread_loads = product->a.array->main_thread_only ||
                                                               product->b.array->main_thread_only}};
    if (product->b_rows)
        start.size[DC_ROWS] = budget.ranks * product->most_a_rows;
    else
        choose_grid(&start, budget.ranks);
    /* Where B is spread over the ranks, neither a panel nor a kept block may outgrow a share. */
    const int shares = product->b_rows ? budget.ranks : 1;
    const int64_t m = dc_max(1, (int64_t)own_size(&start, DC_ROWS)),
                  k = dc_max(1, (int64_t)own_size(&start, DC_DEPTH));
    const int64_t n = dc_max(1, (int64_t)own_size(&start, DC_COLUMNS));
    /* If two dimensions are small, tiles may be longer in the third. */
    const int64_t most[DC_PRODUCT_AXES] = {
        dc_min(m, dc_max(STRIP_ROWS, THIN_VALUES / dc_max(n, k))),
        dc_min(n, dc_max(BLOCK_COLUMNS, THIN_VALUES / dc_max(m, k))),
        dc_min(dc_ceil_div(k, shares), dc_max(PANEL_DEPTH, THIN_VALUES / dc_max(m, n)))};

    enum { HALVINGS = 20 };
    dc_product_plan best = start, tried = start;
    double least = INFINITY;
    for (int choice = 0; choice < 2 * HALVINGS * HALVINGS * HALVINGS; choice++) {
        tried.keeps_b = choice < HALVINGS * HALVINGS * HALVINGS;
        for (int axis = 0, rest = choice; axis < DC_PRODUCT_AXES; axis++, rest /= HALVINGS)
            tried.tile[axis] = halved(most[axis], rest % HALVINGS);
        complete(&tried, dc_real_bytes(product->precision), budget.gpu);
        bool fits = dc_need_fits(tried.need, budget.room) &&
                    tried.piece_rows * tried.tile[DC_COLUMNS] <= PIECE_VALUES &&
                    (!tried.keeps_b || tried.steps[DC_COLUMNS] >= shares);
        if (fits && cost_of(&tried) < least) {
            least = cost_of(&tried);
            best = tried;
        }
    }
    return least < INFINITY ? best : tried;
}
