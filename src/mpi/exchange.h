/* Messages between the memories of the ranks' devices, in the order of their streams.
 *
 * An exchange follows its device's routes, and owns the pinned buffers and the events they need.
 * Every exchange has two halves. In the first, the caller offers what it will send, `after` the
 * work that it has queued on a stream so far. That work must include all that writes the memory to
 * be sent, and all that uses the memory to be received or an earlier result of this exchange. The
 * second half moves the data, `before` whatever is queued next on a stream. Kernels that are queued
 * between the two run while the data travels. The host may or may not wait in the second half.
 *
 * A rank whose device has failed keeps its message schedule, with contents that mean nothing, and
 * MPI never gets that device's memory. Only the partners of a message must make the calls, but all
 * ranks must make theirs in one common order. */
#pragma once

#include "base/window.h"
#include "mpi/routes.h"

/* The names of an exchange's events, which traces show. */
#define DC_EXCHANGE_NAME(name)                                                                     \
    { name " ready", name " downloaded", name " vacated", name " moved" }

typedef struct {
    const char *names[4];               /* DC_EXCHANGE_NAME("a literal") */
    int64_t sent_bytes, received_bytes; /* the most at a time */
    bool for_alltoallv;                 /* which needs no sizes: its buffers follow the data */
    bool for_collectives;               /* the allgatherv and the allreduce */
} dc_exchange_spec;

/* Its memory belongs to the device, and its members are private. */
typedef struct {
    dc_team *team;
    dc_device *device;
    dc_exchange_spec spec;
    dc_transport far; /* to the peers that IPC does not reach */
    dc_buffer outbox, inbox;
    dc_event *ready, *downloaded, *vacated, *moved;
    bool stages_offers; /* all that is offered goes to the outbox at once */
    void *requests;
    dc_message *messages;
    int pending;

    const void *offered;
    dc_stream after;
    bool awaited, has_received; /* since the offer */
    dc_parts out, in;           /* between a start and its finish */
} dc_exchange;

/* Errors go to the device, and must be agreed on before the first use. Not collective. */
dc_exchange dc_exchange_create(dc_team *team, dc_device *device, dc_exchange_spec spec);

/* The two halves for messages that are known beforehand. Their lists must last until the finish.
 * Where MPI may carry some, the messages of each side must fill its memory from the start. */
void dc_exchange_start(dc_exchange *exchange, dc_stream after, dc_parts out, dc_parts in);
void dc_exchange_finish(dc_exchange *exchange, dc_stream before);

/* Kernels of the caller's that write messages where they are to go, and read them where they have
 * come. Each call of `queue` names some bytes of the messages, and the memory that holds them. */
typedef struct {
    void (*queue)(void *context, dc_stream stream, bool packs, const dc_window *windows, int count);
    void *context;
} dc_packer;

/* Whether there are messages, and IPC carries them all. Not collective. */
bool dc_exchange_can_pack(const dc_device *device, dc_parts out, dc_parts in);

/* If so, this does the work of a start and a finish on one stream, and needs no memory for the
 * messages. The partners may use either way. */
void dc_exchange_packed(dc_exchange *exchange, dc_stream stream, dc_parts out, dc_parts in,
                        dc_packer packer);

/* The first half of each of the calls below but the last. Not collective. */
void dc_exchange_offer(dc_exchange *exchange, dc_stream after, const void *sent, int64_t bytes);

/* Makes the host wait for the work that came before the offer. Not collective. */
void dc_exchange_await(dc_exchange *exchange);

/* Sends some of the offered bytes, and fills `received` from another rank. Either size may be 0.
 * One offer serves many of these on one stream; each also comes after the work on that stream. */
void dc_exchange_sendrecv(dc_exchange *exchange, dc_stream before, dc_message out, dc_message in,
                          void *received);

/* Items of several kinds. In memory they lie kind by kind, and within a kind rank by rank; so do
 * the counts. A rank sends none to itself. */
typedef struct {
    int kinds;
    const int64_t *item_bytes, *sent_counts, *received_counts;
} dc_alltoallv_counts;

/* It first agrees on the devices' errors, so that no rank works on a failed one's data. */
dc_status dc_exchange_alltoallv(dc_exchange *exchange, dc_stream before, dc_alltoallv_counts counts,
                                void *received);

/* Fills `all` from all ranks. This rank's offer starts with the bytes `own` of it. Its size is a
 * multiple of 8. */
void dc_exchange_allgatherv(dc_exchange *exchange, dc_stream before, dc_range own, void *all,
                            int64_t bytes);

/* Both halves of a sum of integers over all ranks, in place. Only the values `wanted` are sure to
 * hold their sums afterwards. */
void dc_exchange_allreduce(dc_exchange *exchange, dc_stream stream, int64_t *values, int64_t count,
                           dc_range wanted);
