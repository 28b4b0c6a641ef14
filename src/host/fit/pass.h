#pragma once

#include "kernels/fit/pass.h"

/* The kernel fit_pass, for rows in the host's memory. */
void dc_host_fit_pass(dc_isa isa, const dc_pass_job *job);
