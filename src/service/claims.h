/* For each output, the last job that named it. The queue has a link to that job's id. */
#pragma once

#include "service/ticket.h"

/* Returns that job's id, or 0. The output may be NULL. */
int64_t dc_last_writer(const dc_spool *spool, const char *output);

dc_status dc_set_last_writer(const dc_spool *spool, const char *output, int64_t id,
                             dc_error *error);
