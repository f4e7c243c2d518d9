/* Running an export on a table, beside the model that it was made from. */
#pragma once

#include "adanet/data/scan.h"
#include "ensemble/export/export.h"

struct verification {
    struct scan_request scan;
    const char *runner; /* the C compiler or the Python; NULL for $CC or cc, $PYTHON or python3 */
    int threads;
};

/* Adds "verified" to the export's report, or fails with the first output that differs or the tool
 * that is missing. It works on copies in $TMPDIR. */
adanet_status export_verify(struct export *export, const struct verification *request,
                            adanet_error *err);
