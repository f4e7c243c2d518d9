/* The export of a forecasting model takes one window of one series, and gives a row of outputs for
 * each step of the horizon. It computes the window's features itself. */
#pragma once

#include "adanet/data/series/windows/features.h"

/* A vector that the caller gives: of the past, or with a value for each step. */
struct window_input {
    const char *name;
    enum column_type type;
    bool is_past;
    int node;  /* of the features' program that it fills, or -1 */
    int input; /* of the encoder that it is, or -1 */
};

struct export_window {
    const struct series_layout *layout; /* NULL for a model of a table */
    struct features features;
    struct window_input *inputs;
    int input_count;
};

/* The features are to be freed even on failure. */
adanet_status export_window_make(const struct encoder *encoder, struct export_window *out,
                                 adanet_error *err);

/* Puts its inputs in the place of the encoder's in an export's report. */
void export_window_report(const struct export_window *window, cJSON *report);
