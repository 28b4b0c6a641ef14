#include "diagnosis/summary.h"

static void print_placement(const json_t *result) {
    const json_t *placement = json_object_get(result, "placement");
    const json_t *problems = json_object_get(result, "problems");
    printf("%4s  %-20s %-12s %7s  %-9s  %s\n", "rank", "host", "cores", "threads", "memory", "GPU");
    for (size_t rank = 0; rank < json_array_size(placement); rank++) {
        const json_t *own = json_array_get(placement, rank), *gpu = json_object_get(own, "gpu");
        printf("%4zu  %-20s %-12s %7.0f  %-9s  ", rank, dc_text_at(own, "host"),
               dc_text_at(own, "cores"), dc_number_at(own, "threads"),
               dc_say_bytes((int64_t)dc_number_at(own, "memory")).text);
        if (json_is_object(gpu))
            printf("%.0f: %s, %s, %.12s\n", dc_number_at(gpu, "index"), dc_text_at(gpu, "name"),
                   dc_say_bytes((int64_t)dc_number_at(gpu, "memory")).text,
                   dc_text_at(gpu, "uuid"));
        else
            printf("none\n");
    }
    for (size_t i = 0; i < json_array_size(problems); i++)
        printf("%s- %s\n", i ? "" : "\n", json_string_value(json_array_get(problems, i)));
}

static void print_entry(const json_t *row, const char *key, double factor) {
    const json_t *value = json_object_get(row, key);
    if (json_is_number(value))
        printf(" %11.2f", json_number_value(value) * factor);
    else
        printf(" %11s", "-");
}

/* Returns how many were compared with others. */
static size_t print_devices(const json_t *devices) {
    size_t compared = 0;
    printf("\n%4s  %-20s %11s %11s %11s %11s  %s\n", "rank", "host", "GFLOP/s", "memory GB/s",
           "up GB/s", "down GB/s", "device");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *row = json_array_get(devices, i);
        printf("%4.0f  %-20s", dc_number_at(row, "rank"), dc_text_at(row, "host"));
        print_entry(row, "arithmetic", 1e-9);
        print_entry(row, "memory", 1e-9);
        print_entry(row, "upload", 1e-9);
        print_entry(row, "download", 1e-9);
        printf("  %s%s\n", dc_text_at(row, "model"), dc_flag_at(row, "shared") ? ", shared" : "");
        compared += dc_flag_at(row, "compared");
    }
    return compared;
}

static size_t print_links(const json_t *links) {
    size_t compared = 0;
    if (json_array_size(links))
        printf("\n%4s  %4s  %-14s %-6s %11s %11s\n", "from", "to", "link", "route", "GB/s",
               "latency us");
    for (size_t i = 0; i < json_array_size(links); i++) {
        const json_t *row = json_array_get(links, i);
        printf("%4.0f  %4.0f  %-14s %-6s", dc_number_at(row, "from"), dc_number_at(row, "to"),
               dc_flag_at(row, "same_host") ? "within a host" : "between hosts",
               dc_text_at(row, "route"));
        print_entry(row, "bandwidth", 1e-9);
        print_entry(row, "latency", 1e6);
        printf("\n");
        compared += dc_flag_at(row, "compared");
    }
    return compared;
}

static void print_test(const json_t *test) {
    const json_t *devices = json_object_get(test, "devices"),
                 *links = json_object_get(test, "links");
    const json_t *faults = json_object_get(test, "faults");
    size_t devices_compared = print_devices(devices), links_compared = print_links(links);
    printf("\nSpeeds were compared for %zu of %zu devices and %zu of %zu links%s.\n",
           devices_compared, json_array_size(devices), links_compared, json_array_size(links),
           devices_compared < json_array_size(devices) || links_compared < json_array_size(links)
               ? "; the others have no peer, or share a card or a core"
               : "");
    printf("%s\n", json_array_size(faults) ? "The test FAILED:"
                                           : "The test passed: every answer was right.");
    for (size_t i = 0; i < json_array_size(faults); i++)
        printf("- %s\n", dc_text_at(json_array_get(faults, i), "message"));
}

void dc_summarize_devices(const json_t *record) {
    print_placement(json_object_get(record, "result"));
    if (dc_json_at(record, "result.test"))
        print_test(dc_json_at(record, "result.test"));
}
