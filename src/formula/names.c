#include "formula/names.h"

#include "formula/scanner.h"
#include "io/text/tokens.h"

#include <strings.h>

dc_symbol *dc_next_open(const dc_graph *graph, dc_symbol *after) {
    for (dc_symbol *next = after ? after + 1 : graph->symbols;
         next < graph->symbols + graph->symbol_count; next++)
        if (next->open)
            return next;
    return NULL;
}

dc_status dc_open_names(dc_graph *graph, const dc_node *roots, int count) {
    DC_SCOPED_ARENA(arena);
    const bool *needed = dc_needed_nodes(graph, roots, count, &arena);
    for (int i = 0; needed && i < graph->symbol_count; i++)
        graph->symbols[i].open = needed[graph->symbols[i].node];
    return graph->error->status;
}

void dc_bind_varying(dc_graph *graph, dc_symbol *symbol) {
    if (symbol->axes)
        dc_refuse_at(graph->error, symbol->text, symbol->place,
                     "%s has no neighbours; only the arrays and columns of map do",
                     dc_excerpt(symbol->name).text);
    symbol->open = false;
    symbol->varies = true;
}

void dc_bind_number(dc_graph *graph, dc_symbol *symbol, double value) {
    dc_bind_varying(graph, symbol);
    symbol->varies = false;
    graph->numbers[dc_symbol_index(graph, symbol)] = value;
}

const dc_named *dc_find_named(const dc_named *list, int count, const char *name) {
    for (int i = 0; i < count; i++)
        if (dc_same_span(list[i].name, dc_span_of(name)))
            return &list[i];
    return NULL;
}

void dc_bind_named_numbers(dc_graph *graph, dc_team *team, const dc_named *list, int count) {
    for (const dc_named *named = list; named < list + count; named++) {
        double value;
        const bool is_number = dc_token_real(dc_span_of(named->value), '.', &value);
        bool used = false;
        for (DC_EACH_OPEN(symbol, graph)) {
            if (!dc_find_named(named, 1, symbol->name))
                continue;
            used = true;
            if (is_number)
                dc_bind_number(graph, symbol, value);
        }
        if (!used)
            dc_team_say(team, DC_WARNING, "the formula does not use %s=%s",
                        dc_say_excerpt(named->name.text, named->name.length).text,
                        dc_excerpt(named->value).text);
    }
}

int64_t dc_numbered(const char *name, const char *stem) {
    int64_t number;
    const size_t length = strlen(stem);
    return !strncmp(name, stem, length) && dc_parse_integer(name + length, &number) &&
                   !strcmp(name + length, dc_word_printf("%lld", (long long)number).text)
               ? number
               : -1;
}

static void offer(dc_guess *guess, dc_word *nearest, dc_span name) {
    const dc_word offered = dc_say_excerpt(name.text, name.length);
    /* Any short name is one edit from another. But V may stand for v, or for `V [mV]`. */
    const size_t length = strlen(guess->typed);
    if (!strncasecmp(guess->typed, offered.text, length) && strchr(" ([_", offered.text[length]))
        *guess = (dc_guess){guess->typed, offered.text, 0};
    else if (length > 2)
        dc_guess_offer(guess, offered.text);
    if (guess->best == offered.text)
        *nearest = offered;
    guess->best = guess->best ? nearest->text : NULL;
}

static dc_status refuse_unknown(const dc_graph *graph, const dc_symbol *symbol,
                                dc_known_names known) {
    dc_guess guess = {.typed = symbol->name};
    dc_word nearest = {""};
    for (int i = 0; i < known.named_count; i++)
        offer(&guess, &nearest, known.named[i].name);
    for (int i = 0; i < DC_COUNT(known.lists); i++)
        for (const char *name = known.lists[i]; name && *name; name = strchr(name, '\n') + 1)
            offer(&guess, &nearest, (dc_span){name, (int64_t)strcspn(name, "\n")});
    for (const dc_definition *defined = graph->definitions; defined; defined = defined->earlier)
        if (strcmp(defined->name, symbol->name) != 0)
            offer(&guess, &nearest, dc_span_of(defined->name));
    offer(&guess, &nearest, dc_span_of("pi"));
    return dc_refuse_at(graph->error, symbol->text, symbol->place, "unknown name '%s'; %s%s%s%s",
                        dc_excerpt(symbol->name).text, guess.best ? "did you mean " : "",
                        nearest.text, guess.best ? "? Or else " : "", known.advice);
}

dc_status dc_close_names(dc_graph *graph, dc_known_names known) {
    for (DC_EACH_OPEN(symbol, graph))
        if (!strcmp(symbol->name, "pi"))
            dc_bind_number(graph, symbol, M_PI);
        else if (!strcmp(symbol->name, "inf"))
            dc_bind_number(graph, symbol, INFINITY);
        else if (!strcmp(symbol->name, "nan"))
            dc_bind_number(graph, symbol, NAN);
        else
            return refuse_unknown(graph, symbol, known);
    return graph->error->status;
}

dc_status dc_check_syntax(const char *formula, dc_error *error) {
    DC_SCOPED_ARENA(arena);
    dc_graph graph;
    DC_TRY(dc_graph_create(&graph, &arena, error));
    return dc_parse_formula(&graph, formula, &(dc_statement){0});
}
