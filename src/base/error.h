/* Status codes, and the first error of an operation. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

/* The values are the program's exit codes. */
typedef enum { DC_OK = 0, DC_FAILED = 1, DC_REFUSED = 2, DC_STOPPED = 75 } dc_status;

enum { DC_MESSAGE_SIZE = 2048 };

/* Keeps the first error only: later ones are usually its consequences. One thread owns it. */
typedef struct {
    dc_status status;
    char message[DC_MESSAGE_SIZE];
    bool has_caret; /* the message has two more lines: an excerpt, and a caret under it */
} dc_error;

#define DC_PRINTF(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))

/* In a function with printf's parameters: writes what they say into `text`, cut at `size`. */
#define DC_FORMAT_ARGUMENTS(text, size, format)                                                    \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    vsnprintf(text, size, format, arguments);                                                      \
    va_end(arguments)

/* For a local variable: `release` gets its address when the block ends, however that is left. */
#define DC_SCOPED(release) __attribute__((cleanup(release)))

#ifdef __cplusplus
extern "C" {
#endif

void dc_error_set(dc_error *error, dc_status status, const char *format, ...) DC_PRINTF(3);

/* Says that `path` cannot be written, with errno's cause, and returns `status`. */
dc_status dc_cannot_write(dc_error *error, dc_status status, const char *path);

/* Copies the error of another thread or a device, unless `error` is set, and returns its status. */
dc_status dc_error_adopt(dc_error *error, const dc_error *other);

#ifdef __cplusplus
}
#endif

/* The options or the input are wrong. Name the file, the place, the cause and the remedy. */
#define dc_refuse(error, ...) (dc_error_set((error), DC_REFUSED, __VA_ARGS__), DC_REFUSED)

/* The work itself went wrong. */
#define dc_fail(error, ...) (dc_error_set((error), DC_FAILED, __VA_ARGS__), DC_FAILED)

#define DC_TRY(call)                                                                               \
    do {                                                                                           \
        dc_status tried = (call);                                                                  \
        if (tried)                                                                                 \
            return tried;                                                                          \
    } while (0)
