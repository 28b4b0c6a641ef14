#include "service/commands/job_files.h"

#include "base/paths.h"
#include "io/arrays/part.h"
#include "io/atoms/atoms.h"
#include "io/particles/generate.h"
#include "io/particles/snapshot.h"
#include "run/job.h"
#include "service/uses.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

/* If a pattern reaches more files than this through links, the rest are listed by their folders. */
enum { MOST_LINKED_FILES = 256, MOST_WRITES = 3 };

static bool names_a_file(const char *name) {
    return !dc_is_array_generator(name) && !dc_is_lattice(name) &&
           !(dc_is_generator(name) && access(name, F_OK));
}

/* The keys of the result are the pattern's place, and those of the files that it links to. */
static json_t *places_of_pattern(const char *pattern) {
    const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[\\"));
    const int fixed = slash ? (int)(slash - pattern) + 1 : 0;
    const dc_path folder = dc_resolve_path(dc_path_printf("%.*s.", fixed, pattern).text);
    const char *base = folder.text[1] ? folder.text : "";
    char place[2 * PATH_MAX] = "";
    dc_append(place, sizeof place, "%s" DC_PATTERN_SIGN "%s", base, pattern + fixed);
    json_t *places = json_object();
    json_object_set_new_nocheck(places, place, json_true());
    DC_SCOPED(globfree) glob_t found = {0};
    glob(pattern, GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const dc_path target = dc_resolve_path(found.gl_pathv[i]),
                      parent = dc_folder_of(target.text);
        *place = '\0';
        dc_append(place, sizeof place, "%s/%s", base, found.gl_pathv[i] + fixed);
        if (strcmp(place, target.text) != 0)
            json_object_set_new_nocheck(
                places, json_object_size(places) > MOST_LINKED_FILES ? parent.text : target.text,
                json_true());
    }
    return places;
}

static const char *place_of(const char *path, const char *ending, dc_arena *arena,
                            dc_error *error) {
    const dc_path whole = dc_resolve_path(path);
    return dc_arena_format(arena, error, "%s%s", whole.text, whole.text[1] ? ending : "");
}

/* The file that a name stands for, without its dataset. Returns whether that is a pattern, as it is
 * for the stem of a snapshot's parts. */
static bool path_of(const char *name, char path[PATH_MAX]) {
    *path = '\0';
    dc_append(path, PATH_MAX, "%.*s", (int)dc_input_path_length(name), name);
    if (!access(path, F_OK))
        return false;
    if (strcmp(dc_snapshot_path(path).text, path) != 0)
        dc_append(path, PATH_MAX, ".[0-9]*");
    return strpbrk(path, "*?[");
}

static dc_status find_reads(const dc_invocation *invocation, json_t *patterns, dc_places *reads,
                            dc_arena *arena, dc_error *error) {
    const char *names[DC_MOST_LINE_INPUTS], *files[DC_MOST_LINE_INPUTS] = {0};
    json_t *matched[DC_MOST_LINE_INPUTS] = {0};
    const int count = dc_line_inputs(invocation, names);
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        if (!*names[i])
            return dc_refuse(error, "an input's name is empty");
        if (!names_a_file(names[i]))
            continue;
        if (!path_of(names[i], path))
            files[i] = place_of(path, "", arena, error);
        else if (!(matched[i] = json_object_get(patterns, path)))
            json_object_set_new_nocheck(patterns, path, matched[i] = places_of_pattern(path));
        total += files[i] ? 1 : (int64_t)json_object_size(matched[i]);
    }
    *reads = (dc_places){0};
    if (!total)
        return error->status;
    reads->places = (const char **)dc_arena_alloc(arena, total, sizeof(char *), error);
    for (int i = 0; i < count && !error->status; i++) {
        if (files[i])
            reads->places[reads->count++] = files[i];
        for (void *at = json_object_iter(matched[i]); at;
             at = json_object_iter_next(matched[i], at))
            reads->places[reads->count++] = json_object_iter_key(at);
    }
    return error->status;
}

static dc_status find_writes(const dc_invocation *invocation, dc_ticket *ticket, dc_arena *arena,
                             dc_error *error) {
    const dc_command *command = invocation->command;
    const char *output = dc_is_given(invocation, &dc_opt_dry_run)
                             ? NULL
                             : dc_value_of(invocation, &dc_opt_output).text,
               *trace = dc_value_of(invocation, &dc_opt_trace).text;
    if (!output && !trace)
        return DC_OK;
    const char **places = (const char **)dc_arena_alloc(arena, MOST_WRITES, sizeof *places, error);
    DC_TRY(error->status);
    int count = 0;
    if (output) {
        ticket->output = place_of(output, "", arena, error);
        places[count++] =
            command->output_is_folder ? place_of(output, "/", arena, error) : ticket->output;
    }
    char second[PATH_MAX] = "";
    if (output && command->side_output && command->side_output(invocation, second, sizeof second))
        places[count++] = place_of(second, "", arena, error);
    if (trace)
        places[count++] = place_of(trace, "", arena, error);
    ticket->writes = (dc_places){places, count};
    return error->status;
}

dc_status dc_find_job_files(const dc_invocation *invocation, json_t *patterns, dc_ticket *ticket,
                            dc_arena *arena, dc_error *error) {
    DC_TRY(find_reads(invocation, patterns, &ticket->reads, arena, error));
    return find_writes(invocation, ticket, arena, error);
}
