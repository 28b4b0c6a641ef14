/* Runs any command, given its command-line arguments. */
#include "api/run.h"

#include "api/arguments.h"
#include "run/record.h"

#include <limits.h>
#include <string.h>

static dc_status check(dc_team *team, int count, const char *const *arguments, dc_arena *arena) {
    int64_t bytes = 0;
    dc_check_count(team, "the number of arguments", count, 1, INT_MAX);
    for (int i = 0; i < count && !team->error.status; i++)
        if (arguments && arguments[i])
            bytes += (int64_t)strlen(arguments[i]) + 1;
        else
            dc_error_set(&team->error, DC_REFUSED, "on rank %d, argument %d is NULL", team->rank,
                         i);
    char *line = dc_arena_alloc(arena, bytes, 1, &team->error), *to = line;
    for (int i = 0; line && arguments && i < count && arguments[i]; i++)
        to = stpcpy(to, arguments[i]) + 1;
    return DC_AGREE_ON_CALL(team, {"the command line", line, (size_t)bytes});
}

static void parse(int count, const char *const *arguments, dc_invocation *invocation,
                  dc_error *error) {
    const dc_command *command = dc_command_named(arguments[0]);
    if (command && command->needs_program)
        dc_error_set(error, DC_REFUSED, "%s is not in the library; run the distcompute program",
                     arguments[0]);
    dc_parse(count, arguments, invocation, error);
    if (dc_is_given(invocation, &dc_opt_help) || dc_is_given(invocation, &dc_opt_version))
        dc_error_set(error, DC_REFUSED,
                     "--help and --version are not in the library; run the distcompute program");
    if (!invocation->named)
        dc_error_set(error, DC_REFUSED, "the first argument must be a command");
}

/* Only rank 0 has the complete record, so it broadcasts the text. */
static const char *share_record(dc_team *team, const json_t *record, dc_arena *arena) {
    dc_error failure = {0};
    const char *own = team->rank ? NULL : dc_record_text(record, false, arena, &failure);
    const int64_t bytes =
        dc_team_allreduce_integer(team, DC_MAX, own ? (int64_t)strlen(own) + 1 : 0);
    char *text = team->rank ? dc_arena_alloc(arena, bytes, 1, &failure) : (char *)own;
    dc_error_adopt(&team->error, &failure);
    if (dc_team_allreduce_integer(team, DC_MAX, failure.status))
        return NULL;
    dc_team_broadcast(team, 0, text, bytes);
    return text;
}

void dc_run_line(distcompute_context *context, int count, const char *const *arguments, void *held,
                 const char **record) {
    dc_team *team = &context->team;
    dc_arena_free(&context->arena);
    if (check(team, count, arguments, &context->arena) || !arguments)
        return;
    dc_invocation invocation;
    parse(count, arguments, &invocation, &team->error);
    invocation.held = held;
    json_auto_t *result = dc_job_run(team, &invocation, context->base_job.resources, held);
    const char *text = share_record(team, result, &context->arena);
    if (record)
        *record = text;
}

distcompute_status distcompute_run(distcompute_context *context, int count,
                                   const char *const *arguments, const char **record) {
    if (record)
        *record = NULL;
    if (dc_call_begin(context))
        return DISTCOMPUTE_REFUSED;
    dc_run_line(context, count, arguments, NULL, record);
    return dc_call_end(context);
}
