#include "run/remarks.h"

const char *const dc_remark_keys[] = {[DC_NOTE] = "notes", [DC_WARNING] = "warnings"};

void dc_gather_remarks(json_t *found, const json_t *record, dc_tone tone, const char *run) {
    json_t *seen = json_object(), *remark;
    size_t index;
    json_array_foreach(json_object_get(record, dc_remark_keys[tone]), index, remark) {
        const char *text = json_string_value(remark);
        if (!text || json_object_get(seen, text))
            continue;
        json_object_set(seen, text, remark);
        if (!json_object_get(found, text))
            json_object_set_new(
                found, text, json_pack("{s:O, s:o}", "text", remark, "first", dc_json_text(run)));
        json_t *entry = json_object_get(found, text);
        dc_json_set_integer(entry, "runs", (int64_t)dc_number_at(entry, "runs") + 1);
    }
    json_decref(seen);
}

json_t *dc_remark_list(json_t *found) {
    json_t *list = json_array(), *entry;
    const char *text;
    json_object_foreach(found, text, entry) {
        json_array_append(list, entry);
    }
    json_decref(found);
    return list;
}

void dc_append_remark(char *text, size_t size, const json_t *entry) {
    dc_append(text, size, "%s", dc_text_at(entry, "first"));
    if (dc_number_at(entry, "runs") > 1)
        dc_append(text, size, ", and %.0f more", dc_number_at(entry, "runs") - 1);
    dc_append(text, size, ": %s", dc_text_at(entry, "text"));
}
