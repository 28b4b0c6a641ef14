#include "particles/commands/bodies.h"

#include "run/long_run.h"

DC_DEFINE_OPTION(dc_opt_width, DC_PICTURES_SECTION, "width", DC_POSITIVE, "LENGTH",
                 "of the frame; by default it fits the bodies");
DC_DEFINE_OPTION(dc_opt_centre, DC_PICTURES_SECTION, "centre", DC_TEXT, "X,Y,Z",
                 "of the frame; or density, to follow the density centre");
DC_DEFINE_OPTION(dc_opt_types, DC_PICTURES_SECTION, "types", DC_TEXT, "LIST",
                 "show only these types, as in 2,3");

dc_status dc_picture_style_of(dc_job *job, dc_picture_style *style) {
    const char *view = dc_job_text(job, &dc_opt_view);
    *style = (dc_picture_style){.across = view[0] - 'x',
                                .up = view[1] - 'x',
                                .pixels = (int)dc_job_integer(job, &dc_opt_pixels),
                                .width = dc_job_real(job, &dc_opt_width),
                                .types = ~0U,
                                .bare = dc_job_has(job, &dc_opt_bare)};
    const char *centre = dc_job_text(job, &dc_opt_centre);
    if (centre)
        style->centring = strcmp(centre, "density") ? DC_CENTRE_GIVEN : DC_CENTRE_OF_DENSITY;
    if (style->centring == DC_CENTRE_GIVEN && dc_job_reals(job, &dc_opt_centre, style->centre, 3)) {
        job->team->error.status = DC_OK;
        return dc_refuse(&job->team->error,
                         "--centre must be three numbers, as in 8,0,0, or density, not '%s'",
                         dc_excerpt(centre).text);
    }
    return dc_job_types(job, &dc_opt_types, &style->types);
}
