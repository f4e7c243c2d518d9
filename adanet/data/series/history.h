/* The series that a search learns from, and the rows that were cut from them. */
#pragma once

#include "adanet/data/series/windows/backtest.h"
#include "adanet/data/survey/survey.h"

struct history {
    struct arena arena;
    struct series_layout layout;
    struct panel panel;
    struct features features;
    struct backtest backtest;
    int plotted_series; /* how many the report may show one by one */
};

/* Reads a table that the survey has opened under options with a horizon, decides its layout, and
 * tells the observer. `description` gets what adanet_table_inspect() would give. */
adanet_status history_read(struct survey *survey, struct history **out, cJSON **description,
                           adanet_error *err);
void history_free(struct history *history);
OWNABLE(history_free)
