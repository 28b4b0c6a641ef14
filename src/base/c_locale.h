/* Numbers are read and written in the "C" locale, whatever a program that embeds us has chosen.
 * A locale holds for one thread, so each thread that touches numbers as text must ask for it. */
#pragma once

#include <locale.h>

/* Returns the thread's former locale, for uselocale. */
locale_t dc_use_c_locale(void);
