/* The interpreter of formulas. */
#pragma once

#include "device/backend.h"
#include "kernels/formula/program.h"

dc_interpreter *dc_host_interpreter(dc_isa isa);
