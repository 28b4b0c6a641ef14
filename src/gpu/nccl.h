#pragma once

#include "device/peers.h"

extern const dc_nccl dc_gpu_nccl;
