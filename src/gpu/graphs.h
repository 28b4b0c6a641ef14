#pragma once

#include "device/backend.h"

extern const dc_graphs dc_gpu_graphs;
