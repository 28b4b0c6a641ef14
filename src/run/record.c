#include "run/record.h"

#include "base/words.h"
#include "device/modules.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCHEMA = 1, MOST_REMARKS = 100 };

json_t *dc_json_real(double value) {
    return isfinite(value) ? json_real(value) : json_string(dc_say_real(value).text);
}

/* The length of the UTF-8 character at `text`, as Jansson judges it; 0 if there is none. */
static size_t character_length(const char *text) {
    for (size_t length = 1; length <= strnlen(text, 4); length++) {
        json_auto_t *valid = json_stringn(text, length);
        if (valid)
            return length;
    }
    return 0;
}

json_t *dc_json_text(const char *text) {
    json_t *string = json_string(text);
    char *mended = string ? NULL : malloc(3 * strlen(text) + 1), *to = mended;
    if (!mended)
        return string;
    while (*text) {
        size_t length = character_length(text);
        to = length ? mempcpy(to, text, length) : stpcpy(to, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    string = json_stringn(mended, (size_t)(to - mended));
    free(mended);
    return string;
}

void dc_json_set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, dc_json_real(value));
}

void dc_json_set_integer(json_t *object, const char *key, int64_t value) {
    json_object_set_new(object, key, json_integer(value));
}

static json_t *option_value(dc_option_kind kind, const dc_value *value) {
    if (kind == DC_FLAG)
        return json_boolean(value->given);
    if (!value->text)
        return NULL;
    if (kind == DC_TEXTS) {
        json_t *texts = json_array();
        for (int i = 0; i < value->count; i++)
            json_array_append_new(texts, dc_json_text(value->texts[i]));
        return texts;
    }
    if (kind == DC_INTEGER || kind == DC_SIZE)
        return json_integer(value->integer);
    return kind == DC_REAL || kind == DC_POSITIVE || kind == DC_DURATION
               ? dc_json_real(value->real)
               : dc_json_text(value->text);
}

/* Returns the value that the resources give to an option, or NULL if they give none. */
static json_t *resource_value(const dc_option *option, dc_resources resources) {
    const int64_t amount = option == &dc_opt_threads      ? resources.threads
                           : option == &dc_opt_memory     ? resources.memory
                           : option == &dc_opt_gpu_memory ? resources.gpu_memory
                                                          : 0;
    if (option == &dc_opt_device)
        return json_string(option->choices[resources.device]);
    return amount ? json_integer(amount) : NULL;
}

json_t *dc_record_options(const dc_invocation *invocation, dc_resources resources) {
    json_t *options = json_object();
    for (dc_option_list option = dc_options_of(invocation->command); *option; option++) {
        if (*option == &dc_opt_help || *option == &dc_opt_version)
            continue;
        const dc_value value = dc_value_of(invocation, *option);
        json_t *inherited = value.given ? NULL : resource_value(*option, resources);
        json_object_set_new(options, (*option)->name,
                            inherited ? inherited : option_value((*option)->kind, &value));
    }
    return options;
}

void dc_record_remark(void *context, dc_tone tone, const char *message) {
    dc_job *job = context;
    json_t *remarks = job->remarks[tone];
    if (json_array_size(remarks) < MOST_REMARKS) {
        json_array_append_new(remarks, dc_json_text(message));
        return;
    }
    json_array_remove(remarks, MOST_REMARKS);
    json_array_append_new(remarks,
                          json_sprintf("and %" PRId64 " more", ++job->remarks_left_out[tone]));
}

/* One rank's value, as the minimum, mean and maximum over the ranks. */
static json_t *spread(dc_team *team, double value, bool whole) {
    double least = dc_team_allreduce_real(team, DC_MIN, value),
           most = dc_team_allreduce_real(team, DC_MAX, value);
    double mean = fmin(most, fmax(least, dc_team_allreduce_real(team, DC_SUM, value) / team->size));
    char node[sizeof team->node_name];
    memcpy(node, team->node_name, sizeof node);
    int holder =
        (int)dc_team_allreduce_integer(team, DC_MIN, value == most ? team->rank : team->size - 1);
    dc_team_broadcast(team, holder, node, sizeof node);
    return json_pack("{s:o, s:f, s:o, s:o}", "min",
                     whole ? json_integer((json_int_t)least) : json_real(least), "mean", mean,
                     "max", whole ? json_integer((json_int_t)most) : json_real(most), "max_host",
                     dc_json_text(node));
}

static json_t *hardware(dc_job *job) {
    dc_team *team = job->team;
    const dc_placement *placement = &job->placement;
    char cpu[128];
    dc_machine_cpu_name(cpu, sizeof cpu);
    json_t *hardware =
        json_pack("{s:o, s:o}", "host", dc_json_text(team->node_name), "cpu", dc_json_text(cpu));
    dc_json_set_integer(hardware, "nodes",
                        dc_team_allreduce_integer(team, DC_SUM, !dc_team_node(team).first));
    json_object_set_new(
        hardware, "cores_shared",
        json_boolean(dc_team_allreduce_integer(team, DC_MAX, placement->binding.shares_core)));
    int64_t ranks_on_card =
        dc_team_allreduce_integer(team, DC_MAX, placement->binding.ranks_on_card);
    if (dc_job_on_gpu(job)) {
        json_object_set_new(hardware, "gpu", dc_json_text(placement->card.name));
        dc_json_set_integer(hardware, "ranks_per_gpu", ranks_on_card);
    } else if (job->device.backend) {
        json_object_set_new(hardware, "instruction_set", json_string(dc_isa_name(job->device.isa)));
    }
    return hardware;
}

static void add_measurements(dc_job *job, json_t *record) {
    dc_team *team = job->team;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    const dc_profile profile = team->profile;
    json_t *phases = json_object();
    double total = 0;
    for (dc_phase phase = 0; phase < DC_PHASES; phase++) {
        json_object_set_new(phases, dc_phase_name(phase),
                            spread(team, profile.seconds[phase], false));
        total += profile.seconds[phase];
    }
    total = dc_team_allreduce_real(team, DC_MAX, total);
    double work = dc_team_allreduce_real(team, DC_MAX, job->work_seconds);
    json_object_set_new(record, "seconds", json_pack("{s:f, s:f}", "total", total, "work", work));
    if (job->rate_unit && work > 0)
        json_object_set_new(
            record, "rate",
            json_pack("{s:f, s:s}", "value", job->work / work, "unit", job->rate_unit));
    json_object_set_new(record, "result", job->result);
    json_object_update(record, job->sections);
    json_decref(job->sections);
    json_object_set_new(record, "phases", phases);
    json_object_set_new(record, "bytes_sent", spread(team, (double)profile.bytes_sent, true));
    json_object_set_new(record, "messages_sent", spread(team, (double)profile.messages_sent, true));
    json_object_set_new(record, "peak_memory",
                        spread(team, (double)dc_machine_peak_memory(), true));
    json_object_set_new(
        record, "peak_gpu_memory",
        spread(team, dc_job_on_gpu(job) ? (double)job->device.peak_bytes : 0, true));
}

void dc_record_tuning(dc_job *job, const dc_option *option, json_t *value, bool left_open) {
    json_object_set_new(job->options, option->name, value);
    if (!left_open)
        return;
    if (!json_object_get(job->sections, "tuned"))
        json_object_set_new(job->sections, "tuned", json_array());
    json_t *tuned = json_object_get(job->sections, "tuned");
    for (size_t i = 0; i < json_array_size(tuned); i++)
        if (!strcmp(json_string_value(json_array_get(tuned, i)), option->name))
            return; /* a job may take a second device */
    json_array_append_new(tuned, json_string(option->name));
}

json_t *dc_record_inputs(const dc_invocation *invocation) {
    json_t *inputs = json_array();
    dc_arguments rest = invocation->arguments;
    for (const char *input; (input = dc_next_input(invocation, &rest));)
        json_array_append_new(inputs, dc_json_text(input));
    return inputs;
}

json_t *dc_record_of(dc_job *job) {
    const dc_invocation *invocation = job->invocation;
    json_t *record = json_pack(
        "{s:i, s:s, s:s?, s:n, s:i, s:i, s:s}", "schema", SCHEMA, "version", DC_VERSION, "command",
        invocation->command ? invocation->command->name : NULL, "status", "ranks", job->team->size,
        "threads", job->threads, "device", dc_job_on_gpu(job) ? "gpu" : "cpu");
    dc_record_set_status(record, &job->team->error);
    json_object_set_new(record, "warnings", job->remarks[DC_WARNING]);
    json_object_set_new(record, "notes", job->remarks[DC_NOTE]);
    add_measurements(job, record);
    json_object_set_new(record, "inputs", dc_record_inputs(invocation));
    json_object_set_new(record, "options", job->options);
    json_object_set_new(record, "hardware", hardware(job));
    return record;
}

void dc_record_set_status(json_t *record, const dc_error *error) {
    const char *status = !error->status                ? "ok"
                         : error->status == DC_REFUSED ? "refused"
                         : error->status == DC_STOPPED ? "stopped"
                                                       : "failed";
    json_object_set_new(record, "status", json_string(status));
    if (error->status && error->status != DC_STOPPED)
        json_object_set_new(record, "error", dc_json_text(error->message));
}

const char *dc_record_text(const json_t *record, bool indented, dc_arena *arena, dc_error *error) {
    char *text = json_dumps(record, indented ? JSON_INDENT(2) : 0);
    if (!text) {
        dc_error_set(error, DC_FAILED, "out of memory while writing JSON");
        return NULL;
    }
    const char *line = dc_arena_format(arena, error, "%s\n", text);
    free(text);
    return line;
}
