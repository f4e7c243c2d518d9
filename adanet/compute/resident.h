/* Keeps a table's inputs on a device, so that the networks that come and go all read one copy. */
#pragma once

#include "adanet/compute/device.h"
#include "adanet/data/rows.h"

struct resident_rows {
    struct device *device;
    struct memory *numbers, *codes, *bags, *terms, *pixels;
};

/* The rows must not change until they are released. A table that does not fit is refused with its
 * size. Releasing accepts a zeroed struct, and one that failed. */
adanet_status resident_rows_hold(struct resident_rows *resident, struct device *device,
                                 const struct rows *rows, adanet_error *err);
void resident_rows_release(struct resident_rows *resident);
