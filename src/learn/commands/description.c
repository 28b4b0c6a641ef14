#include "learn/commands/description.h"

#include "base/checksum.h"
#include "io/shared_file.h"
#include "io/text/tokens.h"
#include "run/record_reader.h"

#include <inttypes.h>

#define FORMAT "distcompute model"

enum { FIRST_VERSION = 1, VERSION = 3 };

/* Each kind keeps the version that added it, so that older programs read what they can. */
static int version_of(const char *kind) {
    return strstr(kind, "pca") ? FIRST_VERSION : !strcmp(kind, "fit") ? 2 : 3;
}

dc_status dc_description_save(dc_job *job, const char *kind, json_t *members) {
    dc_team *team = job->team;
    json_auto_t *description =
        json_pack("{s:s, s:i, s:s}", "format", FORMAT, "version", version_of(kind), "kind", kind);
    json_object_update_new(description, members);
    const char *text = dc_record_text(description, true, &job->arena, &team->error);
    DC_TRY(dc_team_agree(team));
    return dc_shared_save(team, dc_run_file(&job->folder, DC_DESCRIPTION_NAME).text, text,
                          (int64_t)strlen(text));
}

dc_path dc_description_path(const dc_job *job) {
    return dc_run_file(&(dc_run_folder){job->invocation->input[0]}, DC_DESCRIPTION_NAME);
}

dc_status dc_refuse_damage(dc_error *error, const char *path, const char *cause) {
    return dc_refuse(error, "%s is damaged: %s; copy the model's folder again, or refit it", path,
                     cause);
}

static dc_status check_format(json_t *description, const char *path, dc_error *error) {
    const char *format;
    json_int_t version;
    if (!description)
        return dc_refuse_damage(error, path, "it is not valid JSON");
    if (json_unpack(description, "{s:s, s:I}", "format", &format, "version", &version) ||
        strcmp(format, FORMAT) != 0 || version < FIRST_VERSION)
        return dc_refuse_damage(error, path, "it does not describe a model");
    if (version > VERSION)
        return dc_refuse(error,
                         "%s has version %lld of the format, and this program reads up to %d; use "
                         "a newer distcompute",
                         path, (long long)version, VERSION);
    return DC_OK;
}

json_t *dc_description_load(dc_team *team, const char *folder) {
    const dc_path path = dc_run_file(&(dc_run_folder){folder}, DC_DESCRIPTION_NAME);
    DC_SCOPED_INPUT(input);
    json_auto_t *description = NULL;
    dc_ledger_add_input(team->ledger, path.text, &team->error);
    if (dc_input_open(&input, path.text, &(dc_error){0})) {
        dc_error_set(&team->error, DC_REFUSED,
                     "%s holds no readable model.json; give first the folder that pca, nlpca, "
                     "kmeans, svm or fit wrote, and then the table",
                     folder);
    } else {
        description = json_loadfd(input.descriptor, JSON_REJECT_DUPLICATES, NULL);
        check_format(description, path.text, &team->error);
    }
    return dc_team_agree(team) ? NULL : json_incref(description);
}

/* A number that is not finite is a string. */
static dc_word say_number(const json_t *number) {
    return json_is_string(number) ? dc_excerpt(json_string_value(number))
                                  : dc_say_real(json_number_value(number));
}

/* A sum, so that the order of the numbers does not count. */
static dc_word checksum_of(const char *formula, json_t *numbers) {
    uint64_t sum = dc_hash(formula, (int64_t)strlen(formula), 0);
    const char *name;
    json_t *number;
    json_object_foreach(numbers, name, number) {
        const dc_word value = say_number(number);
        sum += dc_hash(value.text, (int64_t)strlen(value.text),
                       dc_hash(name, (int64_t)strlen(name), 0));
    }
    return dc_word_printf("%016" PRIx64, sum);
}

dc_status dc_description_save_formula(dc_job *job, const char *formula, json_t *numbers,
                                      json_t *table) {
    return dc_description_save(job, "fit",
                               json_pack("{s:s, s:O, s:O, s:{s:s}}", "formula", formula, "numbers",
                                         numbers, "table", table, "checksums", "formula",
                                         checksum_of(formula, numbers).text));
}

dc_status dc_description_read_formula(dc_job *job, json_t *description, const char **formula,
                                      dc_named named[DC_MOST_FITTED_NUMBERS], int *count) {
    dc_error *error = &job->team->error;
    const dc_path path = dc_description_path(job);
    json_t *numbers = json_object_get(description, "numbers"), *number;
    const char *name;
    *formula = dc_text_at(description, "formula");
    *count = 0;
    if (json_object_size(numbers) > DC_MOST_FITTED_NUMBERS ||
        strcmp(checksum_of(*formula, numbers).text, dc_text_at(description, "checksums.formula")) !=
            0)
        return dc_refuse_damage(error, path.text,
                                "its formula and numbers do not have their checksum");
    json_object_foreach(numbers, name, number) {
        const dc_word value = say_number(number);
        if (!dc_token_real(dc_span_of(value.text), '.', &(double){0}))
            return dc_refuse_damage(error, path.text, "one of its numbers is none");
        named[(*count)++] =
            (dc_named){dc_span_of(name), dc_arena_format(&job->arena, error, "%s", value.text)};
    }
    return dc_team_agree(job->team);
}
