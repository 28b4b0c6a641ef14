#include "service/uses.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Without this cache, each submit would open the file of every job that waits. A job's file never
 * changes, so the cache can only be incomplete. Its lines are "JOB KIND LENGTH PLACE", by job. */
#define CACHE_FILE ".uses-1"
#define LARGEST_CACHE (1024 * DC_MIB)

/* The cache is written again once it lacks so many jobs. */
enum { MOST_UNCACHED = 32, NO_FILES = '-' };

void dc_add_use(dc_use_list *list, dc_use use, dc_error *error) {
    dc_use *uses = dc_make_room(list->uses, list->count, &list->room, sizeof *uses);
    if (!uses) {
        dc_error_set(error, DC_FAILED, "out of memory while listing the jobs' files");
        return;
    }
    list->uses = uses;
    list->uses[list->count++] = use;
}

void dc_add_uses(dc_use_list *list, const dc_ticket *ticket, int64_t job, dc_error *error) {
    for (int i = 0; i < ticket->reads.count; i++)
        dc_add_use(list, (dc_use){ticket->reads.places[i], job, DC_READS}, error);
    for (int i = 0; i < ticket->writes.count; i++)
        dc_add_use(list, (dc_use){ticket->writes.places[i], job, DC_WRITES}, error);
}

/* A cache that is damaged counts as empty. */
static void read_cache(const dc_spool *spool, dc_use_list *cached, dc_arena *arena,
                       dc_error *error) {
    int64_t size = 0;
    char *at = dc_spool_read(spool, CACHE_FILE, LARGEST_CACHE, arena, &size);
    if (!at || size > LARGEST_CACHE)
        return;
    for (const char *end = at + size; at < end && !error->status;) {
        const int64_t job = strtoll(at, &at, 10);
        const int kind = end - at > 2 ? at[1] : 0;
        const int64_t length = kind ? strtoll(at + 2, &at, 10) : -1;
        if (job < 1 || length < 0 || length > end - at - 2 || at[length + 1] != '\n') {
            cached->count = 0;
            return;
        }
        at[length + 1] = '\0';
        dc_add_use(cached, (dc_use){at + 1, job, (dc_use_kind)kind}, error);
        at += length + 2;
    }
}

static void write_cache(const dc_spool *spool, const dc_use_list *list) {
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    if (!stream)
        return;
    for (const dc_use *use = list->uses; use < list->uses + list->count; use++)
        fprintf(stream, "%" PRId64 " %c %zu %s\n", use->job, (int)use->kind, strlen(use->place),
                use->place);
    if (!(ferror(stream) | fclose(stream)))
        dc_spool_write(spool, CACHE_FILE, text, DC_SPOOL_WHOLE | DC_SPOOL_SYNC, &(dc_error){0});
    free(text);
}

static void load_uses(const dc_spool *spool, dc_listed_job job, dc_use_list *list, dc_arena *arena,
                      dc_error *error) {
    dc_ticket ticket;
    if (!dc_ticket_find(spool, job, &ticket, arena))
        return;
    dc_add_uses(list, &ticket, job.id, error);
    if (!ticket.reads.count && !ticket.writes.count)
        dc_add_use(list, (dc_use){"", job.id, (dc_use_kind)NO_FILES}, error);
}

dc_status dc_live_uses(const dc_spool *spool, dc_use_list *list, dc_arena *arena, dc_error *error) {
    dc_job_list live = {0};
    dc_use_list cached = {0};
    if (!dc_spool_jobs(spool, DC_JOB_QUEUED, DC_JOB_RUNNING, &live, error) &&
        live.count >= MOST_UNCACHED)
        read_cache(spool, &cached, arena, error);
    int64_t uncached = 0;
    for (int64_t i = 0, at = 0; i < live.count && !error->status; i++) {
        const int64_t before = list->count;
        for (; at < cached.count && cached.uses[at].job <= live.jobs[i].id; at++)
            if (cached.uses[at].job == live.jobs[i].id)
                dc_add_use(list, cached.uses[at], error);
        if (list->count == before) {
            load_uses(spool, live.jobs[i], list, arena, error);
            uncached++;
        }
    }
    if (uncached >= MOST_UNCACHED && !error->status)
        write_cache(spool, list);
    int64_t kept = 0;
    for (int64_t i = 0; i < list->count; i++)
        if (list->uses[i].kind == DC_READS || list->uses[i].kind == DC_WRITES)
            list->uses[kept++] = list->uses[i];
    list->count = kept;
    free(cached.uses);
    free(live.jobs);
    return error->status;
}

static size_t bare_length(const char *place) {
    const size_t length = strlen(place);
    return length - (length && place[length - 1] == '/');
}

bool dc_places_equal(const char *a, const char *b) {
    return bare_length(a) == bare_length(b) && !strncmp(a, b, bare_length(a));
}

/* Whether a place that is written is one that the pattern matches, lies in one, or is a folder that
 * may hold one. Both count from the same folder. */
static bool may_match(const char *pattern, const char *place) {
    for (;;) {
        char wanted[PATH_MAX], found[PATH_MAX];
        const size_t wanted_length = strcspn(pattern, "/"), found_length = strcspn(place, "/");
        snprintf(wanted, sizeof wanted, "%.*s", (int)wanted_length, pattern);
        snprintf(found, sizeof found, "%.*s", (int)found_length, place);
        if (strcmp(wanted, found) != 0 && fnmatch(wanted, found, FNM_PERIOD) != 0)
            return false;
        pattern += wanted_length + strspn(pattern + wanted_length, "/");
        place += found_length;
        if (!*pattern || !*place++)
            return !*pattern;
        if (!*place)
            return true;
    }
}

/* The writes, by their places, and those of them that the last search found. */
typedef struct {
    dc_use *writes, **found;
    int64_t count, found_count;
} search;

/* Finds the writes whose place is `key`; or, `as_prefix`, goes on after it, and then matches any
 * `pattern`. */
static void find(search *search, const char *key, bool as_prefix, const char *pattern) {
    int64_t first = 0;
    for (int64_t end = search->count; first < end;) {
        const int64_t middle = first + (end - first) / 2;
        if (strcmp(search->writes[middle].place, key) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    const size_t length = strlen(key);
    for (dc_use *write = search->writes + first;
         write < search->writes + search->count && !strncmp(write->place, key, length + !as_prefix);
         write++)
        if (!as_prefix ||
            (write->place[length] && (!pattern || may_match(pattern, write->place + length))))
            search->found[search->found_count++] = write;
}

/* Finds the writes of this place, of the folders that hold it, and of what it holds. */
static void find_overlaps(search *search, const char *place) {
    const char *sign = strstr(place, DC_PATTERN_SIGN);
    char folder[PATH_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s/",
             (int)dc_min(sign ? sign - place : (int64_t)bare_length(place), PATH_MAX - 1), place);
    search->found_count = 0;
    find(search, folder, true, sign ? sign + strlen(DC_PATTERN_SIGN) : NULL);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        slash[1] = '\0';
        find(search, folder, false, NULL);
        *slash = '\0';
        find(search, folder, false, NULL);
    }
}

static int by_kind_and_place(const void *left, const void *right) {
    const dc_use *a = left, *b = right;
    const int order = a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->place, b->place);
    return order ? order : dc_compare_ids(&a->job, &b->job);
}

dc_status dc_visit_overlaps(dc_use_list *list,
                            void (*visit)(void *context, dc_use *earlier, dc_use *later),
                            void *context, dc_error *error) {
    if (!list->count)
        return error->status;
    qsort(list->uses, (size_t)list->count, sizeof *list->uses, by_kind_and_place);
    dc_use *end = list->uses + list->count;
    search search = {end};
    while (search.writes > list->uses && search.writes[-1].kind == DC_WRITES)
        search.writes--;
    search.count = end - search.writes;
    DC_SCOPED_ARENA(arena);
    search.found = (dc_use **)dc_arena_alloc(&arena, search.count + 1, sizeof(dc_use *), error);
    for (dc_use *use = list->uses; use < end && !error->status; use++) {
        if (use == list->uses || strcmp(use->place, use[-1].place) != 0)
            find_overlaps(&search, use->place);
        for (int64_t i = 0; i < search.found_count; i++)
            if (search.found[i]->job < use->job)
                visit(context, search.found[i], use);
            else if (search.found[i]->job > use->job && use->kind != DC_WRITES)
                visit(context, use, search.found[i]);
    }
    return error->status;
}
