/* libFuzzer's entry point for the parser of formulas. What it accepts is differentiated and run. */
#include "host/formula/formula.h"
#include "formula/derivative.h"
#include "formula/names.h"
#include "formula/program.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void run(dc_graph *graph, dc_node root) {
    const dc_node results[] = {root, dc_derivative(graph, root, graph->symbols->node)};
    static const double column[3] = {0.5, -2, 7};
    const double *columns[DC_MOST_SYMBOLS];
    for (int i = 0; i < graph->symbol_count; i++) {
        graph->symbols[i].varies = i % 2;
        graph->numbers[i] = i + 0.25;
        columns[i] = column;
    }
    double values[2][DC_COUNT(column)];
    dc_program program;
    if (!dc_program_of(graph, results, DC_COUNT(results), &program))
        dc_host_interpreter(DC_ISA_PORTABLE)(&program, DC_COUNT(column), columns, graph->numbers,
                                             (double *const[]){values[0], values[1]});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    DC_SCOPED_ARENA(arena);
    dc_error error = {0};
    dc_graph graph;
    dc_statement statement;
    const char *text =
        dc_arena_format(&arena, &error, "%.*s", (int)size, size ? (const char *)data : "");
    if (!dc_graph_create(&graph, &arena, &error) && !dc_parse_formula(&graph, text, &statement)) {
        run(&graph, statement.right);
        if (!dc_open_names(&graph, &statement.right, 1))
            dc_close_names(&graph, (dc_known_names){.lists = {"x\ny\n"}, .advice = ""});
    }
    if (error.status && error.status != DC_REFUSED)
        abort();
    return 0;
}
