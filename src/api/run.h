/* What the calls that run a command share. */
#pragma once

#include "api/context.h"

/* Collective, between dc_call_begin and dc_call_end. `held` is as in dc_invocation, or NULL; with
 * it the command needs no output. */
void dc_run_line(distcompute_context *context, int count, const char *const *arguments, void *held,
                 const char **record);
