/* From a formula's names to map's operands. */
#include "formula/scanner.h"
#include "map/commands/video.h"

#include <inttypes.h>

static dc_operand *add_operand(dc_mapping *mapping, dc_symbol *symbol, const dc_array *array,
                               int64_t column) {
    dc_formula_map *map = &mapping->map;
    dc_operand *operand = &map->operands[map->operand_count++];
    *operand = (dc_operand){dc_symbol_index(&map->graph, symbol), array, .column = column,
                            .beyond = mapping->request.beyond};
    map->graph.places[operand->symbol] = map->operand_count - 1;
    symbol->open = false;
    symbol->varies = true;
    return operand;
}

/* With a table, the lists of columns are meant for it alone. */
static dc_status open_arrays(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    const dc_map_request *request = &mapping->request;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    for (DC_EACH_OPEN(symbol, &mapping->map.graph)) {
        const dc_named *named = dc_find_named(request->named, request->named_count, symbol->name);
        if (!named)
            continue;
        dc_array *array = &mapping->named[named - request->named];
        dc_array_request wanted = dc_job_array_request(job, named->value);
        wanted.seed += (uint64_t)(named - request->named) << 56; /* generated inputs must differ */
        wanted.beside = dc_job_text(job, &dc_opt_output);
        wanted.text.gaps = DC_GAPS_AS_MISSING;
        if (request->table)
            wanted.columns = wanted.excluded_columns = NULL;
        const dc_video *video = &mapping->videos[named - request->named];
        if (!array->part_count && !video->kind)
            DC_TRY(dc_mapping_open_video(mapping, (int)(named - request->named)));
        if (!array->part_count && !video->kind)
            DC_TRY(dc_array_open(job->team, array, wanted));
        add_operand(mapping, symbol, array, -1)->video = video->kind ? video : NULL;
    }
    if (request->table || !mapping->map.operand_count)
        return DC_OK;
    return dc_job_apply_table_options(job, mapping->named, request->named_count);
}

static dc_status open_table(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    dc_array *table = mapping->arrays.input;
    const dc_map_request *request = &mapping->request;
    dc_array_request wanted = dc_job_array_request(job, request->table);
    if (!wanted.text.missing && request->missing && *request->missing)
        wanted.text.missing = request->missing;
    DC_TRY(dc_open_formula_table(job->team, table, wanted));
    DC_TRY(dc_choose_array_columns(job->team, table, 1, &wanted));
    dc_warn_of_hidden_columns(job->team, table, request->named, request->named_count);
    for (DC_EACH_OPEN(symbol, &mapping->map.graph)) {
        const int64_t column = dc_column_of(table, symbol, &job->team->error);
        if (column < 0)
            continue;
        add_operand(mapping, symbol, table, column);
        const char *unit = json_string_value(json_object_get(request->units, symbol->name));
        if (unit && dc_units_clash(unit, dc_unit_of(table, column).text))
            return dc_refuse(&job->team->error,
                             "%s has %s in %s, and the fit had it in %s; convert it", table->name,
                             dc_excerpt(symbol->name).text, dc_unit_of(table, column).text,
                             dc_excerpt(unit).text);
    }
    return job->team->error.status;
}

/* A table of one column is a vector, as it is for numpy.loadtxt. */
static dc_shape stored_shape(const dc_operand *operand) {
    const dc_array *array = operand->array;
    return operand->column >= 0 || (array->is_table && array->columns == 1)
               ? (dc_shape){1, {array->rows}}
               : array->shape;
}

/* Sets its shape and offsets, and returns the shape with any leading new axes too. */
static dc_shape apply_brackets(dc_operand *operand, const dc_symbol *symbol) {
    const dc_shape stored = stored_shape(operand);
    dc_shape whole = {symbol->axes};
    if (!symbol->axes)
        return operand->shape = stored;
    for (int axis = 0, old = 0; axis < symbol->axes; axis++) {
        whole.extent[axis] = symbol->new_axes >> axis & 1 ? 1 : stored.extent[old++];
        if (!old)
            continue;
        operand->offset[operand->shape.dimensions] = symbol->offset[axis];
        operand->shape.extent[operand->shape.dimensions++] = whole.extent[axis];
    }
    return whole;
}

/* NumPy's rule: the last axes are matched, and an extent of 1 stretches. */
static bool broadcast(dc_shape *result, const dc_shape *other) {
    dc_shape both = {(int)dc_max(result->dimensions, other->dimensions)};
    for (int back = 1; back <= both.dimensions; back++) {
        const int64_t a = back > result->dimensions ? 1 : result->extent[result->dimensions - back],
                      b = back > other->dimensions ? 1 : other->extent[other->dimensions - back];
        if (a != b && a != 1 && b != 1)
            return false;
        both.extent[both.dimensions - back] = a == 1 ? b : a;
    }
    *result = both;
    return true;
}

static dc_status shape_operand(dc_mapping *mapping, dc_operand *operand) {
    dc_formula_map *map = &mapping->map;
    const dc_symbol *symbol = &map->graph.symbols[operand->symbol];
    const dc_word name = dc_excerpt(symbol->name);
    const dc_shape stored = stored_shape(operand);
    const int offsets = symbol->axes - __builtin_popcount(symbol->new_axes);
    if (symbol->axes && offsets != stored.dimensions && operand->video)
        return dc_refuse_at(map->graph.error, symbol->text, symbol->place,
                            "%s is a video, so its brackets need %d offsets, not %d: of the frame, "
                            "the row%s",
                            name.text, stored.dimensions, offsets,
                            stored.dimensions == 3 ? " and the column"
                                                   : ", the column and the colour");
    if (symbol->axes && offsets != stored.dimensions)
        return dc_refuse_at(map->graph.error, symbol->text, symbol->place,
                            "%s has the shape %s, so its brackets need %d offsets, not %d",
                            name.text, dc_say_shape(&stored).text, stored.dimensions, offsets);
    const dc_shape own = apply_brackets(operand, symbol);
    const dc_shape_text shape = dc_say_shape(&own);
    if (!broadcast(&map->shape, &own))
        return dc_refuse_at(map->graph.error, symbol->text, symbol->place,
                            "%s has the shape %s, which does not broadcast with %s: their last "
                            "axes must be equal, or 1; a[:,None] adds an axis",
                            name.text, shape.text, dc_say_shape(&map->shape).text);
    const dc_array *array = operand->array;
    dc_captions *captions = &mapping->arrays.captions;
    if (operand->column >= 0 || !array->names || array->columns < 2 ||
        dc_job_has(mapping->arrays.job, &dc_opt_no_names))
        return DC_OK;
    if (captions->names && strcmp(captions->names, array->names) != 0)
        return dc_refuse(map->graph.error,
                         "%s names its columns otherwise than the table before it; pick them in "
                         "one order with --columns, or go by place with --no-names",
                         array->name);
    captions->names = array->names;
    return DC_OK;
}

/* What NumPy would accept, but its author may well not have meant. */
static dc_status check_meaning(dc_mapping *mapping, const dc_operand *operand) {
    const dc_formula_map *map = &mapping->map;
    const dc_symbol *symbol = &map->graph.symbols[operand->symbol];
    const dc_word name = dc_excerpt(symbol->name);
    bool also_plain = false, moves = symbol->new_axes;
    for (int i = 0; i < map->operand_count; i++) {
        const dc_symbol *other = &map->graph.symbols[map->operands[i].symbol];
        also_plain |= !other->axes && !strcmp(other->name, symbol->name);
    }
    for (int axis = 0; axis < symbol->axes; axis++)
        moves |= symbol->offset[axis] != 0;
    if (symbol->axes && !moves && also_plain)
        return dc_refuse_at(map->graph.error, symbol->text, symbol->place,
                            "this is %s itself: brackets hold offsets from each place, not "
                            "indices. Give a single value as NAME=NUMBER",
                            name.text);
    const int64_t *extent = map->shape.extent, length = operand->shape.extent[0];
    for (int axis = 0; axis + 1 < map->shape.dimensions; axis++)
        if (!symbol->axes && operand->shape.dimensions == 1 && length > 1 &&
            extent[axis] == length) {
            dc_team_say(mapping->arrays.job->team, DC_WARNING,
                        "%s fits several axes of %s, and runs along the last, as in NumPy; write "
                        "%s[None,:] for that, or %s[:,None] for the one before",
                        name.text, dc_say_shape(&map->shape).text, name.text, name.text);
            break;
        }
    return DC_OK;
}

static dc_status bind_indices(dc_mapping *mapping) {
    dc_formula_map *map = &mapping->map;
    for (DC_EACH_OPEN(symbol, &map->graph)) {
        const int64_t axis = dc_numbered(symbol->name, "i");
        if (axis < 0)
            continue;
        if (axis >= map->shape.dimensions)
            return dc_refuse_at(map->graph.error, symbol->text, symbol->place,
                                "the result has the shape %s, so it has no axis %" PRId64
                                "; --shape sets one",
                                dc_say_shape(&map->shape).text, axis);
        dc_bind_varying(&map->graph, symbol);
        add_operand(mapping, symbol, NULL, -1)->axis = (int)axis;
    }
    return map->graph.error->status;
}

static dc_status close_names(dc_mapping *mapping) {
    const dc_array *table = mapping->arrays.input;
    char advice[DC_MESSAGE_SIZE / 2] = "give it as NAME=FILE or NAME=NUMBER";
    if (table->part_count) {
        dc_append(advice, sizeof advice, "; ");
        dc_append_columns(advice, sizeof advice, table);
    }
    return dc_close_names(&mapping->map.graph, (dc_known_names){mapping->request.named,
                                                                mapping->request.named_count,
                                                                {table->names},
                                                                advice});
}

dc_status dc_mapping_bind(dc_mapping *mapping) {
    dc_formula_map *map = &mapping->map;
    const dc_map_request *request = &mapping->request;
    dc_team *team = mapping->arrays.job->team;
    dc_bind_named_numbers(&map->graph, team, request->named, request->named_count);
    DC_TRY(team->error.status);
    DC_TRY(open_arrays(mapping));
    if (request->table)
        DC_TRY(open_table(mapping));
    map->shape = request->shape;
    bool single = map->operand_count;
    for (int i = 0; i < map->operand_count; i++) {
        DC_TRY(shape_operand(mapping, &map->operands[i]));
        single &= map->operands[i].array->precision == DC_SINGLE;
    }
    if (request->table && !map->shape.dimensions)
        map->shape = (dc_shape){1, {mapping->arrays.input->rows}};
    map->precision = request->precision ? *request->precision : single ? DC_SINGLE : DC_DOUBLE;
    if (dc_shape_bytes(&map->shape, 1) > DC_MOST_VALUES)
        return dc_refuse(&team->error, "the result has the shape %s, and the limit is 2^50 values",
                         dc_say_shape(&map->shape).text);
    for (int i = 0; i < map->operand_count; i++)
        DC_TRY(check_meaning(mapping, &map->operands[i]));
    DC_TRY(bind_indices(mapping));
    return close_names(mapping);
}
