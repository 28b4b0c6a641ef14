/* NCCL is loaded when a job needs it. Its few calls are declared here, so that a build needs none
 * of its files. */
#include "gpu/nccl.h"

#include "kernels/launch.h"

#include <dlfcn.h>

enum { SUCCESS = 0, IN_PROGRESS = 7, BYTES = 0 };

/* This release brought communicators that do not block. Later ones accept its settings. */
enum { OLDEST_VERSION = 21400 };

typedef struct {
    size_t size;
    unsigned magic, version;
    int blocking;
} settings;

typedef int transfer(void *memory, size_t count, int type, int peer, void *communicator,
                     cudaStream_t stream);

static struct {
    int (*version)(int *version);
    int (*make_id)(dc_nccl_id *id);
    int (*start)(void **communicator, int ranks, dc_nccl_id id, int rank, settings *settings);
    int (*begin_group)(void), (*end_group)(void);
    transfer *send, *receive;
    int (*state)(void *communicator, int *state);
    int (*abort)(void *communicator);
    const char *(*explain)(int result);
} nccl;

static void check(int result, dc_error *why) {
    if (result != SUCCESS && result != IN_PROGRESS)
        dc_error_set(why, DC_FAILED, "NCCL failed: %s", nccl.explain(result));
}

#define FIND(pointer, name) (*(void **)&nccl.pointer = dlsym(library, (name)))

static void load(dc_error *why) {
    void *library = dlopen("libnccl.so.2", RTLD_LAZY | RTLD_LOCAL);
    int version = 0;
    if (!library)
        dc_error_set(why, DC_REFUSED, "NCCL does not load (%s)", dlerror());
    else if (!FIND(version, "ncclGetVersion") || nccl.version(&version) ||
             version < OLDEST_VERSION || !FIND(make_id, "ncclGetUniqueId") ||
             !FIND(start, "ncclCommInitRankConfig") || !FIND(begin_group, "ncclGroupStart") ||
             !FIND(end_group, "ncclGroupEnd") || !FIND(send, "ncclSend") ||
             !FIND(receive, "ncclRecv") || !FIND(state, "ncclCommGetAsyncError") ||
             !FIND(abort, "ncclCommAbort") || !FIND(explain, "ncclGetErrorString"))
        dc_error_set(why, DC_REFUSED, "NCCL is older than 2.14");
}

static void make_id(dc_nccl_id *id, dc_error *why) {
    check(nccl.make_id(id), why);
}

static void *start(const dc_nccl_id *id, int rank, int ranks, dc_error *why) {
    void *communicator = NULL;
    settings wanted = {sizeof wanted, 0xcafebeef, OLDEST_VERSION, .blocking = 0};
    check(nccl.start(&communicator, ranks, *id, rank, &wanted), why);
    return communicator;
}

static void post(dc_device *device, dc_stream stream, void *communicator,
                 const dc_nccl_message *messages, int count, dc_error *why) {
    check(nccl.begin_group(), why);
    for (const dc_nccl_message *at = messages; at < messages + count; at++)
        check((at->sends ? nccl.send : nccl.receive)(at->memory, (size_t)at->bytes, BYTES, at->peer,
                                                     communicator, dc_cuda_stream(device, stream)),
              why);
    check(nccl.end_group(), why);
}

static bool is_busy(void *communicator, dc_error *why) {
    int state = SUCCESS;
    check(nccl.state(communicator, &state), why);
    check(state, why);
    return state == IN_PROGRESS;
}

static void abort_communicator(void *communicator) {
    nccl.abort(communicator);
    cudaGetLastError();
}

const dc_nccl dc_gpu_nccl = {load, make_id, start, post, is_busy, abort_communicator};
