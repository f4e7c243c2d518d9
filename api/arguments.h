#pragma once

#include "adanet/base/error.h"

/* For a public function that was given NULL where it needs something. */
#define fail_null(err, function) \
    fail((err), ADANET_ERR_USAGE, "%s: a required argument is NULL", (function))
