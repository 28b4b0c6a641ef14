#include "study/scale/plan.h"

#include "base/words.h"
#include "io/text/tokens.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_RANKS = 1 << 20 };

static dc_status parse_ranks(const char *list, dc_study_plan *plan, dc_error *error) {
    dc_tokens tokens = dc_tokens_of(dc_span_of(list), ',');
    bool good = true;
    for (dc_span token; good && dc_tokens_next(&tokens, &token);) {
        uint64_t ranks;
        good = dc_token_unsigned(token, '.', &ranks) && ranks >= 1 && ranks <= MOST_RANKS &&
               plan->count < DC_MOST_RANK_COUNTS;
        if (!good)
            break;
        int at = plan->count++;
        for (; at && plan->ranks[at - 1] > (int)ranks; at--)
            plan->ranks[at] = plan->ranks[at - 1];
        plan->ranks[at] = (int)ranks;
        if (at && plan->ranks[at - 1] == (int)ranks)
            return dc_refuse(error, "--ranks has %d twice; for more runs, use --repeats",
                             (int)ranks);
    }
    if (!good || !plan->count)
        return dc_refuse(
            error, "--ranks must list up to %d whole numbers from 1 to %d, as in 1,2,4, not '%s'",
            DC_MOST_RANK_COUNTS, MOST_RANKS, dc_excerpt(list).text);
    return DC_OK;
}

static dc_status parse_inner(dc_arguments line, dc_invocation *inner, dc_error *error) {
    if (**line.words == '-')
        return dc_refuse(error,
                         "a command must follow --, not %s; scale's own options come before it",
                         *line.words);
    line = dc_without_program(line);
    DC_TRY(dc_parse(line.count, line.words, inner, error));
    for (dc_option_list option = dc_options_of(inner->command); *option; option++)
        if ((*option)->traits & DC_NOT_IN_STUDY && dc_is_given(inner, *option))
            return dc_refuse(
                error,
                "leave --%s out of the command after --: scale makes whole runs, gives each "
                "a scratch output, and keeps their records",
                (*option)->name);
    return DC_OK;
}

/* The inputs' sizes and times are enough to notice that an input was replaced between two starts.
 */
static json_t *stamps_of(const dc_invocation *inner) {
    json_t *stamps = json_array();
    for (int i = 0; i < DC_MOST_INPUTS && inner->input[i]; i++) {
        struct stat about;
        if (!stat(inner->input[i], &about))
            json_array_append_new(stamps,
                                  json_sprintf("%" PRId64 " bytes, written at %" PRId64,
                                               (int64_t)about.st_size, (int64_t)about.st_mtime));
    }
    return stamps;
}

dc_status dc_plan_study(dc_job *job, const char *rank_list, bool weak, dc_study_plan *plan) {
    dc_error *error = &job->team->error;
    if (!rank_list)
        return dc_refuse(error, "scale needs --ranks, as in --ranks 1,2,4");
    DC_TRY(parse_ranks(rank_list, plan, error));
    DC_TRY(parse_inner(job->invocation->inner, &plan->inner, error));
    json_t *ranks = json_array(), *inputs = dc_record_inputs(&plan->inner),
           *options = dc_record_options(&plan->inner, (dc_resources){0});
    for (int i = 0; i < plan->count; i++)
        json_array_append_new(ranks, json_integer(plan->ranks[i]));
    /* Only the options that were given are stored, so that a plan stays valid when a release adds
     * options. */
    for (dc_option_list option = dc_options_of(plan->inner.command); *option; option++)
        if (!dc_is_given(&plan->inner, *option))
            json_object_del(options, (*option)->name);
    plan->stored = json_pack("{s:s, s:o, s:o, s:o, s:o, s:s}", "command", plan->inner.command->name,
                             "inputs", inputs, "input_stamps", stamps_of(&plan->inner), "options",
                             options, "ranks", ranks, "scaling", weak ? "weak" : "strong");
    return DC_OK;
}

static dc_status compare(const char *what, const json_t *now, const json_t *before,
                         const char *folder, dc_error *error) {
    if (now == before || json_equal(now, before))
        return DC_OK;
    char there[512] = "", here[512] = "";
    dc_append_json(there, sizeof there, before);
    dc_append_json(here, sizeof here, now);
    return dc_refuse(
        error,
        "%s holds another study, which differs in %s: %s there, and %s here; choose another "
        "folder, or add --force to replace it",
        folder, what, *there ? there : "none", *here ? here : "none");
}

dc_status dc_plan_compare(const dc_study_plan *plan, const json_t *before, const char *folder,
                          dc_error *error) {
    static const char *const members[][2] = {
        {"command", "the command"},   {"inputs", "the input"}, {"input_stamps", "the input's file"},
        {"ranks", "--ranks"},         {"scaling", "--weak"},   {"version", "the program's version"},
        {"processor", "the hardware"}};
    for (int i = 0; i < DC_COUNT(members); i++)
        if (json_object_get(plan->stored, members[i][0]))
            DC_TRY(compare(members[i][1], json_object_get(plan->stored, members[i][0]),
                           json_object_get(before, members[i][0]), folder, error));
    for (dc_option_list option = dc_options_of(plan->inner.command); *option; option++) {
        const char *name = (*option)->name;
        DC_TRY(compare(dc_word_printf("--%s", name).text,
                       json_object_get(json_object_get(plan->stored, "options"), name),
                       json_object_get(json_object_get(before, "options"), name), folder, error));
    }
    return DC_OK;
}

void dc_plan_settle(dc_study_plan *plan, const json_t *record) {
    const char *choice = dc_text_at(record, "options.device"),
               *gpu = dc_text_at(record, "hardware.gpu");
    json_object_set_new(plan->stored, "version", json_string(dc_text_at(record, "version")));
    json_object_set_new(plan->stored, "processor",
                        *gpu ? json_string(gpu)
                             : json_sprintf("%s (%s)", dc_text_at(record, "hardware.cpu"),
                                            dc_text_at(record, "hardware.instruction_set")));
    const dc_option *own = plan->inner.command->scaling.pinned;
    json_t *pinned = json_pack("{s:s}", "device",
                               strcmp(choice, "auto") ? choice : dc_text_at(record, "device"));
    if (own)
        json_object_set(pinned, own->name,
                        json_object_get(dc_json_at(record, "options"), own->name));
    json_object_set_new(pinned, "threads", json_sprintf("%.0f", dc_number_at(record, "threads")));
    json_object_set_new(plan->stored, "pinned", pinned);
}

void dc_plan_pin(dc_study_plan *plan, const json_t *stored) {
    const dc_option *own = plan->inner.command->scaling.pinned;
    for (dc_option_list option = DC_OPTIONS(&dc_opt_device, &dc_opt_threads, own); *option;
         option++) {
        const char *text = dc_text_at(json_object_get(stored, "pinned"), (*option)->name);
        if (*text && dc_command_takes(plan->inner.command, *option))
            dc_give(&plan->inner, *option, text);
    }
}
