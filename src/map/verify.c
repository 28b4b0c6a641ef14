#include "map/map.h"

enum { SAMPLES = 256, ROUND_SAMPLES = 32 };

/* Of the sample's largest result. More is lost only where the formula cancels most digits. */
#define DOUBLE_LIMIT 1e-10
#define SINGLE_LIMIT 2e-7

/* Returns the right value, and sets the one that was found. */
static double sample(const dc_formula_map *map, const dc_array *result, int64_t place,
                     double *values, double *found, dc_error *error) {
    dc_box box;
    for (int axis = map->shape.dimensions - 1; axis >= 0; place /= map->shape.extent[axis--])
        box.along[axis] = (dc_range){place % map->shape.extent[axis], 1};
    double symbols[DC_MOST_SYMBOLS];
    const double *columns[DC_MOST_SYMBOLS];
    memcpy(symbols, map->graph.numbers, sizeof symbols);
    for (int i = 0; i < map->operand_count; i++) {
        const int symbol = map->operands[i].symbol;
        dc_operand_read(&map->operands[i], &map->shape, &box, &symbols[symbol], &(double){0},
                        error);
        columns[symbol] = &symbols[symbol];
    }
    if (result->part_count)
        dc_read_doubles((dc_view){result}, dc_box_rectangle(&box, &map->shape), found, error);
    else
        dc_formula_run(&map->evaluator.code, 1, columns, symbols, &found);
    dc_evaluate_plainly(&map->graph, map->root + 1, symbols, values);
    const double right = values[map->root];
    return map->precision == DC_SINGLE && result->part_count ? (float)right : right;
}

dc_array_check dc_formula_map_verify(dc_team *team, const dc_formula_map *map,
                                     const dc_array *result) {
    const int64_t size = dc_shape_bytes(&map->shape, 1), samples = dc_min(SAMPLES, size);
    const dc_range own = dc_split(samples, team->size, team->rank);
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, map->root + 1, sizeof *values, &team->error);
    enum { ERROR, SCALE };
    double most[] = {[ERROR] = 0, [SCALE] = 0};
    for (int64_t i = own.first; i < dc_range_end(own) && !team->error.status; i++) {
        const dc_range stretch = dc_split(size, samples, i);
        double found = NAN;
        const double right = sample(map, result, stretch.first + i * 7919 % stretch.count, values,
                                    &found, &team->error);
        if (found != right && !(isnan(found) && isnan(right)))
            most[ERROR] = fmax(most[ERROR], isnan(found - right) ? INFINITY : fabs(found - right));
        most[SCALE] = fmax(most[SCALE], isfinite(right) ? fabs(right) : 0);
    }
    dc_team_agree(team);
    dc_team_allreduce_reals(team, DC_MAX, most, DC_COUNT(most));
    return (dc_array_check){samples, most[ERROR] > 0 ? most[ERROR] / most[SCALE] : 0,
                            map->precision == DC_SINGLE ? SINGLE_LIMIT : DOUBLE_LIMIT};
}

/* A level may be off by the half that rounding takes. Each error is relative to its own result, or
 * to 1, since later rounds are not known. */
void dc_formula_map_verify_round(const dc_formula_map *map, const dc_map_rounds *rounds,
                                 dc_array_check *check, dc_error *error) {
    const int64_t columns = dc_shape_columns(&map->shape), size = rounds->rows.count * columns;
    const int64_t samples = dc_min(ROUND_SAMPLES, size);
    DC_SCOPED_ARENA(arena);
    double *values = dc_arena_alloc(&arena, map->root + 1, sizeof *values, error);
    check->limit = DOUBLE_LIMIT;
    for (int64_t i = 0; i < samples && !error->status; i++, check->samples++) {
        const dc_range stretch = dc_split(size, samples, i);
        const int64_t place = stretch.first + check->samples * 7919 % stretch.count;
        double found = NAN;
        const double right = sample(map, &(dc_array){0}, rounds->rows.first * columns + place,
                                    values, &found, error);
        double off = found == right || (isnan(found) && isnan(right)) ? 0 : fabs(found - right);
        if (rounds->levels)
            off = fabs(rounds->levels[place] - fmin(fmax(right, 0), UCHAR_MAX)) - 0.5;
        off /= isfinite(right) ? fmax(1, fabs(right)) : 1;
        check->largest = fmax(check->largest, isnan(off) ? INFINITY : off);
    }
}
