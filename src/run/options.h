/* Every option of every command, in one table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DC_OPT_OUTPUT,
    DC_OPT_FORMAT,

    DC_OPT_RANKS,
    DC_OPT_REPEATS,
    DC_OPT_WEAK,

    DC_OPT_NAME,
    DC_OPT_FROM,
    DC_OPT_AFTER,
    DC_OPT_WAIT,
    DC_OPT_PATIENCE,
    DC_OPT_IDLE_EXIT,

    DC_OPT_DT,
    DC_OPT_UNTIL,
    DC_OPT_STEPS,
    DC_OPT_SNAPSHOT_EVERY,
    DC_OPT_ENERGY_EVERY,
    DC_OPT_PICTURES,

    DC_OPT_RESUME,
    DC_OPT_CHECKPOINT_EVERY,
    DC_OPT_TIME_LIMIT,

    DC_OPT_UNITS,
    DC_OPT_G,
    DC_OPT_SOFTENING,
    DC_OPT_METHOD,
    DC_OPT_THETA,
    DC_OPT_INTEGRATOR,
    DC_OPT_ETA,
    DC_OPT_ENERGY_TOLERANCE,
    DC_OPT_ISOLATED,
    DC_OPT_GAS,
    DC_OPT_EXTERNAL,
    DC_OPT_SHIFT,
    DC_OPT_BOOST,

    DC_OPT_DX,
    DC_OPT_BOUNDARY,
    DC_OPT_BOUNDARY_VALUES,
    DC_OPT_CONDUCTIVITY,
    DC_OPT_HEAT_CAPACITY,
    DC_OPT_SOURCE,
    DC_OPT_SPEED,
    DC_OPT_INITIAL_RATE,
    DC_OPT_SOURCE_AT,
    DC_OPT_WAVELET,
    DC_OPT_RECEIVERS,
    DC_OPT_ABSORBING_WIDTH,
    DC_OPT_BLOCK_STEPS,
    DC_OPT_RTOL,
    DC_OPT_MAX_CYCLES,

    DC_OPT_TRANSPOSE_A,
    DC_OPT_TRANSPOSE_B,
    DC_OPT_AXIS,
    DC_OPT_STAT,

    DC_OPT_COMPONENTS,
    DC_OPT_VARIANCE,
    DC_OPT_STANDARDIZE,
    DC_OPT_DROP_MISSING,
    DC_OPT_LAYERS,
    DC_OPT_RESTARTS,
    DC_OPT_ITERATIONS,
    DC_OPT_RECONSTRUCT,

    DC_OPT_VIEW,
    DC_OPT_WIDTH,
    DC_OPT_PIXELS,
    DC_OPT_TYPES,
    DC_OPT_RANGE,

    DC_OPT_PARTICLES,
    DC_OPT_COLUMNS,
    DC_OPT_EXCLUDE_COLUMNS,
    DC_OPT_SKIP_ROWS,
    DC_OPT_DELIMITER,
    DC_OPT_DECIMAL,
    DC_OPT_SEED,

    DC_OPT_TEST,

    DC_OPT_DEVICE,
    DC_OPT_PRECISION,
    DC_OPT_THREADS,
    DC_OPT_MEMORY,
    DC_OPT_GPU_MEMORY,
    DC_OPT_MPI_BUFFERS,
    DC_OPT_VERIFY,
    DC_OPT_DRY_RUN,
    DC_OPT_PROFILE,
    DC_OPT_TRACE,

    DC_OPT_FORCE,
    DC_OPT_JSON,
    DC_OPT_RECORD,
    DC_OPT_QUIET,
    DC_OPT_HELP,
    DC_OPT_VERSION,
    DC_OPTIONS
} dc_option;

__extension__ typedef unsigned __int128 dc_option_set;
_Static_assert(DC_OPTIONS <= 128, "a dc_option_set has one bit for each option");

#define DC_OPT(name) ((dc_option_set)1 << DC_OPT_##name)
#define DC_COMMON_OPTIONS                                                                          \
    (DC_OPT(FORCE) | DC_OPT(JSON) | DC_OPT(RECORD) | DC_OPT(QUIET) | DC_OPT(HELP) | DC_OPT(VERSION))
#define DC_HOST_OPTIONS                                                                            \
    (DC_OPT(THREADS) | DC_OPT(MEMORY) | DC_OPT(DRY_RUN) | DC_OPT(PROFILE) | DC_OPT(TRACE))
#define DC_COMPUTE_OPTIONS                                                                         \
    (DC_HOST_OPTIONS | DC_OPT(DEVICE) | DC_OPT(GPU_MEMORY) | DC_OPT(MPI_BUFFERS) | DC_OPT(VERIFY))
#define DC_LONG_RUN_OPTIONS (DC_OPT(RESUME) | DC_OPT(CHECKPOINT_EVERY) | DC_OPT(TIME_LIMIT))
#define DC_TEXT_OPTIONS (DC_OPT(COLUMNS) | DC_OPT(SKIP_ROWS) | DC_OPT(DELIMITER) | DC_OPT(DECIMAL))
#define DC_INPUT_OPTIONS (DC_TEXT_OPTIONS | DC_OPT(SEED))
#define DC_PHYSICS_OPTIONS (DC_OPT(UNITS) | DC_OPT(G) | DC_OPT(SOFTENING) | DC_OPT(PRECISION))
#define DC_PICTURE_OPTIONS                                                                         \
    (DC_OPT(VIEW) | DC_OPT(WIDTH) | DC_OPT(PIXELS) | DC_OPT(TYPES) | DC_OPT(RANGE))

/* Each is a number, or a field of the input's shape. */
#define DC_FIELD_VALUED_OPTIONS                                                                    \
    (DC_OPT(CONDUCTIVITY) | DC_OPT(HEAT_CAPACITY) | DC_OPT(SOURCE) | DC_OPT(SPEED) |               \
     DC_OPT(INITIAL_RATE))

typedef enum {
    DC_FLAG,
    DC_TEXT,
    DC_TEXTS, /* it may be repeated, and each counts */
    DC_CHOICE,
    DC_INTEGER,
    DC_REAL,
    DC_POSITIVE,
    DC_SIZE,
    DC_DURATION,
    DC_CHARACTER
} dc_option_kind;

typedef struct {
    const char *name; /* without its dashes */
    dc_option_kind kind;
    const char *value_name;
    const char *help;
    const char *fallback;       /* the default, as a user would write it */
    const char *const *choices; /* ends with NULL */
    int64_t least, most;        /* of an integer */
    const char *section;        /* the heading in --help from this option on */
} dc_option_spec;

extern const dc_option_spec dc_option_specs[DC_OPTIONS];
