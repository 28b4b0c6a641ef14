#include "run/record_reader.h"

#include "base/words.h"
#include "io/text/lines.h"

#include <ctype.h>
#include <inttypes.h>

enum { NEWEST_SCHEMA = 1, MOST_RECORDS = 100000 };
#define LARGEST_FILE (512 * DC_MIB)
#define LARGEST_RECORD (16 * DC_MIB)

#define REMEDY "name a file that --record or --json wrote, or the folder of a run or a study"

json_t *dc_json_at(const json_t *object, const char *path) {
    for (;;) {
        const size_t length = strcspn(path, ".");
        json_t *member = json_object_get(object, dc_word_printf("%.*s", (int)length, path).text);
        if (!path[length])
            return member;
        object = member;
        path += length + 1;
    }
}

double dc_number_at(const json_t *object, const char *path) {
    return json_number_value(dc_json_at(object, path));
}

bool dc_flag_at(const json_t *object, const char *path) {
    return json_is_true(dc_json_at(object, path));
}

const char *dc_text_at(const json_t *object, const char *path) {
    const char *text = json_string_value(dc_json_at(object, path));
    return text ? text : "";
}

static void append_scalar(char *text, size_t size, const json_t *value) {
    if (json_is_string(value))
        dc_append(text, size, "%s", json_string_value(value));
    else if (json_is_integer(value))
        dc_append(text, size, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        dc_append(text, size, "%s", dc_say_real(json_real_value(value)).text);
    else if (json_is_boolean(value))
        dc_append(text, size, json_is_true(value) ? "true" : "false");
}

void dc_append_json(char *text, size_t size, const json_t *value) {
    append_scalar(text, size, value);
    for (size_t i = 0; i < json_array_size(value); i++) {
        dc_append(text, size, "%s", !i ? "" : json_is_number(json_array_get(value, i)) ? "," : " ");
        append_scalar(text, size, json_array_get(value, i));
    }
}

static dc_status check_record(const json_t *record, const char *path, int64_t line,
                              dc_error *error) {
    double schema = dc_number_at(record, "schema");
    double ranks = dc_number_at(record, "ranks");
    if (schema > NEWEST_SCHEMA)
        return dc_refuse(
            error,
            "%s, line %" PRId64
            ": the record has schema %g, and this version reads up to %d; use a newer distcompute",
            path, line, schema, NEWEST_SCHEMA);
    if (schema < 1 || ranks < 1 || ranks > INT32_MAX || !*dc_text_at(record, "status"))
        return dc_refuse(error,
                         "%s, line %" PRId64 ": this is JSON, but not a record with a schema, a "
                         "status and ranks; " REMEDY,
                         path, line);
    return DC_OK;
}

static dc_status parse(dc_team *team, const char *path, const dc_lines *lines, json_t *records) {
    const size_t before = json_array_size(records);
    int64_t line = 1;
    for (const char *at = lines->next, *parsed = at; at < lines->end;
         line += *at++ == lines->newline) {
        if (at < parsed || isspace((unsigned char)*at))
            continue;
        json_error_t why;
        json_t *record = json_loadb(at, (size_t)dc_min(lines->end - at, LARGEST_RECORD),
                                    JSON_DISABLE_EOF_CHECK, &why);
        bool some = json_array_size(records) > before;
        if (!record && some && !memchr(at, lines->newline, (size_t)(lines->end - at))) {
            dc_team_say(team, DC_WARNING,
                        "%s, line %" PRId64 ": the last record is cut short, and left out", path,
                        line);
            break;
        }
        if (!record)
            return dc_refuse(&team->error, "%s, line %" PRId64 ": this is not a record (%s); %s",
                             path, line, why.text,
                             some || *at == '{' ? "mend or delete it" : REMEDY);
        json_array_append_new(records, record);
        DC_TRY(check_record(record, path, line, &team->error));
        if (json_array_size(records) > MOST_RECORDS)
            return dc_refuse(
                &team->error,
                "with %s there are over %d records, which is the limit; report on fewer at a time",
                path, MOST_RECORDS);
        parsed = at + why.position;
    }
    return json_array_size(records) > before
               ? DC_OK
               : dc_refuse(&team->error, "%s holds no records; " REMEDY, path);
}

dc_status dc_records_read(dc_team *team, const char *path, json_t *records) {
    dc_error *error = &team->error;
    DC_SCOPED_INPUT(input);
    dc_text text;
    DC_SCOPED(dc_lines_free) dc_lines lines = {0};
    DC_TRY(dc_input_open(&input, path, error));
    if (!dc_text_recognise(&text, &input))
        dc_error_set(error, DC_REFUSED, "%s is not text, so it holds no records; " REMEDY, path);
    else if (input.size > LARGEST_FILE)
        dc_error_set(error, DC_REFUSED, "%s is over %s, which is the limit for records; split it",
                     path, dc_say_bytes(LARGEST_FILE).text);
    else if (!dc_lines_load(&lines, &text, (dc_range){0, text.length}, error))
        parse(team, path, &lines, records);
    return error->status;
}

json_t *dc_record_settings(const json_t *record) {
    const dc_command *command = dc_command_named(dc_text_at(record, "command"));
    json_t *settings = json_object(), *value;
    const char *name;
    json_object_foreach(json_object_get(record, "options"), name, value) {
        const dc_option *option = dc_option_named(command, name);
        if (!option || !(option->traits & DC_INCIDENTAL))
            json_object_set(settings, name, value);
    }
    size_t i;
    json_array_foreach(json_object_get(record, "tuned"), i, value) {
        json_object_del(settings, json_string_value(value));
    }
    return settings;
}
