#pragma once

#include "kernels/particles/external.h"
#include "particles/force.h"

/* The pull of fixed potentials, which must outlast the force. It adds nothing to the potentials. */
dc_force dc_external_force(const dc_external *external);
