#include "io/atoms/types.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#define PREFIX "fcc:"
#define MOST_ATOMS (INT64_C(1) << 40)

bool dc_is_lattice(const char *name) {
    return !strncmp(name, PREFIX, strlen(PREFIX)) && access(name, F_OK);
}

static dc_status count_cells(const char *name, int64_t cells[3], dc_error *error) {
    dc_tokens tokens = dc_tokens_of(dc_span_of(name + strlen(PREFIX)), 'x');
    int count = 0;
    bool sound = true;
    for (dc_span token; sound && dc_tokens_next(&tokens, &token); count++) {
        uint64_t size = 0;
        sound = count < 3 && dc_token_unsigned(token, '.', &size) && size && size <= MOST_ATOMS;
        if (sound)
            cells[count] = (int64_t)size;
    }
    if (!sound || (count != 1 && count != 3) ||
        (count == 3 &&
         dc_size_product(dc_size_product(cells[0], cells[1]), cells[2]) > MOST_ATOMS / 4))
        return dc_refuse(error,
                         "%s: give the atoms, as in fcc:4000, or the cells, as in fcc:20x10x10; at "
                         "most 2^40 atoms",
                         name);
    if (count == 3)
        return DC_OK;
    const int64_t side = dc_max(1, (int64_t)(cbrt((double)cells[0] / 4) + 1e-9));
    if (4 * side * side * side != cells[0])
        return dc_refuse(error,
                         "%s: a cube of fcc cells has 4 n^3 atoms, such as %" PRId64 " or %" PRId64
                         "; for another shape give the cells, as in fcc:20x10x10",
                         name, 4 * side * side * side, 4 * (side + 1) * (side + 1) * (side + 1));
    cells[0] = cells[1] = cells[2] = side;
    return DC_OK;
}

dc_status dc_lattice_open(dc_atoms *atoms, const char *name, double density, dc_error *error) {
    dc_atoms_header *header = &atoms->header;
    DC_TRY(count_cells(name, atoms->cells, error));
    dc_atoms_header_clear(header);
    dc_atom_type_named(header, dc_span_of("1"));
    header->total = header->largest_id = 4 * atoms->cells[0] * atoms->cells[1] * atoms->cells[2];
    for (int axis = 0; axis < 3; axis++)
        header->length[axis] = (double)atoms->cells[axis] * cbrt(4 / density);
    return DC_OK;
}

dc_status dc_lattice_fill(dc_team *team, dc_atoms *atoms) {
    atoms->own = dc_split(atoms->header.total, team->size, team->rank);
    atoms->atoms = dc_arena_alloc(&atoms->arena, atoms->own.count, sizeof(dc_atom), &team->error);
    DC_TRY(dc_team_agree(team));
    for (int64_t i = 0; i < atoms->own.count; i++) {
        dc_atom *atom = &atoms->atoms[i];
        atom->index = atoms->own.first + i;
        atom->id = atom->index + 1;
        const int64_t corner = atom->index % 4;
        int64_t cell = atom->index / 4;
        for (int axis = 0; axis < 3; cell /= atoms->cells[axis++]) {
            const bool centred = corner && corner != 3 - axis;
            atom->position[axis] = ((double)(cell % atoms->cells[axis]) + 0.5 * centred) *
                                   (atoms->header.length[axis] / (double)atoms->cells[axis]);
        }
    }
    return DC_OK;
}
