#include "io/report/page.h"

#include <ctype.h>

static const char style_sheet[] =
    "body{font:15px/1.5 system-ui,sans-serif;color:#1c2330;background:#fff;max-width:1040px;"
    "margin:2em auto;padding:0 1.2em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6em;margin:0}\n"
    "h2{font:600 1.05em/1.4 ui-monospace,monospace;margin:2em 0 .2em;padding-top:1em;"
    "border-top:1px solid #d5dae2}\n"
    "p{margin:.6em 0}\n"
    ".aside,figcaption{color:#586274;font-size:.9em}\n"
    ".lead,.caution{padding:.5em .9em;border-left:4px solid #0072b2;background:#edf5fb}\n"
    ".caution{border-color:#d55e00;background:#fdf3ea}\n"
    ".table{overflow-x:auto;margin:1em 0}\n"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;font-size:.9em}\n"
    "th,td{padding:.25em .55em;text-align:right;white-space:nowrap;"
    "border-bottom:1px solid #e6e9ee}\n"
    "td.text{white-space:normal;overflow-wrap:normal}\n"
    "th{border-color:#8a93a3;font-weight:600}\n"
    ".figures{display:grid;gap:1.2em;margin:1.2em 0;"
    "grid-template-columns:repeat(auto-fill,minmax(min(400px,100%),1fr))}\n"
    ".small{gap:.8em;grid-template-columns:repeat(auto-fill,minmax(230px,1fr))}\n"
    "figure{margin:0;break-inside:avoid}\n"
    ".wide{grid-column:1/-1}\n"
    "svg,img{display:block;width:100%;height:auto}\n"
    "svg text{font-size:12px;fill:#3b4556}\n"
    "svg .title{font-size:14px;font-weight:600;fill:#1c2330}\n";

void dc_page_text(FILE *page, const char *text) {
    for (; *text; text++)
        fputs(iscntrl((unsigned char)*text) ? "?" : dc_say_escaped(*text, "<>&\"'").text, page);
}

void dc_page_element(FILE *page, const char *tag, const char *style, const char *text) {
    if (style)
        fprintf(page, "<%s class=\"%s\">", tag, style);
    else
        fprintf(page, "<%s>", tag);
    dc_page_text(page, text);
    fprintf(page, "</%s>\n", tag);
}

void dc_page_begin(FILE *page, const char *title) {
    dc_page_begin_with(page, title, &(dc_page_extras){""});
}

void dc_page_begin_with(FILE *page, const char *title, const dc_page_extras *extras) {
    fputs("<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
          "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">\n"
          "<meta http-equiv=\"Content-Security-Policy\" "
          "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'",
          page);
    if (extras->script_sha256) {
        fputs("; script-src 'sha256-", page);
        dc_page_base64(page, extras->script_sha256, 256 / 8);
        fputc('\'', page);
    }
    /* Without an icon, a browser asks the server for one. */
    fputs(extras->served ? "; connect-src 'self'\">\n<link rel=\"icon\" href=\"data:,\">\n"
                         : "\">\n",
          page);
    fputs("<meta name=\"generator\" content=\"distcompute " DC_VERSION "\">\n", page);
    dc_page_element(page, "title", NULL, title);
    fprintf(page, "<style>\n%s%s</style>\n</head>\n<body>\n", style_sheet, extras->style_sheet);
    dc_page_element(page, "h1", NULL, title);
}

void dc_page_end(FILE *page) {
    fputs("</body>\n</html>\n", page);
}

void dc_page_begin_figures(FILE *page, bool small) {
    fprintf(page, "<div class=\"figures%s\">\n", small ? " small" : "");
}

void dc_page_end_figures(FILE *page) {
    fputs("</div>\n", page);
}

void dc_page_base64(FILE *page, const unsigned char *bytes, int64_t count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int64_t at = 0; at < count; at += 3) {
        unsigned group = 0;
        for (int i = 0; i < 3; i++)
            group = group << 8 | (at + i < count ? bytes[at + i] : 0);
        for (int i = 0; i < 4; i++)
            fputc(at + i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', page);
    }
}

void dc_page_picture(FILE *page, const char *caption, const unsigned char *png, int64_t bytes) {
    fputs("<figure><img alt=\"", page);
    dc_page_text(page, caption);
    fputs("\" src=\"data:image/png;base64,", page);
    dc_page_base64(page, png, bytes);
    fputs("\">", page);
    dc_page_element(page, "figcaption", NULL, caption);
    fputs("</figure>\n", page);
}
