/* The library works in the "C" locale, whichever the program has set, so that numbers have a point
 * and letters one case mapping. Each public function and each thread begins with USE_C_LOCALE. */
#pragma once

#include <locale.h>

struct locale_scope {
    locale_t previous, callers;
};

struct locale_scope locale_use_c(void);
struct locale_scope locale_use_callers(void);
void locale_restore(const struct locale_scope *scope);

/* Each holds for this thread, to the end of the enclosing block. The second is for callbacks. */
#define USE_C_LOCALE LOCALE_SCOPE(locale_use_c())
#define USE_CALLERS_LOCALE LOCALE_SCOPE(locale_use_callers())
#define LOCALE_SCOPE(scope) \
    __attribute__((cleanup(locale_restore), unused)) const struct locale_scope locale_scope_ = scope
