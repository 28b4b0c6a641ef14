/* Why a fit gave no answer. Both set the team's error, and return its status. */
#pragma once

#include "fit/fit.h"

/* Names the first row whose cost, or a derivative of it, is not finite at the fit's point. */
dc_status dc_explain_start(dc_fit *fit);

dc_status dc_explain_failure(dc_fit *fit, const dc_descent *descent);
