/* The module around libmicrohttpd. It knows nothing of what it serves. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *method, *path;
    const char *host; /* NULL if the request names none */
} dc_http_request;

typedef struct {
    unsigned status;
    const char *type;
    void *body; /* from malloc, and the module frees it */
    size_t bytes;
} dc_http_reply;

typedef dc_http_reply (*dc_http_answer)(void *context, const dc_http_request *request);

typedef struct {
    /* Answers on the caller's thread until `stop` is set. It takes over a socket that listens.
     * Returns false if it cannot serve. */
    bool (*serve)(int socket, dc_http_answer answer, void *context, const atomic_bool *stop);
} dc_http_table;
