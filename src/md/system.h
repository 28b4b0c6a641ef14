/* Atoms that move: their forces, their steps and their totals. All is collective. */
#pragma once

#include "kernels/md/measure.h"
#include "kernels/md/verlet.h"
#include "md/domains.h"
#include "md/model.h"

/* Of the whole system. */
typedef struct {
    double potential, virial, kinetic;
    double shift;                  /* the potential less this has no jump at the cutoff */
    double fastest;                /* the speed of an atom, with what its closest pair could add */
    double histogram[DC_RDF_BINS]; /* of the pairs' distances, each counted twice */
} dc_md_totals;

/* The step at which the run went wrong, and the atom. */
typedef struct {
    int64_t step, id;
    bool overlap; /* else it moved too far */
} dc_md_mishap;

/* Starts zeroed, with the first four members set. */
typedef struct {
    const dc_md_model *model;
    double skin;
    bool single; /* the pairs' forces; only on a card */
    dc_md_domain domain;

    dc_pair_potential potential; /* on the device */
    dc_long_range *mesh;         /* with charges */
    dc_md_verlet_job verlet;
    dc_event *reported;     /* the alarms are on the host */
    dc_staleness staleness; /* at the last report, on any rank */
    dc_twin sums;
    dc_buffer shares;
    dc_buffer backup; /* the atoms before the latest call of dc_md_advance */
    int64_t backup_count, backup_step;
    bool blown_up;
    dc_md_mishap mishap;
} dc_md_system;

/* Rounds the lengths up to whole quanta. Not collective. */
dc_md_box dc_md_box_of(const double length[3]);

/* The reach of lists with this skin. Not collective. */
double dc_md_reach(const dc_md_box *box, double cutoff, double skin);

/* Takes the host's atoms, and finds their forces. It may set `blown_up`. */
dc_status dc_md_start(dc_md_system *system, const dc_atoms *atoms);

/* Before the device is closed. Not collective. */
void dc_md_system_free(dc_md_system *system);

/* Not collective. A `damping` of 0 is for no thermostat. */
void dc_md_set_step(dc_md_system *system, double dt, double temperature, double damping,
                    uint64_t seed);

/* Takes the steps that follow `after`, unless it sets `blown_up`. */
dc_status dc_md_advance(dc_md_system *system, int64_t after, int64_t count);

/* Goes back to the start of the latest dc_md_advance, for a last fetch, and returns that step. Not
 * collective. */
int64_t dc_md_roll_back(dc_md_system *system);

/* It may set `blown_up`, and leaves each atom's share on the device. */
dc_status dc_md_measure(dc_md_system *system, dc_md_totals *totals);
