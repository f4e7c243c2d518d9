#pragma once

#include "adanet/base/error.h"
#include "adanet/base/memory.h"

/* For a public function that was given NULL where it needs something. */
#define fail_null(err, function) \
    fail((err), ADANET_ERR_USAGE, "%s: a required argument is NULL", (function))

OWNABLE(adanet_table_free)

/* The start of a public function: clears its result, a pointer at `out`, and refuses NULL. */
static inline adanet_status check_call(const char *function, bool has_arguments, void *out,
                                       adanet_error *err)
{
    if (out)
        memset(out, 0, sizeof(void *));
    return out && has_arguments ? ADANET_OK : fail_null(err, function);
}
