#include "run/stored_line.h"

#include "io/draft.h"
#include "io/input.h"
#include "run/long_run.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define FORMAT "distcompute command line 1"

enum { WORKING_FOLDER = 1, COMMAND, LONGEST_FILE = 1 << 22 };

/* What suits one start only, such as a time limit or the threads, is not carried on. */
static bool lasts(const dc_option *option) {
    return option == &dc_opt_checkpoint_every || option == &dc_opt_device ||
           !(option->traits & DC_INCIDENTAL || option == &dc_opt_output ||
             option == &dc_opt_record || option == &dc_opt_trace || option == &dc_opt_threads ||
             option == &dc_opt_memory || option == &dc_opt_gpu_memory ||
             option == &dc_opt_mpi_buffers);
}

/* A scaling study resumes too, but keeps no line. */
static bool stores_line(const dc_command *command) {
    return dc_command_takes(command, &dc_opt_checkpoint_every);
}

static void write_words(FILE *file, const dc_invocation *line) {
    char here[PATH_MAX];
    fprintf(file, FORMAT "%c%s%c%s%c", 0, getcwd(here, sizeof here) ? here : ".", 0,
            line->command->name, 0);
    for (const dc_given_option *given = line->given; given < line->given + line->given_count;
         given++)
        if (lasts(given->option))
            fprintf(file, "--%s%s%s%c", given->option->name, given->text ? "=" : "",
                    given->text ? given->text : "", 0);
    fprintf(file, "--%c", 0);
    for (int i = 0; i < DC_MOST_INPUTS && line->input[i]; i++)
        fprintf(file, "%s%c", line->input[i], 0);
}

void dc_store_line(const dc_job *job) {
    const dc_path path = dc_run_file(&job->folder, DC_LINE_NAME);
    if (job->invocation->held) { /* no line leads to a caller's arrays */
        unlink(path.text);
        return;
    }
    char draft[PATH_MAX];
    const int descriptor = dc_draft_create(path.text, true, job->folder.manifest.mode, draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file)
        write_words(file, job->invocation);
    if (file && !(fflush(file) | (fsync(descriptor) && errno != EINVAL) | fclose(file)) &&
        !rename(draft, path.text))
        return;
    dc_team_say(job->team, DC_WARNING,
                "cannot write %s: %s; --resume will need the whole command line", path.text,
                strerror(errno));
    unlink(path.text);
    if (descriptor >= 0)
        unlink(draft);
}

/* The folder of `--resume FOLDER` or `--resume -o FOLDER`, with or without the command; or NULL. */
static const char *folder_to_resume(dc_arguments typed) {
    dc_invocation line;
    dc_parse(typed.count, typed.words, &line, &(dc_error){0});
    if (!dc_is_given(&line, &dc_opt_resume) || dc_is_given(&line, &dc_opt_help) ||
        (line.named && !stores_line(line.command)))
        return NULL;
    dc_arguments rest = line.arguments;
    const char *input = dc_next_input(&line, &rest),
               *output = dc_value_of(&line, &dc_opt_output).text;
    if (!input)
        return output;
    struct stat about;
    return !output && (!line.named || (!stat(input, &about) && S_ISDIR(about.st_mode))) ? input
                                                                                        : NULL;
}

static dc_arguments read_words(const char *folder, dc_arena *arena, dc_error *error) {
    const dc_path path = dc_run_file(&(dc_run_folder){folder}, DC_LINE_NAME);
    DC_SCOPED_INPUT(input);
    dc_arguments stored = {0};
    dc_refresh_path(path.text);
    if (dc_input_open(&input, path.text, &(dc_error){0})) {
        dc_error_set(error, DC_REFUSED,
                     "%s holds no run's command line; give the whole line, with --resume and -o",
                     folder);
        return stored;
    }
    const int64_t size = dc_min(input.size, LONGEST_FILE);
    char *text = dc_arena_alloc(arena, size + 1, 1, error);
    const char **words = (const char **)dc_arena_alloc(arena, size + 1, sizeof *words, error);
    if (!text || !words || dc_input_read(&input, 0, text, size, error))
        return stored;
    for (stored.words = words; *text; text += strlen(text) + 1) {
        words[stored.count++] = text;
        if (text + strlen(text) >= words[0] + size)
            break;
    }
    if (stored.count <= COMMAND + 1 || strcmp(*words, FORMAT) != 0 ||
        !dc_command_named(words[COMMAND]) || !stores_line(dc_command_named(words[COMMAND])))
        dc_error_set(
            error, DC_REFUSED,
            "%s is damaged, or of a later release; give the whole line, with --resume and -o",
            path.text);
    return stored;
}

/* A path that was relative counts from where the run began, if the file is still there. */
static const char *found_again(const char *name, const char *working_folder, dc_arena *arena,
                               dc_error *error) {
    if (*name == '/' || dc_same_place(working_folder, "."))
        return name;
    const char *moved = dc_arena_format(arena, error, "%s/%s", working_folder, name);
    const dc_path path =
        dc_path_printf("%.*s", moved ? (int)dc_input_path_length(moved) : 0, moved ? moved : "");
    DC_SCOPED(globfree) glob_t found = {0};
    return !access(path.text, F_OK) || !glob(path.text, GLOB_NOSORT, NULL, &found) ? moved : name;
}

static bool is_replaced(const dc_invocation *typed, const dc_option *option) {
    const bool ends = option == &dc_opt_until || option == &dc_opt_steps;
    return dc_is_given(typed, option) ||
           (ends && (dc_is_given(typed, &dc_opt_until) || dc_is_given(typed, &dc_opt_steps)));
}

static const char *word_of(const dc_option *option, const char *text, dc_arena *arena,
                           dc_error *error) {
    return dc_arena_format(arena, error, "--%s%s%s", option->name, text ? "=" : "",
                           text ? text : "");
}

/* Parses the typed options as the stored command's. */
static dc_status parse_typed(dc_arguments typed, const char *command, const char *folder,
                             dc_invocation *line, dc_arena *arena, dc_error *error) {
    const bool named = **typed.words != '-';
    if (named && strcmp(*typed.words, command) != 0)
        return dc_refuse(error, "%s holds a run of %s, and not of %s", folder, command,
                         *typed.words);
    const char **words =
        (const char **)dc_arena_alloc(arena, typed.count + 2, sizeof *words, error);
    int count = 0;
    if (!words)
        return error->status;
    words[count++] = command;
    for (int i = named; i < typed.count; i++)
        words[count++] = typed.words[i];
    dc_parse(count, words, line, &(dc_error){0});
    if (!line->input[0])
        words[count++] = folder; /* in place of the input, which is not looked at */
    return dc_parse(count, words, line, error);
}

dc_arguments dc_recall_line(dc_arguments typed, dc_arena *arena, dc_error *error) {
    const char *folder = folder_to_resume(typed);
    const dc_arguments stored = folder ? read_words(folder, arena, error) : typed;
    dc_invocation then = {0}, now = {0};
    if (!folder || error->status || stored.count <= COMMAND ||
        dc_parse(stored.count - COMMAND, stored.words + COMMAND, &then, error) ||
        parse_typed(typed, then.command->name, folder, &now, arena, error))
        return typed;
    const char **words = (const char **)dc_arena_alloc(
                   arena, 2 * DC_MOST_GIVEN + DC_MOST_INPUTS + 3, sizeof *words, error),
               *names[DC_MOST_LINE_INPUTS];
    if (!words)
        return typed;
    const int files = dc_line_inputs(&then, names);
    int count = 0;
    words[count++] = then.command->name;
    for (const dc_given_option *given = then.given; given < then.given + then.given_count;
         given++) {
        const char *text = given->text;
        for (int i = 0; i < files; i++)
            text = names[i] == text ? found_again(text, stored.words[WORKING_FOLDER], arena, error)
                                    : text;
        if (lasts(given->option) && !is_replaced(&now, given->option))
            words[count++] = word_of(given->option, text, arena, error);
    }
    for (const dc_given_option *given = now.given; given < now.given + now.given_count; given++)
        words[count++] = word_of(given->option, given->text, arena, error);
    words[count++] = word_of(&dc_opt_output, folder, arena, error);
    words[count++] = "--";
    for (int i = 0; i < DC_MOST_INPUTS && then.input[i]; i++)
        words[count++] = found_again(then.input[i], stored.words[WORKING_FOLDER], arena, error);
    return error->status ? typed : (dc_arguments){words, count};
}

dc_status dc_recall_options(dc_job *job, const char *folder, const dc_option *const *options) {
    dc_team *team = job->team;
    dc_invocation then = {0}, *line = dc_arena_alloc(&job->arena, 1, sizeof *line, &team->error);
    DC_TRY(dc_team_agree(team));
    *line = *job->invocation;
    dc_error unread = {0};
    const dc_arguments stored =
        team->rank ? (dc_arguments){0} : read_words(folder, &job->arena, &unread);
    if (stored.count && !unread.status)
        dc_parse(stored.count - COMMAND, stored.words + COMMAND, &then, &unread);
    char taken[DC_MESSAGE_SIZE] = "";
    for (; *options && line->given_count < DC_MOST_GIVEN; options++) {
        const char *text = dc_is_given(&then, *options) ? dc_value_of(&then, *options).text : "";
        dc_path value = dc_path_printf("%s", text);
        dc_team_broadcast(team, 0, &value, sizeof value);
        if (!*value.text || dc_is_given(line, *options))
            continue;
        line->given[line->given_count++] = (dc_given_option){
            *options, dc_arena_format(&job->arena, &team->error, "%s", value.text)};
        dc_append(taken, sizeof taken, " --%s %s", (*options)->name, dc_excerpt(value.text).text);
    }
    job->invocation = line;
    if (*taken)
        dc_team_say(team, DC_NOTE, "taking%s from the run", taken);
    return dc_team_agree(team);
}
