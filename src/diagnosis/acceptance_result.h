/* What devices --test found, as the record's "test". */
#pragma once

#include "diagnosis/outliers.h"
#include "mpi/placement.h"

#include <jansson.h>

/* Holds no pointers, so that it can be gathered. */
typedef struct {
    dc_verdict verdict[DC_MEASURES];
    char failure[256]; /* of its device; or empty */
} dc_finding;

/* Each array has an item for each rank. */
json_t *dc_acceptance_result(int ranks, const dc_placement *placements, const dc_reading *readings,
                             const dc_finding *findings);
