#include "base/words.h"
#include "cli/cli.h"
#include "mpi/world.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

/* A log gets its first line after this long, and then ever fewer, down to one in ten minutes. */
#define FIRST_LOG_SECONDS 5.0
#define RAREST_LOG_SECONDS 600.0
#define REDRAW_SECONDS 0.2

/* Under a launcher the ranks write to pipes, so check where the launcher's standard error goes. */
static bool user_has_terminal(void) {
    if (!dc_world_launched())
        return isatty(STDERR_FILENO);
    char link[64] = "", target[64] = "";
    dc_append(link, sizeof link, "/proc/%d/fd/%d", (int)getppid(), STDERR_FILENO);
    return readlink(link, target, sizeof target - 1) > 0 &&
           (!strncmp(target, "/dev/pts/", 9) || !strncmp(target, "/dev/tty", 8));
}

/* Open MPI 5 forwards only whole lines. So move the cursor up a row and then print a newline, which
 * leaves the cursor on its row. */
static const char *erase_to_end(void) {
    return dc_world_launched() ? "\033[K\033[A\n" : "\033[K";
}

static void clear_line(dc_console *console) {
    if (console->line_open)
        fprintf(stderr, "\r%s", erase_to_end());
    console->line_open = false;
}

/* Names and entries come from users' files: their control characters must not reach a terminal. */
static void add_line(dc_console *console, const char *kind, const char *message, bool has_lines) {
    size_t from = strlen(console->pending);
    dc_append(console->pending, sizeof console->pending - 1, "distcompute: %s%s", kind, message);
    for (char *at = console->pending + from; *at; at++)
        *at = iscntrl((unsigned char)*at) && !(has_lines && *at == '\n') ? '?' : *at;
    dc_append(console->pending, sizeof console->pending, "\n");
}

static void flush(dc_console *console) {
    clear_line(console);
    fputs(console->pending, stderr);
    *console->pending = '\0';
}

static void say(void *context, dc_tone tone, const char *message) {
    dc_console *console = context;
    if (tone == DC_WARNING || !console->quiet)
        add_line(console, tone == DC_WARNING ? "warning: " : "", message, false);
    if (console->accepted)
        flush(console);
}

static void progress(void *context, const dc_progress *progress) {
    dc_console *console = context;
    double now = dc_now();
    if (!console->accepted) {
        console->accepted = true;
        console->terminal = user_has_terminal();
        console->started = now;
        console->next_report = now + (console->terminal ? REDRAW_SECONDS : FIRST_LOG_SECONDS);
        flush(console);
    }
    if (console->quiet || !progress->step || now < console->next_report)
        return;
    char time[64] = "";
    if (!isnan(progress->time))
        dc_append(time, sizeof time, ", time %.6g", progress->time);
    char total[32] = "";
    if (progress->steps)
        dc_append(total, sizeof total, " of %" PRId64, progress->steps);
    double percent = progress->steps ? 100 * (double)progress->step / (double)progress->steps
                                     : 100 * progress->fraction;
    fprintf(stderr, "%s%s %" PRId64 "%s (%d%%)%s, about %s left%s",
            console->terminal ? "\r" : "distcompute: ",
            progress->unit ? progress->unit
            : *time        ? "step"
                           : "tile",
            progress->step, total, (int)percent, time,
            dc_say_duration(ceil(progress->seconds_left)).text,
            console->terminal ? erase_to_end() : "\n");
    console->line_open = console->terminal;
    console->next_report =
        now + (console->terminal ? REDRAW_SECONDS
                                 : fmin(2 * (now - console->started), RAREST_LOG_SECONDS));
}

dc_listener dc_console_listener(dc_console *console) {
    return (dc_listener){.context = console, .say = say, .progress = progress};
}

void dc_console_end(dc_console *console, const dc_error *error) {
    if (error->status == DC_REFUSED)
        *console->pending = '\0';
    flush(console);
    if (error->status)
        add_line(console, error->status == DC_STOPPED ? "" : "error: ", error->message,
                 error->has_caret);
    flush(console);
}
