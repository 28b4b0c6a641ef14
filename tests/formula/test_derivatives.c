#include "base/words.h"
#include "formula/derivative.h"
#include "formula/functions.h"
#include "formula/parse.h"
#include "support/check.h"

#include <stdlib.h>

static double value_at(const dc_graph *graph, dc_node node, double x) {
    double *values = malloc((size_t)graph->count * sizeof *values);
    dc_evaluate_plainly(graph, graph->count, &x, values);
    const double value = values[node];
    free(values);
    return value;
}

/* A difference of fourth order. */
static double slope_near(const dc_graph *graph, dc_node node, double x) {
    const double h = 1e-4;
    return (8 * (value_at(graph, node, x + h) - value_at(graph, node, x - h)) -
            (value_at(graph, node, x + 2 * h) - value_at(graph, node, x - 2 * h))) /
           (12 * h);
}

/* Returns at how many points the formula has a value. */
static int compare_two_derivatives(const char *formula) {
    static const double points[] = {-2.31, -0.43, 0.27, 0.81, 1.62, 19.3};
    DC_SCOPED_ARENA(arena);
    dc_error error = {0};
    dc_graph graph;
    dc_statement statement;
    assert_false(dc_graph_create(&graph, &arena, &error));
    assert_false(dc_parse_formula(&graph, formula, &statement));
    const dc_node x = graph.symbols->node, first = dc_derivative(&graph, statement.right, x);
    const dc_node nodes[] = {statement.right, first, dc_derivative(&graph, first, x)};
    int compared = 0;
    for (int i = 0; i < DC_COUNT(points); i++) {
        if (!isfinite(value_at(&graph, statement.right, points[i])))
            continue;
        compared++;
        for (int order = 1; order <= 2; order++) {
            const double exact = value_at(&graph, nodes[order], points[i]),
                         near = slope_near(&graph, nodes[order - 1], points[i]),
                         size = fabs(near) + fabs(value_at(&graph, nodes[order - 1], points[i]));
            if (!(fabs(exact - near) <= 1e-7 * size + 1e-11))
                fail_msg("%s at %g, order %d: %g, not %g", formula, points[i], order, exact, near);
        }
    }
    return compared;
}

static void every_function_agrees_with_differences(void **state) {
    static const char *const operands[] = {"", "0.9*x", "0.9*x, 0.3 + x*x/7", "x - 1, x/3, x*x"};
    for (const dc_function *function = dc_functions; function->names; function++) {
        const int count =
            function->rule ? function->operands : dc_operand_count(function->operation);
        const dc_word formula = dc_word_printf("%.*s(%s)", (int)strcspn(function->names, " "),
                                               function->names, operands[count]);
        assert_true(*formula.text == '_' || compare_two_derivatives(formula.text) >= 2);
    }
}

static void operators_and_shared_parts_agree_with_differences(void **state) {
    static const char *const formulas[] = {"x*x*x - 2/x",
                                           "(x + 3)^x",
                                           "x^7 + x^-3",
                                           "abs(x)^2.5 + abs(x)^0.3",
                                           "-x % 0.76",
                                           "r = sin(x); s = r*r; s/(1 + s) - r",
                                           "where(x > 0, sqrt(x), -x^2)",
                                           "(x > 0)*x + (x < 1 & x > 0)"};
    for (int i = 0; i < DC_COUNT(formulas); i++)
        assert_int_equal(compare_two_derivatives(formulas[i]), 6);
}

static void a_factor_of_zero_beats_an_infinite_slope(void **state) {
    static const char *const formulas[] = {"sqrt(0*x)", "(0*x)^0.3", "(0*x)^x",
                                           "1/(1 + exp(999*x))"};
    for (int i = 0; i < DC_COUNT(formulas); i++) {
        DC_SCOPED_ARENA(arena);
        dc_error error = {0};
        dc_graph graph;
        dc_statement statement;
        assert_false(dc_graph_create(&graph, &arena, &error));
        assert_false(dc_parse_formula(&graph, formulas[i], &statement));
        const dc_node slope = dc_derivative(&graph, statement.right, graph.symbols->node);
        assert_true(value_at(&graph, slope, 0.8) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_function_agrees_with_differences),
        cmocka_unit_test(operators_and_shared_parts_agree_with_differences),
        cmocka_unit_test(a_factor_of_zero_beats_an_infinite_slope)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
