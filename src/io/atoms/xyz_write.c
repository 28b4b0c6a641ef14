#include "io/atoms/xyz_write.h"

#include "base/c_locale.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { REAL_WIDTH = 24, HEAD_BYTES = 1024, PAIR_BYTES = 256, BATCH = 4096 };

/* OVITO knows only `charge`. ASE takes that for a calculator's result, which it drops from a copy,
 * and keeps `initial_charges`. */
enum { CHARGE_COLUMNS = 2 };

typedef struct {
    int id, type, mass;
    bool numbered; /* all types' names are */
} column_widths;

static column_widths widths_of(const dc_atoms_header *header) {
    column_widths widths = {(int)strlen(dc_word_printf("%" PRId64, header->largest_id).text),
                            .numbered = true};
    for (const dc_atom_type *type = header->type; type < header->type + header->types; type++) {
        widths.type = (int)dc_max(widths.type, (int64_t)strlen(type->name.text));
        widths.mass = (int)dc_max(widths.mass, (int64_t)strlen(dc_say_real(type->mass).text));
        widths.numbered &= !type->name.text[strspn(type->name.text, "0123456789")];
    }
    return widths;
}

int64_t dc_xyz_row_bytes(const dc_atoms_header *header) {
    const column_widths widths = widths_of(header);
    return 2 + (6 + CHARGE_COLUMNS * header->has_charges) * (1 + REAL_WIDTH) + 1 + widths.mass + 1 +
           widths.type + 1 + widths.id + 1;
}

/* OVITO takes its types from a column `species` if there is one, and else from `type`. ASE also
 * knows the first as `symbols`, so it gets that name where it would merge two types. */
static const char *species_column(const dc_atoms_header *header) {
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < a; b++)
            if (!strcmp(header->type[a].element.text, header->type[b].element.text))
                return "symbols";
    return "species";
}

static void format_head(const dc_atoms_header *header, char *text, size_t size) {
    dc_append(text, size,
              "%" PRId64 "\nLattice=\"%s 0 0 0 %s 0 0 0 %s\" "
              "Properties=%s:S:1:pos:R:3:velo:R:3:masses:R:1:type:%c:1:id:I:1%s pbc=\"T T T\" "
              "Time=%s units=%s",
              header->total, dc_say_real(header->length[0]).text,
              dc_say_real(header->length[1]).text, dc_say_real(header->length[2]).text,
              species_column(header), widths_of(header).numbered ? 'I' : 'S',
              header->has_charges ? ":charge:R:1:initial_charges:R:1" : "",
              dc_say_real(header->time).text, header->units.text);
    if (*header->pair_style.text) {
        dc_append(text, size, " pair_style=%s\n", header->pair_style.text);
        return;
    }
    for (int a = 0; a < header->types; a++)
        for (int b = a; b < header->types; b++) {
            const dc_pair_coefficients *pair = &header->pair[a][b];
            dc_append(text, size, "%s%s,%s=%s,%s,%s", b ? " " : " pair_coeffs=\"",
                      header->type[a].name.text, header->type[b].name.text,
                      dc_say_real(pair->epsilon).text, dc_say_real(pair->sigma).text,
                      dc_say_real(pair->cutoff).text);
        }
    dc_append(text, size, "\"\n");
}

static void format_rows(const dc_atoms_header *header, const dc_atom *atoms, int64_t count,
                        char *text) {
    const column_widths widths = widths_of(header);
    dc_word masses[DC_MOST_ATOM_TYPES];
    for (int type = 0; type < header->types; type++)
        masses[type] = dc_say_real(header->type[type].mass);
    const locale_t outer = dc_use_c_locale();
    for (const dc_atom *atom = atoms; atom < atoms + count; atom++) {
        const dc_atom_type *type = &header->type[atom->type];
        text += sprintf(text, "%-2s", *type->element.text ? type->element.text : "X");
        for (int i = 0; i < 6; i++)
            text += sprintf(text, " %*.16e", REAL_WIDTH,
                            (i < 3 ? atom->position : atom->velocity)[i % 3]);
        text += sprintf(text, " %*s %*s %*" PRId64, widths.mass, masses[atom->type].text,
                        widths.type, type->name.text, widths.id, atom->id);
        for (int i = 0; i < CHARGE_COLUMNS * header->has_charges; i++)
            text += sprintf(text, " %*.16e", REAL_WIDTH, atom->charge);
        *text++ = '\n';
    }
    uselocale(outer);
}

void dc_xyz_write(const dc_shared_file *file, const dc_atoms *atoms, dc_error *error) {
    const dc_atoms_header *header = &atoms->header;
    const int64_t row = dc_xyz_row_bytes(header),
                  room = HEAD_BYTES + PAIR_BYTES * header->types * header->types;
    DC_SCOPED_ARENA(arena);
    char *head = dc_arena_alloc(&arena, room, 1, error),
         *rows = dc_arena_alloc(&arena, BATCH + 1, row, error);
    if (!head || !rows)
        return;
    format_head(header, head, (size_t)room);
    const int64_t start = (int64_t)strlen(head);
    if (!atoms->own.first && atoms->own.count)
        dc_shared_write(file, 0, head, start, error);
    for (int64_t first = 0; first < atoms->own.count && !error->status; first += BATCH) {
        const int64_t count = dc_min(BATCH, atoms->own.count - first);
        format_rows(header, atoms->atoms + first, count, rows);
        dc_shared_write(file, start + (atoms->own.first + first) * row, rows, count * row, error);
    }
    dc_shared_sync(file, error);
}
