/* Which windows a search trains on, and which it holds out.
 *
 * The end of each series is cut into periods. A fold trains on targets up to the start of its
 * period, and is scored on forecasts made from there on, as far as the period's end. */
#pragma once

#include "adanet/data/series/windows/windows.h"

enum { NOT_HELD_OUT = UINT8_MAX };

struct backtest_request {
    int periods;
    size_t most_rows; /* windows overlap, so a sample of them says nearly as much as all */
};

/* Each array has an item for each row. */
struct backtest {
    struct cut *cuts;
    uint8_t *learner; /* the first fold that may train on it; `periods` is the last */
    uint8_t *holder;  /* the fold that holds it out, or NOT_HELD_OUT */
    size_t count;
    int periods;
};

adanet_status backtest_make(const struct panel *panel, struct backtest_request request,
                            struct backtest *out, adanet_error *err);
void backtest_free(struct backtest *backtest);
