/* What one rank did and when, in a bounded list. Only its main thread adds to it. */
#pragma once

#include <stdint.h>

/* The spans of one row never overlap. A device's streams follow DC_ROW_STREAMS, in their order. */
typedef enum { DC_ROW_HOST, DC_ROW_WAITS, DC_ROW_MPI, DC_ROW_STREAMS } dc_row;

typedef struct {
    const char *name; /* a literal, with nothing that JSON would have to escape */
    int row;
    int to, from;           /* the partners of an exchange */
    int64_t bytes;          /* of a copy or a collective */
    int64_t sent, received; /* in an exchange */
    double start, end;      /* by dc_now; `end` is 0 until it is known */
} dc_trace_span;

typedef struct {
    dc_trace_span *spans; /* in the order in which the host began or queued them */
    int64_t count, capacity;
    double cut_at; /* when the first span found no room; or 0 */
} dc_trace;

/* Nested ranges for an outside profiler, such as Nsight. */
typedef struct {
    void (*push)(const char *name);
    void (*pop)(void);
} dc_ranges;
