#include "run/remarks.h"

const char *const dc_remark_keys[] = {[DC_NOTE] = "notes", [DC_WARNING] = "warnings"};

/* `found` maps each text to its entry in `list`. */
static void add_remarks(json_t *list, json_t *found, const json_t *record, dc_tone tone,
                        json_t *(*name_of)(const json_t *record)) {
    json_auto_t *seen = json_object();
    json_t *remark;
    size_t index;
    json_array_foreach(json_object_get(record, dc_remark_keys[tone]), index, remark) {
        const char *text = json_string_value(remark);
        if (!text || json_object_get(seen, text))
            continue;
        json_object_set(seen, text, remark);
        json_t *entry = json_object_get(found, text);
        if (!entry) {
            entry = json_pack("{s:O, s:o}", "text", remark, "first", name_of(record));
            json_object_set(found, text, entry);
            json_array_append_new(list, entry);
        }
        dc_json_set_integer(entry, "runs", (int64_t)dc_number_at(entry, "runs") + 1);
    }
}

json_t *dc_gather_remarks(const json_t *records, dc_tone tone,
                          json_t *(*name_of)(const json_t *record)) {
    json_t *list = json_array();
    json_auto_t *found = json_object();
    for (size_t i = 0; i < json_array_size(records); i++)
        add_remarks(list, found, json_array_get(records, i), tone, name_of);
    return list;
}

void dc_append_remark(char *text, size_t size, const json_t *entry) {
    dc_append(text, size, "%s", dc_text_at(entry, "first"));
    if (dc_number_at(entry, "runs") > 1)
        dc_append(text, size, ", and %.0f more", dc_number_at(entry, "runs") - 1);
    dc_append(text, size, ": %s", dc_text_at(entry, "text"));
}
