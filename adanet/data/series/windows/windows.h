/* Windows as a table, which is then read like any other. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/data/series/panel.h"
#include "adanet/data/series/windows/features.h"
#include "adanet/data/table.h"

/* A row: the window that ends at a point, its origin, and a step ahead from 1. */
struct cut {
    const struct point *origin;
    int step;
};

struct window_request {
    const struct panel *panel;
    const struct features *features;
    const struct cut *cuts; /* a window is computed once for each run of cuts that share it */
    size_t count;
    bool with_targets; /* every cut must then have one */
    struct pool *pool;
    const adanet_observer *observer;
};

/* The columns are the features, the calendar, the covariates and then any target. Texts are the
 * panel's. Free the table even after a failure. */
adanet_status window_table_make(const struct window_request *request, adanet_table *out,
                                adanet_error *err);
void window_table_free(adanet_table *table);

/* The "data" section under which it trains. NULL or not whole when memory ran out. */
cJSON *window_table_options(const adanet_table *table, const struct features *features);
