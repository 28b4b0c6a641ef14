/* For each output, the last job that named it. The queue has a link to that job's id. */
#pragma once

#include "service/ticket.h"

/* Its id, or 0. The output may be NULL. */
int64_t dc_claimant(const dc_spool *spool, const char *output);

dc_status dc_claim(const dc_spool *spool, const char *output, int64_t id, dc_error *error);
