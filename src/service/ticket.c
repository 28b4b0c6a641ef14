#include "service/ticket.h"

#include "run/record.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Only a job with predecessors gets schema 2, since a reader of schema 1 would ignore them. */
enum { FIRST_SCHEMA = 1, SCHEMA = 2 };

/* JSON's strings are UTF-8, and a file's name need not be. Such a text becomes a list of bytes. */
static json_t *encode(const char *text) {
    json_t *value = text ? json_string(text) : json_null();
    if (value || !text)
        return value;
    value = json_array();
    for (; *text; text++)
        json_array_append_new(value, json_integer((unsigned char)*text));
    return value;
}

static const char *decode(const json_t *value, dc_arena *arena, dc_error *error) {
    if (json_is_string(value))
        return dc_arena_format(arena, error, "%s", json_string_value(value));
    const size_t length = json_array_size(value);
    char *text = length ? dc_arena_alloc(arena, (int64_t)length + 1, 1, error) : NULL;
    for (size_t i = 0; text && i < length; i++) {
        const json_int_t byte = json_integer_value(json_array_get(value, i));
        if (byte < 1 || byte > UINT8_MAX)
            return NULL;
        text[i] = (char)byte;
    }
    return text;
}

/* NULL for an empty list, which the file leaves out. */
static json_t *encode_all(const char *const *texts, int count) {
    json_t *list = count ? json_array() : NULL;
    for (int i = 0; i < count; i++)
        json_array_append_new(list, encode(texts[i]));
    return list;
}

json_t *dc_ticket_ranks(const dc_ticket *ticket) {
    return ticket->ranks == DC_ALL_RANKS ? json_string("all") : json_integer(ticket->ranks);
}

json_t *dc_ticket_after(const dc_ticket *ticket) {
    json_t *list = ticket->after.count ? json_array() : NULL;
    for (int64_t i = 0; i < ticket->after.count; i++)
        json_array_append_new(list, json_integer(ticket->after.ids[i]));
    return list;
}

const char *dc_ticket_text(const dc_ticket *ticket, dc_arena *arena, dc_error *error) {
    json_auto_t *all = json_pack("{s:i, s:o, s:o, s:o, s:o, s:o}", "schema",
                                 ticket->after.count ? SCHEMA : FIRST_SCHEMA, "arguments",
                                 encode_all(ticket->arguments, ticket->count), "folder",
                                 encode(ticket->folder), "output", encode(ticket->output), "name",
                                 encode(ticket->name), "ranks", dc_ticket_ranks(ticket));
    json_object_set_new(all, "reads", encode_all(ticket->reads.places, ticket->reads.count));
    json_object_set_new(all, "writes", encode_all(ticket->writes.places, ticket->writes.count));
    json_object_set_new(all, "after", dc_ticket_after(ticket));
    const char *text = dc_record_text(all, false, arena, error);
    if (text && strlen(text) > DC_LARGEST_TICKET)
        dc_error_set(error, DC_REFUSED,
                     "a job's files and predecessors take over %s to list; submit it when the "
                     "earlier jobs have ended, and name its files without links",
                     dc_say_bytes(DC_LARGEST_TICKET).text);
    return error->status ? NULL : text;
}

/* One byte of an argument may take six in JSON. */
dc_status dc_ticket_check(const dc_ticket *ticket, dc_error *error) {
    const int64_t most = DC_LARGEST_TICKET / 8;
    int64_t bytes = ticket->name ? (int64_t)strlen(ticket->name) : 0;
    for (int i = 0; i < ticket->count; i++)
        bytes += (int64_t)strlen(ticket->arguments[i]);
    if (ticket->count > DC_MOST_JOB_ARGUMENTS || bytes > most)
        return dc_refuse(
            error, "a job may have %d arguments, of %s in all; name many files by a quoted pattern",
            DC_MOST_JOB_ARGUMENTS, dc_say_bytes(most).text);
    return DC_OK;
}

static bool take_places(const json_t *list, dc_places *places, dc_arena *arena, dc_error *error) {
    const int count = (int)json_array_size(list);
    if (count)
        places->places = (const char **)dc_arena_alloc(arena, count, sizeof(char *), error);
    for (; places->count < count; places->count++) {
        const char *place = decode(json_array_get(list, (size_t)places->count), arena, error);
        if (error->status || !place || *place != '/')
            return false;
        places->places[places->count] = place;
    }
    return true;
}

/* A file without "writes" has an output and a trace at most. */
static bool take_writes(const json_t *all, dc_places *writes, dc_arena *arena, dc_error *error) {
    if (json_object_get(all, "writes"))
        return take_places(json_object_get(all, "writes"), writes, arena, error);
    json_auto_t *list = json_array();
    for (int i = 0; i < 2; i++) {
        json_t *place = json_object_get(all, i ? "trace" : "output");
        if (place && !json_is_null(place))
            json_array_append(list, place);
    }
    return take_places(list, writes, arena, error);
}

static bool take_ids(const json_t *list, dc_ids *ids, dc_arena *arena, dc_error *error) {
    const int64_t count = (int64_t)json_array_size(list);
    if (count)
        ids->ids = dc_arena_alloc(arena, count, sizeof *ids->ids, error);
    for (int64_t last = 0; ids->count < count; ids->count++) {
        const int64_t id = json_integer_value(json_array_get(list, (size_t)ids->count));
        if (error->status || id <= last)
            return false;
        ids->ids[ids->count] = last = id;
    }
    return !list || json_is_array(list);
}

static dc_status take_members(const json_t *all, dc_ticket *ticket, dc_arena *arena,
                              dc_error *error) {
    const json_int_t schema = json_integer_value(json_object_get(all, "schema"));
    if (schema > SCHEMA)
        return dc_refuse(error,
                         "its file has schema %" JSON_INTEGER_FORMAT
                         ", and this version reads up to %d; use a newer distcompute",
                         schema, SCHEMA);
    const json_t *arguments = json_object_get(all, "arguments"),
                 *ranks = json_object_get(all, "ranks");
    const size_t count = json_array_size(arguments);
    const bool all_ranks = json_is_string(ranks) && !strcmp(json_string_value(ranks), "all");
    const json_int_t wanted = json_integer_value(ranks);
    const char **words =
        (const char **)dc_arena_alloc(arena, (int64_t)count + 1, sizeof *words, error);
    DC_TRY(error->status);
    *ticket = (dc_ticket){words,
                          (int)count,
                          decode(json_object_get(all, "folder"), arena, error),
                          decode(json_object_get(all, "output"), arena, error),
                          decode(json_object_get(all, "name"), arena, error),
                          (int)wanted};
    bool sound = count && count <= DC_MOST_JOB_ARGUMENTS;
    for (size_t i = 0; sound && i < count; i++)
        sound = (words[i] = decode(json_array_get(arguments, i), arena, error));
    const char *bad =
        schema < 1                                                                  ? "schema"
        : !sound                                                                    ? "arguments"
        : !ticket->folder || *ticket->folder != '/'                                 ? "folder"
        : !all_ranks && (wanted < 1 || wanted > INT32_MAX)                          ? "ranks"
        : !take_places(json_object_get(all, "reads"), &ticket->reads, arena, error) ? "reads"
        : !take_writes(all, &ticket->writes, arena, error)                          ? "writes"
        : !take_ids(json_object_get(all, "after"), &ticket->after, arena, error)    ? "after"
                                                                                    : NULL;
    if (bad)
        dc_error_set(error, DC_REFUSED, "its file is damaged (no valid \"%s\"); submit it again",
                     bad);
    return error->status;
}

dc_status dc_ticket_parse(const char *text, dc_ticket *ticket, dc_arena *arena, dc_error *error) {
    json_error_t why;
    json_auto_t *all = json_loads(text, 0, &why);
    if (!all)
        return dc_refuse(error, "its file is damaged or half written (at byte %d); submit it again",
                         why.position);
    take_members(all, ticket, arena, error);
    return error->status;
}

const char *dc_ticket_read(const dc_spool *spool, int64_t id, dc_job_state state, dc_arena *arena,
                           dc_error *error) {
    int64_t size;
    const char *text = dc_spool_read(spool, dc_spool_name(dc_job_state_names[state], id, "").text,
                                     DC_LARGEST_TICKET, arena, &size);
    if (!text && errno != ENOENT)
        dc_error_set(error, DC_REFUSED, "its file cannot be read (%s); submit it again",
                     strerror(errno));
    else if (text && size > DC_LARGEST_TICKET)
        dc_error_set(error, DC_REFUSED, "its file is over %s, which is the limit",
                     dc_say_bytes(DC_LARGEST_TICKET).text);
    return error->status ? NULL : text;
}

bool dc_ticket_load(const dc_spool *spool, int64_t id, dc_job_state state, dc_ticket *ticket,
                    dc_arena *arena, dc_error *error) {
    const char *text = dc_ticket_read(spool, id, state, arena, error);
    return text && !dc_ticket_parse(text, ticket, arena, error);
}

bool dc_ticket_find(const dc_spool *spool, dc_listed_job job, dc_ticket *ticket, dc_arena *arena) {
    dc_error damage = {0};
    for (int look = 0; look < DC_JOB_STATES && job.state < DC_JOB_STATES && !damage.status;
         look++) {
        if (dc_ticket_load(spool, job.id, job.state, ticket, arena, &damage))
            return true;
        job.state = dc_spool_state(spool, job.id);
    }
    *ticket = (dc_ticket){0};
    return false;
}

bool dc_runs_after(const dc_ticket *ticket, int64_t id) {
    return ticket->after.count &&
           bsearch(&id, ticket->after.ids, (size_t)ticket->after.count, sizeof id, dc_compare_ids);
}

json_t *dc_spool_json(const dc_spool *spool, const char *name) {
    DC_SCOPED_ARENA(arena);
    const char *text = dc_spool_read(spool, name, DC_LARGEST_JSON, &arena, NULL);
    return text ? json_loads(text, 0, NULL) : NULL;
}

dc_status dc_spool_save_json(const dc_spool *spool, const char *name, const json_t *value, int how,
                             dc_error *error) {
    DC_SCOPED_ARENA(arena);
    const char *line = dc_record_text(value, false, &arena, error);
    if (line)
        dc_spool_write(spool, name, line, how, error);
    return error->status;
}
