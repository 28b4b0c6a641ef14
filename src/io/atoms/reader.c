#include "io/atoms/reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The shortest line of an atom, as in "H 0 0 0". */
enum { LEAST_ATOM_BYTES = 6 };

bool dc_atom_reader_next(dc_atom_reader *reader, dc_span *line) {
    const bool found = dc_lines_next(&reader->lines, line);
    reader->line += found;
    return found;
}

void dc_split_words(dc_span line, dc_line_words *words) {
    const char *end = line.text + line.length, *mark = memchr(line.text, '#', (size_t)line.length);
    words->comment = mark ? dc_span_trimmed((dc_span){mark + 1, end - mark - 1}) : dc_span_of("");
    dc_tokens tokens =
        dc_tokens_of(dc_span_trimmed((dc_span){line.text, (mark ? mark : end) - line.text}), ' ');
    words->count = 0;
    while (words->count < DC_MOST_ATOM_COLUMNS &&
           dc_tokens_next(&tokens, &words->word[words->count]))
        words->count += words->word[words->count].length > 0;
}

void dc_atom_reader_complain(const dc_atom_reader *reader, const char *format, ...) {
    char cause[DC_MESSAGE_SIZE];
    DC_FORMAT_ARGUMENTS(cause, sizeof cause, format);
    dc_error_set(&reader->team->error, DC_REFUSED, "%s, line %" PRId64 ": %s", reader->path,
                 reader->line, cause);
}

dc_status dc_take_reals(const dc_atom_reader *reader, const dc_span *words, int count,
                        double *values) {
    for (int i = 0; i < count; i++)
        if (!dc_token_real(words[i], '.', &values[i]) || !isfinite(values[i]))
            return dc_refuse_line(reader, "'%s' is not a finite number",
                                  dc_say_excerpt(words[i].text, words[i].length).text);
    return DC_OK;
}

dc_status dc_take_whole(const dc_atom_reader *reader, dc_span word, int64_t *value) {
    uint64_t whole;
    if (!dc_token_unsigned(word, '.', &whole) || whole > INT64_MAX)
        return dc_refuse_line(reader, "'%s' is not a whole number from 0",
                              dc_say_excerpt(word.text, word.length).text);
    *value = (int64_t)whole;
    return DC_OK;
}

/* A right angle that went through a cosine leaves about 1e-16. */
dc_status dc_check_tilt(const dc_atom_reader *reader, double tilt, double length) {
    if (fabs(tilt) <= 1e-14 * fabs(length))
        return DC_OK;
    return dc_refuse_line(reader, "the box is tilted; md needs a rectangular one along x, y and z");
}

dc_status dc_take_edge(const dc_atom_reader *reader, int axis, const double edge[3]) {
    reader->header->length[axis] = edge[axis];
    return dc_check_tilt(reader, hypot(edge[(axis + 1) % 3], edge[(axis + 2) % 3]), edge[axis]);
}

dc_status dc_take_charge(dc_atom_reader *reader, dc_span word, dc_atom *atom) {
    double charge;
    DC_TRY(dc_take_reals(reader, &word, 1, &charge));
    if (charge != 0) {
        atom->charge = charge;
        reader->header->has_charges = true;
    }
    return DC_OK;
}

dc_status dc_atom_reader_allocate(dc_atom_reader *reader) {
    const int64_t total = reader->header->total;
    if (!total)
        return dc_refuse_line(reader, "there are no atoms");
    if (total > (reader->lines.end - reader->lines.next) / LEAST_ATOM_BYTES)
        return dc_refuse_line(reader, "the file is too short for its %" PRId64 " atoms", total);
    reader->atoms = dc_arena_alloc(&reader->arena, total, sizeof(dc_atom), &reader->team->error);
    return reader->team->error.status;
}

int dc_compare_atom_ids(const void *a, const void *b) {
    const int64_t first = ((const dc_atom *)a)->id, second = ((const dc_atom *)b)->id;
    return (first > second) - (first < second);
}

dc_status dc_atom_reader_sort(dc_atom_reader *reader) {
    dc_atom *atoms = reader->atoms;
    qsort(atoms, (size_t)reader->header->total, sizeof *atoms, dc_compare_atom_ids);
    for (int64_t i = 0; i < reader->header->total; i++) {
        if (i && atoms[i].id == atoms[i - 1].id)
            return dc_refuse(&reader->team->error,
                             "%s has two atoms with the id %" PRId64
                             "; give each its own, or leave the ids out of an XYZ file",
                             reader->path, atoms[i].id);
        atoms[i].index = i;
        reader->header->largest_id = atoms[i].id;
    }
    return DC_OK;
}
