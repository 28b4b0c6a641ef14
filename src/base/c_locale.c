#include "base/c_locale.h"

/* For "C", newlocale returns libc's one built-in object, so there is nothing to free. */
locale_t dc_use_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}
