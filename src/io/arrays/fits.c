/* FITS images and tables, by CFITSIO. */
#include "io/arrays/part.h"
#include "io/modules.h"

static bool is_fits(const dc_input *input) {
    return dc_input_starts_with(input, "SIMPLE  =") && !memcmp(input->head + 80, "BITPIX  =", 9);
}

static dc_status open_fits(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    const dc_reader_module *module = dc_load_format(
        (dc_format_module){"fits", "CFITSIO (libcfitsio-dev)"}, part->path, "FITS", &team->error);
    return module ? module->open(part, &team->error) : team->error.status;
}

const dc_array_reader dc_fits_reader = {"FITS", is_fits, open_fits, .has_members = true};
