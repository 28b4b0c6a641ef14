#include "io/atoms/types.h"

#include <math.h>

void dc_atoms_header_clear(dc_atoms_header *header) {
    memset(header, 0, sizeof *header);
    for (int a = 0; a < DC_MOST_ATOM_TYPES; a++) {
        header->type[a].mass = header->type[a].mass_in_momenta = NAN;
        for (int b = 0; b < DC_MOST_ATOM_TYPES; b++)
            header->pair[a][b] = (dc_pair_coefficients){NAN, NAN, NAN};
    }
}

bool dc_can_name_type(dc_span name) {
    enum { LONGEST = 32 };
    for (int64_t i = 0; i < name.length; i++)
        if ((unsigned char)name.text[i] <= ' ' || strchr(",=\"\\", name.text[i]))
            return false;
    return name.length > 0 && name.length <= LONGEST;
}

int dc_atom_type_named(dc_atoms_header *header, dc_span name) {
    const dc_word word = dc_say_excerpt(name.text, name.length);
    for (int type = 0; type < header->types; type++)
        if (!strcmp(header->type[type].name.text, word.text))
            return type;
    if (header->types == DC_MOST_ATOM_TYPES)
        return -1;
    header->type[header->types].name = word;
    if (dc_is_element(name))
        header->type[header->types].element = word;
    return header->types++;
}

/* The types that each name means, as bits, and the numbers that follow. */
typedef struct {
    uint64_t types[2];
    double numbers[3];
    int count; /* of the numbers, or -1 if the text has another form */
} assignment;

static dc_status find_types(const dc_atoms_header *header, dc_span name, const char *source,
                            uint64_t *types, dc_error *error) {
    char known[DC_MESSAGE_SIZE / 2] = "";
    uint64_t by_name = 0, by_label = 0, by_element = 0;
    for (int type = 0; type < header->types; type++) {
        const dc_atom_type *one = &header->type[type];
        by_name |= (uint64_t)dc_same_span(name, dc_span_of(one->name.text)) << type;
        by_label |= (uint64_t)dc_same_span(name, dc_span_of(one->label.text)) << type;
        by_element |= (uint64_t)dc_same_span(name, dc_span_of(one->element.text)) << type;
        dc_append_item(known, sizeof known, one->name.text);
    }
    *types = by_name ? by_name : by_label ? by_label : by_element;
    if (*types && name.length)
        return DC_OK;
    return dc_refuse(error, "%s names the type '%s', but the input's types are %s", source,
                     dc_say_excerpt(name.text, name.length).text, known);
}

static dc_status parse(const dc_atoms_header *header, dc_span text, int names, const char *source,
                       assignment *parsed, dc_error *error) {
    const char *equals = memchr(text.text, '=', (size_t)text.length);
    *parsed = (assignment){{UINT64_MAX, UINT64_MAX}, {NAN, NAN, NAN}, -1};
    dc_span token;
    if (equals) {
        dc_tokens tokens = dc_tokens_of((dc_span){text.text, equals - text.text}, ',');
        int found = 0;
        for (; dc_tokens_next(&tokens, &token); found++)
            if (found < names)
                DC_TRY(find_types(header, token, source, &parsed->types[found], error));
        if (found != names)
            return DC_OK;
        text = (dc_span){equals + 1, text.text + text.length - equals - 1};
    }
    int count = 0;
    for (dc_tokens tokens = dc_tokens_of(text, ','); dc_tokens_next(&tokens, &token); count++)
        if (count == 3 || !dc_token_real(token, '.', &parsed->numbers[count]) ||
            !isfinite(parsed->numbers[count]) || parsed->numbers[count] < 0)
            return DC_OK;
    parsed->count = count;
    return DC_OK;
}

dc_status dc_set_pair(dc_atoms_header *header, dc_span text, const char *source, dc_error *error) {
    assignment given;
    DC_TRY(parse(header, text, 2, source, &given, error));
    if (given.count < 2 || given.numbers[2] == 0)
        return dc_refuse(error,
                         "%s needs EPSILON,SIGMA or A,B=EPSILON,SIGMA, and perhaps a cutoff after "
                         "them, with none negative; not '%s'",
                         source, dc_say_excerpt(text.text, text.length).text);
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++)
            if (given.types[0] >> a & given.types[1] >> b & 1)
                header->pair[a][b] = header->pair[b][a] = (dc_pair_coefficients){
                    given.numbers[0], given.numbers[1],
                    given.count > 2 ? given.numbers[2] : header->pair[a][b].cutoff};
    return DC_OK;
}

dc_status dc_set_mass(dc_atoms_header *header, dc_span text, const char *source, dc_error *error) {
    assignment given;
    DC_TRY(parse(header, text, 1, source, &given, error));
    if (given.count != 1 || given.numbers[0] == 0)
        return dc_refuse(error, "%s needs MASS or TYPE=MASS, with a mass above 0; not '%s'", source,
                         dc_say_excerpt(text.text, text.length).text);
    for (int type = 0; type < header->types; type++)
        if (given.types[0] >> type & 1)
            header->type[type].mass = given.numbers[0];
    return DC_OK;
}
