#include "md/formula_potential.h"

#include "formula/derivative.h"
#include "formula/names.h"
#include "formula/program.h"

dc_status dc_pair_formula_parse(dc_pair_formula *formula, const char *text, dc_arena *arena,
                                dc_item_program *program, dc_error *error) {
    dc_graph *graph = &formula->graph;
    dc_statement statement;
    DC_TRY(dc_graph_create(graph, arena, error));
    const dc_node r = dc_symbol_node(graph, (dc_symbol){"r", .text = text});
    DC_TRY(dc_parse_formula(graph, text, &statement));
    DC_TRY(dc_open_names(graph, &statement.right, 1));
    /* An item's program wants its variables bound as numbers. */
    dc_bind_number(graph, &graph->symbols[0], 0);
    DC_TRY(dc_close_names(
        graph, (dc_known_names){.lists = {"r\n"},
                                .advice = "a pair potential is a formula of r; define other names "
                                          "first, as in 'formula:a=2; exp(-a*r)'"}));
    const dc_node results[] = {statement.right, dc_derivative(graph, statement.right, r)};
    formula->pull = DC_RULE(graph, "-a/b", results[1], r);
    return dc_item_program_of(graph, results, DC_COUNT(results), 1, program);
}

dc_status dc_pair_formula_prepare(dc_pair_formula *formula, dc_job *job, double pairs,
                                  bool single) {
    dc_bind_varying(&formula->graph, &formula->graph.symbols[0]);
    formula->graph.places[0] = 0;
    dc_evaluator_create(&formula->evaluator, job, &formula->graph, &formula->pull, 1);
    const dc_card_frame frame = {"kernels/md/formula_force.cuh", "",
                                 single ? DC_QUICK_SINGLE : DC_QUICK_DOUBLE};
    return dc_evaluator_speed_up(&formula->evaluator, job, pairs, &frame);
}
