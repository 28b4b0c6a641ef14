#include "learn/similarity.h"

#include "formula/names.h"
#include "formula/program.h"
#include "host/formula/formula.h"

/* A tile of values fits the device's cache. */
enum { CARD_TILE = 1 << 22, CPU_TILE = 1 << 19 };

static const char *const variables[DC_SIMILARITY_SYMBOLS] = {
    [DC_SIMILARITY_D2] = "d2", [DC_SIMILARITY_DOT] = "dot"};

/* The CPU takes many pairs at once, so there the variables vary. A card's thread takes one. */
static dc_status parse(dc_similarity *similarity, const char *formula, double gamma, bool varying,
                       dc_arena *arena, dc_error *error) {
    dc_graph *graph = &similarity->graph;
    dc_statement statement;
    DC_TRY(dc_graph_create(graph, arena, error));
    for (int i = 0; i < DC_SIMILARITY_SYMBOLS; i++)
        dc_symbol_node(graph, (dc_symbol){variables[i], .text = formula});
    dc_parse_formula(graph, "d = sqrt(d2); d", &statement);
    DC_TRY(dc_parse_formula(graph, formula, &statement));
    similarity->root = statement.right;
    DC_TRY(dc_open_names(graph, &similarity->root, 1));
    similarity->has_product = graph->symbols[DC_SIMILARITY_DOT].open;
    if (!similarity->has_product && !graph->symbols[DC_SIMILARITY_D2].open)
        return dc_refuse(
            error,
            "a kernel's formula needs the rows' distance d, its square d2, or their product dot");
    for (DC_EACH_OPEN(symbol, graph)) {
        const bool is_variable = dc_symbol_index(graph, symbol) < DC_SIMILARITY_SYMBOLS,
                   is_gamma = !strcmp(symbol->name, "gamma");
        similarity->has_gamma |= is_gamma;
        if (is_variable && varying)
            dc_bind_varying(graph, symbol);
        else if (is_variable || is_gamma)
            dc_bind_number(graph, symbol, gamma);
    }
    return dc_close_names(
        graph,
        (dc_known_names){
            .lists = {"d\nd2\ndot\ngamma\n"},
            "a kernel has d, d2, dot and gamma; define others first, as in p=3; (dot + 1)^p"});
}

dc_status dc_similarity_parse(dc_similarity *similarity, const char *formula, double gamma,
                              dc_arena *arena, dc_error *error) {
    const dc_graph *graph = &similarity->graph;
    dc_similarity_job *job = &similarity->job;
    DC_TRY(parse(similarity, formula, gamma, false, arena, error));
    DC_TRY(dc_item_program_of(graph, &similarity->root, 1, DC_SIMILARITY_SYMBOLS, &job->program));
    DC_TRY(parse(similarity, formula, gamma, true, arena, error));
    job->code = (dc_formula_code){
        .symbols = graph->symbol_count, .places = graph->places, .numbers = graph->numbers};
    return dc_program_of(graph, &similarity->root, 1, &job->code.program);
}

static int64_t tile_room(int64_t most, bool gpu) {
    return dc_max(most, dc_min(dc_size_product(most, most), gpu ? CARD_TILE : CPU_TILE));
}

int64_t dc_similarity_bytes(int64_t most, bool gpu) {
    return DC_DOUBLES(tile_room(most, gpu));
}

void dc_similarity_start(dc_similarity *similarity, dc_device *device, int64_t columns,
                         int64_t most) {
    dc_similarity_job *job = &similarity->job;
    similarity->device = device;
    similarity->columns = columns;
    similarity->tile_room = tile_room(most, !dc_is_cpu(device));
    job->values = dc_device_alloc(device, DC_DEVICE_MEMORY, DC_DOUBLES(similarity->tile_room));
    job->code.interpret = dc_host_interpreter(device->isa);
    job->program.on_device = dc_lend_to_device(
        device, job->program.on_host, job->program.count * (int64_t)sizeof(dc_instruction));
}

double *dc_find_norms(const double *rows, int64_t count, int64_t columns, double *norms) {
    for (int64_t row = 0; row < count; row++) {
        double sum = 0;
        for (int64_t i = row * columns; i < (row + 1) * columns; i++)
            sum += rows[i] * rows[i];
        norms[row] = sum;
    }
    return norms;
}

void dc_similarity_values(const dc_similarity *similarity, dc_normed_rows a, dc_normed_rows b,
                          double *values) {
    dc_gemm(similarity->device, DC_TRANSPOSE_B, a.count, b.count, similarity->columns, a.values,
            b.values, values);
    DC_LAUNCH(similarity->device, DC_STREAM_COMPUTE, similarity_values,
              &(dc_similarity_job){values, a.count, b.count, a.norms, b.norms, similarity->job.code,
                                   similarity->job.program});
}

void dc_similarity_sums(const dc_similarity *similarity, dc_normed_rows a, dc_normed_rows b,
                        const double *weights, int64_t width, double *sums) {
    if (!b.count) {
        dc_clear(similarity->device, DC_STREAM_COMPUTE, sums, DC_DOUBLES(a.count * width));
        return;
    }
    const int64_t height = similarity->tile_room / b.count;
    for (int64_t first = 0; first < a.count; first += height) {
        const dc_range tile = {first, dc_min(height, a.count - first)};
        dc_similarity_values(similarity, dc_normed_part(a, tile, similarity->columns), b,
                             similarity->job.values);
        dc_gemm(similarity->device, 0, tile.count, width, b.count, similarity->job.values, weights,
                sums + first * width);
    }
}

double dc_plain_similarity(const dc_similarity *similarity, const double *a, const double *b,
                           double *scratch) {
    double symbols[DC_MOST_SYMBOLS];
    memcpy(symbols, similarity->graph.numbers, (size_t)DC_DOUBLES(similarity->graph.symbol_count));
    symbols[DC_SIMILARITY_D2] = symbols[DC_SIMILARITY_DOT] = 0;
    for (int64_t k = 0; k < similarity->columns; k++) {
        symbols[DC_SIMILARITY_D2] += (a[k] - b[k]) * (a[k] - b[k]);
        symbols[DC_SIMILARITY_DOT] += a[k] * b[k];
    }
    dc_evaluate_plainly(&similarity->graph, similarity->root + 1, symbols, scratch);
    return scratch[similarity->root];
}
