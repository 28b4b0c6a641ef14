#include "commands/report/records.h"
#include "commands/service/client.h"
#include "commands/service/job_lines.h"
#include "io/output.h"
#include "service/intake.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static dc_status parse_ranks(const char *text, int *ranks, dc_error *error) {
    int64_t count = 1;
    const bool all = text && !strcasecmp(text, "all");
    if (text && !all && (!dc_parse_integer(text, &count) || count < 1 || count > INT32_MAX))
        return dc_refuse(error, "--ranks must be a whole number from 1, or all, not '%s'",
                         dc_say_excerpt(text, (int64_t)strlen(text)).text);
    *ranks = all ? DC_ALL_RANKS : (int)count;
    return DC_OK;
}

/* A line of a file may begin with its own --ranks and --name, and then `--`. */
static dc_status take_own_options(dc_arguments *line, dc_ticket *ticket, dc_arena *arena,
                                  dc_error *error) {
    const char **words =
        (const char **)dc_arena_alloc(arena, line->count + 2, sizeof *words, error);
    DC_TRY(error->status);
    words[0] = dc_submit_command.name;
    words[1] = "Q";
    memcpy((void *)(words + 2), (const void *)line->words, (size_t)line->count * sizeof *words);
    dc_invocation own;
    DC_TRY(dc_parse(line->count + 2, words, &own, error));
    for (dc_option option = 0; option < DC_OPTIONS; option++)
        if (own.value[option].given && option != DC_OPT_RANKS && option != DC_OPT_NAME)
            return dc_refuse(error, "only --ranks and --name may come before a line's command");
    *line = own.inner;
    ticket->name = own.value[DC_OPT_NAME].given ? own.value[DC_OPT_NAME].text : ticket->name;
    return own.value[DC_OPT_RANKS].given
               ? parse_ranks(own.value[DC_OPT_RANKS].text, &ticket->ranks, error)
               : DC_OK;
}

/* Returns the whole path, or NULL. `outputs` has the line that named each path so far. */
static const char *note_output(const char *path, int64_t line, json_t *outputs, dc_arena *arena,
                               dc_error *error) {
    char whole[PATH_MAX];
    if (!path)
        return NULL;
    dc_resolve_path(path, whole);
    const json_t *earlier = json_object_get(outputs, whole);
    if (earlier)
        dc_error_set(error, DC_REFUSED,
                     "line %" JSON_INTEGER_FORMAT " also writes %s; choose another name",
                     json_integer_value(earlier), path);
    json_object_set_new_nocheck(outputs, whole, json_integer(line));
    return dc_arena_format(arena, error, "%s", whole);
}

static dc_status fill_ticket(dc_job_line line, dc_ticket *ticket, json_t *outputs, dc_arena *arena,
                             dc_error *error) {
    if (line.number && **line.words.words == '-')
        DC_TRY(take_own_options(&line.words, ticket, arena, error));
    const char *first = *line.words.words, *slash = strrchr(first, '/');
    if (line.words.count > 1 && !strcmp(slash ? slash + 1 : first, "distcompute"))
        line.words = (dc_arguments){line.words.words + 1, line.words.count - 1};
    dc_invocation invocation;
    DC_TRY(dc_parse_job(line.words, &invocation, error));
    ticket->arguments = line.words.words;
    ticket->count = line.words.count;
    DC_TRY(dc_ticket_check(ticket, error));
    DC_TRY(dc_job_check_line(&invocation, error));
    const char *output = invocation.value[DC_OPT_OUTPUT].text;
    ticket->output = note_output(output, line.number, outputs, arena, error);
    const char *trace = invocation.value[DC_OPT_TRACE].text;
    ticket->trace = note_output(trace, line.number, outputs, arena, error);
    return error->status;
}

/* Checks every job before the queue is touched. */
static dc_ticket *make_tickets(dc_job *job, int64_t *count, dc_arena *arena) {
    dc_error *error = &job->team->error, fault = {0};
    const char *file = job->value[DC_OPT_FROM].text;
    dc_job_line single = {job->invocation->inner}, *lines = &single;
    dc_ticket model = {.folder = getcwd(dc_arena_alloc(arena, PATH_MAX, 1, error), PATH_MAX),
                       .name = job->value[DC_OPT_NAME].text};
    if (!model.folder)
        dc_error_set(error, DC_REFUSED, "cannot name the working folder: %s", strerror(errno));
    if (file && single.words.count)
        dc_error_set(error, DC_REFUSED, "give either --from FILE or a command after --");
    *count = 1;
    if (!parse_ranks(job->value[DC_OPT_RANKS].text, &model.ranks, error) && file && !error->status)
        dc_read_job_lines(file, &lines, count, arena, error);
    dc_ticket *tickets = dc_arena_alloc(arena, *count, sizeof *tickets, error);
    json_t *outputs = json_object();
    for (int64_t i = 0; i < *count && !error->status; i++) {
        tickets[i] = model;
        if (fill_ticket(lines[i], &tickets[i], outputs, arena, &fault) && file)
            dc_error_set(error, fault.status, "%s, line %" PRId64 ": %s", file, lines[i].number,
                         fault.message);
        dc_error_adopt(error, &fault);
    }
    json_decref(outputs);
    return error->status ? NULL : tickets;
}

static dc_status hand_in(dc_job *job, const dc_spool *spool, const dc_ticket *tickets,
                         int64_t count, dc_arena *arena) {
    dc_error *error = &job->team->error;
    int64_t *ids = dc_arena_alloc(arena, count, sizeof *ids, error);
    dc_job_list list = {dc_arena_alloc(arena, count, sizeof *list.jobs, error), count};
    DC_TRY(error->status);
    DC_TRY(dc_intake_submit(spool, tickets, count, ids, &job->team->listener, error));
    for (int64_t i = 0; i < count; i++)
        list.jobs[i] = (dc_listed_job){ids[i], DC_JOB_QUEUED};
    if (dc_job_has(job, DC_OPT_WAIT) && !dc_await_jobs(job, spool, &list))
        return dc_judge_jobs(job, spool, &list);
    for (int64_t i = 0; i < count; i++)
        dc_list_job(job, ids[i],
                    list.jobs[i].state < DC_JOB_STATES ? list.jobs[i].state : DC_JOB_QUEUED);
    return error->status;
}

static dc_status run(dc_job *job) {
    dc_arena arena = {0};
    dc_spool spool = {0};
    int64_t count;
    if (dc_job_has(job, DC_OPT_PATIENCE) && !dc_job_has(job, DC_OPT_WAIT))
        return dc_refuse(&job->team->error, "--patience does nothing without --wait");
    const dc_ticket *tickets = make_tickets(job, &count, &arena);
    if (tickets && !dc_client_open(job, &spool, true))
        hand_in(job, &spool, tickets, count, &arena);
    dc_spool_close(&spool);
    dc_arena_free(&arena);
    return job->team->error.status;
}

const dc_command dc_submit_command = {
    .name = "submit",
    .usage = "Q (-- COMMAND... | --from FILE)",
    .summary = "put jobs into a queue, and print their ids",
    .details = "Creates Q if need be, and needs no server to be up. A job runs in the present "
               "working folder, and\n"
               "never meets a shell. A line of FILE may begin with its own --ranks and --name, and "
               "then --.",
    .examples = {"distcompute submit queue --ranks 4 -- matmul a.npy b.npy -o c.npy",
                 "distcompute submit queue --from sweep.txt --wait"},
    .inputs = 1,
    .takes_command = true,
    .options = DC_OPT(RANKS) | DC_OPT(NAME) | DC_OPT(FROM) | DC_OPT(WAIT) | DC_OPT(PATIENCE),
    .without_mpi = true,
    .run = run,
};
