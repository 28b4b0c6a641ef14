/* The live view's page, from the files in view/page that CMake builds in. Not collective. */
#pragma once

#include "io/live_file.h"

/* The whole page that `watch` serves, which asks for its data. */
void dc_view_write_page(FILE *page, const char *title);

/* As dc_page_begin and dc_page_end, for a page that holds views. */
void dc_view_begin_page(FILE *page, const char *title);
void dc_view_end_page(FILE *page);

/* A view with its frames in the page, as far as they fit into `room`. Returns their bytes. */
int64_t dc_view_embed(FILE *page, const dc_live_file *file, int64_t room);
