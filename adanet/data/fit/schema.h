/* Decides each column's role, type and conventions, on the evidence of the whole table. */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/survey/survey.h"

/* Opens the table, and finds its columns and their roles. Free the survey even after a failure. */
adanet_status schema_open(const struct dataset_request *request, struct survey *survey,
                          adanet_error *err);

/* Surveys the rows, which leaves every column's findings in line with its type. The observer hears
 * of all that the user might not expect. */
adanet_status schema_infer(struct survey *survey, adanet_error *err);
