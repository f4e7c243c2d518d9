#include "adanet/base/system/locale.h"

/* What the thread had on entering the library. uselocale() takes 0 as "leave it". */
static _Thread_local locale_t callers;

/* The C library keeps one "C" locale for all, so asking for it allocates nothing. */
struct locale_scope locale_use_c(void)
{
    struct locale_scope scope = {uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0)), callers};
    callers = scope.previous;
    return scope;
}

struct locale_scope locale_use_callers(void)
{
    return (struct locale_scope){uselocale(callers), callers};
}

void locale_restore(const struct locale_scope *scope)
{
    uselocale(scope->previous);
    callers = scope->callers;
}
