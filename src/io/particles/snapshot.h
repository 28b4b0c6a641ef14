/* What a binary particle format supplies, and the reader on top of them. */
#pragma once

#include "io/particles/census.h"
#include "io/particles/segment.h"
#include "io/particles/source.h"

/* One file of a snapshot. Its header's total is left 0. */
typedef struct {
    dc_particle_header header;
    int64_t files;              /* in the snapshot; 0 means 1 */
    int64_t declared[DC_TYPES]; /* the totals over all files, modulo 2^32; 0 if not given */
    unsigned tracers;           /* a bit for each type that is counted, but holds no bodies */
    dc_segment segment[DC_TYPES];
} dc_snapshot_file;

typedef struct {
    const dc_particles *particles;
    dc_census census;
    bool single;                  /* the user asked for 4-byte reals */
    dc_segment segment[DC_TYPES]; /* for `plan` to fill in */
    dc_extra_places *extras;      /* likewise, for each type */
    char lost[512];               /* likewise: what the format cannot hold */
} dc_snapshot_plan;

typedef struct {
    bool (*recognise)(const dc_input *input);
    /* Checks every count against what the file holds. */
    dc_status (*scan)(const dc_input *input, dc_snapshot_file *file, dc_error *error);
    dc_status (*read)(const dc_input *input, const dc_segment *segment, dc_range part,
                      dc_particles *particles, int64_t at, dc_error *error);
    dc_status (*read_extra)(const dc_input *input, const dc_segment *segment, const dc_extra *extra,
                            dc_range part, void *values, dc_error *error);
    /* Infers what the header does not say from the values, once all ranks have them. May be
     * NULL. */
    void (*interpret)(dc_team *team, dc_particles *particles);
    /* On one rank: writes all but the bodies, and says where those go. */
    dc_status (*plan)(const dc_shared_file *file, dc_snapshot_plan *plan, dc_error *error);
} dc_snapshot_format;

extern const dc_snapshot_format dc_gadget_hdf5_format, dc_gadget_format, dc_tipsy_format;

/* Whether the file is in one of those formats. */
bool dc_is_snapshot(const dc_input *input);

/* Whether HDF5 snapshots use this name for what every body has, so that no extra field may. */
bool dc_is_main_dataset(const char *name);

/* The file that a name stands for: itself, or else the first of a split snapshot. */
dc_path dc_snapshot_path(const char *name);

dc_status dc_snapshot_open(dc_team *team, dc_particle_source *source);
