#include "run/summary.h"

#include <ctype.h>
#include <math.h>

void dc_print_text(const char *text, const char *kept) {
    for (; *text; text++)
        putchar(iscntrl((unsigned char)*text) && !strchr(kept, *text) ? '?' : *text);
}

static void print_value(const json_t *value) {
    dc_word number = {""};
    dc_append_json(number.text, sizeof number.text, json_is_number(value) ? value : NULL);
    fputs(json_is_string(value) ? json_string_value(value) : number.text, stdout);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_is_integer(json_array_get(value, i)))
            printf("%s%" JSON_INTEGER_FORMAT, i ? " x " : "",
                   json_integer_value(json_array_get(value, i)));
        else
            printf("%s%s", i ? " " : "",
                   dc_say_real(json_number_value(json_array_get(value, i))).text);
}

void dc_print_members(json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        const char *inner;
        json_t *member;
        json_object_foreach(value, inner, member) {
            printf("%-20s ", dc_word_printf("%s %s", key, inner).text);
            print_value(member);
            printf("\n");
        }
        if (json_is_object(value))
            continue;
        printf("%-20s ", key);
        if (strstr(key, "memory") || strstr(key, "bytes"))
            printf("%s", dc_say_bytes(json_integer_value(value)).text);
        else
            print_value(value);
        printf("\n");
    }
}

void dc_print_speed(const json_t *record) {
    const json_t *rate = json_object_get(record, "rate");
    printf("%s", dc_say_duration(dc_number_at(record, "seconds.work")).text);
    if (rate)
        printf(", %.3g %s", dc_number_at(rate, "value"), dc_text_at(rate, "unit"));
}

void dc_print_verdict(const json_t *verify) {
    bool median = json_object_get(verify, "error_median");
    const json_t *error = json_object_get(verify, median ? "error_median" : "error_max");
    fputs(dc_flag_at(verify, "passed") ? "passed" : "FAILED", stdout);
    if (error)
        printf(" (%s error %.2g)", median ? "median" : "largest",
               json_is_number(error) ? json_number_value(error) : NAN);
}

void dc_print_outcome(const json_t *record) {
    json_t *plan = json_object_get(record, "plan");
    const json_t *verify = json_object_get(record, "verify");
    dc_print_members(plan);
    if (verify) {
        printf("%-20s ", "verify");
        dc_print_verdict(verify);
        printf("\n");
    }
    double ranks = dc_number_at(record, "ranks");
    printf("%-20s %s, %.0f rank%s\n", "device", dc_text_at(record, "device"), ranks,
           ranks > 1 ? "s" : "");
    if (!plan) {
        printf("%-20s ", "work");
        dc_print_speed(record);
        printf("\n");
    }
}

void dc_print_summary(const json_t *record) {
    const dc_command *command = dc_command_named(dc_text_at(record, "command"));
    if (command && command->summarize) {
        command->summarize(record);
        return;
    }
    dc_print_members(json_object_get(record, "result"));
    dc_print_outcome(record);
}
