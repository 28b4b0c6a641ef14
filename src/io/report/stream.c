#include "io/report/stream.h"

#include "base/words.h"
#include "io/shared_file.h"

#include <stdlib.h>
#include <string.h>

dc_status dc_save_stream(dc_team *team, const char *path,
                         dc_status (*write)(dc_team *team, FILE *stream, const void *context),
                         const void *context) {
    char *bytes = NULL;
    size_t count = 0;
    FILE *stream = open_memstream(&bytes, &count);
    if (!stream)
        dc_error_set(&team->error, DC_FAILED, "out of memory while writing %s", path);
    if (!dc_team_agree(team))
        write(team, stream, context);
    if (stream && (ferror(stream) | fclose(stream)))
        dc_error_set(&team->error, DC_FAILED, "out of memory while writing %s", path);
    if (!dc_team_agree(team))
        dc_shared_save(team, path, bytes, (int64_t)count);
    free(bytes);
    return team->error.status;
}

void dc_sheet_text(FILE *sheet, const char *text) {
    char first = text[strspn(text, " ")];
    bool formula = first && strchr("=+-@\t\r\n", first) && !dc_parse_real(text, &(double){0}) &&
                   strcmp(text, "-inf") != 0;
    bool quoted = formula || strpbrk(text, ",;\"\t\r\n");
    fprintf(sheet, "%s%s", quoted ? "\"" : "", formula ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', sheet);
        fputc(*text, sheet);
    }
    fputs(quoted ? "\"" : "", sheet);
}
