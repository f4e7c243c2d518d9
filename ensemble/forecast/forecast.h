/* A forecasting model's next values for each series of a panel. */
#pragma once

#include "adanet/data/series/windows/windows.h"
#include "ensemble/model/outputs.h"

struct forecast_request {
    const struct model *model;
    const adanet_table *state, *history, *future; /* any may be NULL */
    const cJSON *options;                         /* how to read the last two */
    int threads;
    const adanet_observer *observer;
};

/* Free it even after a failure. */
struct forecasts {
    struct arena arena;
    struct panel panel;
    struct output_layout layout;
    struct cut *cuts; /* the whole horizon of each series that is forecast */
    size_t count;
    double *outputs; /* for each cut, the layout's */
};

/* Fills in only the panel. */
adanet_status forecast_nothing(const struct forecast_request *request, struct forecasts *out,
                               adanet_error *err);

/* From the end of each series' history. */
adanet_status forecast_future(const struct forecast_request *request, struct forecasts *out,
                              adanet_error *err);

/* From a horizon before each series' last value, leaving out those that are no longer than that. */
adanet_status forecast_past(const struct forecast_request *request, struct forecasts *out,
                            adanet_error *err);

void forecasts_free(struct forecasts *forecasts);
