/* The shape of a network whose output is as wide as its input. */
#pragma once

#include "base/sizes.h"

enum { DC_MOST_LAYERS = 16 };

/* Layer l takes width[l] values to width[l + 1]. Its parameters are a row of weights for each
 * output, and then a bias for each. */
typedef struct {
    int layers;
    int bottleneck; /* the number of layers in the encoder */
    int width[DC_MOST_LAYERS + 1];
} dc_network;

/* Whether a layer ends in tanh. */
DC_INLINE bool dc_layer_has_tanh(const dc_network *network, int layer) {
    return layer + 1 != network->bottleneck && layer + 1 != network->layers;
}

DC_INLINE int64_t dc_parameters_before(const dc_network *network, int layer) {
    int64_t count = 0;
    for (int l = 0; l < layer; l++)
        count += (int64_t)(network->width[l] + 1) * network->width[l + 1];
    return count;
}

/* The number of units before a layer's inputs. The network's inputs count as units. */
DC_INLINE int64_t dc_units_before(const dc_network *network, int layer) {
    int64_t count = 0;
    for (int l = 0; l < layer; l++)
        count += network->width[l];
    return count;
}

DC_INLINE int64_t dc_widest_layer(const dc_network *network) {
    int64_t widest = 0;
    for (int l = 0; l <= network->layers; l++)
        widest = dc_max(widest, network->width[l]);
    return widest;
}

/* Completes a network of which only the `hidden` widths are set. False unless one of those is
 * narrower than all the others. */
static inline bool dc_network_complete(dc_network *network, int hidden, int columns) {
    int narrowest = 0;
    network->layers = hidden + 1;
    network->width[0] = network->width[hidden + 1] = columns;
    network->bottleneck = 1;
    for (int l = 1; l <= hidden; l++)
        if (network->width[l] < network->width[network->bottleneck])
            network->bottleneck = l;
    for (int l = 1; l <= hidden; l++)
        narrowest += network->width[l] == network->width[network->bottleneck];
    return narrowest == 1;
}
