#include "io/state.h"

#include <inttypes.h>

static void fix(dc_state *state, const char *name, const char *value, const char *shown) {
    dc_setting *setting = &state->setting[state->settings++];
    *setting = (dc_setting){.name = name, .value = dc_word_printf("%s", value)};
    dc_append(setting->shown, sizeof setting->shown, "%s", shown);
}

void dc_state_fix_text(dc_state *state, const char *name, const char *value) {
    fix(state, name, value, value);
}

void dc_state_fix_real(dc_state *state, const char *name, double value) {
    dc_state_fix_text(state, name, dc_say_real(value).text);
}

void dc_state_fix_data(dc_state *state, const char *name, const char *shown, uint64_t checksum) {
    fix(state, name, dc_word_printf("%016" PRIx64, checksum).text, shown);
}

void dc_state_add_numbers(dc_state *state, const char *name, double *values, int count) {
    dc_state_numbers *numbers = &state->number[state->numbers++];
    numbers->name = name;
    numbers->values = values;
    numbers->count = count;
}

void dc_state_add_optional_number(dc_state *state, const char *name, double *value) {
    dc_state_add_numbers(state, name, value, 1);
    state->number[state->numbers - 1].optional = true;
}

void dc_state_add_array(dc_state *state, dc_state_array array) {
    state->array[state->arrays++] = array;
}

int64_t dc_state_array_bytes(const dc_state_array *array) {
    return dc_brick_size(dc_brick_of(array->extent)) * dc_real_bytes(array->precision);
}
