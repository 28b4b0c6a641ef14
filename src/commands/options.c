#include "commands/options.h"

#include "io/particles/units.h"

#include <stddef.h>

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

const dc_option_spec dc_option_specs[DC_OPTIONS] = {
    [DC_OPT_OUTPUT] = {"output", DC_TEXT, "PATH", "where the result goes", .section = "Output"},

    [DC_OPT_DT] = {"dt", DC_POSITIVE, "T", "the time step", .section = "Time"},
    [DC_OPT_UNTIL] = {"until", DC_REAL, "T", "end at this time, on the input's own clock"},
    [DC_OPT_STEPS] = {"steps", DC_INTEGER, "N", "or end after this many steps", .most = INT64_MAX},
    [DC_OPT_SNAPSHOT_EVERY] = {"snapshot-every", DC_POSITIVE, "T",
                               "write snapshot_0000.hdf5 and so on, this far apart"},
    [DC_OPT_ENERGY_EVERY] = {"energy-every", DC_POSITIVE, "T",
                             "add a row to energy.csv this often, beside one for each snapshot"},
    [DC_OPT_PICTURES] = {"pictures", DC_FLAG, NULL, "draw each snapshot, and the final state"},

    [DC_OPT_RESUME] = {"resume", DC_FLAG, NULL,
                       "go on from the folder's checkpoint, or start if there is none",
                       .section = "Long runs"},
    [DC_OPT_CHECKPOINT_EVERY] = {"checkpoint-every", DC_DURATION, "TIME",
                                 "wall time between checkpoints, as in 30s, 10m or 2h", "10m"},
    [DC_OPT_TIME_LIMIT] = {"time-limit", DC_DURATION, "TIME",
                           "checkpoint and exit 75 within this wall time"},

    [DC_OPT_UNITS] = {"units", DC_CHOICE, "NAME", "the input's units, which set G",
                      .choices = dc_unit_names, .section = "Gravity"},
    [DC_OPT_G] = {"G", DC_POSITIVE, "VALUE", "the gravitational constant; overrides --units"},
    [DC_OPT_SOFTENING] = {"softening", DC_TEXT, "EPS",
                          "Plummer softening: one length, or by type as in 1=0.4,2=0.1"},
    [DC_OPT_PRECISION] = {"precision", DC_CHOICE, "NAME",
                          "of the pair arithmetic; for convert, of the output", "double",
                          CHOICES("single", "double")},
    [DC_OPT_METHOD] = {"method", DC_CHOICE, "NAME", "how forces are summed", "auto",
                       CHOICES("auto", "direct")},
    [DC_OPT_INTEGRATOR] = {"integrator", DC_CHOICE, "NAME", "how bodies are moved", "leapfrog",
                           CHOICES("leapfrog")},

    [DC_OPT_TRANSPOSE_A] = {"transpose-a", DC_FLAG, NULL, "use the transpose of A",
                            .section = "Arrays"},
    [DC_OPT_TRANSPOSE_B] = {"transpose-b", DC_FLAG, NULL, "use the transpose of B"},
    [DC_OPT_AXIS] = {"axis", DC_INTEGER, "N", "0 for a result for each column, 1 for each row",
                     .most = 1},
    [DC_OPT_STAT] = {"stat", DC_TEXT, "LIST", "those results: some of sum, mean, sd, min and max",
                     "sum"},

    [DC_OPT_VIEW] = {"view", DC_CHOICE, "PLANE", "the axes across and up", "xy",
                     CHOICES("xy", "xz", "yz"), .section = "Pictures"},
    [DC_OPT_WIDTH] = {"width", DC_POSITIVE, "LENGTH",
                      "of the frame; by default it fits the bodies"},
    [DC_OPT_PIXELS] = {"pixels", DC_INTEGER, "N", "along each side", "800", .least = 16,
                       .most = 8192},
    [DC_OPT_TYPES] = {"types", DC_TEXT, "LIST", "show only these types, as in 2,3"},

    [DC_OPT_PARTICLES] = {"particles", DC_FLAG, NULL, "the text file holds particles",
                          .section = "Input"},
    [DC_OPT_COLUMNS] = {"columns", DC_TEXT, "LIST",
                        "of text: those to use (0-3,7 or names); for particles, what each holds"},
    [DC_OPT_EXCLUDE_COLUMNS] = {"exclude-columns", DC_TEXT, "LIST",
                                "of an array in text: those to leave out"},
    [DC_OPT_SKIP_ROWS] = {"skip-rows", DC_INTEGER, "N", "pass over the first lines of text",
                          .most = INT64_MAX / 2},
    [DC_OPT_DELIMITER] = {"delimiter", DC_CHARACTER, "C",
                          "between the cells of text: a character, tab or space"},
    [DC_OPT_DECIMAL] = {"decimal", DC_CHOICE, "C", "the decimal mark of text",
                        .choices = CHOICES(".", ",")},
    [DC_OPT_SEED] = {"seed", DC_INTEGER, "N", "for generated inputs", "0", .most = INT64_MAX},

    [DC_OPT_TEST] = {"test", DC_FLAG, NULL, "measure each card and link, and name the outliers",
                     .section = "Acceptance"},

    [DC_OPT_DEVICE] = {"device", DC_CHOICE, "NAME", "where to compute", "auto",
                       CHOICES("auto", "gpu", "cpu", "hybrid"), .section = "Running"},
    [DC_OPT_THREADS] = {"threads", DC_INTEGER, "N",
                        "for each rank; by default its share of the cores", .least = 1,
                        .most = 1024},
    [DC_OPT_MEMORY] = {"memory", DC_SIZE, "SIZE",
                       "a cap on each rank's host memory, as in 64M or 8G"},
    [DC_OPT_GPU_MEMORY] = {"gpu-memory", DC_SIZE, "SIZE", "the same for its card"},
    [DC_OPT_MPI_BUFFERS] = {"mpi-buffers", DC_CHOICE, "NAME",
                            "whether MPI gets pinned host copies, or the card's own memory", "auto",
                            CHOICES("auto", "host", "device")},
    [DC_OPT_VERIFY] = {"verify", DC_FLAG, NULL, "check the result by a simpler method on the CPU"},
    [DC_OPT_DRY_RUN] = {"dry-run", DC_FLAG, NULL,
                        "check the input and show the plan; write nothing"},
    [DC_OPT_PROFILE] = {"profile", DC_FLAG, NULL, "show where the time and the memory went"},
    [DC_OPT_TRACE] = {"trace", DC_TEXT, "FILE", "write a timeline of all ranks, for Perfetto"},

    [DC_OPT_FORCE] = {"force", DC_FLAG, NULL, "replace an existing output", .section = "General"},
    [DC_OPT_JSON] = {"json", DC_FLAG, NULL, "print the record as JSON, in place of the summary"},
    [DC_OPT_RECORD] = {"record", DC_TEXT, "FILE", "append the record to this file, as one line"},
    [DC_OPT_QUIET] = {"quiet", DC_FLAG, NULL,
                      "no progress and no notes; warnings and results stay"},
    [DC_OPT_HELP] = {"help", DC_FLAG, NULL, "show this text"},
    [DC_OPT_VERSION] = {"version", DC_FLAG, NULL, "show the version"},
};
