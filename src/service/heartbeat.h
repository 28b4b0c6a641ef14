/* A server's heartbeat, by which clients know that it is alive, and waiting for changes in a
 * queue's folder. */
#pragma once

#include "service/ticket.h"

#define DC_SERVER_FILE "server.json"
#define DC_STOP_REQUEST "requests/stop"
#define DC_SIGNAL_REQUEST "requests/signal"

/* The live server's node, process and ranks; or NULL. It takes a few seconds to be sure that one on
 * another node has died. */
json_t *dc_live_server(const dc_spool *spool);
bool dc_is_served(const dc_spool *spool);

/* Writes server.json. The caller must hold the folder's lock. Some file systems keep locks to one
 * node, so this refuses if a server on another still has a heartbeat. */
dc_status dc_register_server(const dc_spool *spool, int ranks, dc_error *error);

/* Touches server.json once a second, so call it more often than that. `last` starts as 0. */
void dc_send_heartbeat(const dc_spool *spool, double *last);

/* Whether a name that has been missing `since` may yet show up with the server's next heartbeat. */
bool dc_may_be_stale(const dc_spool *spool, double since);

/* As dc_spool_state, for a job that should be there. */
dc_job_state dc_find_job(const dc_spool *spool, int64_t id);

/* Sleeps for a tenth of the time that has passed `since`, but from 1 ms to 0.1 s. */
void dc_back_off(double since);

/* As dc_back_off, but inotify ends the wait as soon as this node writes one of the named files. It
 * also ends by the time `until`. A watch is a descriptor to close; one of -1 only sleeps. */
int dc_watch_open(const dc_spool *spool, const char *const *names, int count);
void dc_watch_wait(int watch, double since, double until);
