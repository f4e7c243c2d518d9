/* Forecasts as text, and the state that later ones go on from. */
#pragma once

#include "ensemble/forecast/forecast.h"
#include "ensemble/model/predict.h"

adanet_status forecasts_write(const struct forecasts *forecasts, enum predict_format format,
                              struct buffer *out, adanet_error *err);

/* A state is CSV: the rows of each series' last window, with every digit of their values. */
adanet_status state_write(const struct panel *panel, struct buffer *out, adanet_error *err);
