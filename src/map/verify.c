#include "map/map.h"

enum { SAMPLES = 256 };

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
