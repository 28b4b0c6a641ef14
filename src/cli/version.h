/* What this program was built from, and with. */
#pragma once

/* The first line is "distcompute VERSION", and each of the others is "name: value". */
void dc_print_version(void);
