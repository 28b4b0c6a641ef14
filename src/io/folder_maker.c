#include "io/folder_maker.h"

#include "io/checkpoint.h"
#include "io/input.h"

#include <jansson.h>

/* A JSON file that has the `mark` is ours, and names the command under `key`. */
static const struct {
    const char *file, *mark, *key, *command;
} witnesses[] = {{"study.json", "input_stamps", NULL, "scale"},
                 {"model.json", "checksums", "kind"},
                 {DC_RECORD_NAME, "phases", "command"}};

static json_t *read_json(const char *path) {
    dc_input input;
    if (dc_input_open(&input, path, &(dc_error){0}))
        return NULL;
    json_t *content = json_loadfd(input.descriptor, 0, NULL);
    dc_input_close(&input);
    return content;
}

dc_word dc_folder_maker(const dc_run_folder *folder) {
    dc_word maker = {""};
    for (int i = 0; i < DC_COUNT(witnesses) && !*maker.text; i++) {
        json_t *content = read_json(dc_run_file(folder, "%s", witnesses[i].file).text);
        const char *command = witnesses[i].key
                                  ? json_string_value(json_object_get(content, witnesses[i].key))
                                  : witnesses[i].command;
        if (command && json_object_get(content, witnesses[i].mark))
            maker = dc_excerpt(command);
        json_decref(content);
    }
    if (!*maker.text)
        maker = dc_checkpoint_command(dc_run_file(folder, DC_CHECKPOINT_NAME).text);
    if (!*maker.text)
        maker = dc_checkpoint_command(dc_run_file(folder, DC_PREVIOUS_CHECKPOINT_NAME).text);
    return maker;
}
