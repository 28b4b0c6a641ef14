#include "view/page.h"

#include "io/report/page.h"

#include <stdlib.h>

/* It defines view_js, view_css and view_html as strings, and view_js_sha256. */
#include "view_page.inc"

void dc_view_begin_page(FILE *page, const char *title) {
    dc_page_begin_with(page, title, &(dc_page_extras){(const char *)view_css, view_js_sha256});
}

void dc_view_end_page(FILE *page) {
    fprintf(page, "<script>%s</script>\n", (const char *)view_js);
    dc_page_end(page);
}

void dc_view_write_page(FILE *page, const char *title) {
    dc_page_begin_with(page, title,
                       &(dc_page_extras){(const char *)view_css, view_js_sha256, .served = true});
    fprintf(page, "<section class=\"view\">\n%s</section>\n", (const char *)view_html);
    dc_view_end_page(page);
}

static bool embed_frame(FILE *page, const dc_live_file *file, const dc_live_frame *frame) {
    char *header = json_dumps(frame->header, JSON_COMPACT | JSON_ENSURE_ASCII);
    void *values = dc_live_file_read(file, frame->values);
    const bool whole = header && values;
    if (whole) {
        fputs("<data hidden value=\"", page);
        dc_page_text(page, header);
        fputs("\">", page);
        dc_page_base64(page, values, frame->values.count);
        fputs("</data>\n", page);
    }
    free(header);
    free(values);
    return whole;
}

int64_t dc_view_embed(FILE *page, const dc_live_file *file, int64_t room) {
    if (!file->count)
        return 0;
    const int64_t last = file->count - 1,
                  wanted = dc_min(file->count, room / file->frame[last].values.count);
    int64_t used = 0;
    int shown = 0;
    if (wanted)
        fprintf(page, "<section class=\"view\" data-stored>\n%s", (const char *)view_html);
    for (int64_t i = 0; i < wanted; i++) {
        const dc_live_frame *frame = &file->frame[wanted > 1 ? i * last / (wanted - 1) : last];
        if (used + frame->values.count <= room && embed_frame(page, file, frame)) {
            used += frame->values.count;
            shown++;
        }
    }
    if (wanted)
        fputs("</section>\n", page);
    if (shown < file->count)
        fprintf(page,
                "<p class=\"aside\">This page holds %d of the run's %d frames; watch shows them "
                "all.</p>\n",
                shown, file->count);
    return used;
}
