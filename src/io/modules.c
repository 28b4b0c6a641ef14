#include "io/modules.h"

#include "base/words.h"
#include "device/modules.h"

const void *dc_load_format(dc_format_module module, const char *path, const char *what,
                           dc_error *error) {
    const dc_word file = dc_word_printf("libdistcompute_%s.so", module.name);
    if (!dc_has_module(file.text)) {
        dc_error_set(error, DC_REFUSED,
                     "%s is %s, and this build lacks the library for that; install %s, and build "
                     "again",
                     path, what, module.library);
        return NULL;
    }
    dc_error cause = {0};
    const void *functions =
        dc_load_module(file.text, dc_word_printf("dc_%s_functions", module.name).text, &cause);
    if (!functions)
        dc_error_set(error, DC_REFUSED, "%s is %s, and %s; install %s on every host", path, what,
                     cause.message, module.library);
    return functions;
}
