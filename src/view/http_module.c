#include "view/http.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <sys/select.h>

enum { MOST_CONNECTIONS = 128, IDLE_SECONDS = 30, NAP_MICROSECONDS = 100000 };

typedef struct {
    dc_http_answer answer;
    void *context;
} handler;

static const char *const headers[][2] = {{"Cache-Control", "no-store"},
                                         {"Referrer-Policy", "no-referrer"},
                                         {"X-Content-Type-Options", "nosniff"},
                                         {"X-Frame-Options", "DENY"},
                                         {"Cross-Origin-Resource-Policy", "same-origin"}};

/* It replies at the first call, so no request's body is ever read. */
static enum MHD_Result handle(void *argument, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_bytes, // NOLINT(readability-non-const-parameter)
                              void **state) {
    const handler *handler = argument;
    const dc_http_request request = {
        method, path, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host")};
    const dc_http_reply reply = handler->answer(handler->context, &request);
    struct MHD_Response *response =
        reply.body ? MHD_create_response_from_buffer(reply.bytes, reply.body, MHD_RESPMEM_MUST_FREE)
                   : NULL;
    if (!response) {
        free(reply.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, "Content-Type", reply.type);
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    const enum MHD_Result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

static bool take_turn(struct MHD_Daemon *daemon) {
    fd_set sets[3];
    for (int i = 0; i < 3; i++)
        FD_ZERO(&sets[i]);
    MHD_socket last = 0;
    MHD_UNSIGNED_LONG_LONG milliseconds = 1;
    if (MHD_get_fdset(daemon, &sets[0], &sets[1], &sets[2], &last) != MHD_YES)
        return false;
    MHD_get_timeout(daemon, &milliseconds);
    select(last + 1, &sets[0], &sets[1], &sets[2],
           &(struct timeval){.tv_usec = milliseconds ? NAP_MICROSECONDS : 0});
    return MHD_run(daemon) == MHD_YES;
}

static bool serve(int socket, dc_http_answer answer, void *context, const atomic_bool *stop) {
    handler handler = {answer, context};
    struct MHD_Daemon *daemon =
        MHD_start_daemon(MHD_NO_FLAG, 0, NULL, NULL, handle, &handler, MHD_OPTION_LISTEN_SOCKET,
                         socket, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    bool sound = daemon;
    while (sound && !atomic_load(stop))
        sound = take_turn(daemon);
    if (daemon)
        MHD_stop_daemon(daemon);
    return sound;
}

const dc_http_table dc_http_functions = {serve};
