/* The settings that define a study, as study.json keeps them. */
#pragma once

#include "run/record_reader.h"

enum { DC_MOST_RANK_COUNTS = 256 };

typedef struct {
    int ranks[DC_MOST_RANK_COUNTS]; /* ascending */
    int count;
    dc_invocation inner;
    json_t *stored; /* the caller frees it */
} dc_study_plan;

/* From scale's --ranks and --weak, and the line after its `--`. */
dc_status dc_plan_study(dc_job *job, const char *rank_list, bool weak, dc_study_plan *plan);

/* Refuses a folder whose plan, `before`, differs in what this one has so far. */
dc_status dc_plan_compare(const dc_study_plan *plan, const json_t *before, const char *folder,
                          dc_error *error);

/* Notes the machine of a run, and the device, the threads and the pinned option that it chose. */
void dc_plan_settle(dc_study_plan *plan, const json_t *record);

/* Gives the inner command the choices in a stored plan, which must outlive it. */
void dc_plan_pin(dc_study_plan *plan, const json_t *stored);
