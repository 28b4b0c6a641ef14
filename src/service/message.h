/* What a server's scheduler and its ranks tell each other.
 *
 * The scheduler cannot call MPI while its rank computes, so each rank has two files in the queue.
 * They are overwritten in place, which needs no room on most disks, and gives no name a new file.
 */
#pragma once

#include "service/spool.h"

/* A server keeps retrying a file system that fails for this long. */
#define DC_OUTAGE_SECONDS 120.0

typedef enum { DC_CONTINUE, DC_CHECKPOINT, DC_CANCEL, DC_QUIT } dc_action;

typedef struct {
    uint64_t checksum;
    int64_t serial; /* of the job's start on this server; 0 before any */
    int64_t id;
    int32_t action;      /* in an order */
    int32_t state;       /* in a reply: where the job goes */
    int32_t card_failed; /* in a reply: the rank can run no more jobs */
    int32_t count;       /* of the team's ranks, in an order */
    char message[256];   /* in a reply: the job's error */
    int32_t ranks[];
} dc_server_message;

typedef enum { DC_ORDER, DC_REPLY } dc_server_message_kind;

dc_word dc_server_message_name(dc_server_message_kind kind, int rank);

/* Returns a message with room for a team of all ranks, or NULL. */
dc_server_message *dc_server_message_create(int ranks, dc_arena *arena, dc_error *error);

dc_status dc_server_message_write(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                  dc_server_message *message, dc_error *error);

/* Writes too, but retries through an outage or a full disk, since the other side waits for the
 * message.
 */
dc_status dc_server_message_send(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                 dc_server_message *message, dc_error *error);

/* Returns false while the message is half written, or cannot be read. */
bool dc_server_message_read(const dc_spool *spool, dc_server_message_kind kind, int rank, int ranks,
                            dc_server_message *message);
