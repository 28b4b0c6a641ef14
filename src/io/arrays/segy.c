#include "io/arrays/segy.h"

#include "io/modules.h"

enum { FORMAT_OFFSET = 3224, LAST_FORMAT = 16, EBCDIC_C = 0xC3 };

int dc_segy_format(const dc_input *input, bool *little_endian) {
    unsigned char code[2] = {0};
    if (input->size >= FORMAT_OFFSET + 2)
        dc_input_read(input, FORMAT_OFFSET, code, sizeof code, &(dc_error){0});
    *little_endian = !code[1];
    return (!code[0] || !code[1]) && code[0] + code[1] <= LAST_FORMAT ? code[0] + code[1] : 0;
}

/* The format has no signature. Its first line should start with a C, but is often blank. */
static bool is_segy(const dc_input *input) {
    const bool named =
        dc_has_extension(input->path, ".sgy") || dc_has_extension(input->path, ".segy");
    const bool starts = (input->head[0] == 'C' && input->head[1]) || input->head[0] == EBCDIC_C;
    return (named || starts) && dc_segy_format(input, &(bool){0});
}

const dc_segy_module *dc_load_segy(const char *path, dc_error *error) {
    return dc_load_format((dc_format_module){"segy", "segyio (libsegyio-dev)"}, path, "SEG-Y",
                          error);
}

static dc_status open_segy(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    const dc_segy_module *module = dc_load_segy(part->path, &team->error);
    return module ? module->open(part, &team->error) : team->error.status;
}

const dc_array_reader dc_segy_reader = {"SEG-Y", is_segy, open_segy};
