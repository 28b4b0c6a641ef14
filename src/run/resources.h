/* A job's device and memory. */
#pragma once

#include "run/job.h"

/* The given resources, with what the line's options say in their place. */
dc_resources dc_resources_of(const dc_invocation *invocation, dc_resources resources);

/* Looks for cards, and fills in the job's placement. `gpu` is NULL unless every rank has one, and
 * `why_not` then says why, alike on all ranks. It refuses a chosen card that is not there. */
dc_status dc_job_find_cards(dc_job *job, const dc_backend **gpu, dc_error *why_not);

/* Runs a kernel on each rank's card, and gives `gpu` up in the same way if one cannot: the module
 * may hold no code for it, or it may be in exclusive mode and taken. */
void dc_job_try_cards(dc_job *job, const dc_backend **gpu, dc_error *why_not);

/* What is wrong with the placement, each as one string. */
json_t *dc_job_placement_problems(dc_job *job, bool computes_on_cpu);
void dc_job_warn_of_placement(dc_job *job, bool computes_on_cpu);

static inline bool dc_needs_card(dc_resources resources) {
    return resources.device == DC_DEVICE_GPU || resources.device == DC_DEVICE_HYBRID;
}

/* For a --device that needs a card, where there is none. */
dc_status dc_job_refuse_device(dc_job *job, const char *why_no_card);

/* Opens the device that --device asks for. For auto, `why_cpu` is NULL if the job is large enough
 * to gain from a card, and else the reason for the note "using the CPU, as ...". Where results must
 * have the same bits on any number of ranks, it must not depend on that number. */
dc_status dc_job_take_device(dc_job *job, const char *why_cpu);

#define DC_TOO_SMALL "the job is too small to gain from a GPU"

/* The memory that every rank may take, on its host and on its card. */
dc_memory_need dc_job_room(dc_job *job);

/* What the rank with the largest share needs, if there are so many ranks. */
typedef dc_memory_need (*dc_need_function)(const void *problem, int ranks);

/* Whether a problem fits on the job's ranks. */
bool dc_job_has_memory(dc_job *job, dc_need_function need, const void *problem);

/* Refuses a problem that does not fit, and says how many ranks it needs. Adds to the plan. */
dc_status dc_job_check_memory(dc_job *job, dc_need_function need, const void *problem);

/* Sets a key of the record's "plan", which only a dry run shows. */
void dc_job_plan(dc_job *job, const char *key, int64_t value);
