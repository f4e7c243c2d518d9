/* What a forecasting model knows of the table that its windows are cut from. */
#pragma once

#include "adanet/data/encoder.h"
#include "adanet/data/series/frequency.h"

enum { MAX_HORIZON = 2000, MAX_SEASON = 2000, MAX_LOOKBACK = 4096, MAX_COVARIATES = 200 };

/* A column that the forecasts depend on. */
struct covariate {
    const char *name;
    enum column_type type;
    bool is_known;   /* ahead of time; else it has one value in each series */
    bool has_blanks; /* in training, so that the future may have them too */
};

static inline bool covariate_may_be(enum column_type type)
{
    return type == COLUMN_NUMERIC || type == COLUMN_CATEGORICAL || type == COLUMN_DATETIME;
}

struct series_layout {
    const char *time, *target;
    struct text_list keys; /* the columns that together name a series */
    struct covariate *covariates;
    int covariate_count;

    struct frequency frequency;
    int horizon, season, lookback;
    int cycle;         /* a longer season, such as the week of hours, or 0 */
    int calendar;      /* a bit for each date_part that is an input */
    double least_unit; /* the scale of a window that is all zeros */

    /* How cells were spelled, for files that do not show it. */
    struct text_list missing;
    enum date_order date_order;
    bool decimal_comma;
};

void series_layout_write(const struct series_layout *layout, cJSON *object);

/* Trusts nothing. The layout lies wholly in `arena`. */
adanet_status series_layout_read(const cJSON *object, struct arena *arena,
                                 const struct series_layout **out, adanet_error *err);

/* The horizon, the frequency and the rest, as users and generators are told them. */
void series_layout_describe(const struct series_layout *layout, cJSON *object);
