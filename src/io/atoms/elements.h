/* The chemical elements. */
#pragma once

#include "io/text/tokens.h"

/* In grams a mole, for a symbol such as Na; else NaN. */
double dc_atomic_weight(dc_span symbol);

bool dc_is_element(dc_span symbol);
