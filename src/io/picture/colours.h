/* Perceptual colour maps. Equal steps look equal, also to colour-blind eyes. */
#pragma once

#include <stdint.h>

/* The first runs from black to pale yellow, and the second from blue through white to red. */
typedef enum { DC_SEQUENTIAL, DC_DIVERGING } dc_colour_map;

enum { DC_COLOURS = 256 };

typedef struct {
    uint8_t red, green, blue;
} dc_colour;

typedef struct {
    dc_colour colour[DC_COLOURS];
} dc_palette;

dc_palette dc_palette_of(dc_colour_map map);

/* The place in a palette of a level from 0 to 1. Others take the nearer end, and NaN takes 0. */
static inline uint8_t dc_colour_index(float level) {
    return (uint8_t)((level > 0 ? level < 1 ? level : 1 : 0) * (DC_COLOURS - 1) + 0.5F);
}

/* A value's level on a linear scale; the middle if that has no extent. */
float dc_colour_level(double value, double low, double high);
