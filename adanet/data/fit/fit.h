/* From a surveyed table to its encoder. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/survey/survey.h"

/* Fits an encoder, or takes the request's if that suits the table. The caller frees it,
 * even after a failure. */
adanet_status fit_encoder(const struct survey *survey, const struct dataset_request *request,
                          struct encoder **out, adanet_error *err);
