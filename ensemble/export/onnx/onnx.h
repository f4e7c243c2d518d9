/* A model as an ONNX file. */
#pragma once

#include "ensemble/export/export.h"

/* Adds its files, and "outputs" to the report. */
adanet_status export_onnx(struct export *export, const cJSON *options, const char *path,
                          adanet_error *err);
