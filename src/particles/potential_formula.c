#include "particles/potential_formula.h"

#include "device/staging.h"
#include "formula/derivative.h"
#include "formula/kinks.h"
#include "formula/names.h"
#include "formula/program.h"

enum { TIME = 3, VELOCITY = 4, JERK = 4 };

/* No name of a formula can hold a backtick, so the velocities are ours alone. */
static const char *const variables[DC_POTENTIAL_SYMBOLS] = {"x", "y", "z", "t", "`x", "`y", "`z"};

static dc_status bind_names(dc_graph *graph, dc_node potential, double G, bool *changes) {
    DC_TRY(dc_open_names(graph, &potential, 1));
    *changes = graph->symbols[TIME].open;
    for (DC_EACH_OPEN(symbol, graph))
        if (dc_symbol_index(graph, symbol) < DC_POTENTIAL_SYMBOLS || !strcmp(symbol->name, "G"))
            dc_bind_number(graph, symbol, G);
    return dc_close_names(graph, (dc_known_names){.lists = {"x\ny\nz\nt\nr\nR\nG\n"},
                                                  "a potential has x, y, z, t, r, R and G; define "
                                                  "others first, as in a=2; -G/(r + a)"});
}

dc_status dc_potential_parse(const char *formula, double G, dc_external *external, dc_arena *arena,
                             dc_error *error) {
    dc_graph graph;
    dc_statement statement;
    dc_node variable[DC_POTENTIAL_SYMBOLS], results[DC_POTENTIAL_RESULTS];
    DC_TRY(dc_graph_create(&graph, arena, error));
    for (int i = 0; i < DC_POTENTIAL_SYMBOLS; i++)
        variable[i] = dc_symbol_node(&graph, (dc_symbol){variables[i], .text = formula});
    dc_parse_formula(&graph, "R = sqrt(x*x + y*y); r = sqrt(x*x + y*y + z*z); r", &statement);
    DC_TRY(dc_parse_formula(&graph, formula, &statement));
    DC_TRY(bind_names(&graph, *results = statement.right, G, &external->changes));
    external->has_kink = dc_has_kink((dc_function_of){&graph, *results, variable, TIME + 1});
    /* The jerk is minus the gradient of the potential's rate of change along the path. */
    dc_node rate = dc_derivative(&graph, *results, variable[TIME]);
    for (int axis = 0; axis < 3; axis++) {
        const dc_node slope = dc_derivative(&graph, *results, variable[axis]);
        results[1 + axis] = DC_APPLY(&graph, NEGATE, slope);
        rate = DC_RULE(&graph, "a + b*c", rate, slope, variable[VELOCITY + axis]);
    }
    for (int axis = 0; axis < 3; axis++)
        results[JERK + axis] =
            DC_APPLY(&graph, NEGATE, dc_derivative(&graph, rate, variable[axis]));
    DC_TRY(dc_item_program_of(&graph, results, JERK, DC_POTENTIAL_SYMBOLS, &external->force));
    return dc_item_program_of(&graph, results, DC_POTENTIAL_RESULTS, DC_POTENTIAL_SYMBOLS,
                              &external->jerk);
}

void dc_potential_upload(dc_external *external, dc_device *device) {
    dc_item_program *programs[] = {&external->force, &external->jerk};
    for (int i = 0; i < DC_COUNT(programs) && programs[i]->count; i++)
        programs[i]->on_device = dc_copy_to_card(
            device, programs[i]->on_host, programs[i]->count * (int64_t)sizeof(dc_instruction));
}
