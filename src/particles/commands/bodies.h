/* The options of bodies, with those of their pictures. */
#pragma once

#include "options/bodies.h"
#include "particles/picture.h"

extern const dc_option dc_opt_width, dc_opt_types, dc_opt_centre;
#define DC_PICTURE_OPTIONS                                                                         \
    &dc_opt_view, &dc_opt_width, &dc_opt_centre, &dc_opt_pixels, &dc_opt_types, &dc_opt_bare
/* Those of them that do not apply to a field. */
#define DC_BODY_PICTURE_OPTIONS &dc_opt_width, &dc_opt_types, &dc_opt_centre

dc_status dc_picture_style_of(dc_job *job, dc_picture_style *style);
