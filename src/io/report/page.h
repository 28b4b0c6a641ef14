/* One HTML page that needs no other file. It runs no script, but for one that it names by its hash.
 * All text is escaped. */
#pragma once

#include "base/words.h"

#include <stdio.h>

/* These write to any stream; its error flag tells of a failure. */
void dc_page_begin(FILE *page, const char *title);
void dc_page_end(FILE *page);

typedef struct {
    const char *style_sheet;
    const unsigned char *script_sha256; /* of the one script that may run; or NULL */
    bool served;                        /* the script may ask the page's own server for data */
} dc_page_extras;

void dc_page_begin_with(FILE *page, const char *title, const dc_page_extras *extras);

void dc_page_base64(FILE *page, const unsigned char *bytes, int64_t count);

/* Writes UTF-8 text, escaped for use between tags or in a quoted attribute. */
void dc_page_text(FILE *page, const char *text);

/* `style` is a class of the page, or NULL: "lead", "caution" and "aside" suit a paragraph. */
void dc_page_element(FILE *page, const char *tag, const char *style, const char *text);

/* Charts and pictures between these stand side by side, as far as the window allows. */
void dc_page_begin_figures(FILE *page, bool small);
void dc_page_end_figures(FILE *page);

void dc_page_picture(FILE *page, const char *caption, const unsigned char *png, int64_t bytes);
