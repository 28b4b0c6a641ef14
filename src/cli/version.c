/* No other file includes the two headers of version.cmake, so a new commit compiles this alone. */
#include "cli/version.h"

#include "built_with.h"
#include "commit.h"

#include <stdio.h>

void dc_print_version(void) {
    puts("distcompute " DC_VERSION);
    puts("commit: " DC_COMMIT);
    puts("MPI: " DC_BUILT_MPI);
    puts("GPU: " DC_BUILT_GPU);
    puts("formats: " DC_BUILT_FORMATS);
    if (*DC_LEFT_OUT)
        puts("built without: " DC_LEFT_OUT);
}
