#include "study/scale/recipe.h"

#include "base/words.h"
#include "cosmology/commands/lcdm.h"
#include "io/arrays/part.h"
#include "io/atoms/atoms.h"
#include "io/particles/generate.h"
#include "io/text/tokens.h"

#include <math.h>
#include <string.h>

dc_status dc_recipe_find(const dc_invocation *invocation, dc_recipe *recipe, dc_error *error) {
    *recipe = invocation->command->scaling;
    if (recipe->adapt)
        recipe->adapt(recipe, invocation);
    if (recipe->power)
        return DC_OK;
    char known[DC_MESSAGE_SIZE] = "";
    for (const dc_command *const *command = dc_commands; *command; command++)
        if ((*command)->scaling.power)
            dc_append_item(known, sizeof known, (*command)->name);
    return dc_refuse(error, "scale cannot study %s; it takes %s", invocation->command->name, known);
}

static dc_status grow(const dc_recipe *recipe, const char *command, const char *input,
                      double factor, char *grown, size_t size, dc_error *error) {
    const char *sizes = strchr(input, ':') + 1, *suffix = sizes + strcspn(sizes, ":");
    dc_tokens tokens = dc_tokens_of((dc_span){sizes, suffix - sizes}, 'x');
    dc_append(grown, size, "%.*s", (int)(sizes - input), input);
    int count = 0;
    for (dc_span token; dc_tokens_next(&tokens, &token); count++) {
        uint64_t extent;
        if (!dc_token_unsigned(token, '.', &extent))
            return dc_refuse(error, "%s: give whole numbers as its sizes", input);
        const bool stays = count && (recipe->power == 1 || recipe->rows_only);
        const double growth = stays ? 1 : pow(factor, 1.0 / recipe->power);
        dc_append(grown, size, "%s%.0f", count ? "x" : "", (double)extent * growth);
    }
    dc_append(grown, size, "%s", suffix);
    if (recipe->sizes && count != recipe->sizes)
        return dc_refuse(error, "--weak needs %d size%s in each input of %s, and %s has %d",
                         recipe->sizes, recipe->sizes > 1 ? "s" : "", command, input, count);
    return DC_OK;
}

/* A number stays as it is. */
static dc_status grow_input(const dc_recipe *recipe, const char *command, const char **input,
                            double factor, dc_arena *arena, dc_error *error) {
    if (!*input || dc_token_real(dc_span_of(*input), '.', &(double){0}))
        return DC_OK;
    if (!dc_is_generator(*input) && !dc_is_array_generator(*input) && !dc_is_lattice(*input))
        return dc_refuse(error,
                         "--weak cannot grow %s; give a generated input such as plummer:100000 "
                         "or random:4000x4000, or leave out --weak",
                         *input);
    char grown[1024] = "";
    DC_TRY(grow(recipe, command, *input, factor, grown, sizeof grown, error));
    *input = dc_arena_format(arena, error, "%s", grown);
    return error->status;
}

/* The lattice stays a cube, and its box grows with it, so that the bodies cluster as much. */
static dc_status grow_lcdm(dc_invocation *invocation, double factor, dc_arena *arena,
                           dc_error *error) {
    const char *input = invocation->input[0], *count = strchr(input, ':') + 1;
    const size_t length = strcspn(count, ":");
    uint64_t bodies;
    if (!dc_token_unsigned((dc_span){count, (int64_t)length}, '.', &bodies) || !bodies)
        return dc_refuse(error, "%s: give a whole number as its size", input);
    const double side = rint(cbrt((double)bodies)), grown = rint(side * cbrt(factor));
    const double box = dc_value_of(invocation, &dc_opt_box_side).real * (grown / side);
    if (grown == side)
        return DC_OK;
    invocation->input[0] =
        dc_arena_format(arena, error, "lcdm:%.0f%s", grown * grown * grown, count + length);
    dc_give(invocation, &dc_opt_box_side,
            dc_arena_format(arena, error, "%s", dc_say_real(box).text));
    return error->status;
}

dc_status dc_recipe_grow(const dc_recipe *recipe, dc_invocation *invocation, double factor,
                         dc_arena *arena, dc_error *error) {
    const char *command = invocation->command->name;
    if (invocation->input[0] && dc_is_lcdm(invocation->input[0]) &&
        dc_is_given(invocation, &dc_opt_box_side))
        return grow_lcdm(invocation, factor, arena, error);
    for (int i = 0; i < DC_MOST_INPUTS; i++)
        DC_TRY(grow_input(recipe, command, &invocation->input[i], factor, arena, error));
    for (dc_given_option *at = invocation->given; at < invocation->given + invocation->given_count;
         at++)
        if (at->option->traits & DC_NUMBER_OR_INPUT)
            DC_TRY(grow_input(recipe, command, &at->text, factor, arena, error));
    return DC_OK;
}
