/* A model as a C source file and its header. */
#pragma once

#include "ensemble/export/export.h"

/* Adds its files, and "outputs" to the report. */
adanet_status export_c(struct export *export, const cJSON *options, const char *path,
                       adanet_error *err);
