#include "io/atoms/reader.h"

/* An XYZ file begins with a lone number, and a data file with a title. */
static dc_status read_by_content(dc_atom_reader *reader) {
    dc_lines ahead = reader->lines;
    dc_line_words words = {.count = 0};
    for (dc_span line; !words.count && dc_lines_next(&ahead, &line);)
        dc_split_words(line, &words);
    if (words.count == 1 && dc_token_unsigned(words.word[0], '.', &(uint64_t){0}))
        return dc_read_xyz(reader);
    if (words.count && dc_span_is(words.word[0], "ITEM:"))
        return dc_refuse(
            &reader->team->error,
            "%s is a LAMMPS dump, which md does not read; save the state with write_data",
            reader->path);
    return dc_read_lammps_data(reader);
}

static dc_status read_file(dc_atom_reader *reader) {
    dc_error *error = &reader->team->error;
    DC_SCOPED_INPUT(input);
    DC_SCOPED(dc_lines_free) dc_lines decoded = {0};
    dc_text text;
    DC_TRY(dc_input_open(&input, reader->path, error));
    if (!dc_text_recognise(&text, &input))
        return dc_refuse(error, "%s is not text; md reads extended XYZ and LAMMPS data files",
                         reader->path);
    DC_TRY(dc_text_decode(&text, &decoded, error));
    if (!dc_lines_load(&reader->lines, &text, (dc_range){0, text.length}, error))
        read_by_content(reader);
    dc_lines_free(&reader->lines);
    return error->status;
}

static dc_status share_out(dc_team *team, dc_atoms *atoms, const dc_atom *all) {
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, &atoms->header, sizeof atoms->header);
    const int64_t total = atoms->header.total;
    atoms->own = dc_split(total, team->size, team->rank);
    atoms->atoms = dc_arena_alloc(&atoms->arena, atoms->own.count, sizeof(dc_atom), &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_repartition(team, sizeof(dc_atom), all,
                        team->rank ? (dc_range){total, 0} : (dc_range){0, total}, atoms->atoms,
                        atoms->own);
    return dc_team_agree(team);
}

dc_status dc_atoms_read(dc_team *team, dc_atoms *atoms, const char *path) {
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_READ);
    dc_atom_reader reader = {team, path, .header = &atoms->header};
    dc_atoms_header_clear(&atoms->header);
    if (!team->rank)
        read_file(&reader);
    const dc_status status = share_out(team, atoms, reader.atoms);
    dc_arena_free(&reader.arena);
    dc_profile_enter(&team->profile, outer);
    return status;
}
