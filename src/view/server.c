#include "view/server.h"

#include "base/words.h"
#include "io/modules.h"
#include "view/folder.h"
#include "view/http.h"
#include "view/page.h"

#include <errno.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum { TOKEN_DIGITS = 32 };

typedef struct {
    const dc_team *team;
    const dc_view_site *site;
    dc_word token;
} server;

static dc_http_reply text_reply(unsigned status, const char *type, char *text) {
    return (dc_http_reply){status, type, text, text ? strlen(text) : 0};
}

static dc_http_reply refusal(unsigned status, const char *why) {
    return text_reply(status, "text/plain; charset=utf-8", strdup(why));
}

/* Any other name may be one that a foreign page has pointed at this host. A tunnel may have any
 * port. */
static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (int i = 0; host && i < DC_COUNT(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *rest = host + strlen(names[i]);
        return !*rest || (*rest == ':' && !rest[1 + strspn(rest + 1, "0123456789")]);
    }
    return false;
}

/* The time that it takes tells nothing of how much of the token was right. */
static bool has_token(const server *server, const char *path) {
    if (strlen(path) < TOKEN_DIGITS + 2)
        return false;
    volatile int differs = *path != '/' || path[TOKEN_DIGITS + 1] != '/';
    for (int i = 0; i < TOKEN_DIGITS; i++)
        differs |= path[i + 1] ^ server->token.text[i];
    return !differs;
}

static dc_http_reply page_reply(const server *server) {
    char *text = NULL;
    size_t bytes;
    FILE *page = open_memstream(&text, &bytes);
    if (page) {
        dc_view_write_page(page, server->site->path);
        fclose(page);
    }
    return text_reply(200, "text/html; charset=utf-8", text);
}

static dc_http_reply state_reply(const server *server) {
    dc_team quiet = *server->team;
    quiet.listener = quiet.recorder = (dc_listener){0};
    quiet.ledger = NULL;
    json_auto_t *state = server->site->state(&quiet, server->site->path);
    return text_reply(200, "application/json", json_dumps(state, JSON_COMPACT));
}

/* A frame may have been thinned out since the page saw it listed, which is no error. */
static dc_http_reply frame_reply(const server *server, int64_t id) {
    int64_t bytes = 0;
    void *values = dc_view_frame(server->site->path, id, &bytes);
    return values ? (dc_http_reply){200, "application/octet-stream", values, (size_t)bytes}
                  : refusal(204, "");
}

static dc_http_reply answer(void *context, const dc_http_request *request) {
    const server *server = context;
    if (!is_loopback(request->host))
        return refusal(403, "Only localhost is served. Use the ssh line that watch printed.\n");
    if (!has_token(server, request->path))
        return refusal(403, "The token is wrong. Use the whole address that watch printed.\n");
    if (strcmp(request->method, "GET") != 0)
        return refusal(405, "This page can only be read.\n");
    const char *name = request->path + TOKEN_DIGITS + 2;
    int64_t id;
    if (!*name)
        return page_reply(server);
    if (!strcmp(name, "state"))
        return state_reply(server);
    if (!strncmp(name, "frame/", strlen("frame/")) &&
        dc_parse_integer(name + strlen("frame/"), &id))
        return frame_reply(server, id);
    return refusal(404, "There is no such page, and no file is served by its name.\n");
}

/* Returns the socket, and sets the port; or -1, with errno set. */
static int listen_on(int *port) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)*port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    if (setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size)) {
        const int cause = errno;
        close(listener);
        errno = cause;
        return -1;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

dc_status dc_view_serve(dc_team *team, const dc_view_site *site,
                        void (*announce)(int port, const char *token)) {
    dc_error *error = &team->error;
    const dc_http_table *http = dc_load_format((dc_format_module){"http", "libmicrohttpd-dev"},
                                               "watch", "a web server", error);
    if (!http)
        return error->status;
    uint64_t secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return dc_fail(error, "cannot make a random token: %s", strerror(errno));
    server server = {team, site, dc_word_printf("%016" PRIx64 "%016" PRIx64, secret[0], secret[1])};
    int port = site->port;
    const int listener = listen_on(&port);
    if (listener < 0)
        return dc_refuse(error,
                         "cannot listen on port %d: %s; give another --port, or leave it out to "
                         "get a free one",
                         port, strerror(errno));
    announce(port, server.token.text);
    return http->serve(listener, answer, &server, team->interrupted)
               ? DC_OK
               : dc_fail(error, "libmicrohttpd cannot serve port %d", port);
}
