#include "grids/commands/field_run.h"
#include "io/hdf5.h"

static dc_word stored_text(const dc_hdf5_file *file, const char *name) {
    dc_word text = {""};
    dc_hdf5_text(dc_hdf5_group(file->id, "Settings"), name, text.text, sizeof text.text);
    return text;
}

static double stored_number(const dc_hdf5_file *file, const char *name) {
    double number;
    return dc_parse_real(stored_text(file, name).text, &number) ? number : 0;
}

dc_status dc_recall_settings(dc_field_job *field) {
    dc_team *team = field->job->team;
    const dc_checkpointer *checkpointer = &field->run.run.checkpointer;
    const dc_run_folder *folder = checkpointer->folder;
    if (!folder || folder->use != DC_FOLDER_RESUME || !folder->has_checkpoint)
        return DC_OK;
    /* Any word about a damaged checkpoint comes when it is found again. */
    const dc_listener listener = team->listener, recorder = team->recorder;
    team->listener.say = team->recorder.say = NULL;
    dc_state command = checkpointer->state;
    const char *name;
    dc_checkpoint_find(team, folder, &command, &name);
    team->listener = listener;
    team->recorder = recorder;
    DC_TRY(team->error.status);
    const dc_path path = dc_run_file(folder, "%s", name);
    dc_hdf5_file file;
    if (!team->rank && !dc_hdf5_open(&file, path.text, &team->error)) {
        field->earlier = (dc_earlier_settings){true,
                                               stored_number(&file, "--order"),
                                               stored_number(&file, "--absorbing-width"),
                                               stored_number(&file, "--dt"),
                                               stored_number(&file, DC_INTERVAL_SETTING),
                                               *stored_text(&file, "--method").text,
                                               *stored_text(&file, DC_PLACES_SETTING).text};
        dc_hdf5_close(&file, &team->error);
    }
    dc_team_broadcast(team, 0, &field->earlier, sizeof field->earlier);
    return dc_team_agree(team);
}
