/* The labels of rows that sum up the others. */
#include "io/text/sample.h"

#include <string.h>

#define TOTALS "total|totals|subtotal|sum|gesamt|insgesamt|summe|totale|totaal|somme"

static bool names_a_total(dc_span label) {
    const char *colon = memchr(label.text, ':', (size_t)label.length);
    label.length = colon ? colon - label.text : label.length;
    const char *space = memrchr(label.text, ' ', (size_t)label.length);
    const char *last_word = space ? space + 1 : label.text;
    return dc_span_among((dc_span){last_word, label.text + label.length - last_word}, TOTALS);
}

/* ALL is also a leukaemia and a currency, and SD a state. */
dc_summary dc_summary_named(dc_span label) {
    if (!label.length)
        return DC_NO_SUMMARY;
    if (names_a_total(label))
        return DC_SUMMARY;
    label.length -= label.text[label.length - 1] == ':' || label.text[label.length - 1] == '.';
    if (dc_span_among(label, "mean|average|avg|median|overall|std|stdev|std dev|std. dev|"
                             "standard deviation|mittelwert|durchschnitt|moyenne|promedio") ||
        (dc_span_begins(label, "All") && (label.length == 3 || label.text[3] == ' ')))
        return DC_SUMMARY;
    return dc_span_among(label,
                         "sd|s.d|se|sem|cv|var|variance|min|minimum|max|maximum|range|n|count")
               ? DC_PERHAPS_SUMMARY
               : DC_NO_SUMMARY;
}

int64_t dc_first_total_line(const dc_reading *reading) {
    const dc_layout *layout = &reading->layout;
    for (int64_t i = reading->head.data; layout->holds_labels[0] && i < reading->count; i++) {
        const dc_record *record = &reading->records[i];
        dc_tokens tokens = dc_tokens_in(record->text, layout->dialect);
        dc_span label;
        if (dc_tokens_next(&tokens, &label) && label.length && names_a_total(label))
            return record->line;
    }
    return 0;
}
