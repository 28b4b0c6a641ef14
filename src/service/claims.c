#include "service/claims.h"

#include "base/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

static dc_word claim_name(const char *output) {
    return dc_word_printf("outputs/%016" PRIx64, dc_hash(output, (int64_t)strlen(output), 0));
}

int64_t dc_last_writer(const dc_spool *spool, const char *output) {
    dc_word id = {""};
    const int link = output ? dc_spool_open_file(spool, claim_name(output).text, O_PATH) : -1;
    if (link < 0)
        return 0;
    const bool read = readlinkat(link, "", id.text, sizeof id.text - 1) > 0;
    close(link);
    return read ? dc_id_of(id.text) : 0;
}

dc_status dc_set_last_writer(const dc_spool *spool, const char *output, int64_t id,
                             dc_error *error) {
    if (!output)
        return DC_OK;
    const dc_word name = claim_name(output);
    dc_spool_remove(spool, name.text);
    if (symlinkat(dc_spool_name("", id, "").text + 1, spool->folder, name.text) && errno != EEXIST)
        return dc_spool_cannot(spool, "write", name.text, error);
    return DC_OK;
}
