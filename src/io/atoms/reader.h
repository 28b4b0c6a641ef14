/* What the readers of atoms share. They run on rank 0. */
#pragma once

#include "io/atoms/types.h"

enum { DC_MOST_ATOM_COLUMNS = 256 };

typedef struct {
    dc_team *team;
    const char *path;
    dc_lines lines; /* the whole file */
    int64_t line;   /* the number of the last one taken */
    dc_atoms_header *header;
    dc_atom *atoms;
    dc_arena arena;
} dc_atom_reader;

typedef struct {
    dc_span word[DC_MOST_ATOM_COLUMNS];
    int count;
    dc_span comment; /* after a # */
} dc_line_words;

bool dc_atom_reader_next(dc_atom_reader *reader, dc_span *line);
void dc_split_words(dc_span line, dc_line_words *words);

/* Refuses the file, at the last line taken. */
void dc_atom_reader_complain(const dc_atom_reader *reader, const char *format, ...) DC_PRINTF(2);
#define dc_refuse_line(reader, ...) (dc_atom_reader_complain(reader, __VA_ARGS__), DC_REFUSED)

/* These refuse all but finite numbers, and all but a whole number from 0. */
dc_status dc_take_reals(const dc_atom_reader *reader, const dc_span *words, int count,
                        double *values);
dc_status dc_take_whole(const dc_atom_reader *reader, dc_span word, int64_t *value);

/* Refuses a box with an edge of this length that leans so far along another axis. */
dc_status dc_check_tilt(const dc_atom_reader *reader, double tilt, double length);

/* Takes the box's length along an axis from the vector of that edge. */
dc_status dc_take_edge(const dc_atom_reader *reader, int axis, const double edge[3]);

dc_status dc_take_charge(dc_atom_reader *reader, dc_span word, dc_atom *atom);

/* Makes room for the header's total. */
dc_status dc_atom_reader_allocate(dc_atom_reader *reader);

/* Puts the atoms in the order of their ids, and refuses an id that is there twice. */
dc_status dc_atom_reader_sort(dc_atom_reader *reader);
int dc_compare_atom_ids(const void *a, const void *b);

/* Both leave the atoms sorted. */
dc_status dc_read_xyz(dc_atom_reader *reader);
dc_status dc_read_lammps_data(dc_atom_reader *reader);
