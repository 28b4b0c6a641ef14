#include "learn/layout.h"

#include "base/checksum.h"
#include "io/png.h"
#include "io/report/stream.h"
#include "learn/commands/resident.h"

static DC_DEFINE_OPTION(opt_iterations, "Learning", "iterations", DC_INTEGER, "N",
                        "how often to move the nodes", "500", .least = 1, .most = 1000000000);
static DC_DEFINE_OPTION(opt_gravity, "Learning", "gravity", DC_POSITIVE, "PULL",
                        "to the centre, which keeps a graph's parts together", "1");
static DC_DEFINE_OPTION(opt_unweighted, "Learning", "unweighted", DC_FLAG, NULL,
                        "count each edge as 1, whatever its weight");

/* From so many pairs in all, a card repays its start. */
#define CARD_PAIRS 1e10

enum { PIXELS = 1000, MARGIN = 12, NAME_BYTES = 64 };

typedef struct {
    const void *png;
    int64_t bytes;
} picture;

static dc_status plan(dc_learning *learning, dc_layout_run *layout) {
    dc_job *job = learning->job;
    const dc_edges *graph = &layout->graph;
    DC_TRY(dc_resident_claim(learning, &layout->iteration.checkpointer,
                             DC_RESIDENT_FILES("positions.@(npy|csv)|layout.png")));
    dc_array_request request = dc_job_array_request(job, job->invocation->input[0]);
    request.memory = dc_job_room(job).host;
    dc_profile_enter(&job->team->profile, DC_PHASE_READ);
    DC_TRY(dc_edges_read(job->team, request, dc_job_has(job, &opt_unweighted), &layout->graph));
    dc_json_set_integer(job->result, "nodes", graph->nodes);
    dc_json_set_integer(job->result, "edges", graph->count);
    DC_TRY(dc_arrays_take_device(
        &learning->arrays, pow((double)graph->nodes, 2) * (double)layout->iterations > CARD_PAIRS
                               ? NULL
                               : DC_TOO_SMALL));
    learning->learner.budget = learning->arrays.budget;
    dc_resident_fix_options(job, &layout->iteration, DC_OPTIONS(&opt_gravity, &dc_opt_seed));
    dc_state_fix_data(
        &layout->iteration.checkpointer.state, "the input", request.name,
        dc_hash(graph->ends, 2 * graph->count * (int64_t)sizeof(dc_edge), (uint64_t)graph->nodes));
    return dc_resident_begin(learning, dc_layout_need, layout,
                             4 * DC_DOUBLES(dc_layout_state(layout)) + graph->nodes * NAME_BYTES);
}

/* Shares the ink among the four pixels around a point. */
static void dab(float *ink, double x, double y, double amount) {
    const int left = (int)x, top = (int)y;
    for (int corner = 0; corner < 4; corner++)
        ink[(top + corner / 2) * PIXELS + left + corner % 2] +=
            (float)(amount * (corner % 2 ? x - left : 1 - x + left) *
                    (corner / 2 ? y - top : 1 - y + top));
}

/* Turns the positions into pixels, with y upwards. */
static void frame(const dc_layout_run *layout, double *places) {
    double low[2] = {INFINITY, INFINITY}, high[2] = {-INFINITY, -INFINITY};
    for (int64_t i = 0; i < 2 * layout->graph.nodes; i++) {
        low[i % 2] = fmin(low[i % 2], layout->positions[i]);
        high[i % 2] = fmax(high[i % 2], layout->positions[i]);
    }
    const double width = fmax(fmax(high[0] - low[0], high[1] - low[1]), 1e-300);
    for (int64_t i = 0; i < 2 * layout->graph.nodes; i++)
        places[i] = PIXELS / 2.0 + (i % 2 ? -1 : 1) *
                                       (layout->positions[i] - (low[i % 2] + high[i % 2]) / 2) /
                                       width * (PIXELS - 2 * MARGIN);
}

/* The more edges and nodes, the fainter and smaller each, and nodes leave their edges in sight. Of
 * very many edges it draws a share. */
static picture draw(const dc_layout_run *layout, dc_arena *arena, dc_error *error) {
    enum { MOST_DRAWN = 1 << 19 };
    const dc_edges *graph = &layout->graph;
    float *ink = dc_arena_alloc(arena, (int64_t)PIXELS * PIXELS, sizeof *ink, error);
    double *places = layout->forces;
    picture made = {0};
    if (!ink)
        return made;
    frame(layout, places);
    const int64_t stride = 1 + 2 * graph->count / MOST_DRAWN;
    const double faint = fmin(0.4, 10 / sqrt(1 + 2 * (double)graph->count / (double)stride));
    double lengths = 0, drawn = 0;
    for (int64_t i = 0; i < 2 * graph->count; i += stride) {
        const double *from = places + 2 * (int64_t)graph->ends[i].from,
                     *to = places + 2 * (int64_t)graph->ends[i].to;
        const int dabs = (int)hypot(to[0] - from[0], to[1] - from[1]);
        lengths += dabs;
        drawn++;
        for (int k = 0; k < dabs; k++)
            dab(ink, from[0] + (to[0] - from[0]) * k / dabs, from[1] + (to[1] - from[1]) * k / dabs,
                faint);
    }
    for (int i = 0; i < PIXELS * PIXELS; i++)
        ink[i] = logf(1 + ink[i]) / 2;
    const int radius = (int)fmin(fmin(MARGIN / 2.0, 150 / sqrt((double)graph->nodes)),
                                 1 + lengths / fmax(1, drawn) / 12);
    for (int64_t node = 0; node < graph->nodes; node++)
        for (int x = -radius; x <= radius; x++)
            for (int y = -radius; y <= radius; y++)
                dab(ink, places[2 * node] + x, places[2 * node + 1] + y,
                    (radius ? 4 : 1) * fmax(0, fmin(1, radius + 1 - hypot(x, y))));
    for (int i = 0; i < PIXELS * PIXELS; i++)
        ink[i] = 1 - expf(-ink[i]);
    made.png = dc_png_encode(ink, PIXELS, PIXELS, arena, &made.bytes, error);
    return made;
}

static void show(FILE *page, const void *context) {
    const picture *picture = context;
    dc_page_picture(page, "layout.png", picture->png, picture->bytes);
}

static dc_status write_positions(dc_team *team, FILE *csv, const void *context) {
    const dc_layout_run *layout = context;
    fputs("node,x,y\n", csv);
    for (int64_t node = 0; node < layout->graph.nodes && !team->rank; node++) {
        dc_sheet_text(csv, layout->graph.names ? layout->graph.names[node]
                                               : dc_word_printf("%" PRId64, node + 1).text);
        fprintf(csv, ",%.9g,%.9g\n", layout->positions[2 * node], layout->positions[2 * node + 1]);
    }
    return DC_OK;
}

static dc_status save(dc_learning *learning, const dc_layout_run *layout) {
    dc_job *job = learning->job;
    dc_team *team = job->team;
    DC_TRY(dc_resident_open_folder(learning));
    DC_TRY(dc_save_in_folder(job, "positions.npy", layout->positions,
                             (dc_shape){2, {layout->graph.nodes, 2}}));
    DC_TRY(dc_save_stream(team, dc_run_file(&job->folder, "positions.csv").text, write_positions,
                          layout));
    const picture made = team->rank ? (picture){0} : draw(layout, &learning->arena, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(
        dc_shared_save(team, dc_run_file(&job->folder, "layout.png").text, made.png, made.bytes));
    char lead[PATH_MAX] = "";
    dc_append(lead, sizeof lead,
              "The %" PRId64 " nodes and %" PRId64 " edges of %s, after %" PRId64
              " iterations of ForceAtlas2.",
              layout->graph.nodes, layout->graph.count, job->invocation->input[0],
              layout->iteration.checkpointer.state.bookmark.step);
    return dc_learning_report(learning, (dc_model_page){"Graph layout", lead, NULL, show, &made});
}

static dc_status lay_out(dc_learning *learning, dc_layout_run *layout) {
    dc_job *job = learning->job;
    DC_TRY(plan(learning, layout));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(dc_resident_start_work(learning, false));
    DC_TRY(dc_resident_report_run(job, &layout->iteration, dc_lay_out(layout)));
    dc_resident_end_work(
        learning, pow((double)layout->graph.nodes, 2) * (double)dc_new_steps(&layout->iteration),
        "pairs/s");
    if (dc_job_has(job, &dc_opt_verify))
        DC_TRY(dc_job_report_check(job, dc_verify_layout(layout)));
    return job->folder.path ? save(learning, layout) : DC_OK;
}

static dc_status with_graph(dc_learning *learning) {
    const dc_job *job = learning->job;
    dc_layout_run layout = {&learning->learner, dc_job_integer(job, &opt_iterations),
                            (uint64_t)dc_job_integer(job, &dc_opt_seed),
                            dc_job_real(job, &opt_gravity)};
    const dc_status status = lay_out(learning, &layout);
    dc_arena_free(&layout.graph.arena);
    return status;
}

static dc_status run(dc_job *job) {
    return dc_run_learning(job, with_graph);
}

const dc_command dc_layout_command = {
    .name = "layout",
    .usage = "EDGES -o DIR",
    .summary = "place a graph's nodes in the plane, and draw it",
    .details = "EDGES is text or an array, with a source, a target and maybe a weight in each row, "
               "or a\nsparse Matrix Market file.",
    .examples = {"distcompute layout friends.csv -o graph"},
    .inputs = 1,
    .options = DC_COMMAND_OPTIONS(
        &dc_opt_output, &opt_iterations, &opt_gravity, &opt_unweighted, DC_LONG_RUN_OPTIONS,
        &dc_opt_seed, &dc_opt_columns, &dc_opt_missing, &dc_opt_header, &dc_opt_no_header,
        &dc_opt_skip_rows, &dc_opt_delimiter, &dc_opt_comment, DC_COMPUTE_OPTIONS),
    .needs_output = true,
    .output_is_folder = true,
    .check_line = dc_any_line,
    .run = run,
};
