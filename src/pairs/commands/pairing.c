#include "pairs/commands/pairing.h"

#include "formula/scanner.h"

#include <inttypes.h>

static void add_name(dc_pairs *pairs, dc_symbol *symbol, dc_pair_source source, int64_t field) {
    if (source == DC_PAIR_X_FIELD || source == DC_PAIR_X_ROW)
        dc_bind_number(&pairs->graph, symbol, 0);
    else
        dc_bind_varying(&pairs->graph, symbol);
    pairs->graph.places[dc_symbol_index(&pairs->graph, symbol)] =
        (int)(source + DC_PAIR_SOURCES * field);
}

static void add_vector(dc_pairing *pairing, dc_symbol *symbol, dc_pair_vector vector) {
    dc_pairs *pairs = &pairing->pairs;
    pairing->vectors[pairs->y.fields - pairing->arrays.input[1].columns] = vector;
    add_name(pairs, symbol, DC_PAIR_Y_FIELD, pairs->y.fields++);
}

static bool has_column_list(const dc_job *job) {
    return dc_job_first_given(job, DC_OPTIONS(&dc_opt_columns, &dc_opt_exclude_columns));
}

static dc_array_request whole_request(const dc_job *job, const char *name, int64_t index) {
    dc_array_request request = dc_job_array_request(job, name);
    request.seed += (uint64_t)index << 56; /* generated inputs must differ */
    request.columns = request.excluded_columns = NULL;
    return request;
}

static dc_status open_tables(dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    dc_array *tables = pairing->arrays.input;
    for (int i = 0; i < 2; i++) {
        dc_array_request request = dc_job_array_request(job, job->invocation->input[i]);
        request.seed = whole_request(job, NULL, i).seed;
        DC_TRY(dc_open_formula_table(job->team, &tables[i], request));
    }
    DC_TRY(dc_job_apply_table_options(job, tables, 2));
    if (has_column_list(job))
        DC_TRY(dc_open_formula_table(job->team, &pairing->whole_y,
                                     whole_request(job, tables[1].name, 1)));
    for (const dc_array *table = tables; table < tables + 2; table++)
        if (!table->rows || !table->columns)
            return dc_refuse(&job->team->error, "%s has the shape %s, so there are no pairs",
                             table->name, dc_say_shape(&table->shape).text);
    dc_pairs *pairs = &pairing->pairs;
    pairs->x_rows = tables[0].rows;
    pairs->y_rows = tables[1].rows;
    pairs->x.fields = tables[0].columns;
    pairs->y.fields = tables[1].columns;
    return DC_OK;
}

static dc_status bind_named_vectors(dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    const dc_invocation *line = job->invocation;
    for (DC_EACH_OPEN(symbol, &pairing->pairs.graph)) {
        const dc_named *named = dc_find_named(line->named_values, line->named_count, symbol->name);
        if (!named)
            continue;
        const int64_t index = named - line->named_values;
        dc_array *vector = &pairing->named[index];
        if (!vector->part_count)
            DC_TRY(dc_open_formula_table(job->team, vector,
                                         whole_request(job, named->value, 2 + index)));
        if (vector->rows != pairing->pairs.y_rows || vector->columns != 1)
            return dc_refuse(&job->team->error,
                             "%s has the shape %s, and needs one value for each of the %" PRId64
                             " rows of %s",
                             vector->name, dc_say_shape(&vector->shape).text, pairing->pairs.y_rows,
                             line->input[1]);
        add_vector(pairing, symbol, (dc_pair_vector){vector});
        DC_TRY(job->team->error.status);
    }
    return DC_OK;
}

static dc_status check_coordinates(dc_team *team, const dc_array *x, const dc_array *y) {
    dc_error *error = &team->error;
    if (x->columns != y->columns)
        return dc_refuse(error,
                         "%s has %" PRId64 " columns and %s has %" PRId64
                         ", so their rows have no distance or product; name the coordinates with "
                         "--columns",
                         x->name, x->columns, y->name, y->columns);
    if (dc_names_clash(x->names, y->names))
        return dc_refuse(error,
                         "%s and %s name their columns differently; name the coordinates with "
                         "--columns, or go by place with --no-names",
                         x->name, y->name);
    for (int64_t k = 0; x->units && y->units && k < x->columns; k++)
        if (dc_units_clash(dc_unit_of(x, k).text, dc_unit_of(y, k).text))
            return dc_refuse(error,
                             "column %s is in %s in %s, and in %s in %s; convert one of them",
                             dc_say_column(y->names, k).text, dc_unit_of(x, k).text, x->name,
                             dc_unit_of(y, k).text, y->name);
    if (y->names) {
        char list[DC_MESSAGE_SIZE / 2] = "";
        dc_append_columns(list, sizeof list, y);
        dc_team_say(team, DC_NOTE, "as coordinates, %s", list);
    }
    return DC_OK;
}

/* Returns whether the formula takes a distance or a product. */
static bool bind_own_names(dc_pairing *pairing) {
    dc_pairs *pairs = &pairing->pairs;
    bool measures = false;
    for (DC_EACH_OPEN(symbol, &pairs->graph)) {
        const char *name = symbol->name;
        const bool of_y = *name == 'y';
        const int64_t column = dc_numbered(name, of_y ? "y" : "x");
        const dc_array *table = &pairing->arrays.input[of_y];
        const bool by_name = table->names && !dc_job_has(pairing->arrays.job, &dc_opt_no_names);
        const int64_t namesake =
            column >= 0 && by_name ? dc_column_of(table, symbol, &(dc_error){0}) : -1;
        if (column >= table->columns)
            dc_refuse_at(pairs->graph.error, symbol->text, symbol->place,
                         "%s has %" PRId64 " columns, and the first is %c0", table->name,
                         table->columns, *name);
        else if (namesake >= 0 && namesake != column)
            dc_refuse_at(pairs->graph.error, symbol->text, symbol->place,
                         "this is column %" PRId64 " by its number, and column %" PRId64
                         " by the names in %s; add --no-names to go by the number",
                         column, namesake, table->name);
        else if (column >= 0)
            add_name(pairs, symbol, of_y ? DC_PAIR_Y_FIELD : DC_PAIR_X_FIELD, column);
        else if (!strcmp(name, "i") || !strcmp(name, "j"))
            add_name(pairs, symbol, *name == 'i' ? DC_PAIR_X_ROW : DC_PAIR_Y_ROW, 0);
        else if (!strcmp(name, "d2") || !strcmp(name, "dot"))
            add_name(pairs, symbol, name[1] == '2' ? DC_PAIR_SQUARED_DISTANCE : DC_PAIR_PRODUCT, 0);
        measures |= !strcmp(name, "d2") || !strcmp(name, "dot");
    }
    return measures;
}

/* Y with all its columns of numbers. */
static const dc_array *whole_y(const dc_pairing *pairing) {
    return pairing->whole_y.part_count ? &pairing->whole_y : &pairing->arrays.input[1];
}

/* A column of Y may be called what a pair's own value is. */
static dc_status check_own_names(const dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    const dc_invocation *line = job->invocation;
    const dc_array *y = whole_y(pairing);
    dc_error *error = &job->team->error;
    static const char *const own[] = {"d", "d2", "dot", "i", "j"};
    for (int k = 0; k < DC_COUNT(own) && y->names && !dc_job_has(job, &dc_opt_no_names); k++) {
        if (!dc_has_column(y, own[k]) ||
            dc_find_named(line->named_values, line->named_count, own[k]))
            continue;
        dc_token token = dc_scan(line->formula, 0, error);
        while (token.kind != DC_TOKEN_END && !dc_same_span(token.span, dc_span_of(own[k])))
            token = dc_scan(line->formula, token.end, error);
        if (token.kind != DC_TOKEN_END)
            return dc_refuse_at(error, line->formula, token.place,
                                "%s is a pair's own, and also a column of %s; rename the column, "
                                "or add --no-names to mean the pair's",
                                own[k], y->name);
    }
    return DC_OK;
}

/* Any other name may be a column of Y, such as a charge beside the coordinates. */
static dc_status bind_columns_of_y(dc_pairing *pairing, bool measures) {
    dc_job *job = pairing->arrays.job;
    dc_error *error = &job->team->error;
    const dc_array *y = whole_y(pairing);
    for (DC_EACH_OPEN(symbol, &pairing->pairs.graph)) {
        const int64_t column = dc_column_of(y, symbol, error);
        if (column >= 0 && measures && !has_column_list(job))
            dc_refuse_at(error, symbol->text, symbol->place,
                         "this column of %s would also count as a coordinate; name the "
                         "coordinates with --columns",
                         y->name);
        if (column >= 0)
            add_vector(pairing, symbol, (dc_pair_vector){y, column});
        DC_TRY(error->status);
    }
    return DC_OK;
}

/* d is the root of d2, unless the line gives it another meaning. */
static dc_status parse(dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    const dc_invocation *line = job->invocation;
    dc_pairs *pairs = &pairing->pairs;
    dc_graph *graph = &pairs->graph;
    DC_TRY(dc_graph_create(graph, &job->arena, &job->team->error));
    if (!dc_find_named(line->named_values, line->named_count, "d") &&
        !dc_find_named(line->named_values, line->named_count, "d2"))
        dc_parse_formula(graph, "d = sqrt(d2); d", &pairing->statement);
    DC_TRY(dc_parse_formula(graph, line->formula, &pairing->statement));
    pairs->root = pairing->statement.right;
    pairing->vectors =
        dc_arena_alloc(&job->arena, graph->symbol_count, sizeof *pairing->vectors, graph->error);
    pairing->named = dc_arena_alloc(&job->arena, line->named_count, sizeof(dc_array), graph->error);
    DC_TRY(dc_open_names(graph, &pairs->root, 1));
    dc_bind_named_numbers(graph, job->team, line->named_values, line->named_count);
    return graph->error->status;
}

dc_status dc_pairing_open(dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    const dc_invocation *line = job->invocation;
    parse(pairing);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(open_tables(pairing));
    DC_TRY(check_own_names(pairing));
    DC_TRY(bind_named_vectors(pairing));
    const bool measures = bind_own_names(pairing);
    DC_TRY(job->team->error.status);
    DC_TRY(bind_columns_of_y(pairing, measures));
    dc_array x = pairing->arrays.input[0];
    const dc_array *y = &pairing->arrays.input[1];
    DC_TRY(dc_close_names(
        &pairing->pairs.graph,
        (dc_known_names){line->named_values,
                         line->named_count,
                         {"d2\ndot\n", whole_y(pairing)->names},
                         "give it as NAME=FILE or NAME=NUMBER; a pair has d, d2, dot, i, j, x0, "
                         "y0 and so on"}));
    x.names = dc_job_has(job, &dc_opt_no_names) ? NULL : x.names;
    return measures ? check_coordinates(job->team, &x, y) : DC_OK;
}

static dc_status read_fields(dc_team *team, const dc_row_tiles *tiles, int64_t field,
                             const dc_array *table, const int64_t *columns, int64_t count) {
    dc_row_tiles_read(tiles, field, table, columns, count, &team->error);
    dc_row_tiles_check(tiles, field, table, columns, count, NULL, &team->error);
    return dc_team_agree(team);
}

dc_status dc_pairing_read(dc_pairing *pairing) {
    dc_job *job = pairing->arrays.job;
    dc_team *team = job->team;
    dc_pairs *pairs = &pairing->pairs;
    const dc_array *x = &pairing->arrays.input[0], *y = &pairing->arrays.input[1];
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    DC_TRY(dc_array_prepare(team, &pairing->whole_y));
    for (int i = 0; i < job->invocation->named_count; i++)
        DC_TRY(dc_array_prepare(team, &pairing->named[i]));
    pairs->x.own = dc_split(pairs->x_rows, team->size, team->rank);
    pairs->y.own = dc_pairs_share(pairs, team->size, team->rank);
    dc_row_tiles *both[] = {&pairs->x, &pairs->y};
    for (int i = 0; i < DC_COUNT(both); i++)
        both[i]->values = dc_arena_alloc(
            &job->arena, dc_row_tiles_bytes(both[i]->own.count, both[i]->fields), 1, &team->error);
    DC_TRY(read_fields(team, &pairs->x, 0, x, NULL, x->columns));
    DC_TRY(read_fields(team, &pairs->y, 0, y, NULL, y->columns));
    for (int64_t field = y->columns; field < pairs->y.fields; field++) {
        const dc_pair_vector *vector = &pairing->vectors[field - y->columns];
        DC_TRY(read_fields(team, &pairs->y, field, vector->array, &vector->column, 1));
    }
    return DC_OK;
}
