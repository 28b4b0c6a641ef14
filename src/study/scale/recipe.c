#include "study/scale/recipe.h"

#include "base/words.h"
#include "io/text/tokens.h"

#include <math.h>
#include <string.h>

static const dc_recipe recipes[] = {
    {"nbody", "direct", 2, 1, "run", "run/final.hdf5", DC_SAME_BITS},
    {"forces", "direct", 2, 1, "forces.hdf5", "forces.hdf5", DC_SAME_BITS},
    {"nbody", "tree", 1, 1, "run", "run/final.hdf5", DC_SAME_TO_FORCE_ERROR},
    {"forces", "tree", 1, 1, "forces.hdf5", "forces.hdf5", DC_SAME_TO_FORCE_ERROR},
    {"heat", NULL, 1, 0, "run", "run/final.npy", DC_SAME_BITS},
    {"wave", NULL, 1, 0, "run", "run/final.npy", DC_SAME_BITS},
    {"poisson", NULL, 1, 0, "result.npy", "result.npy", DC_SAME_BITS},
    {"add", NULL, 1, 0, "result.npy", "result.npy", DC_SAME_BITS},
    {"transpose", NULL, 1, 0, "result.npy", "result.npy", DC_SAME_BITS},
    {"matmul", NULL, 3, 2, "result.npy", "result.npy", DC_SAME_TO_ROUNDING},
    {"reduce", NULL, 1, 0, "result.npy", "result.npy", DC_SAME_BITS},
    {"pca", NULL, 1, 2, "run", "run/variances.npy", DC_SAME_TO_ROUNDING},
};

static const char *const generators[] = {"plummer:", "sphere:", "collision:", "random:", "zeros:"};

dc_status dc_recipe_find(const char *command, const char *method, const dc_recipe **recipe,
                         dc_error *error) {
    char known[256] = "";
    for (*recipe = recipes; *recipe < recipes + DC_COUNT(recipes); ++*recipe) {
        const char *own = (*recipe)->method;
        if (!strcmp(command, (*recipe)->command) && (!method || !own || !strcmp(method, own)))
            return DC_OK;
        dc_append_item(known, sizeof known, (*recipe)->command);
    }
    return dc_refuse(error, "scale cannot study %s%s%s; it takes %s", command,
                     method ? " --method " : "", method ? method : "", known);
}

static dc_status grow(const dc_recipe *recipe, const char *input, double factor, char *grown,
                      size_t size, dc_error *error) {
    const char *sizes = strchr(input, ':') + 1, *suffix = sizes + strcspn(sizes, ":");
    dc_tokens tokens = dc_tokens_of((dc_span){sizes, suffix - sizes}, 'x');
    dc_append(grown, size, "%.*s", (int)(sizes - input), input);
    int count = 0;
    for (dc_span token; dc_tokens_next(&tokens, &token); count++) {
        uint64_t extent;
        if (!dc_token_unsigned(token, '.', &extent))
            return dc_refuse(error, "%s: give whole numbers as its sizes", input);
        double growth = recipe->power > 1 ? pow(factor, 1.0 / recipe->power) : count ? 1 : factor;
        dc_append(grown, size, "%s%.0f", count ? "x" : "", (double)extent * growth);
    }
    dc_append(grown, size, "%s", suffix);
    if (recipe->sizes && count != recipe->sizes)
        return dc_refuse(error, "--weak needs %d size%s in each input of %s, and %s has %d",
                         recipe->sizes, recipe->sizes > 1 ? "s" : "", recipe->command, input,
                         count);
    return DC_OK;
}

static bool is_generated(const char *name) {
    bool generated = false;
    for (int i = 0; i < DC_COUNT(generators); i++)
        generated |= !strncmp(name, generators[i], strlen(generators[i]));
    return generated;
}

/* A number stays as it is. */
static dc_status grow_input(const dc_recipe *recipe, const char **input, double factor,
                            dc_arena *arena, dc_error *error) {
    if (!*input || dc_token_real(dc_span_of(*input), '.', &(double){0}))
        return DC_OK;
    if (!is_generated(*input))
        return dc_refuse(error,
                         "--weak cannot grow %s; give a generated input such as plummer:100000 "
                         "or random:4000x4000, or leave out --weak",
                         *input);
    char grown[1024] = "";
    DC_TRY(grow(recipe, *input, factor, grown, sizeof grown, error));
    *input = dc_arena_format(arena, error, "%s", grown);
    return error->status;
}

dc_status dc_recipe_grow(const dc_recipe *recipe, dc_invocation *invocation, double factor,
                         dc_arena *arena, dc_error *error) {
    for (int i = 0; i < DC_MOST_INPUTS; i++)
        DC_TRY(grow_input(recipe, &invocation->input[i], factor, arena, error));
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        if (DC_FIELD_VALUED_OPTIONS >> option & 1)
            DC_TRY(grow_input(recipe, &invocation->value[option].text, factor, arena, error));
    return DC_OK;
}
