#include "run/trace_file.h"

#include "base/words.h"
#include "io/shared_file.h"
#include "run/long_run.h"
#include "run/record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define OPENING "{\"otherData\":{\"format\":\"distcompute trace\","

enum { SCHEMA = 1, ROWS = DC_ROW_STREAMS + DC_STREAMS };
enum { BUFFER_BYTES = 1 << 20, LONGEST_ENTRY = 1024 };

/* Perfetto wants process and thread ids that are unique in the file, and not 0. */
enum { IDS_FOR_A_RANK = 10 };
_Static_assert((int)ROWS <= (int)IDS_FOR_A_RANK, "each row needs an id of its own");

static const char *const row_names[ROWS] = {[DC_ROW_HOST] = "host",
                                            [DC_ROW_WAITS] = "host waits",
                                            [DC_ROW_MPI] = "MPI",
                                            [DC_ROW_STREAMS + DC_STREAM_COMPUTE] = "kernels",
                                            [DC_ROW_STREAMS + DC_STREAM_COMPUTE_2] = "kernels 2",
                                            [DC_ROW_STREAMS + DC_STREAM_UPLOAD] = "upload",
                                            [DC_ROW_STREAMS + DC_STREAM_DOWNLOAD] = "download"};

/* One rank's part of the file. It is composed twice: first only for its length. */
typedef struct {
    dc_job *job;
    const dc_trace *trace;
    const dc_clock_offset *clock;
    double origin, cut_after, clock_error;
    int process;
    const dc_shared_file *file; /* NULL while it only counts */
    char *buffer;
    int64_t offset, held;
} part;

/* Converts a time to rank 0's clock. Clocks drift apart, so the offset is a line through its two
 * readings. */
static double common_time(const part *part, double own) {
    const dc_clock_offset *first = &part->clock[0], *last = &part->clock[1];
    double along = fmax(0, (own - first->at) / fmax(last->at - first->at, 1e-9));
    return own + first->seconds + along * (last->seconds - first->seconds);
}

/* Rounds to eighths of a microsecond, which are exact in binary and in decimal: a reader's sum of a
 * start and a duration is then never past the next start, which Perfetto would take for a broken
 * nesting. */
static double microseconds(const part *part, double own) {
    return round(8e6 * (common_time(part, own) - part->origin)) / 8;
}

static void flush(part *part) {
    if (part->file)
        dc_shared_write(part->file, part->offset, part->buffer, part->held,
                        &part->job->team->error);
    part->offset += part->held;
    part->held = 0;
}

DC_PRINTF(2) static void put(part *part, const char *format, ...) {
    if (part->held + LONGEST_ENTRY > BUFFER_BYTES)
        flush(part);
    va_list arguments;
    va_start(arguments, format);
    part->held += vsnprintf(part->buffer + part->held, LONGEST_ENTRY, format, arguments);
    va_end(arguments);
}

static void put_opening(part *part) {
    put(part, OPENING "\"schema\":%d,\"version\":\"" DC_VERSION "\",\"command\":\"%s\",", SCHEMA,
        part->job->invocation->command->name);
    put(part, "\"ranks\":%d,\"clock_error\":%.3g,\"cut_after\":%s},\n\"traceEvents\":[\n",
        part->job->team->size, part->clock_error,
        isfinite(part->cut_after) ? dc_say_real(part->cut_after).text : "null");
}

static void put_label(part *part, int row, const char *kind, const char *key, const char *value) {
    put(part, ",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"%s\":%s}}",
        part->process, part->process + row, kind, key, value);
}

static void put_labels(part *part) {
    dc_team *team = part->job->team;
    char name[sizeof team->node_name + 32] = "", quoted[6 * sizeof name + 3] = "";
    dc_append(name, sizeof name, "rank %d on %s", team->rank, team->node_name);
    json_auto_t *text = dc_json_text(name);
    if (!json_dumpb(text, quoted, sizeof quoted - 1, JSON_ENCODE_ANY))
        dc_error_set(&team->error, DC_FAILED, "out of memory while writing the trace");
    put(part, "%s{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":%s}}",
        team->rank ? ",\n" : "", part->process, quoted);
    put_label(part, 0, "process_sort_index", "sort_index", dc_say_real(team->rank).text);
    for (int row = 0; row < ROWS; row++) {
        snprintf(quoted, sizeof quoted, "\"%s\"", row_names[row]);
        put_label(part, row, "thread_name", "name", quoted);
        put_label(part, row, "thread_sort_index", "sort_index", dc_say_real(row).text);
    }
}

static void put_span(part *part, const dc_trace_span *span) {
    double start = microseconds(part, span->start);
    put(part, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"ts\":%.3f,\"dur\":%.3f",
        part->process, part->process + span->row, span->name, start,
        microseconds(part, span->end) - start);
    if (span->bytes)
        put(part, ",\"args\":{\"bytes\":%" PRId64 "}", span->bytes);
    else if (span->sent || span->received)
        put(part, ",\"args\":{\"to\":%d,\"sent\":%" PRId64 ",\"from\":%d,\"received\":%" PRId64 "}",
            span->to, span->sent, span->from, span->received);
    put(part, "}");
}

static void compose(part *part) {
    const dc_team *team = part->job->team;
    const dc_trace *trace = part->trace;
    if (!team->rank)
        put_opening(part);
    put_labels(part);
    /* What a failed card left unfinished has no end. */
    for (const dc_trace_span *span = trace->spans; span < trace->spans + trace->count; span++)
        if (span->end != 0)
            put_span(part, span);
    if (trace->cut_at != 0)
        put(part,
            ",\n{\"ph\":\"i\",\"s\":\"p\",\"pid\":%d,\"name\":\"trace cut here\",\"ts\":%.3f}",
            part->process, microseconds(part, trace->cut_at));
    if (team->rank == team->size - 1)
        put(part, "\n]}\n");
    flush(part);
}

dc_status dc_trace_file_write(dc_job *job, const dc_trace *trace, const dc_clock_offset clock[2],
                              double *cut_after) {
    dc_team *team = job->team;
    part part = {job, trace, clock, .process = IDS_FOR_A_RANK * (team->rank + 1),
                 .buffer = dc_arena_alloc(&job->arena, BUFFER_BYTES, 1, &team->error)};
    part.origin = dc_team_allreduce_real(team, DC_MIN, common_time(&part, trace->spans[0].start));
    part.clock_error = dc_team_allreduce_real(team, DC_MAX, fmax(clock[0].error, clock[1].error));
    *cut_after = part.cut_after = dc_team_allreduce_real(
        team, DC_MIN, trace->cut_at != 0 ? microseconds(&part, trace->cut_at) / 1e6 : INFINITY);
    DC_TRY(dc_team_agree(team));
    dc_shared_file file;
    DC_TRY(dc_shared_begin(team, &file, dc_job_text(job, &dc_opt_trace)));
    file.destination.replace |= dc_resumes_trace(job, file.path);
    compose(&part);
    dc_team_exscan(team, &part.offset, 1);
    part.file = &file;
    compose(&part);
    dc_shared_sync(&file, &team->error);
    return dc_shared_finish(team, &file);
}

bool dc_resumes_trace(const dc_job *job, const char *path) {
    if (job->team->rank || !dc_job_has(job, &dc_opt_resume))
        return false;
    char start[sizeof OPENING] = "";
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool ours = pread(descriptor, start, sizeof start - 1, 0) > 0 && !strcmp(start, OPENING);
    close(descriptor);
    return ours;
}
