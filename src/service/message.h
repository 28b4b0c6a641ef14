/* What a server's scheduler and its ranks tell each other.
 *
 * The scheduler cannot call MPI while its rank computes, so each rank has two files in the queue.
 * They are overwritten in place, which needs no room on most disks, and gives no name a new file.
 */
#pragma once

#include "service/spool.h"

/* How long a server bears with a file system that fails. */
#define DC_OUTAGE_SECONDS 120.0

typedef enum { DC_GO_ON, DC_CHECKPOINT, DC_CANCEL, DC_QUIT } dc_wish;

typedef struct {
    uint64_t checksum;
    int64_t serial; /* of the job's start on this server; 0 before any */
    int64_t id;
    int32_t wish;        /* in an order */
    int32_t state;       /* in a reply: where the job goes */
    int32_t card_failed; /* in a reply: the rank can run no more jobs */
    int32_t count;       /* of the team's ranks, in an order */
    char message[256];   /* in a reply: the job's error */
    int32_t ranks[];
} dc_server_message;

typedef enum { DC_ORDER, DC_REPLY } dc_server_message_kind;

dc_word dc_server_message_name(dc_server_message_kind kind, int rank);

/* With room for a team of all ranks; or NULL. */
dc_server_message *dc_server_message_create(int ranks, dc_arena *arena, dc_error *error);

dc_status dc_server_message_post(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                 dc_server_message *message, dc_error *error);

/* The same, but it outlasts an outage or a full disk, since the other side waits for the message.
 */
dc_status dc_server_message_send(const dc_spool *spool, dc_server_message_kind kind, int rank,
                                 dc_server_message *message, dc_error *error);

/* False while it is half written, or cannot be read. */
bool dc_server_message_read(const dc_spool *spool, dc_server_message_kind kind, int rank, int ranks,
                            dc_server_message *message);
