/* Whether a queue has a server, and waiting for news in its folder. */
#pragma once

#include "service/ticket.h"

#define DC_SERVER_FILE "server.json"
#define DC_STOP_REQUEST "requests/stop"
#define DC_SIGNAL_REQUEST "requests/signal"

/* The live server's node, process and ranks; or NULL. It takes a few seconds to be sure that one on
 * another node has died. */
json_t *dc_live_server(const dc_spool *spool);
bool dc_is_served(const dc_spool *spool);

/* For the holder of the folder's lock. Some file systems keep locks to one node, so this refuses if
 * a server on another still shows signs of life. */
dc_status dc_presence_announce(const dc_spool *spool, int ranks, dc_error *error);

/* Call it often. `last` starts as 0. */
void dc_presence_show(const dc_spool *spool, double *last);

/* Whether a name that has been missing `since` may yet show up with the server's next beat. */
bool dc_may_be_stale(const dc_spool *spool, double since);

/* As dc_spool_state, for a job that should be there. */
dc_job_state dc_find_job(const dc_spool *spool, int64_t id);

/* Sleeps the longer, the longer nothing has happened `since`: from 1 ms to 0.1 s. */
void dc_doze(double since);

/* The kernel tells at once of what this node writes, and dozing finds the rest. -1 will do too.
 * A wait ends by the time `until`. */
int dc_watch_open(const dc_spool *spool, const char *const *names, int count);
void dc_watch_wait(int watch, double since, double until);
