#include "arrays/verify.h"

#include "io/random.h"

#include <float.h>
#include <math.h>

enum { SIDE = 8, MAP_RECTANGLES = 128, PRODUCT_RECTANGLES = 32, LINES = 32, RUN = 1024 };

/* Roughly the most values that a sampled check may read or decompress. */
enum { MOST_READS = 1 << 22 };

/* How many sample rectangles fit within MOST_READS. Each reads SIDE by `depth` values of `a`, and
 * `depth` by SIDE of any `b`. */
static int64_t affordable_rectangles(int64_t most, dc_view a, dc_view b, int64_t depth) {
    int64_t cost = 1;
    for (int side = 0; side < 2 && (side ? b : a).array; side++) {
        const dc_view view = side ? b : a;
        const dc_rectangle grain = dc_view_grain(view);
        int64_t rows = dc_max(grain.rows.count, side ? depth : SIDE),
                columns = dc_max(grain.columns.count, side ? SIDE : depth);
        cost = dc_max(cost, dc_size_product(rows, columns));
    }
    return dc_max(2, dc_min(most, MOST_READS / cost));
}

/* The first and the last rectangle are corners, where ragged tiles end. */
static dc_rectangle sample_rectangle(const dc_array *array, int64_t k, int64_t count) {
    dc_random random = {.index = (uint64_t)k};
    dc_range sides[] = {{0, array->rows}, {0, array->columns}};
    for (dc_range *side = sides; side < sides + 2; side++) {
        double where = k == count - 1 ? 1 : k ? dc_random_uniform(&random) : 0;
        int64_t length = dc_min(side->count, SIDE);
        *side = (dc_range){(int64_t)(where * (double)(side->count - length)), length};
    }
    return (dc_rectangle){sides[0], sides[1]};
}

static void compare(dc_array_check *check, double found, long double wanted, long double size) {
    double error = found == (double)wanted ? 0 : (double)(fabsl(found - wanted) / size);
    check->samples++;
    if (isnan(error) || error > check->largest)
        check->largest = error;
}

static dc_array_check reduce_check(dc_team *team, dc_array_check check) {
    check.samples = dc_team_allreduce_integer(team, DC_SUM, check.samples);
    bool nan = dc_team_allreduce_integer(team, DC_MAX, isnan(check.largest) != 0);
    check.largest = nan ? NAN : dc_team_allreduce_real(team, DC_MAX, check.largest);
    dc_team_agree(team);
    return check;
}

static double rounded(double value, dc_precision precision) {
    return precision == DC_SINGLE ? (float)value : value;
}

dc_array_check dc_verify_map(dc_team *team, const dc_map *map, const dc_array *result) {
    dc_error *error = &team->error;
    dc_array_check check = {0};
    const int64_t rectangles = affordable_rectangles(MAP_RECTANGLES, map->a, map->b, SIDE);
    for (int64_t k = team->rank; k < rectangles && !error->status; k += team->size) {
        double a[SIDE][SIDE] = {{0}}, b[SIDE][SIDE] = {{0}}, found[SIDE][SIDE] = {{0}};
        const bool transposed = map->kind == DC_MAP_TRANSPOSE;
        dc_rectangle rectangle = sample_rectangle(result, k, rectangles);
        dc_view_read((dc_view){result, false}, rectangle, (dc_rows){found, SIDE, DC_DOUBLE}, error);
        dc_view_read(map->a, transposed ? dc_rectangle_transposed(rectangle) : rectangle,
                     (dc_rows){a, SIDE, DC_DOUBLE}, error);
        if (map->b.array)
            dc_view_read(map->b, rectangle, (dc_rows){b, SIDE, DC_DOUBLE}, error);
        for (int i = 0; i < rectangle.rows.count; i++)
            for (int j = 0; j < rectangle.columns.count; j++) {
                double wanted = transposed ? a[j][i] : a[i][j];
                if (dc_is_missing(wanted) && isnan(found[i][j]) && !dc_is_missing(found[i][j]))
                    continue;
                if (map->kind == DC_MAP_ADD)
                    wanted += map->b.array ? b[i][j] : rounded(map->number, map->precision);
                compare(&check, found[i][j], rounded(wanted, map->precision),
                        fmax(fabs(wanted), DBL_MIN));
            }
    }
    return reduce_check(team, check);
}

static void check_product_rectangle(const dc_product *product, const dc_array *result,
                                    dc_rectangle rectangle, dc_array_check *check,
                                    dc_error *error) {
    double a[SIDE][RUN], b[RUN][SIDE], found[SIDE][SIDE] = {{0}};
    long double sum[SIDE][SIDE] = {{0}}, size[SIDE][SIDE] = {{0}};
    const int64_t depth = dc_view_columns(product->a);
    for (dc_range run = {0, 0}; (run.count = dc_min(RUN, depth - run.first));
         run.first += run.count) {
        if (dc_view_read(product->a, (dc_rectangle){rectangle.rows, run},
                         (dc_rows){a, RUN, DC_DOUBLE}, error) ||
            dc_view_read(product->b, (dc_rectangle){run, rectangle.columns},
                         (dc_rows){b, SIDE, DC_DOUBLE}, error))
            return;
        for (int i = 0; i < rectangle.rows.count; i++)
            for (int j = 0; j < rectangle.columns.count; j++)
                for (int k = 0; k < run.count; k++) {
                    sum[i][j] += (long double)a[i][k] * b[k][j];
                    size[i][j] += fabsl((long double)a[i][k] * b[k][j]);
                }
    }
    dc_view_read((dc_view){result, false}, rectangle, (dc_rows){found, SIDE, DC_DOUBLE}, error);
    const double underflow = product->precision == DC_SINGLE ? FLT_MIN : DBL_MIN;
    for (int i = 0; i < rectangle.rows.count; i++)
        for (int j = 0; j < rectangle.columns.count; j++)
            compare(check, found[i][j], sum[i][j], size[i][j] + underflow);
}

dc_array_check dc_verify_product(dc_team *team, const dc_product *product, const dc_array *result) {
    const int64_t depth = dc_view_columns(product->a);
    const int64_t rectangles =
        affordable_rectangles(PRODUCT_RECTANGLES, product->a, product->b, depth);
    /* Rounding errors grow as the square root of the depth, and the limit leaves room for a bias.
     * TF32 would exceed it by far. */
    const double epsilon = product->precision == DC_SINGLE ? FLT_EPSILON : DBL_EPSILON;
    dc_array_check check = {.limit = (8 + 2 * sqrt((double)depth)) * epsilon};
    for (int64_t k = team->rank; k < rectangles && !team->error.status; k += team->size)
        check_product_rectangle(product, result, sample_rectangle(result, k, rectangles), &check,
                                &team->error);
    return reduce_check(team, check);
}

/* Sums of the differences between a rectangle's values and `origin`. Each chunk is summed
 * separately, to reduce rounding. */
typedef struct {
    long double sum, size, squares;
    double lowest, highest;
    int64_t count;
} plain_stats;

static plain_stats measure(const dc_reduce *reduce, dc_view view, dc_rectangle rectangle,
                           double origin, dc_error *error) {
    enum { VALUES = 1 << 16 };
    const int64_t grain = dc_view_grain(view).columns.count;
    plain_stats stats = {.lowest = INFINITY, .highest = -INFINITY};
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, VALUES, sizeof *values, error);
    const int64_t width = dc_max(1, dc_min(rectangle.columns.count,
                                           grain > 1 ? dc_min(grain, VALUES) : VALUES)),
                  height = VALUES / width;
    for (int64_t left = 0; left < rectangle.columns.count && !error->status; left += width)
        for (int64_t top = 0; top < rectangle.rows.count && !error->status; top += height) {
            dc_rectangle run = {
                {rectangle.rows.first + top, dc_min(height, rectangle.rows.count - top)},
                {rectangle.columns.first + left, dc_min(width, rectangle.columns.count - left)}};
            dc_read_doubles(view, run, values, error);
            long double sum = 0, squares = 0;
            for (int64_t i = 0; i < dc_rectangle_size(run); i++) {
                if (dc_is_left_out(values[i], reduce->drops_nan))
                    continue;
                stats.count++;
                long double gap = (long double)values[i] - origin;
                sum += gap;
                squares += gap * gap;
                stats.size += fabs(values[i]);
                stats.lowest = fmin(stats.lowest, values[i]);
                stats.highest = fmax(stats.highest, values[i]);
            }
            stats.sum += sum;
            stats.squares += squares;
        }
    return stats;
}

static void compare_stat(dc_array_check *check, dc_stat stat, double found, plain_stats plain,
                         double origin) {
    const int64_t count = plain.count;
    const long double n = count, sum = plain.sum + n * origin;
    if (count < (stat == DC_STAT_SD ? 2 : stat != DC_STAT_SUM))
        return;
    if (stat == DC_STAT_SD) {
        long double sd = sqrtl(fmaxl(0, plain.squares - plain.sum * plain.sum / n) / (n - 1));
        compare(check, found, sd, sd);
    } else if (stat == DC_STAT_SUM || stat == DC_STAT_MEAN) {
        long double over = stat == DC_STAT_SUM ? 1 : n;
        compare(check, found, sum / over, plain.size / over);
    } else {
        compare(check, found, stat == DC_STAT_MIN ? plain.lowest : plain.highest, 0);
    }
}

static void check_line(const dc_reduce *reduce, const dc_array *results, int64_t line,
                       dc_array_check *check, dc_error *error) {
    const dc_view view = dc_reduce_view(reduce);
    const dc_rectangle rectangle = {{line, 1}, {0, dc_view_columns(view)}};
    double found[DC_STATS] = {0};
    plain_stats plain = measure(reduce, view, rectangle, 0, error);
    const double mean = (double)(plain.sum / dc_max(1, plain.count));
    plain = measure(reduce, view, rectangle, mean, error);
    dc_read_doubles((dc_view){results, reduce->axis == 0 && !dc_reduces_to_vector(reduce)},
                    (dc_rectangle){rectangle.rows, {0, reduce->stat_count}}, found, error);
    for (int i = 0; i < reduce->stat_count; i++)
        compare_stat(check, reduce->stats[i], found[i], plain, mean);
}

static long double sum_over_ranks(dc_team *team, long double value) {
    dc_exact_sum sum = {0};
    dc_sum_add(&sum, (double)value);
    dc_team_sum_exactly(team, &sum, 1);
    return dc_sum_value(&sum);
}

dc_array_check dc_verify_reduce(dc_team *team, const dc_reduce *reduce, const dc_moments *whole,
                                const dc_array *lines) {
    const dc_view view = {reduce->array, reduce->array->by_columns};
    const double mean = dc_moments_stat(whole, DC_STAT_MEAN), origin = isfinite(mean) ? mean : 0;
    dc_array_check check = {.limit = 1e-13};
    dc_rectangle own = {dc_split(dc_view_rows(view), team->size, team->rank),
                        {0, dc_view_columns(view)}};
    plain_stats plain = measure(reduce, view, own, origin, &team->error);
    /* The sums are scaled, because ranks exchange doubles, and the squares may overflow those. */
    long double unit =
        fmax(DBL_MIN, dc_team_allreduce_real(team, DC_MAX, fmax(-plain.lowest, plain.highest)));
    plain.sum = unit * sum_over_ranks(team, plain.sum / unit);
    plain.size = unit * sum_over_ranks(team, plain.size / unit);
    plain.squares = unit * unit * sum_over_ranks(team, plain.squares / unit / unit);
    plain.count = dc_team_allreduce_integer(team, DC_SUM, plain.count);
    plain.lowest = dc_team_allreduce_real(team, DC_MIN, plain.lowest);
    plain.highest = dc_team_allreduce_real(team, DC_MAX, plain.highest);
    for (dc_stat stat = 0; !team->rank && stat < DC_STATS; stat++)
        compare_stat(&check, stat, dc_moments_stat(whole, stat), plain, origin);
    if (plain.count != whole->count)
        check.largest = INFINITY;

    const int64_t total = reduce->axis < 0 ? 0 : dc_view_rows(dc_reduce_view(reduce));
    const int64_t count = dc_min(total, reduce->axis ? LINES : LINES / 8);
    for (int64_t k = team->rank; k < count && !team->error.status; k += team->size)
        check_line(reduce, lines, k * (total - 1) / dc_max(1, count - 1), &check, &team->error);
    return reduce_check(team, check);
}
