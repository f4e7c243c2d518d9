/* Running an export with the user's own compiler or ONNX Runtime. */
#pragma once

#include "ensemble/export/export.h"

/* `inputs` has each row's values in turn: a double, or a text with its NUL, and for ONNX a
 * bag's count and terms. `outputs` gets each
 * row's as doubles, laid out as a predictor's. `runner` is as for struct verification. */
adanet_status export_execute(const struct export *export, const char *runner,
                             const struct buffer *inputs, const adanet_observer *observer,
                             struct buffer *outputs, adanet_error *err);
