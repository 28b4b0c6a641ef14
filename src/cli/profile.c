/* The table of --profile. */
#include "cli/cli.h"
#include "run/record_reader.h"

static dc_word say_count(double count) {
    return dc_word_printf("%.0f", count);
}

static dc_word say_bytes(double bytes) {
    return dc_say_bytes((int64_t)bytes);
}

static dc_word say_seconds(double seconds) {
    return dc_word_printf("%.3f s", seconds);
}

static void print_spread(FILE *to, const char *name, const json_t *spread, dc_word (*say)(double)) {
    fprintf(to, "%-16s %12s %12s %12s  %s\n", name, say(dc_number_at(spread, "min")).text,
            say(dc_number_at(spread, "mean")).text, say(dc_number_at(spread, "max")).text,
            dc_text_at(spread, "max_host"));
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
