/* A study's folder. It is for a team of one. */
#pragma once

#include "run/record_reader.h"

#define DC_STUDY_SCRATCH ".scratch"

typedef struct {
    dc_team *team;
    dc_run_folder place;
    dc_path existed; /* the part of its path that was there before */
    bool claimed;    /* it is locked, and holds nothing that forbids the study */
    json_t *plan;    /* study.json, or NULL for a new study */
    json_t *records; /* of the finished runs */
} dc_study_folder;

/* Makes and locks the folder, and reads the plan unless the study is to be replaced. Close it
 * whatever this returns. */
dc_status dc_study_open(dc_team *team, dc_study_folder *folder, const char *path, bool replace);

/* For a folder with a plan. It drops a last line that was cut short. */
dc_status dc_study_read_records(dc_study_folder *folder);

/* Removes the scratch outputs; and, if no run was ever finished, the folders that opening made. */
void dc_study_close(dc_study_folder *folder);

dc_path dc_study_path(const dc_study_folder *folder, const char *name);

/* Leaves an empty scratch folder. */
dc_status dc_study_clear_scratch(dc_study_folder *folder);

/* With the first record it saves the plan; only then does an earlier study's work go. */
dc_status dc_study_add(dc_study_folder *folder, json_t *plan, json_t *record);
