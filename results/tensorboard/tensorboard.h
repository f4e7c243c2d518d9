/* A run's summaries as TensorBoard events, in the folders and under the tags that AdaNet uses. */
#pragma once

#include "results/store/reader.h"

/* Call it between results_begin() and results_end(). It replaces an earlier export's files. */
adanet_status tensorboard_export(struct adanet_results *reader, const char *directory,
                                 adanet_error *err);
