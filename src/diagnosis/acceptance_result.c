#include "diagnosis/acceptance_result.h"

#include "base/words.h"
#include "run/record.h"

static const struct {
    const char *key, *unit;
    double factor;
} measures[DC_MEASURES] = {{"arithmetic", "GFLOP/s", 1e-9}, {"memory", "GB/s", 1e-9},
                           {"upload", "GB/s", 1e-9},        {"download", "GB/s", 1e-9},
                           {"bandwidth", "GB/s", 1e-9},     {"latency", "us", 1e6}};

typedef struct {
    int ranks;
    const dc_placement *placements;
    const dc_reading *readings;
    const dc_finding *findings;
    json_t *faults;
} cluster;

static void name_rank(const cluster *cluster, int rank, char *text, size_t size) {
    const dc_placement *own = &cluster->placements[rank];
    dc_append(text, size, "rank %d on %s", rank, own->node_name);
    if (cluster->readings[rank].card)
        dc_append(text, size, " (GPU %d, %s, %s)", own->card.index, own->card.name, own->card.uuid);
    else
        dc_append(text, size, " (CPU)");
}

/* `measure` is DC_MEASURES for a fault of the whole device. */
static void add_fault(const cluster *cluster, int rank, const char *kind, dc_measure measure,
                      const char *what) {
    const dc_placement *own = &cluster->placements[rank];
    const bool link = measure < DC_MEASURES && dc_measures_link(measure);
    char message[1024] = "";
    dc_append(message, sizeof message, "%s", link ? "the link between " : "");
    name_rank(cluster, rank, message, sizeof message);
    if (link) {
        dc_append(message, sizeof message, " and ");
        name_rank(cluster, (rank + 1) % cluster->ranks, message, sizeof message);
    }
    dc_append(message, sizeof message, " %s", what);
    json_array_append_new(cluster->faults,
                          json_pack("{s:s, s:s?, s:i, s:o, s:s?, s:o}", "kind", kind, "measure",
                                    measure < DC_MEASURES ? measures[measure].key : NULL, "rank",
                                    rank, "host", dc_json_text(own->node_name), "gpu",
                                    cluster->readings[rank].card ? own->card.uuid : NULL, "message",
                                    dc_json_text(message)));
}

static void find_faults(const cluster *cluster, int rank, bool some_have_cards) {
    const dc_reading *reading = &cluster->readings[rank];
    const dc_finding *finding = &cluster->findings[rank];
    char what[sizeof finding->failure + 64];
    if (some_have_cards && !reading->card)
        add_fault(cluster, rank, "no_gpu", DC_MEASURES, "sees no GPU, while other ranks do");
    snprintf(what, sizeof what, "failed: %s", finding->failure);
    if (*finding->failure)
        add_fault(cluster, rank, "failure", DC_MEASURES, what);
    for (dc_measure measure = 0; measure < DC_MEASURES; measure++) {
        const dc_verdict *verdict = &finding->verdict[measure];
        const double factor = measures[measure].factor;
        snprintf(what, sizeof what, "gave wrong answers in the %s test", measures[measure].key);
        if (reading->wrong[measure])
            add_fault(cluster, rank, "wrong", measure, what);
        snprintf(what, sizeof what,
                 "is slow in the %s test: %.5g %s, where %.5g is typical of %d alike",
                 measures[measure].key, reading->value[measure] * factor, measures[measure].unit,
                 verdict->typical * factor, verdict->peers);
        if (verdict->outlier)
            add_fault(cluster, rank, "outlier", measure, what);
    }
}

static json_t *add_values(const cluster *cluster, int rank, bool of_link, json_t *row) {
    const dc_reading *reading = &cluster->readings[rank];
    bool compared = false;
    for (dc_measure measure = 0; measure < DC_MEASURES; measure++) {
        if (dc_measures_link(measure) != of_link)
            continue;
        double value = reading->value[measure];
        json_object_set_new(row, measures[measure].key, value > 0 ? json_real(value) : json_null());
        compared |= cluster->findings[rank].verdict[measure].peers > 1;
    }
    json_object_set_new(row, "compared", json_boolean(compared));
    return row;
}

static json_t *device_row(const cluster *cluster, int rank) {
    const dc_reading *reading = &cluster->readings[rank];
    return add_values(cluster, rank, false,
                      json_pack("{s:i, s:o, s:s, s:o, s:b}", "rank", rank, "host",
                                dc_json_text(cluster->placements[rank].node_name), "device",
                                reading->card ? "gpu" : "cpu", "model",
                                dc_json_text(reading->model), "shared", reading->shared));
}

static json_t *link_row(const cluster *cluster, int rank) {
    int next = (rank + 1) % cluster->ranks;
    return add_values(cluster, rank, true,
                      json_pack("{s:i, s:i, s:b, s:s}", "from", rank, "to", next, "same_host",
                                cluster->readings[rank].node == cluster->readings[next].node,
                                "route",
                                dc_transport_name((dc_transport)cluster->readings[rank].route)));
}

json_t *dc_acceptance_result(int ranks, const dc_placement *placements, const dc_reading *readings,
                             const dc_finding *findings) {
    cluster cluster = {ranks, placements, readings, findings, json_array()};
    json_t *devices = json_array(), *links = json_array();
    bool cards = false;
    for (int rank = 0; rank < ranks; rank++)
        cards |= readings[rank].card;
    for (int rank = 0; rank < ranks; rank++) {
        json_array_append_new(devices, device_row(&cluster, rank));
        if (dc_has_link(ranks, rank))
            json_array_append_new(links, link_row(&cluster, rank));
        find_faults(&cluster, rank, cards);
    }
    return json_pack("{s:b, s:o, s:o, s:o}", "passed", !json_array_size(cluster.faults), "devices",
                     devices, "links", links, "faults", cluster.faults);
}
