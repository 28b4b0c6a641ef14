/* The rows that a fit uses. */
#include "fit/commands/fitting.h"
#include "fit/passes.h"

#include <inttypes.h>

static dc_status close_names(dc_fitting *fitting) {
    dc_fit *fit = &fitting->fit;
    const dc_array *table = fitting->arrays.input;
    char columns[DC_MESSAGE_SIZE / 2] = "", advice[DC_MESSAGE_SIZE / 2] = "";
    dc_append_columns(columns, sizeof columns, table);
    const dc_symbol *unknown = dc_next_open(&fit->graph, NULL);
    dc_append(advice, sizeof advice, "%s; %s",
              unknown && fit->is_model && unknown->node == fitting->statement.left
                  ? "name a column there, or no left side at all for a loss"
                  : "add it to --start",
              columns);
    DC_TRY(dc_close_names(
        &fit->graph, (dc_known_names){fitting->parameters, fit->size, {table->names}, advice}));
    for (int k = 0; k < fit->size; k++)
        if (!fit->parameter[k])
            return dc_refuse(
                fit->graph.error, "--start gives %s, which the formula does not use",
                dc_say_excerpt(fitting->parameters[k].name.text, fitting->parameters[k].name.length)
                    .text);
    if (!fit->rows.fields)
        return dc_refuse(fit->graph.error, "the formula uses no column; %s", columns);
    return DC_OK;
}

static dc_status check_row_count(const dc_fitting *fitting) {
    const dc_fit *fit = &fitting->fit;
    if (fit->row_count >= (fit->is_model ? fit->size : 1))
        return DC_OK;
    return dc_refuse(fit->graph.error, "%s has %" PRId64 " rows to use, too few for %d parameter%s",
                     fitting->arrays.input->name, fit->row_count, fit->size,
                     fit->size > 1 ? "s" : "");
}

dc_status dc_fitting_open(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    dc_team *team = job->team;
    dc_fit *fit = &fitting->fit;
    dc_array *table = fitting->arrays.input;
    const dc_invocation *line = job->invocation;
    fit->fields =
        dc_arena_alloc(&job->arena, fit->graph.symbol_count, sizeof *fit->fields, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_open_formula_table(team, table, dc_job_array_request(job, line->input[0])));
    DC_TRY(dc_job_apply_table_options(job, table, 1));
    if (!table->names &&
        dc_job_first_given(job, DC_OPTIONS(&dc_opt_columns, &dc_opt_exclude_columns)))
        return dc_refuse(
            &team->error,
            "a list of columns would give c0, c1 and so on other meanings than project "
            "does; leave it out, as only the formula's columns of %s are read",
            table->name);
    dc_warn_of_hidden_columns(team, table, fitting->parameters, fit->size);
    dc_warn_of_hidden_columns(team, table, line->named_values, line->named_count);
    for (DC_EACH_OPEN(symbol, &fit->graph)) {
        const int64_t column = dc_column_of(table, symbol, &team->error);
        if (column < 0)
            continue;
        dc_bind_varying(&fit->graph, symbol);
        fit->fields[fit->rows.fields++] =
            (dc_fit_field){dc_symbol_index(&fit->graph, symbol), column};
    }
    DC_TRY(close_names(fitting));
    fit->row_count = table->rows;
    return check_row_count(fitting);
}

static dc_status check_sigma(dc_fitting *fitting) {
    const dc_fit *fit = &fitting->fit;
    dc_error *error = fit->graph.error;
    dc_evaluator sigma;
    DC_TRY(dc_evaluator_create(&sigma, fit->job, &fit->graph, &fitting->sigma, 1));
    const double *columns[DC_MOST_SYMBOLS];
    double tile[DC_TILE_ROWS], *results = tile;
    for (int64_t first = 0; first < fit->rows.own.count; first += DC_TILE_ROWS) {
        const int64_t count = dc_fit_tile(fit, first, columns);
        dc_formula_run(&sigma.code, count, columns, fit->graph.numbers, &results);
        for (int64_t i = 0; i < count; i++)
            if (!(tile[i] > 0 && isfinite(tile[i])))
                return dc_refuse(error,
                                 "--sigma is %s for the row with %s, and a standard error must be "
                                 "finite and above 0",
                                 dc_say_real(tile[i]).text, dc_say_row(fit, first + i).text);
    }
    return DC_OK;
}

dc_status dc_fitting_read_rows(dc_fitting *fitting) {
    dc_job *job = fitting->arrays.job;
    dc_team *team = job->team;
    dc_fit *fit = &fitting->fit;
    dc_row_tiles *rows = &fit->rows;
    const dc_array *table = fitting->arrays.input;
    int64_t columns[DC_MOST_SYMBOLS];
    for (int field = 0; field < rows->fields; field++)
        columns[field] = fit->fields[field].column;
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    rows->own = dc_split(table->rows, team->size, team->rank);
    rows->values = dc_arena_alloc(&job->arena, dc_row_tiles_bytes(rows->own.count, rows->fields), 1,
                                  &team->error);
    const bool drops = dc_job_has(job, &dc_opt_drop_missing);
    if (!dc_row_tiles_read(rows, 0, table, columns, rows->fields, &team->error) && drops)
        dc_row_tiles_drop(rows);
    dc_row_tiles_check(rows, 0, table, columns, rows->fields, "--drop-missing leaves such rows out",
                       &team->error);
    if (fit->has_sigma && !team->error.status)
        check_sigma(fitting);
    DC_TRY(dc_team_agree(team));
    fit->row_count = dc_team_allreduce_integer(team, DC_SUM, rows->own.count);
    if (drops)
        dc_report_dropped_rows(job, table, table->rows - fit->row_count);
    return check_row_count(fitting);
}
