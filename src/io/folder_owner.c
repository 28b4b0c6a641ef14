#include "io/folder_owner.h"

#include "io/checkpoint.h"
#include "io/input.h"

#include <jansson.h>

/* A JSON file that has the `required_key` was written by distcompute. The command that wrote it is
 * under `command_key`, or else is `command`. */
static const struct {
    const char *file, *required_key, *command_key, *command;
} known_files[] = {{"study.json", "input_stamps", NULL, "scale"},
                   {"model.json", "checksums", "kind"},
                   {DC_RECORD_NAME, "phases", "command"}};

static json_t *read_json(const char *path) {
    DC_SCOPED_INPUT(input);
    if (dc_input_open(&input, path, &(dc_error){0}))
        return NULL;
    return json_loadfd(input.descriptor, 0, NULL);
}

dc_word dc_folder_owner(const dc_run_folder *folder) {
    dc_word owner = {""};
    for (int i = 0; i < DC_COUNT(known_files) && !*owner.text; i++) {
        json_auto_t *content = read_json(dc_run_file(folder, "%s", known_files[i].file).text);
        const char *command =
            known_files[i].command_key
                ? json_string_value(json_object_get(content, known_files[i].command_key))
                : known_files[i].command;
        if (command && json_object_get(content, known_files[i].required_key))
            owner = dc_excerpt(command);
    }
    if (!*owner.text)
        owner = dc_checkpoint_command(dc_run_file(folder, DC_CHECKPOINT_NAME).text);
    if (!*owner.text)
        owner = dc_checkpoint_command(dc_run_file(folder, DC_PREVIOUS_CHECKPOINT_NAME).text);
    return owner;
}
