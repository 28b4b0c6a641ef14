/* The observers of a run of atoms: its table, its g(r), its snapshots and its live view. */
#pragma once

#include "io/shared_file.h"
#include "md/system.h"
#include "run/run_loop.h"

#define DC_THERMO_TABLE "thermo.csv"
#define DC_RDF_TABLE "rdf.csv"

/* A run without a thermostat is suspect once its dc_md_drift is beyond this. */
#define DC_MOST_MD_DRIFT 0.02

/* Starts zeroed, with the first five members set. It must not be moved. */
typedef struct {
    dc_md_system *system;
    dc_atoms *atoms;
    dc_run_folder *folder; /* or NULL */
    double freedoms;
    dc_md_totals first;

    dc_md_totals latest;
    bool warned;
    double pairs[DC_RDF_BINS], samples; /* the histograms of the rows so far */
    dc_shared_file files[DC_MOST_MOMENT_NAMES];
    int64_t picked;
} dc_md_outputs;

/* Adds the observers and the sampler. */
void dc_md_outputs_attach(dc_md_outputs *outputs, dc_run *run);

/* These are of the latest row. */
double dc_md_temperature(const dc_md_outputs *outputs);
double dc_md_pressure(const dc_md_outputs *outputs);

/* The change of the energy since the start, without its jumps at the cutoff, as a share of the
 * kinetic energy. */
double dc_md_drift(const dc_md_outputs *outputs);

/* Writes the host's atoms into the folder at once. */
dc_status dc_md_write_atoms(dc_md_outputs *outputs, const char *name, double time);
