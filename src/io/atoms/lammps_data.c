/* LAMMPS data files of the atom styles atomic, charge, molecular and full, without topology. */
#include "io/atoms/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct {
    dc_atom_reader *reader;
    dc_line_words words; /* of the line at hand; none at the file's end */
    dc_word style;       /* the comment beside the section's name */
    int64_t row;         /* within the section */
    int columns;         /* of the first atom */
    bool *has_velocity;
} data_file;

static void advance(data_file *file) {
    file->words.count = 0;
    for (dc_span line; !file->words.count && dc_atom_reader_next(file->reader, &line);)
        dc_split_words(line, &file->words);
}

/* The line's words from one on, with single spaces. */
static dc_word phrase_of(const dc_line_words *words, int first) {
    dc_word phrase = {""};
    for (int i = first; i < words->count; i++)
        dc_append(phrase.text, sizeof phrase.text, "%s%s", i > first ? " " : "",
                  dc_say_excerpt(words->word[i].text, words->word[i].length).text);
    return phrase;
}

static int leading_numbers(const dc_line_words *words) {
    int count = 0;
    while (count < words->count && dc_token_real(words->word[count], '.', &(double){0}))
        count++;
    return count;
}

static dc_status read_count(data_file *file, dc_span keyword) {
    dc_atom_reader *reader = file->reader;
    int64_t count;
    DC_TRY(dc_take_whole(reader, file->words.word[0], &count));
    if (dc_span_is(keyword, "atoms")) {
        reader->header->total = count;
    } else if (dc_span_is(keyword, "atom types")) {
        if (count > DC_MOST_ATOM_TYPES)
            return dc_refuse_line(reader, "there are more than %d types of atoms",
                                  DC_MOST_ATOM_TYPES);
        for (int type = 1; type <= count; type++)
            dc_atom_type_named(reader->header, dc_span_of(dc_word_printf("%d", type).text));
    } else if (count && !dc_span_contains(keyword, " types") &&
               !dc_span_begins(keyword, "extra ")) {
        return dc_refuse_line(
            reader, "the file has %" PRId64 " %s, and md has only pair forces between single atoms",
            count, keyword.text);
    }
    return DC_OK;
}

static dc_status read_header_line(data_file *file, int numbers) {
    static const char *const bounds[] = {"xlo xhi", "ylo yhi", "zlo zhi"};
    static const char *const edges[] = {"avec", "bvec", "cvec"};
    dc_atom_reader *reader = file->reader;
    const dc_word phrase = phrase_of(&file->words, numbers);
    const dc_span keyword = dc_span_of(phrase.text);
    double values[3] = {0};
    if (numbers == 1 && keyword.length)
        return read_count(file, keyword);
    DC_TRY(dc_take_reals(reader, file->words.word, (int)dc_min(3, numbers), values));
    double *length = reader->header->length;
    for (int axis = 0; axis < 3; axis++) {
        if (numbers == 3 && dc_span_is(keyword, edges[axis]))
            return dc_take_edge(reader, axis, values);
        if (numbers == 2 && dc_span_is(keyword, bounds[axis])) {
            length[axis] = values[1] - values[0];
            return DC_OK;
        }
    }
    if (numbers == 3 && dc_span_is(keyword, "abc origin"))
        return DC_OK;
    if (numbers == 3 && dc_span_is(keyword, "xy xz yz"))
        return dc_check_tilt(reader, hypot(values[0], hypot(values[1], values[2])),
                             fmax(length[1], length[2]));
    return dc_refuse_line(reader,
                          "'%s' is no line of a LAMMPS data file's header, and the file is not "
                          "extended XYZ either",
                          phrase_of(&file->words, 0).text);
}

static dc_status read_header(data_file *file) {
    dc_atom_reader *reader = file->reader;
    dc_atoms_header *header = reader->header;
    dc_span title = {"", 0};
    dc_atom_reader_next(reader, &title);
    header->by_write_data =
        memmem(title.text, (size_t)title.length, "via write_data", strlen("via write_data"));
    const char *units = memmem(title.text, (size_t)title.length, "units = ", strlen("units = "));
    if (units) {
        units += strlen("units = ");
        header->units = dc_say_excerpt(units, title.text + title.length - units);
        header->units.text[strcspn(header->units.text, " ,")] = 0;
    }
    for (advance(file); leading_numbers(&file->words); advance(file))
        DC_TRY(read_header_line(file, leading_numbers(&file->words)));
    if (!header->total || !header->types)
        return dc_refuse(&reader->team->error,
                         "%s is not extended XYZ, which begins with a count, and not a LAMMPS data "
                         "file, which counts its atoms and atom types below a line of title",
                         reader->path);
    for (int axis = 0; axis < 3; axis++)
        if (!(header->length[axis] > 0))
            return dc_refuse(&reader->team->error,
                             "%s needs a line '%clo %chi' with the lower bound first, or '%cvec' "
                             "with a length above 0",
                             reader->path, 'x' + axis, 'x' + axis, 'a' + axis);
    return dc_atom_reader_allocate(reader);
}

static dc_status read_type(data_file *file, int column, int64_t *type) {
    const dc_span word = file->words.word[column];
    const int types = file->reader->header->types;
    uint64_t number = 0;
    if (!dc_token_unsigned(word, '.', &number))
        for (int i = 0; i < types; i++)
            number = dc_same_span(word, dc_span_of(file->reader->header->type[i].label.text))
                         ? (uint64_t)i + 1
                         : number;
    if (!number || number > (uint64_t)types)
        return dc_refuse_line(file->reader, "'%s' is none of the header's %d atom types",
                              dc_say_excerpt(word.text, word.length).text, types);
    *type = (int64_t)number - 1;
    return DC_OK;
}

static void name_element(data_file *file, int64_t type, dc_span name) {
    if (dc_is_element(name))
        file->reader->header->type[type].element = dc_say_excerpt(name.text, name.length);
}

static dc_status read_label(data_file *file) {
    int64_t type;
    DC_TRY(read_type(file, 0, &type));
    file->reader->header->type[type].label = phrase_of(&file->words, 1);
    name_element(file, type, file->words.word[1]);
    return DC_OK;
}

static dc_status read_mass(data_file *file) {
    int64_t type;
    DC_TRY(read_type(file, 0, &type));
    double *mass = &file->reader->header->type[type].mass;
    DC_TRY(dc_take_reals(file->reader, file->words.word + 1, 1, mass));
    name_element(file, type, file->words.comment);
    return *mass > 0 ? DC_OK : dc_refuse_line(file->reader, "a mass must be above 0");
}

/* The styles with Coulomb's force have plain Lennard-Jones beside it. */
static dc_status read_coefficients(data_file *file, int types) {
    dc_atoms_header *header = file->reader->header;
    const int count = file->words.count - types;
    const bool plain =
        dc_span_among(dc_span_of(file->style.text), "lj/cut|lj/cut/coul/cut|lj/cut/coul/long");
    if (*file->style.text ? !plain : count < 2 || count > 3) {
        header->pair_style = *file->style.text ? file->style : dc_excerpt("unnamed");
        return DC_OK;
    }
    if (strcmp(file->style.text, "lj/cut/coul/long") != 0)
        header->style_without_ewald = file->style;
    int64_t a, b;
    double values[3] = {NAN, NAN, NAN};
    DC_TRY(read_type(file, 0, &a));
    DC_TRY(read_type(file, types - 1, &b));
    DC_TRY(dc_take_reals(file->reader, file->words.word + types, (int)dc_min(3, count), values));
    if (count < 2 || values[0] < 0 || values[1] < 0 || values[2] <= 0)
        return dc_refuse_line(
            file->reader,
            "a pair needs epsilon and sigma, and may have a cutoff; none may be negative");
    header->pair[a][b] = header->pair[b][a] =
        (dc_pair_coefficients){values[0], values[1], values[2]};
    return DC_OK;
}

static dc_status read_own_pair(data_file *file) {
    return read_coefficients(file, 1);
}

static dc_status read_any_pair(data_file *file) {
    return read_coefficients(file, 2);
}

/* A charge follows the type, and three image flags may end the line. */
static const struct {
    const char *names;
    int type, position;
} styles[] = {{"atomic", 1, 2}, {"charge", 1, 3}, {"molecular|bond|angle", 2, 3}, {"full", 2, 4}};

static dc_status find_style(data_file *file, int *style) {
    const dc_span named = dc_span_of(file->style.text);
    int fitting = 0;
    for (int i = 0; i < DC_COUNT(styles); i++) {
        const int extra = file->columns - styles[i].position - 3;
        if ((extra == 0 || extra == 3) &&
            (!named.length || dc_span_among(named, styles[i].names))) {
            *style = i;
            fitting++;
        }
    }
    if (fitting == 1)
        return DC_OK;
    if (named.length)
        return dc_refuse_line(file->reader,
                              "md cannot read %d columns of the atom style '%s'; it takes atomic, "
                              "charge, molecular and full",
                              file->columns, named.text);
    return dc_refuse_line(file->reader,
                          "%d columns do not tell the atom style; name it, as in 'Atoms # charge' "
                          "or 'Atoms # molecular'",
                          file->columns);
}

/* Their values mean nothing in a wrapped box, but other numbers show another style. */
static dc_status check_image_flags(data_file *file, int first) {
    for (int column = first; column < file->columns; column++) {
        double flag;
        DC_TRY(dc_take_reals(file->reader, file->words.word + column, 1, &flag));
        if (flag != floor(flag))
            return dc_refuse_line(file->reader,
                                  "%g is no image flag; md takes the atom styles atomic, charge, "
                                  "molecular and full, with velocities in a section of their own",
                                  flag);
    }
    return DC_OK;
}

static dc_status read_atom(data_file *file) {
    dc_atom_reader *reader = file->reader;
    const dc_span *words = file->words.word;
    dc_atom *atom = &reader->atoms[file->row];
    int style = 0;
    if (!file->row)
        file->columns = file->words.count;
    if (file->words.count != file->columns)
        return dc_refuse_line(reader, "there are %d columns, and the first atom has %d",
                              file->words.count, file->columns);
    DC_TRY(find_style(file, &style));
    DC_TRY(dc_take_whole(reader, words[0], &atom->id));
    DC_TRY(read_type(file, styles[style].type, &atom->type));
    if (styles[style].position > styles[style].type + 1)
        DC_TRY(dc_take_charge(reader, words[styles[style].type + 1], atom));
    DC_TRY(dc_take_reals(reader, words + styles[style].position, 3, atom->position));
    DC_TRY(check_image_flags(file, styles[style].position + 3));
    return file->row + 1 == reader->header->total ? dc_atom_reader_sort(reader) : DC_OK;
}

static dc_status read_velocity(data_file *file) {
    dc_atom_reader *reader = file->reader;
    const int64_t total = reader->header->total;
    if (!file->columns)
        return dc_refuse_line(reader, "Velocities must come after Atoms");
    if (!file->has_velocity)
        file->has_velocity =
            dc_arena_alloc(&reader->arena, total, sizeof(bool), &reader->team->error);
    if (!file->has_velocity)
        return DC_FAILED;
    dc_atom key;
    DC_TRY(dc_take_whole(reader, file->words.word[0], &key.id));
    dc_atom *atom = bsearch(&key, reader->atoms, (size_t)total, sizeof key, dc_compare_atom_ids);
    if (!atom || file->has_velocity[atom->index])
        return dc_refuse_line(reader, "atom %" PRId64 " %s", key.id,
                              atom ? "has a velocity already" : "is not among the Atoms");
    reader->header->has_velocities = file->has_velocity[atom->index] = true;
    return dc_take_reals(reader, file->words.word + 1, 3, atom->velocity);
}

/* Without the suffixes of LAMMPS's accelerators, as in lj/cut/kk/device. */
static dc_word style_in(dc_span comment) {
    dc_word style = dc_say_excerpt(comment.text, comment.length);
    style.text[strcspn(style.text, " \t")] = 0;
    for (char *last; (last = strrchr(style.text, '/')) &&
                     dc_span_among(dc_span_of(last + 1), "opt|omp|gpu|intel|kk|device|host");)
        *last = 0;
    return style;
}

/* Whether a section only describes types of bonds and the like, of which the header has none. */
static bool is_about_bond_types(const char *name) {
    return (strstr(name, " Coeffs") || strstr(name, " Type Labels")) &&
           (strstr(name, "Bond") || strstr(name, "Angle") || strstr(name, "Dihedral") ||
            strstr(name, "Improper"));
}

static dc_status read_section(data_file *file) {
    dc_atom_reader *reader = file->reader;
    const int64_t atoms = reader->header->total, types = reader->header->types;
    const struct {
        const char *name;
        int64_t rows;
        int least_columns;
        dc_status (*read)(data_file *file);
    } sections[] = {{"Atoms", atoms, 5, read_atom},
                    {"Velocities", atoms, 4, read_velocity},
                    {"Masses", types, 2, read_mass},
                    {"Atom Type Labels", types, 2, read_label},
                    {"Pair Coeffs", types, 1, read_own_pair},
                    {"PairIJ Coeffs", types * (types + 1) / 2, 2, read_any_pair}};
    const dc_word name = phrase_of(&file->words, 0);
    file->style = style_in(file->words.comment);
    advance(file);
    for (int i = 0; i < DC_COUNT(sections); i++) {
        if (!dc_span_is(dc_span_of(name.text), sections[i].name))
            continue;
        for (file->row = 0; file->row < sections[i].rows; file->row++, advance(file)) {
            if (file->words.count < sections[i].least_columns)
                return dc_refuse_line(
                    reader, "%s has only %" PRId64 " whole rows, and the header asks for %" PRId64,
                    name.text, file->row, sections[i].rows);
            DC_TRY(sections[i].read(file));
        }
        if (leading_numbers(&file->words))
            return dc_refuse_line(reader,
                                  "%s has more than the %" PRId64 " rows that the header asks for",
                                  name.text, sections[i].rows);
        return DC_OK;
    }
    if (!is_about_bond_types(name.text) && leading_numbers(&file->words))
        return dc_refuse(
            &reader->team->error,
            "%s has a section '%s'; md has only pair forces between single atoms, and reads Atoms, "
            "Velocities, Masses, Atom Type Labels, Pair Coeffs and PairIJ Coeffs",
            reader->path, name.text);
    while (leading_numbers(&file->words))
        advance(file);
    return DC_OK;
}

dc_status dc_read_lammps_data(dc_atom_reader *reader) {
    data_file file = {reader};
    DC_TRY(read_header(&file));
    while (file.words.count)
        DC_TRY(read_section(&file));
    return file.columns ? DC_OK
                        : dc_refuse(&reader->team->error, "%s has no section Atoms", reader->path);
}
