/* What the commands of a queue show. */
#include "run/summary.h"
#include "service/commands/client.h"

#include <math.h>

static void print_row(const json_t *job) {
    char ranks[32] = "", state[64] = "", line[1024] = "";
    const json_t *progress = json_object_get(job, "progress");
    dc_append_json(ranks, sizeof ranks, json_object_get(job, "ranks"));
    dc_append_json(line, sizeof line, json_object_get(job, "arguments"));
    dc_append(state, sizeof state, "%s", dc_text_at(job, "state"));
    if (progress)
        dc_append(state, sizeof state, " %.0f%%, %s left",
                  floor(100 * dc_number_at(progress, "fraction")),
                  dc_say_duration(ceil(dc_number_at(progress, "seconds_left"))).text);
    printf("%7.0f  %-9s %5s  ", dc_number_at(job, "id"), state, ranks);
    dc_print_text(dc_text_at(job, "name"), "");
    fputs(*dc_text_at(job, "name") ? ": " : "", stdout);
    dc_print_text(line, "");
    const json_t *after = json_object_get(job, "after");
    if (after && !strcmp(state, "queued")) {
        const size_t count = json_array_size(after);
        printf("\n%26safter job %.0f", "", json_number_value(json_array_get(after, count - 1)));
        if (count > 1)
            printf(" and %zu more", count - 1);
    }
    const json_t *warnings = json_object_get(job, "warnings");
    for (size_t i = 0; i < json_array_size(warnings) && !*dc_text_at(job, "log"); i++) {
        const char *warning = json_string_value(json_array_get(warnings, i));
        printf("\n%26swarning: ", "");
        dc_print_text(warning ? warning : "", "");
    }
    if (*dc_text_at(job, "error") && !*dc_text_at(job, "log")) {
        printf("\n%26s", "");
        dc_print_text(dc_text_at(job, "error"), "");
    }
    putchar('\n');
}

static void print_details(const json_t *job) {
    const json_t *record = json_object_get(job, "record");
    printf("\n%-20s ", "folder");
    dc_print_text(dc_text_at(job, "folder"), "");
    putchar('\n');
    dc_print_text(dc_text_at(job, "log"), "\n");
    if (json_object_size(json_object_get(record, "result")))
        dc_print_summary(record);
    putchar('\n');
}

static void print_counts(const json_t *jobs) {
    char counts[256] = "";
    for (dc_job_state state = 0; state < DC_JOB_STATES; state++) {
        size_t count = 0;
        for (size_t i = 0; i < json_array_size(jobs); i++)
            count +=
                !strcmp(dc_text_at(json_array_get(jobs, i), "state"), dc_job_state_names[state]);
        if (count)
            dc_append(counts, sizeof counts, "%s%zu %s", *counts ? ", " : "", count,
                      dc_job_state_names[state]);
    }
    puts(*counts ? counts : "no jobs");
}

void dc_summarize_status(const json_t *record) {
    const json_t *jobs = dc_json_at(record, "result.jobs"),
                 *server = dc_json_at(record, "result.server");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!i || json_object_get(job, "log"))
            printf("%7s  %-9s %5s  %s\n", "id", "state", "ranks", "command");
        print_row(job);
        if (json_object_get(job, "log"))
            print_details(job);
    }
    if (!json_object_get(json_array_get(jobs, 0), "log"))
        print_counts(jobs);
    if (json_is_object(server)) {
        printf("the server has %.0f rank%s, and runs on ", dc_number_at(server, "ranks"),
               dc_number_at(server, "ranks") > 1 ? "s" : "");
        dc_print_text(dc_text_at(server, "host"), "");
    }
    puts(json_is_object(server) ? "" : "no server is alive");
}

void dc_summarize_jobs(const json_t *record) {
    const json_t *jobs = dc_json_at(record, "result.jobs");
    if (jobs && strcmp(dc_text_at(record, "stop_reason"), "no_server") != 0)
        print_counts(jobs);
}
