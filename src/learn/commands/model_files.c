/* A model as a folder: model.json describes it, and holds the checksums of the arrays beside it. */
#include "base/checksum.h"
#include "io/arrays/text_export.h"
#include "io/report/stream.h"
#include "learn/commands/description.h"
#include "learn/commands/learning.h"
#include "run/record_reader.h"

#include <inttypes.h>

enum { PARTS = 3 };

static void list_parts(dc_model *model, dc_model_part parts[PARTS]) {
    const dc_model_part scaling[] = {DC_SCALING_PARTS(model, dc_model_columns(model))};
    memcpy(parts, scaling, sizeof scaling);
    parts[2] =
        model->linear
            ? (dc_model_part){"components.npy",
                              &model->weights,
                              {2, {dc_model_scores(model), dc_model_columns(model)}}}
            : (dc_model_part){"weights.npy", &model->weights, {1, {dc_model_weights(model)}}};
}

static dc_rectangle rectangle_of(const dc_shape *shape) {
    return (dc_rectangle){{0, dc_shape_rows(shape)}, {0, dc_shape_columns(shape)}};
}

static dc_word checksum_of(dc_model_part part) {
    return dc_word_printf(
        "%016" PRIx64,
        dc_hash(*part.values, DC_DOUBLES(dc_rectangle_size(rectangle_of(&part.shape))), 0));
}

dc_status dc_save_in_folder(dc_job *job, const char *name, const double *values, dc_shape shape) {
    dc_team *team = job->team;
    dc_array_sink sink;
    if (!dc_sink_create(team, &sink, dc_run_file(&job->folder, "%s", name).text, shape,
                        DC_DOUBLE) &&
        !team->rank)
        dc_sink_write(&sink, rectangle_of(&shape), values, &team->error);
    return dc_sink_finish(team, &sink);
}

dc_status dc_save_model_parts(dc_learning *learning, const char *kind, json_t *members,
                              const dc_model_part *parts, int count) {
    dc_job *job = learning->job;
    const dc_array *table = learning->learner.table;
    json_t *checksums = json_object();
    for (const dc_model_part *part = parts; part < parts + count && !job->team->error.status;
         part++) {
        dc_save_in_folder(job, part->name, *part->values, part->shape);
        json_object_set_new(checksums, part->name, json_string(checksum_of(*part).text));
    }
    json_t *all = json_pack("{s:I}", "columns", (json_int_t)table->columns);
    json_object_update_new(all, members);
    json_object_set_new(all, "checksums", checksums);
    json_object_set_new(all, "names", dc_json_names(table->names));
    return dc_description_save(job, kind, all);
}

static dc_status write_columns_csv(dc_team *team, FILE *csv, const void *context) {
    const dc_model *model = context;
    if (team->rank)
        return DC_OK;
    const int64_t columns = dc_model_columns(model);
    const int64_t loadings =
        model->linear ? dc_min(DC_MOST_CSV_LOADINGS, dc_model_scores(model)) : 0;
    json_auto_t *names = dc_json_names(model->names);
    fputs("column,mean,scale", csv);
    for (int64_t k = 0; k < loadings; k++)
        fprintf(csv, ",pc%" PRId64, k + 1);
    for (int64_t i = 0; i < columns; i++) {
        const char *name = json_string_value(json_array_get(names, (size_t)i));
        fputc('\n', csv);
        dc_sheet_text(csv, name ? name : dc_say_column(NULL, i).text);
        fprintf(csv, ",%.17g,%.17g", model->mean[i], model->scale[i]);
        for (int64_t k = 0; k < loadings; k++)
            fprintf(csv, ",%.8g", model->weights[k * columns + i]);
    }
    fputc('\n', csv);
    return DC_OK;
}

static dc_status save_labelled_scores(dc_learning *learning, const dc_model *model) {
    dc_team *team = learning->job->team;
    const dc_captions captions = dc_learning_captions(learning, model);
    if (!dc_learning_labels_scores(learning, model)) {
        if (dc_has_labels(&captions))
            dc_team_say(
                team, DC_NOTE,
                "there are too many scores for scores.csv; project writes them with their labels");
        return DC_OK;
    }
    dc_shared_file file = {0};
    DC_TRY(dc_shared_begin(team, &file, dc_run_file(&learning->job->folder, "scores.csv").text));
    dc_export_text(team, &learning->arrays.result, ',', captions, &file);
    dc_shared_sync(&file, &team->error);
    return dc_shared_finish(team, &file);
}

dc_status dc_model_save(dc_learning *learning, const dc_model *model) {
    dc_job *job = learning->job;
    dc_team *team = job->team;
    dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    if (dc_job_has(job, &dc_opt_drop_missing))
        DC_TRY(dc_complete_save(team, &learning->arrays.complete,
                                dc_run_file(&job->folder, "rows.npy").text));
    DC_TRY(dc_save_stream(team, dc_run_file(&job->folder, "columns.csv").text, write_columns_csv,
                          model));
    DC_TRY(save_labelled_scores(learning, model));
    json_t *layers = json_array();
    for (int layer = 1; layer < model->network.layers; layer++)
        json_array_append_new(layers, json_integer(model->network.width[layer]));
    dc_model copy = *model;
    dc_model_part parts[PARTS];
    list_parts(&copy, parts);
    return dc_save_model_parts(learning, model->linear ? "pca" : "nlpca",
                               json_pack("{s:o}", "layers", layers), parts, PARTS);
}

static bool read_layers(const json_t *layers, int64_t columns, dc_model *model) {
    const size_t count = json_array_size(layers);
    if (!count || count >= (model->linear ? 2 : DC_MOST_LAYERS))
        return false;
    dc_network *network = &model->network;
    for (size_t i = 0; i < count; i++) {
        const json_int_t width = json_integer_value(json_array_get(layers, i));
        if (width < 1 || width > DC_PCA_SMALLER_SIDE)
            return false;
        network->width[i + 1] = (int)width;
    }
    return dc_network_complete(network, (int)count, (int)columns);
}

static bool read_names(dc_learning *learning, const json_t *list, const char **names) {
    int64_t length = 1;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (!name || strchr(name, '\n'))
            return false;
        length += (int64_t)strlen(name) + 1;
    }
    char *to = dc_arena_alloc(&learning->arena, length, 1, &learning->job->team->error);
    *names = to;
    for (size_t i = 0; to && i < json_array_size(list); i++)
        to = stpcpy(stpcpy(to, json_string_value(json_array_get(list, i))), "\n");
    return true;
}

dc_status dc_load_model_columns(dc_learning *learning, json_t *description, int64_t *columns,
                                const char **names) {
    dc_error *error = &learning->job->team->error;
    const dc_path path = dc_description_path(learning->job);
    json_int_t count;
    json_t *list;
    if (json_unpack(description, "{s:I, s:o}", "columns", &count, "names", &list))
        return dc_refuse_damage(error, path.text, "a member is missing");
    *columns = count;
    if (count < 1 || count > DC_PCA_COLUMNS ||
        (!json_is_null(list) &&
         ((int64_t)json_array_size(list) != count || !read_names(learning, list, names))))
        return dc_refuse_damage(error, path.text,
                                "its columns and their names do not fit together");
    return error->status;
}

static dc_status read_part(dc_learning *learning, const char *path, dc_model_part part,
                           const char *checksum) {
    dc_team *team = learning->job->team;
    dc_array array;
    if (!dc_array_open(team, &array, (dc_array_request){.name = path})) {
        if (!dc_same_shape(&array.shape, &part.shape))
            dc_refuse_damage(&team->error, path, "its shape is not the one in model.json");
        else if ((*part.values = dc_read_whole(team, &array, &learning->arena)) &&
                 (!checksum || strcmp(checksum, checksum_of(part).text) != 0))
            dc_refuse_damage(&team->error, path, "its checksum is not the one in model.json");
    }
    dc_array_close(team, &array);
    return dc_team_agree(team);
}

dc_status dc_load_model_parts(dc_learning *learning, json_t *description,
                              const dc_model_part *parts, int count) {
    dc_team *team = learning->job->team;
    const dc_run_folder folder = {learning->job->invocation->input[0]};
    for (int i = 0; !dc_team_agree(team) && i < count; i++) {
        const dc_path file = dc_run_file(&folder, "%s", parts[i].name);
        read_part(learning, file.text, parts[i],
                  json_string_value(
                      json_object_get(json_object_get(description, "checksums"), parts[i].name)));
    }
    return team->error.status;
}

dc_status dc_model_load(dc_learning *learning, json_t *description, dc_model *model) {
    dc_team *team = learning->job->team;
    const char *kind = dc_text_at(description, "kind");
    int64_t columns = 0;
    model->linear = !strcmp(kind, "pca");
    if (!dc_load_model_columns(learning, description, &columns, &model->names) &&
        ((!model->linear && strcmp(kind, "nlpca") != 0) ||
         !read_layers(json_object_get(description, "layers"), columns, model)))
        dc_refuse_damage(&team->error, dc_description_path(learning->job).text,
                         "its kind, layers and columns do not fit together");
    DC_TRY(dc_team_agree(team));
    dc_model_part parts[PARTS];
    list_parts(model, parts);
    return dc_load_model_parts(learning, description, parts, PARTS);
}
