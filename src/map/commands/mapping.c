#include "map/commands/mapping.h"

#include "formula/results.h"
#include "map/commands/video.h"
#include "run/record.h"

#include <inttypes.h>

/* A vector has the table's labels, and as its name the formula's left side. */
static void set_captions(dc_mapping *mapping) {
    dc_job *job = mapping->arrays.job;
    const dc_shape *shape = &mapping->map.shape;
    const dc_array *table = mapping->arrays.input;
    dc_captions *captions = &mapping->arrays.captions;
    if (shape->dimensions != 1) {
        captions->names = shape->dimensions == 2 ? captions->names : NULL;
        return;
    }
    if (table->part_count && table->rows == shape->extent[0])
        captions->labelled = table;
    const dc_span left = mapping->statement.left_text;
    const char *name = mapping->request.name;
    if (name && !left.length)
        dc_team_say(job->team, DC_NOTE,
                    "the formula has no left side, so each result is a row's %s", name);
    dc_name_result(captions, name && !left.length ? dc_span_of(name) : left, &job->arena,
                   &job->team->error);
}

/* What it costs to take one value to or from a card, in the units of dc_formula_cost. */
#define COPY_COST 40.0

static const char *why_cpu(dc_job *job, const dc_formula_map *map) {
    const double saved =
        dc_formula_cost(&map->graph, map->root) - COPY_COST * (map->operand_count + 1);
    const char *why = dc_why_formula_on_cpu(job, saved * (double)dc_shape_bytes(&map->shape, 1));
    return saved > 0 || job->cpu_only ? why
                                      : "the formula costs less than copying its data to a card";
}

static dc_status plan(dc_mapping *mapping, dc_map_tiles *tiles) {
    dc_arrays *arrays = &mapping->arrays;
    dc_job *job = arrays->job;
    dc_formula_map *map = &mapping->map;
    dc_frame_stream *stream = &mapping->stream;
    DC_TRY(dc_mapping_plan_video(mapping));
    const bool writes = dc_job_has(job, &dc_opt_output) && !stream->encoder;
    if (!mapping->streams || stream->length)
        dc_result_shape(job, &map->shape);
    set_captions(mapping);
    map->precision = writes ? map->precision : DC_DOUBLE;
    DC_TRY(writes ? dc_arrays_prepare(arrays, &map->shape, why_cpu(job, map))
                  : dc_arrays_take_device(arrays, why_cpu(job, map)));
    dc_evaluator_create(&map->evaluator, job, &map->graph, &map->root, 1);
    DC_TRY(dc_team_agree(job->team));
    const int64_t frame_bytes = mapping->streams ? dc_frame_stream_plan(stream) : 0;
    arrays->budget.room.host = dc_max(0, arrays->budget.room.host - frame_bytes);
    *tiles = dc_formula_map_plan(map, stream->batch, arrays->budget);
    dc_memory_need need = dc_pipeline_need(&tiles->tiling.pipeline, arrays->budget.gpu);
    need.host += frame_bytes;
    int64_t bytes = 0;
    for (const dc_operand *operand = map->operands; operand < map->operands + map->operand_count;
         operand++)
        if (operand->array && !operand->video)
            bytes += dc_shape_bytes(&operand->shape, dc_real_bytes(operand->array->precision));
    return dc_arrays_begin(
        arrays, (dc_array_plan){need, dc_ceil_div(dc_map_tile_count(tiles), job->team->size),
                                tiles->tiling.tile_rows, tiles->tiling.tile_columns, bytes,
                                writes ? &map->shape : NULL, map->precision});
}

static void report(dc_job *job, const dc_map_summary *summary, int64_t size) {
    const bool writes = dc_job_has(job, &dc_opt_output);
    if (!writes)
        dc_json_set_integer(job->result, "count", summary->moments.count);
    dc_json_set_integer(job->result, "missing",
                        writes ? summary->missing : size - summary->moments.count);
    for (dc_stat stat = 0; !writes && stat < DC_STATS; stat++)
        dc_json_set_real(job->result, dc_stat_names[stat],
                         dc_moments_stat(&summary->moments, stat));
    dc_report_nonfinite(job, summary->nans, summary->infinities, size);
    if (summary->filled)
        dc_team_say(job->team, DC_WARNING,
                    "%" PRId64
                    " results are numbers though an input is missing, as a comparison with "
                    "that is false; where(isnan(a), nan, ...) keeps such gaps",
                    summary->filled);
    if (dc_writes_video(job))
        dc_json_set_integer(job->result, "clipped", summary->clipped);
    if (summary->clipped)
        dc_team_say(job->team, DC_WARNING,
                    "%" PRId64 " of %" PRId64 " results lie beyond a video's levels, 0 to 255, and "
                    "were clipped; scale the formula, or write clip(..., 0, 255)",
                    summary->clipped, size);
    if (writes && summary->missing)
        dc_team_say(job->team, DC_WARNING,
                    "%" PRId64 " of %" PRId64 " results lack an input, and are written as %s",
                    summary->missing, size, dc_writes_video(job) ? "black" : "NaN");
}

static dc_status stream_frames(dc_mapping *mapping, const dc_map_tiles *tiles) {
    dc_arrays *arrays = &mapping->arrays;
    dc_job *job = arrays->job;
    dc_frame_stream *stream = &mapping->stream;
    const bool writes_array = dc_job_has(job, &dc_opt_output) && !stream->encoder;
    dc_map_summary summary;
    DC_TRY(dc_mapping_begin_video(mapping));
    DC_TRY(dc_frame_stream_run(stream, tiles, writes_array ? &arrays->sink : NULL, &summary,
                               &arrays->tally));
    dc_result_shape(job, &mapping->map.shape);
    report(job, &summary, dc_shape_bytes(&mapping->map.shape, 1));
    DC_TRY(dc_arrays_end(arrays, (double)stream->length, "frames/s"));
    return stream->verifies ? dc_job_report_check(job, stream->check) : DC_OK;
}

static dc_status run(dc_mapping *mapping) {
    dc_arrays *arrays = &mapping->arrays;
    dc_job *job = arrays->job;
    dc_team *team = job->team;
    dc_formula_map *map = &mapping->map;
    const bool writes = dc_job_has(job, &dc_opt_output);
    if (!dc_graph_create(&map->graph, &job->arena, &team->error) &&
        !dc_parse_formula(&map->graph, mapping->request.formula, &mapping->statement)) {
        map->root = mapping->statement.right;
        dc_open_names(&map->graph, &map->root, 1);
    }
    map->operands =
        dc_arena_alloc(&job->arena, map->graph.symbol_count, sizeof *map->operands, &team->error);
    mapping->named = dc_arena_alloc(&job->arena, mapping->request.named_count,
                                    sizeof *mapping->named, &team->error);
    mapping->videos = dc_arena_alloc(&job->arena, mapping->request.named_count,
                                     sizeof *mapping->videos, &team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_mapping_check_line(job));
    if (writes)
        DC_TRY(dc_mapping_check_output(job));
    DC_TRY(dc_mapping_bind(mapping));
    dc_map_tiles tiles;
    DC_TRY(plan(mapping, &tiles));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    for (int i = 0; i < mapping->request.named_count; i++)
        DC_TRY(dc_array_prepare(team, &mapping->named[i]));
    const int64_t size = dc_shape_bytes(&map->shape, 1);
    const dc_card_frame frame = dc_formula_map_frame(map);
    DC_TRY(dc_evaluator_speed_up(&map->evaluator, job, (double)size, &frame));
    dc_map_summary summary;
    map->drops_nan = dc_job_has(job, &dc_opt_drop_missing);
    if (mapping->streams)
        return stream_frames(mapping, &tiles);
    DC_TRY(dc_formula_map_run(job, map, &tiles, writes ? &arrays->sink : NULL, NULL, &summary,
                              &arrays->tally));
    report(job, &summary, size);
    DC_TRY(dc_arrays_end(arrays, (double)size, "values/s"));
    if (!dc_job_has(job, &dc_opt_verify))
        return DC_OK;
    return dc_job_report_check(job, dc_formula_map_verify(team, map, &arrays->result));
}

dc_status dc_run_mapping(dc_job *job, dc_map_request request) {
    dc_mapping mapping = {{job}, request};
    run(&mapping);
    dc_mapping_finish_video(&mapping);
    dc_evaluator_free(&mapping.map.evaluator);
    dc_arrays_finish(&mapping.arrays); /* first, as the captions may be a named array's */
    for (int i = 0; mapping.named && i < request.named_count; i++)
        dc_array_close(job->team, &mapping.named[i]);
    return job->team->error.status;
}
