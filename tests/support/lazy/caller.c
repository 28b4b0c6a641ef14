/* The lazy card, with a library's caller that has arrays of its own on it. It poses as the GPU
 * module, and loads the lazy one that LAZY_MODULE names. Tests call the caller_ functions. */
#include "device/backend.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum { MOST_WRITES = 64 };

EXPORT dc_backend dc_module_backend;
EXPORT void *caller_array(const void *values, int64_t bytes, uintptr_t stream);
EXPORT void caller_read(void *to, const void *from, int64_t bytes);
EXPORT void caller_move(const void *memory);

static const dc_backend *lazy;
static dc_device *card;
static const void *elsewhere;

/* Work on the caller's streams, which is done only once it is awaited. */
static struct {
    void *to, *from;
    int64_t bytes;
    uintptr_t stream;
} writes[MOST_WRITES];
static int write_count;

static void copy_now(dc_direction direction, void *to, const void *from, int64_t bytes) {
    lazy->copy(card, DC_STREAM_COMPUTE, direction, to, from, bytes);
    lazy->drain(card);
}

/* New memory on the card, which gets those values on that stream. */
void *caller_array(const void *values, int64_t bytes, uintptr_t stream) {
    if (write_count == MOST_WRITES)
        abort();
    writes[write_count].from = memcpy(lazy->alloc(card, DC_PINNED_MEMORY, bytes), values, bytes);
    writes[write_count].bytes = bytes;
    writes[write_count].stream = stream;
    return writes[write_count++].to = lazy->alloc(card, DC_DEVICE_MEMORY, bytes);
}

void caller_read(void *to, const void *from, int64_t bytes) {
    void *pinned = lazy->alloc(card, DC_PINNED_MEMORY, bytes);
    copy_now(DC_DOWNLOAD, pinned, from, bytes);
    memcpy(to, pinned, bytes);
}

/* From now on, that array is on the next card. */
void caller_move(const void *memory) {
    elsewhere = memory;
}

static void await_caller(dc_device *device, uintptr_t stream) {
    for (int i = write_count - 1; i >= 0; i--)
        if (writes[i].stream == stream) {
            copy_now(DC_UPLOAD, writes[i].to, writes[i].from, writes[i].bytes);
            writes[i] = writes[--write_count];
        }
}

static int card_of(const void *memory) {
    return lazy->card_of(memory) + (memory == elsewhere);
}

static void open_card(dc_device *device) {
    lazy->open(card = device);
}

__attribute__((constructor)) static void load(void) {
    void *module = dlopen(getenv("LAZY_MODULE"), RTLD_NOW);
    lazy = module ? dlsym(module, DC_MODULE_SYMBOL) : NULL;
    if (!lazy)
        abort();
    dc_module_backend = *lazy;
    dc_module_backend.open = open_card;
    dc_module_backend.card_of = card_of;
    dc_module_backend.await_caller = await_caller;
}
