#pragma once

#include "io/arrays/captions.h"
#include "io/shared_file.h"

/* Writes a matrix as text that reads back exactly. A line end as the delimiter means Matrix Market.
 */
dc_status dc_export_text(dc_team *team, const dc_array *array, char delimiter, dc_captions captions,
                         const dc_shared_file *file);
