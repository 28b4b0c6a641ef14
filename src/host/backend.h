/* The CPU as a device. Work runs when it is queued, so streams and events have nothing to do. */
#pragma once

#include "device/backend.h"

extern const dc_backend dc_host_backend;
