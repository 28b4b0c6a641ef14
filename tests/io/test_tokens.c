#include "base/words.h"
#include "io/random.h"
#include "io/text/tokens.h"
#include "support/check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static dc_span span(const char *text) {
    return (dc_span){text, (int64_t)strlen(text)};
}

static void reads_as(const char *text, char decimal, double expected) {
    double value;
    assert_true(dc_token_real(span(text), decimal, &value));
    assert_memory_equal(&value, &expected, sizeof value);
}

static void agrees_with_strtod(void **state) {
    dc_random random = {.seed = 1};
    for (int i = 0; i < 300000; i++) {
        double value = dc_random_normal(&random) *
                       pow(10, (i % 7 ? 30 : 600) * (dc_random_uniform(&random) - 0.5));
        /* Half way between two doubles is where a second rounding would show. */
        long double tie = ((long double)value + nextafter(value, INFINITY)) / 2;
        char text[64];
        snprintf(text, sizeof text, "%.*Lg", 1 + i % 22, tie);
        reads_as(text, '.', strtod(text, NULL));
        reads_as(dc_say_real(value).text, '.', value);
    }
}

static void takes_the_usual_spellings(void **state) {
    reads_as("1.5D+02", '.', 150);
    reads_as("-.25", '.', -0.25);
    reads_as("+3.", '.', 3);
    reads_as("-0", '.', -0.0);
    reads_as("1,5e-1", ',', 0.15);
    reads_as("\xe2\x88\x92"
             "2",
             '.', -2);
    reads_as("-Infinity", '.', -INFINITY);
    reads_as("1e99999999999999999999", '.', INFINITY);
    const char *wrong[] = {"",      "-",    ".",       "e5",    "1e",      "1e+",    "0x10",
                           "1.2.3", "1,5",  "1 2",     "--1",   "1f",      "+-1",    "++1",
                           "1D",    "D+05", "1e5D+05", "1D+0x", "infD+05", "nan(1)", "infinit"};
    for (int i = 0; i < DC_COUNT(wrong); i++)
        assert_false(dc_token_real(span(wrong[i]), '.', &(double){0}));
}

static void ids_keep_all_their_bits(void **state) {
    uint64_t id;
    assert_true(dc_token_unsigned(span("18446744073709551615"), '.', &id) && id == UINT64_MAX);
    assert_true(dc_token_unsigned(span("1.200e+01"), '.', &id) && id == 12);
    assert_false(dc_token_unsigned(span("18446744073709551616"), '.', &id));
    assert_false(dc_token_unsigned(span("1.5"), '.', &id));
    assert_false(dc_token_unsigned(span("-1"), '.', &id));
}

static void splits_into(const char *line, char delimiter, const char *expected) {
    char joined[128] = "";
    dc_tokens tokens = dc_tokens_of(span(line), delimiter);
    for (dc_span token; dc_tokens_next(&tokens, &token);)
        dc_append(joined, sizeof joined, "<%.*s>", (int)token.length, token.text);
    assert_string_equal(joined, expected);
}

static void splits_lines(void **state) {
    splits_into(" 1 ,\"a,b\",,\"\" , \"say \"\"x\"\"\"", ',', "<1><a,b><><><say \"\"x\"\">");
    splits_into("  1 \t2  \"a b\" # note", ' ', "<1><2><a b>");
    splits_into("1\t\t3\t", '\t', "<1><><3><>");
    splits_into("1;2 # note; more", ';', "<1><2>");
    splits_into("1 #N/A 3", ' ', "<1><#N/A><3>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_strtod), cmocka_unit_test(takes_the_usual_spellings),
        cmocka_unit_test(ids_keep_all_their_bits), cmocka_unit_test(splits_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
