#include "options/groups.h"

#include "io/picture/legend.h"
#include "io/picture/text.h"
#include "run/long_run.h"

#include <ctype.h>

DC_DEFINE_OPTION(dc_opt_columns, "Input", "columns", DC_TEXT, "LIST",
                 "those to use (0-3,7 or names); for particles, what each holds");
DC_DEFINE_OPTION(dc_opt_exclude_columns, "Input", "exclude-columns", DC_TEXT, "LIST",
                 "those to leave out");
DC_DEFINE_OPTION(dc_opt_missing, "Input", "missing", DC_TEXT, "LIST",
                 "more marks of a missing value, as in -999,n.d.");
DC_DEFINE_OPTION(dc_opt_drop_missing, "Input", "drop-missing", DC_FLAG, NULL,
                 "leave out rows with a missing value or NaN; in statistics, just the NaN");
DC_DEFINE_OPTION(dc_opt_header, DC_TEXT_SECTION, "header", DC_FLAG, NULL,
                 "the first row names the columns, even if it is all numbers");
DC_DEFINE_OPTION(dc_opt_no_header, DC_TEXT_SECTION, "no-header", DC_FLAG, NULL,
                 "no line names the columns");
DC_DEFINE_OPTION(dc_opt_skip_rows, DC_TEXT_SECTION, "skip-rows", DC_INTEGER, "N",
                 "pass over the first lines", .most = INT64_MAX / 2);
DC_DEFINE_OPTION(dc_opt_skip_footer, DC_TEXT_SECTION, "skip-footer", DC_INTEGER, "N",
                 "pass over the last lines; 0 says that the last row is no total",
                 .most = INT64_MAX / 2);
DC_DEFINE_OPTION(dc_opt_delimiter, DC_TEXT_SECTION, "delimiter", DC_CHARACTER, "C",
                 "between the cells: a character, tab or space");
DC_DEFINE_OPTION(dc_opt_decimal, DC_TEXT_SECTION, "decimal", DC_CHOICE, "C", "the decimal mark",
                 .choices = DC_CHOICES(".", ","));
DC_DEFINE_OPTION(dc_opt_thousands, DC_TEXT_SECTION, "thousands", DC_TEXT, "C",
                 "between groups of digits: a character, or space");
DC_DEFINE_OPTION(dc_opt_comment, DC_TEXT_SECTION, "comment", DC_TEXT, "C",
                 "the one character that begins comments, or none");
DC_DEFINE_OPTION(dc_opt_epoch, DC_TEXT_SECTION, "epoch", DC_TEXT, "TIME",
                 "read the bodies that have this in their column of times; or all");
DC_DEFINE_OPTION(dc_opt_seed, "Input", "seed", DC_INTEGER, "N",
                 "for generated inputs and first weights", "0", .most = INT64_MAX);
DC_DEFINE_OPTION(dc_opt_precision, "Running", "precision", DC_CHOICE, "NAME",
                 "of pairs, a field or convert's output; the tree's default is single", "double",
                 DC_CHOICES("single", "double"));
DC_DEFINE_OPTION(dc_opt_view, DC_PICTURES_SECTION, "view", DC_CHOICE, "PLANE",
                 "the axes across and up; in a field, x is the last", "xy",
                 DC_CHOICES("xy", "xz", "yz"));
DC_DEFINE_OPTION(dc_opt_pixels, DC_PICTURES_SECTION, "pixels", DC_INTEGER, "N",
                 "along the longer side", "800", .least = 16, .most = 8192);
DC_DEFINE_OPTION(dc_opt_bare, DC_PICTURES_SECTION, "bare", DC_FLAG, NULL,
                 "leave out the time, the scale bar and the colour bar");

void dc_job_note_no_legend(dc_job *job, int width, int height) {
    if (dc_job_has(job, &dc_opt_bare) || dc_legend_height(width, height))
        return;
    if (!dc_has_font())
        dc_team_say(job->team, DC_NOTE,
                    "pictures have no text, since this build lacks stb and the DejaVu font; "
                    "install libstb-dev and fonts-dejavu-core, and build again");
    else if (!dc_job_has(job, &dc_opt_pixels))
        dc_team_say(job->team, DC_NOTE,
                    "a picture of %d by %d pixels has no room for a legend; give more --pixels",
                    width, height);
}

/* An option's first character, or `mark` if it is `word`; 0 if it was not given. */
static char character_of(const dc_job *job, const dc_option *option, const char *word, char mark) {
    const char *text = dc_job_text(job, option);
    return (char)(!text ? '\0' : strcmp(text, word) != 0 ? *text : mark);
}

static bool is_mark(const dc_job *job, const dc_option *option, const char *word,
                    const char *barred) {
    const char *text = dc_job_text(job, option);
    return !text || !strcmp(text, word) ||
           (!text[1] && !isdigit((unsigned char)*text) && !strchr(barred, *text));
}

static const char *find_mistake(const dc_job *job, dc_dialect dialect) {
    if (!is_mark(job, &dc_opt_thousands, "space", "+-\"eEdD\r\n"))
        return "--thousands must be space, or one character such as , . or '";
    if (!is_mark(job, &dc_opt_comment, "none", "+-.\" \t\r\n"))
        return "--comment must be none, or one character that no number begins with";
    if (dialect.thousands && dialect.thousands == dialect.decimal)
        return "--decimal and --thousands must differ";
    if (dialect.no_header && dc_job_has(job, &dc_opt_header))
        return "--header and --no-header contradict each other";
    return NULL;
}

static bool has_named(const dc_job *job, const char *name) {
    const dc_option *option = dc_option_named(job->invocation->command, name);
    return option && dc_job_has(job, option);
}

dc_text_options dc_job_text_options(const dc_job *job) {
    const dc_dialect dialect = {.delimiter = (char)dc_job_integer(job, &dc_opt_delimiter),
                                .decimal = character_of(job, &dc_opt_decimal, ".", '.'),
                                .thousands = character_of(job, &dc_opt_thousands, "space", ' '),
                                .comment =
                                    character_of(job, &dc_opt_comment, "none", DC_NO_COMMENTS),
                                .no_header = dc_job_has(job, &dc_opt_no_header)};
    return (dc_text_options){.dialect = dialect,
                             .header = dc_job_has(job, &dc_opt_header),
                             .skip_rows = dc_job_integer(job, &dc_opt_skip_rows),
                             .has_skip_footer = dc_job_has(job, &dc_opt_skip_footer),
                             .skip_footer = dc_job_integer(job, &dc_opt_skip_footer),
                             .missing = dc_job_text(job, &dc_opt_missing),
                             .mistake = find_mistake(job, dialect),
                             .epoch = dc_job_text(job, &dc_opt_epoch),
                             .units_given = has_named(job, "units") || has_named(job, "G")};
}

dc_array_request dc_job_array_request(const dc_job *job, const char *name) {
    return (dc_array_request){.name = name,
                              .seed = (uint64_t)dc_job_integer(job, &dc_opt_seed),
                              .memory = job->resources.memory,
                              .text = dc_job_text_options(job),
                              .columns = dc_job_text(job, &dc_opt_columns),
                              .excluded_columns = dc_job_text(job, &dc_opt_exclude_columns)};
}

dc_status dc_job_check_text_options(dc_job *job, const dc_array *inputs, int count) {
    bool has_text = false;
    for (int i = 0; i < count; i++)
        has_text |= inputs[i].is_text;
    const dc_option *unused = dc_job_first_given(job, DC_OPTIONS(DC_LAYOUT_OPTIONS));
    if (unused && !has_text)
        return dc_refuse(&job->team->error, "--%s does not apply, since %s is not delimited text",
                         unused->name, inputs->name);
    return DC_OK;
}

dc_status dc_job_apply_table_options(dc_job *job, dc_array *inputs, int count) {
    for (; count > 1 && !inputs->part_count; count--) /* a message names the first that is open */
        inputs++;
    DC_TRY(dc_job_check_text_options(job, inputs, count));
    const dc_array_request request = dc_job_array_request(job, NULL);
    return dc_choose_array_columns(job->team, inputs, count, &request);
}
