/* The table that a back end fills in. Workloads reach it through device/device.h. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/profile.h"

#include <stdbool.h>
#include <stdint.h>

/* Raise it with any change to the table or to a kernel's arguments: a module from another build is
 * then refused. */
enum { DC_BACKEND_VERSION = 19 };

/* Work on one stream runs in order; between streams only events give an order. */
typedef enum {
    DC_STREAM_COMPUTE,
    DC_STREAM_COMPUTE_2, /* lets one kernel start while the last blocks of another end */
    DC_STREAM_UPLOAD,
    DC_STREAM_DOWNLOAD,
    DC_STREAMS
} dc_stream;

typedef enum { DC_UPLOAD, DC_DOWNLOAD, DC_WITHIN_DEVICE } dc_direction;

typedef enum {
    DC_DEVICE_MEMORY, /* for kernels */
    DC_PINNED_MEMORY  /* for the host, and the only host memory that copies may touch */
} dc_memory;

/* Instruction sets of the CPU kernels, from the one that every machine has. */
typedef enum { DC_ISA_PORTABLE, DC_ISA_AVX2, DC_ISA_AVX512, DC_ISAS } dc_isa;

typedef struct {
    int index;     /* among those that this rank can see */
    int numa_node; /* the nearest, or -1; placement sets it, and not the back end */
    char name[64];
    char uuid[48];
    char pci_address[24]; /* as in 0000:3b:00.0 */
    int64_t memory;
} dc_card;

/* For `start_blas`: the CPU's products are cut into tiles for OpenMP's threads. That is for small
 * products between OpenMP's loops, where two sets of threads would spin against each other. */
enum { DC_OPENMP_THREADS = 0 };

typedef struct dc_backend dc_backend;
struct dc_kernel;

typedef struct {
    const dc_backend *backend;
    void *state;    /* the back end's own */
    int card;       /* its index */
    int sharers;    /* the ranks whose kernels fill that card together */
    int numa_node;  /* preferred for pinned memory; or -1 */
    dc_isa isa;     /* for the CPU back end */
    dc_error error; /* once it is set, all queued work is skipped */
    bool tiles_products;
    const void *blas;               /* once it is started */
    int64_t held_bytes, peak_bytes; /* of device memory */
    struct dc_routes *routes;       /* to other ranks' cards; or NULL. See mpi/routes.h */
    dc_profile *profile;            /* NULL unless it is watched: see device/timing.h */
    struct dc_timing *timing;
    struct dc_resource *resources;
    dc_arena arena;
    struct dc_memory_pool *pool; /* or NULL */
} dc_device;

/* Makes kernels at run time. A source defines one, under the name dc_kernel. */
typedef struct {
    int (*kind_of)(dc_device *device); /* cards of one kind run the same code */
    /* Returns the code; or NULL, with `error` set. It needs no card. */
    void *(*compile)(int kind, const char *source, bool approximate, int64_t *bytes,
                     dc_arena *arena, dc_error *error);
    void *(*load)(dc_device *device, const void *code, dc_error *error);
    void (*unload)(dc_device *device, void *kernel);
} dc_compiler;

/* Records the work that is queued on a stream, to queue it again with one call. */
typedef struct {
    void (*begin)(dc_device *device, dc_stream stream);
    void *(*end)(dc_device *device, dc_stream stream); /* returns the graph; or NULL */
    void (*launch)(dc_device *device, dc_stream stream, void *graph);
    void (*destroy)(dc_device *device, void *graph);
} dc_graphs;

/* A function that fails sets device->error. */
struct dc_backend {
    int version;
    bool is_cpu; /* its work is done when it is queued, and the host can reach its memory */

    /* The usable cards, found without starting any. With none, `why` says why not. Not for the
     * CPU. */
    int (*list_cards)(dc_card *cards, int capacity, dc_error *why);
    void (*open)(dc_device *device);
    void (*close)(dc_device *device);
    /* Makes an open card the calling thread's again, after other code has run. Not for the CPU. */
    void (*choose)(dc_device *device);
    /* For a library's caller; see device/device.h. Not for the CPU. */
    int (*card_of)(const void *memory);
    void (*await_caller)(dc_device *device, uintptr_t stream);
    int64_t (*free_memory)(dc_device *device);

    void *(*alloc)(dc_device *device, dc_memory kind, int64_t bytes);
    void (*free)(dc_device *device, dc_memory kind, void *memory);
    void (*copy)(dc_device *device, dc_stream stream, dc_direction direction, void *to,
                 const void *from, int64_t bytes);
    void (*clear)(dc_device *device, dc_stream stream, void *memory, int64_t bytes);

    /* The CPU has done its work when a call returns, so it leaves these seven NULL. */
    void *(*create_event)(dc_device *device, const char *name, bool timed);
    void (*destroy_event)(dc_device *device, void *event);
    void (*record)(dc_device *device, dc_stream stream, void *event);
    void (*stream_wait)(dc_device *device, dc_stream stream, void *event);
    void (*host_wait)(dc_device *device, void *event);
    bool (*has_fired)(dc_device *device, void *event); /* never waits */
    double (*seconds_between)(dc_device *device, void *earlier, void *later);
    void (*drain)(dc_device *device);
    const dc_ranges *ranges; /* or NULL */

    /* NULL if the back end lacks that kernel. See device/kernel.h. */
    const struct dc_kernel *(*find)(const char *name);
    void (*launch)(dc_device *device, dc_stream stream, const struct dc_kernel *kernel,
                   const void *arguments);
    const dc_compiler *compiler; /* not for the CPU */
    const dc_graphs *graphs;     /* or NULL */
    const struct dc_ipc *ipc;    /* not for the CPU; see device/peers.h */
    const struct dc_nccl *nccl;  /* or NULL */
    /* Loads the vendor's BLAS for the kernels that need it, which costs time and memory. */
    void (*start_blas)(dc_device *device, int threads);
};

static inline bool dc_is_cpu(const dc_device *device) {
    return device->backend && device->backend->is_cpu;
}

/* The one symbol of a GPU module, a `const dc_backend`. */
#define DC_MODULE_SYMBOL "dc_module_backend"
