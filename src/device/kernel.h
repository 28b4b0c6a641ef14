/* Kernels, which are found by name.
 *
 * A feature's header declares each kernel with the struct of its arguments. Each back end that has
 * the kernel defines it, in any file, and that registers it. DC_LAUNCH in device/device.h queues
 * it.
 *
 *     DC_DECLARE_KERNEL(array_add, dc_array_job);
 *     DC_KERNEL(array_add) { ... device, stream, job ... }
 */
#pragma once

#include "device/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dc_kernel {
    const char *name;
    /* On the CPU this does the work, and on a card it queues it. */
    void (*run)(dc_device *device, dc_stream stream, const void *arguments);
    int64_t argument_bytes;
    const struct dc_kernel *next; /* in the registry's bucket */
} dc_kernel;

/* The program and each module have a registry of their own, which is complete once they are loaded.
 */
void dc_register_kernel(dc_kernel *kernel);
const dc_kernel *dc_registered_kernel(const char *name);

#ifdef __cplusplus
}
#endif

#define DC_DECLARE_KERNEL(name, type) typedef type dc_##name##_arguments

#define DC_KERNEL(name)                                                                            \
    static void name##_body(dc_device *device, dc_stream stream,                                   \
                            const dc_##name##_arguments *job);                                     \
    static void name##_entry(dc_device *device, dc_stream stream, const void *arguments) {         \
        name##_body(device, stream, (const dc_##name##_arguments *)arguments);                     \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void) {                               \
        static dc_kernel kernel = {#name, name##_entry, sizeof(dc_##name##_arguments), 0};         \
        dc_register_kernel(&kernel);                                                               \
    }                                                                                              \
    static void name##_body(dc_device *device, dc_stream stream, const dc_##name##_arguments *job)

/* Does nothing. Every back end has it, to show that a card can run the module's code. */
DC_DECLARE_KERNEL(trial, char);
