/* Extended XYZ, as ASE and OVITO write it. */
#include "io/atoms/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

typedef enum { SPECIES, NUMBER, TYPE, ID, POSITION, VELOCITY, MOMENTUM, MASS, CHARGE, ROLES } role;

static const struct {
    const char *names;
    int width;
} properties[ROLES] = {{"species|symbols|element", 1},
                       {"Z", 1},
                       {"type|types", 1},
                       {"id|ids", 1},
                       {"pos|position|positions", 3},
                       {"vel|velo|velocity|velocities", 3},
                       {"momenta", 3},
                       {"mass|masses", 1},
                       {"charge|charges|initial_charges|q", 1}};

/* ASE may write two columns of charges. */
typedef struct {
    int column[ROLES]; /* or -1 */
    int other_charge, count;
} layout;

/* The value of a key in the comment line, without its quotes; its text is NULL if there is none. */
static dc_span value_of(dc_span line, const char *key) {
    const char *at = line.text, *end = at + line.length;
    dc_span before = {"", 0};
    for (bool assigned = false; at < end;) {
        if (isspace((unsigned char)*at) || *at == '=') {
            assigned |= *at++ == '=';
            continue;
        }
        const int closer = *at == '"' || *at == '\'' ? *at : *at == '{' ? '}' : 0;
        const char *start = at += closer != 0;
        for (int depth = 0; at < end; at++) {
            depth += (*at == '[') - (*at == ']');
            if (closer ? *at == closer && at[-1] != '\\'
                       : depth <= 0 && (isspace((unsigned char)*at) || (*at == '=' && !assigned)))
                break;
        }
        const dc_span word = {start, at - start};
        at += closer && at < end;
        if (assigned && dc_span_is(before, key))
            return word;
        before = word;
        assigned = false;
    }
    return (dc_span){0};
}

/* The items of "a b c" or of [[a, b], [c, d]]. */
static int items_of(dc_span list, dc_span *items, int most) {
    int count = 0;
    for (int64_t at = 0, start = 0; at <= list.length; at++)
        if (at == list.length || strchr(" \t,[]", list.text[at])) {
            if (at > start && count++ < most)
                items[count - 1] = (dc_span){list.text + start, at - start};
            start = at + 1;
        }
    return count;
}

static dc_status read_box(dc_atom_reader *reader, dc_span line) {
    dc_span lattice = value_of(line, "Lattice"), items[9];
    line = dc_span_trimmed(line);
    if (!lattice.text && dc_span_begins(line, "cell:")) /* as lumol writes it */
        lattice = (dc_span){line.text + strlen("cell:"), line.length - (int64_t)strlen("cell:")};
    const int count = lattice.text ? items_of(lattice, items, 9) : 0;
    if (count != 3 && count != 9)
        return dc_refuse_line(
            reader, "there is no periodic box; give it here as Lattice=\"10 0 0 0 10 0 0 0 10\"");
    double vectors[9], *length = reader->header->length;
    DC_TRY(dc_take_reals(reader, items, count, vectors));
    if (count == 3)
        memcpy(length, vectors, 3 * sizeof *length);
    for (int64_t axis = 0; axis < 3 && count == 9; axis++)
        DC_TRY(dc_take_edge(reader, (int)axis, vectors + 3 * axis));
    if (!(length[0] > 0 && length[1] > 0 && length[2] > 0))
        return dc_refuse_line(reader, "the box needs three lengths above 0");
    const dc_span periodic = value_of(line, "pbc");
    for (int i = periodic.text ? (int)dc_min(3, items_of(periodic, items, 3)) : 0; i--;)
        if (!dc_span_among(items[i], "T|True|1"))
            return dc_refuse_line(reader, "pbc says that the box is not periodic along every axis, "
                                          "and md has only periodic boxes");
    return DC_OK;
}

static dc_status read_layout(dc_atom_reader *reader, dc_span line, layout *columns) {
    const dc_span given = value_of(line, "Properties");
    dc_tokens tokens = dc_tokens_of(given.text ? given : dc_span_of("species:S:1:pos:R:3"), ':');
    *columns = (layout){.other_charge = -1};
    for (role one = 0; one < ROLES; one++)
        columns->column[one] = -1;
    for (dc_span name, kind, size; dc_tokens_next(&tokens, &name);) {
        uint64_t width;
        if (!dc_tokens_next(&tokens, &kind) || !dc_tokens_next(&tokens, &size) ||
            !dc_token_unsigned(size, '.', &width) ||
            width >= (uint64_t)(DC_MOST_ATOM_COLUMNS - columns->count))
            return dc_refuse_line(
                reader, "Properties must be a list of name:kind:columns, with under %d columns",
                DC_MOST_ATOM_COLUMNS);
        if (dc_span_is(name, "move_mask"))
            return dc_refuse_line(reader, "move_mask holds atoms fixed, which md cannot do; remove "
                                          "the constraint to let all move");
        for (role one = 0; one < ROLES; one++) {
            if (!dc_span_among(name, properties[one].names))
                continue;
            if ((int)width != properties[one].width)
                return dc_refuse_line(reader, "the property %s should have %d columns",
                                      dc_say_excerpt(name.text, name.length).text,
                                      properties[one].width);
            if (one == CHARGE)
                columns->other_charge = columns->column[one];
            columns->column[one] = columns->count;
        }
        columns->count += (int)width;
    }
    if (columns->column[POSITION] < 0)
        return dc_refuse_line(reader, "Properties has no pos:R:3");
    if (columns->column[VELOCITY] >= 0 && columns->column[MOMENTUM] >= 0)
        return dc_refuse_line(reader,
                              "there are both velocities and momenta; remove the ones "
                              "that are out of date, as by del atoms.arrays['velo'] in ASE");
    reader->header->has_momenta = columns->column[MOMENTUM] >= 0;
    reader->header->has_velocities = columns->column[VELOCITY] >= 0 || reader->header->has_momenta;
    return DC_OK;
}

static dc_status read_type(dc_atom_reader *reader, const int *column, const dc_span *words,
                           dc_atom *atom) {
    const int named = column[TYPE] >= 0      ? column[TYPE]
                      : column[SPECIES] >= 0 ? column[SPECIES]
                                             : column[NUMBER];
    const int known = reader->header->types;
    const dc_span name = named < 0 ? dc_span_of("1") : words[named];
    if (!dc_can_name_type(name))
        return dc_refuse_line(
            reader, "'%s' cannot name a type; use a short word without commas, quotes or =",
            dc_say_excerpt(name.text, name.length).text);
    atom->type = dc_atom_type_named(reader->header, name);
    if (atom->type < 0)
        return dc_refuse_line(reader, "there are more than %d types of atoms", DC_MOST_ATOM_TYPES);
    dc_atom_type *type = &reader->header->type[atom->type];
    if (column[SPECIES] >= 0 && dc_is_element(words[column[SPECIES]])) {
        const dc_word element =
            dc_say_excerpt(words[column[SPECIES]].text, words[column[SPECIES]].length);
        if ((atom->type != known || *type->element.text) &&
            strcmp(element.text, type->element.text) != 0)
            return dc_refuse_line(reader,
                                  "this atom is %s, and its type %s is of another species; "
                                  "correct the column of the types, or remove it",
                                  element.text, type->name.text);
        type->element = element;
    }
    if (column[MASS] < 0)
        return DC_OK;
    double mass;
    DC_TRY(dc_take_reals(reader, &words[column[MASS]], 1, &mass));
    if (mass <= 0)
        return dc_refuse_line(reader, "a mass must be above 0");
    if (atom->type != known && mass != type->mass)
        return dc_refuse_line(
            reader,
            "atoms of the type %s have the masses %g and %g; give each mass a type of its own",
            type->name.text, type->mass, mass);
    type->mass = mass;
    return DC_OK;
}

static dc_status read_atom(dc_atom_reader *reader, const layout *columns, dc_span line,
                           dc_atom *atom) {
    const int *column = columns->column;
    dc_line_words words;
    dc_split_words(line, &words);
    if (words.count != columns->count)
        return dc_refuse_line(
            reader, "there are %d columns, where the frame's Properties, or their default, have %d",
            words.count, columns->count);
    DC_TRY(dc_take_reals(reader, words.word + column[POSITION], 3, atom->position));
    if (reader->header->has_velocities)
        DC_TRY(dc_take_reals(reader,
                             words.word + column[reader->header->has_momenta ? MOMENTUM : VELOCITY],
                             3, atom->velocity));
    if (column[ID] >= 0)
        DC_TRY(dc_take_whole(reader, words.word[column[ID]], &atom->id));
    if (column[CHARGE] >= 0)
        DC_TRY(dc_take_charge(reader, words.word[column[CHARGE]], atom));
    double other = atom->charge;
    if (columns->other_charge >= 0)
        DC_TRY(dc_take_reals(reader, words.word + columns->other_charge, 1, &other));
    if (other != atom->charge)
        return dc_refuse_line(reader,
                              "this atom has two charges, %g and %g; remove one of the columns",
                              other, atom->charge);
    return read_type(reader, column, words.word, atom);
}

/* ASE leaves the masses out where they are the standard weights, or 1 for its dummy element X. Its
 * momenta hold them all the same. Other species show that the file is not ASE's. */
static void find_masses_of_momenta(dc_atoms_header *header) {
    double masses[DC_MOST_ATOM_TYPES];
    for (int type = 0; type < header->types; type++) {
        const dc_atom_type *one = &header->type[type];
        masses[type] = !isnan(one->mass) ? one->mass
                       : !strcmp(one->name.text, "X")
                           ? 1
                           : dc_atomic_weight(dc_span_of(one->element.text));
        if (isnan(masses[type]))
            return;
    }
    for (int type = 0; type < header->types; type++)
        header->type[type].mass = header->type[type].mass_in_momenta = masses[type];
}

/* The keys that md itself writes. */
static dc_status read_settings(dc_atom_reader *reader, dc_span line) {
    dc_atoms_header *header = reader->header;
    const dc_span time = value_of(line, "Time"), units = value_of(line, "units"),
                  style = value_of(line, "pair_style"), pairs = value_of(line, "pair_coeffs");
    if (!time.text || !dc_token_real(time, '.', &header->time) || !isfinite(header->time))
        header->time = 0;
    if (units.text)
        header->units = dc_say_excerpt(units.text, units.length);
    if (style.text)
        header->pair_style = dc_say_excerpt(style.text, style.length);
    if (!pairs.text)
        return DC_OK;
    dc_tokens tokens = dc_tokens_of(pairs, ' ');
    const int present = header->types;
    /* A type may have no atoms, so its name is added again. */
    for (dc_span pair; dc_tokens_next(&tokens, &pair);) {
        const char *comma = memchr(pair.text, ',', (size_t)pair.length);
        if (comma && dc_span_has(pair, '=') &&
            dc_can_name_type((dc_span){pair.text, comma - pair.text}))
            dc_atom_type_named(header, (dc_span){pair.text, comma - pair.text});
    }
    /* It needs no mass either, and the largest does not shorten the default step. */
    for (int absent = present; absent < header->types; absent++)
        for (int type = 0; type < present; type++)
            header->type[absent].mass = fmax(header->type[absent].mass, header->type[type].mass);
    tokens = dc_tokens_of(pairs, ' ');
    for (dc_span pair; dc_tokens_next(&tokens, &pair);)
        DC_TRY(dc_set_pair(header, pair, dc_path_printf("%s: pair_coeffs", reader->path).text,
                           &reader->team->error));
    return DC_OK;
}

/* Leaves the reader after the count of the last frame. */
static dc_status find_last_frame(dc_atom_reader *reader) {
    dc_atom_reader ahead = *reader;
    int64_t frames = 0, *total = &reader->header->total;
    dc_line_words words;
    for (dc_span line; dc_atom_reader_next(&ahead, &line);) {
        dc_split_words(line, &words);
        if (!words.count)
            continue;
        if (words.count > 1)
            return dc_refuse_line(
                &ahead,
                "a frame of %" PRId64
                " atoms has ended, and this line begins no other; correct the count",
                *total);
        DC_TRY(dc_take_whole(&ahead, words.word[0], total));
        frames++;
        *reader = ahead;
        for (int64_t atom = -1; atom < *total; atom++)
            if (!dc_atom_reader_next(&ahead, &line))
                return dc_refuse_line(&ahead,
                                      "the file ends after %" PRId64 " of the %" PRId64
                                      " atoms of frame %" PRId64,
                                      dc_max(0, atom), *total, frames);
    }
    if (frames > 1)
        dc_team_say(reader->team, DC_NOTE, "%s has %" PRId64 " frames; using the last",
                    reader->path, frames);
    return DC_OK;
}

dc_status dc_read_xyz(dc_atom_reader *reader) {
    dc_span comment, line;
    layout columns;
    DC_TRY(find_last_frame(reader));
    DC_TRY(dc_atom_reader_allocate(reader));
    dc_atom_reader_next(reader, &comment);
    DC_TRY(read_box(reader, comment));
    DC_TRY(read_layout(reader, comment, &columns));
    for (int64_t i = 0; i < reader->header->total && dc_atom_reader_next(reader, &line); i++) {
        reader->atoms[i].id = i + 1;
        DC_TRY(read_atom(reader, &columns, line, &reader->atoms[i]));
    }
    if (reader->header->has_momenta)
        find_masses_of_momenta(reader->header);
    DC_TRY(read_settings(reader, comment));
    return dc_atom_reader_sort(reader);
}
