/* A lazy card's graphs. Like CUDA's, they keep the arguments that they were recorded with. */
#include "card.h"

#include <stdlib.h>
#include <string.h>

typedef struct node {
    struct node *next;
    const dc_kernel *kernel;
    void *arguments;
} node;

typedef struct lazy_graph {
    node *first, *last;
    dc_arena arena;
} lazy_graph;

static void begin(dc_device *device, dc_stream stream) {
    if (!(lazy_state_of(device)->recording = calloc(1, sizeof(lazy_graph))))
        abort();
}

void lazy_record_launch(dc_device *device, const dc_kernel *kernel, const void *arguments) {
    lazy_graph *graph = lazy_state_of(device)->recording;
    node *made = dc_arena_alloc(&graph->arena, 1, sizeof *made, &device->error);
    void *copy = dc_arena_alloc(&graph->arena, 1, kernel->argument_bytes, &device->error);
    if (!made || !copy)
        return;
    *made = (node){NULL, kernel, memcpy(copy, arguments, (size_t)kernel->argument_bytes)};
    *(graph->last ? &graph->last->next : &graph->first) = made;
    graph->last = made;
}

static void *end(dc_device *device, dc_stream stream) {
    lazy_graph *graph = lazy_state_of(device)->recording;
    lazy_state_of(device)->recording = NULL;
    return graph;
}

static void launch(dc_device *device, dc_stream stream, void *graph) {
    for (const node *at = ((lazy_graph *)graph)->first; at && !device->error.status; at = at->next)
        lazy_launch(device, stream, at->kernel, at->arguments);
}

static void destroy(dc_device *device, void *graph) {
    dc_arena_free(&((lazy_graph *)graph)->arena);
    free(graph);
}

const dc_graphs lazy_graphs = {begin, end, launch, destroy};
