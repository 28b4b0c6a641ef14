#include "base/words.h"
#include "cli/cli.h"

#include <math.h>
#include <string.h>

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *text_at(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void print_value(const json_t *value) {
    if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        printf("%s", dc_say_real(json_real_value(value)).text);
    else if (json_is_string(value))
        printf("%s", json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_is_integer(json_array_get(value, i)))
            printf("%s%" JSON_INTEGER_FORMAT, i ? " x " : "",
                   json_integer_value(json_array_get(value, i)));
        else
            printf("%s%s", i ? " " : "",
                   dc_say_real(json_number_value(json_array_get(value, i))).text);
}

static void print_members(json_t *object) {
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        printf("%-20s ", key);
        if (strstr(key, "memory") || strstr(key, "bytes"))
            printf("%s", dc_say_bytes(json_integer_value(value)).text);
        else
            print_value(value);
        printf("\n");
    }
}

static bool is_one_length(const json_t *softenings) {
    const double first = number_at(json_array_get(softenings, 0), "min");
    bool same = true;
    for (size_t i = 0; i < json_array_size(softenings); i++)
        same &= number_at(json_array_get(softenings, i), "min") == first &&
                number_at(json_array_get(softenings, i), "max") == first;
    return same;
}

/* As --softening spells it, where it can. */
static void print_softening(const json_t *softenings) {
    const size_t shown = is_one_length(softenings) ? 1 : json_array_size(softenings);
    for (size_t i = 0; i < shown; i++) {
        const json_t *own = json_array_get(softenings, i);
        if (shown > 1)
            printf("%s%.0f=", i ? "," : "", number_at(own, "type"));
        printf("%s", dc_say_real(number_at(own, "min")).text);
        if (number_at(own, "max") > number_at(own, "min"))
            printf(" to %s", dc_say_real(number_at(own, "max")).text);
    }
}

static void print_physics(const json_t *physics) {
    printf("%-20s %s\n%-20s ", "G", dc_say_real(number_at(physics, "G")).text, "units");
    if (*text_at(physics, "units"))
        printf("%s", text_at(physics, "units"));
    else if (json_object_get(physics, "length_cm"))
        printf("%g cm, %g g, %g cm/s", number_at(physics, "length_cm"),
               number_at(physics, "mass_g"), number_at(physics, "velocity_cm_per_s"));
    else
        printf("not stated");
    printf("\n%-20s ", "softening");
    print_softening(json_object_get(physics, "softening"));
    printf("\n");
}

static void print_placement(const json_t *result) {
    const json_t *placement = json_object_get(result, "placement");
    const json_t *problems = json_object_get(result, "problems");
    printf("%4s  %-20s %-12s %7s  %-9s  %s\n", "rank", "host", "cores", "threads", "memory", "GPU");
    for (size_t rank = 0; rank < json_array_size(placement); rank++) {
        const json_t *own = json_array_get(placement, rank), *gpu = json_object_get(own, "gpu");
        printf("%4zu  %-20s %-12s %7.0f  %-9s  ", rank, text_at(own, "host"), text_at(own, "cores"),
               number_at(own, "threads"), dc_say_bytes((int64_t)number_at(own, "memory")).text);
        if (json_is_object(gpu))
            printf("%.0f: %s, %s, %.12s\n", number_at(gpu, "index"), text_at(gpu, "name"),
                   dc_say_bytes((int64_t)number_at(gpu, "memory")).text, text_at(gpu, "uuid"));
        else
            printf("none\n");
    }
    for (size_t i = 0; i < json_array_size(problems); i++)
        printf("%s- %s\n", i ? "" : "\n", json_string_value(json_array_get(problems, i)));
}

static void print_speed(const json_t *record) {
    const json_t *rate = json_object_get(record, "rate");
    printf("%s", dc_say_duration(number_at(json_object_get(record, "seconds"), "work")).text);
    if (rate)
        printf(", %.3g %s", number_at(rate, "value"), text_at(rate, "unit"));
}

static void print_verdict(const json_t *verify) {
    bool median = json_object_get(verify, "error_median");
    const json_t *error = json_object_get(verify, median ? "error_median" : "error_max");
    fputs(json_is_true(json_object_get(verify, "passed")) ? "passed" : "FAILED", stdout);
    if (error)
        printf(" (%s error %.2g)", median ? "median" : "largest",
               json_is_number(error) ? json_number_value(error) : NAN);
}

static void print_tour(const json_t *result) {
    const json_t *runs = json_object_get(result, "runs");
    printf("distcompute " DC_VERSION "\n\n");
    print_placement(result);
    printf("\n");
    for (size_t i = 0; i < json_array_size(runs); i++) {
        const json_t *run = json_array_get(runs, i), *options = json_object_get(run, "options");
        printf("%-9s %-17s %-7s %s  check ", text_at(run, "command"),
               json_string_value(json_array_get(json_object_get(run, "inputs"), 0)),
               strcmp(text_at(options, "integrator"), "hermite") ? text_at(options, "precision")
                                                                 : "hermite",
               text_at(run, "device"));
        print_verdict(json_object_get(run, "verify"));
        printf(" in ");
        print_speed(run);
        printf("\n");
    }
    printf("\nTry next:\n"
           "  mpirun -np 8 ./distcompute nbody collision:20000 --softening 0.03 --dt 0.04 --until "
           "14 \\\n"
           "      --precision single --snapshot-every 2 --pictures --types 2 -o run\n"
           "  ./distcompute forces YOUR_FILE --verify\n"
           "  ./distcompute reduce YOUR_TABLE.csv\n"
           "  ./distcompute --help\n");
}

void dc_print_summary(const json_t *record) {
    json_t *result = json_object_get(record, "result"), *plan = json_object_get(record, "plan");
    const json_t *verify = json_object_get(record, "verify");
    if (json_object_get(result, "series")) {
        dc_print_series(result);
        return;
    }
    if (json_object_get(result, "runs")) {
        print_tour(result);
        return;
    }
    if (json_object_get(result, "placement")) {
        print_placement(result);
        if (json_object_get(result, "test"))
            dc_print_acceptance(json_object_get(result, "test"));
        return;
    }
    print_members(result);
    if (json_object_get(record, "physics"))
        print_physics(json_object_get(record, "physics"));
    print_members(plan);
    if (verify) {
        printf("%-20s ", "verify");
        print_verdict(verify);
        printf("\n");
    }
    double ranks = number_at(record, "ranks");
    printf("%-20s %s, %.0f rank%s\n", "device", text_at(record, "device"), ranks,
           ranks > 1 ? "s" : "");
    if (!plan) {
        printf("%-20s ", "work");
        print_speed(record);
        printf("\n");
    }
}

static dc_word say_count(double count) {
    dc_word word = {""};
    dc_append(word.text, sizeof word.text, "%.0f", count);
    return word;
}

static dc_word say_bytes(double bytes) {
    return dc_say_bytes((int64_t)bytes);
}

static dc_word say_seconds(double seconds) {
    dc_word word = {""};
    dc_append(word.text, sizeof word.text, "%.3f s", seconds);
    return word;
}

static void print_spread(FILE *to, const char *name, const json_t *spread, dc_word (*say)(double)) {
    fprintf(to, "%-16s %12s %12s %12s  %s\n", name, say(number_at(spread, "min")).text,
            say(number_at(spread, "mean")).text, say(number_at(spread, "max")).text,
            text_at(spread, "max_host"));
}

void dc_print_profile(const json_t *record, FILE *to) {
    fprintf(to, "\n%-16s %12s %12s %12s  %s\n", "over the ranks", "min", "mean", "max",
            "host of max");
    for (dc_phase phase = 0; phase < DC_PHASES; phase++)
        print_spread(to, dc_phase_name(phase),
                     json_object_get(json_object_get(record, "phases"), dc_phase_name(phase)),
                     say_seconds);
    print_spread(to, "bytes sent", json_object_get(record, "bytes_sent"), say_bytes);
    print_spread(to, "messages sent", json_object_get(record, "messages_sent"), say_count);
    print_spread(to, "peak memory", json_object_get(record, "peak_memory"), say_bytes);
    print_spread(to, "peak GPU memory", json_object_get(record, "peak_gpu_memory"), say_bytes);
}
