/* The files that a job's line reads and writes, as the places of service/uses.h. */
#pragma once

#include "run/invocation.h"
#include "service/ticket.h"

/* Sets the ticket's `reads`, `writes` and `output`. `patterns` is an object that keeps what each
 * pattern stands for from line to line; the ticket points into it. */
dc_status dc_find_job_files(const dc_invocation *invocation, json_t *patterns, dc_ticket *ticket,
                            dc_arena *arena, dc_error *error);
