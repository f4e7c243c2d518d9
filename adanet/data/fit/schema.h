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

/* Gives each column the role and type that the options name. */
adanet_status schema_apply_options(struct survey *survey, adanet_error *err);

/* Takes columns that can teach nothing out of the inputs. */
void schema_drop_useless(struct survey *survey);

/* Tells of strays, doubtful conventions, sentinels and rows left out. False means no memory. */
bool schema_warn(const struct survey *survey);

/* Cells that are neither of the column's type nor missing. */
size_t column_strays(const struct column *column);
size_t column_missing(const struct column *column);

/* Whether a word of its name, such as the Date of OrderDate, is one of `words`. */
bool column_is_named(const struct column *column, const char *const *words);

void column_explain(struct column *column, const char *format, ...) PRINTF_LIKE(2, 3);
