/* Particles as rows of delimited text. */
#pragma once

#include "io/particles/snapshot.h"

/* The first line of the .txt files that we write; the version and key=value pairs follow. */
#define DC_TEXT_SIGNATURE "# distcompute particles "
#define DC_TEXT_SPLINE " kernel=spline"
/* Lines that may follow it. The first has key=value pairs, and the second one potential. */
#define DC_TEXT_COSMOLOGY "# distcompute cosmology comoving="
#define DC_TEXT_COMOVING_SOFTENING " SofteningComoving%d="
#define DC_TEXT_PHYSICAL_SOFTENING " SofteningMaxPhys%d="
#define DC_TEXT_POTENTIAL "# distcompute external "

/* For text, or for an array in any other format. */
dc_status dc_table_particles_open(dc_team *team, dc_particle_source *source, bool is_text);

/* This rank's rows, after the header on rank 0; or NULL, with `error` set. CSV gets no signature,
 * since spreadsheets and pandas know no comments. It adds to the plan's `lost`. Not collective. */
char *dc_text_particles_format(dc_snapshot_plan *plan, bool csv, bool first_rank, dc_arena *arena,
                               int64_t *length, dc_error *error);

/* The most bytes that one body's row takes. */
int64_t dc_text_row_bytes(const dc_particle_header *header);
