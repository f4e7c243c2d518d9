/* Explanations of a table's rows: to a file, in bounded memory, or into memory. */
#pragma once

#include "ensemble/model/predict.h"

struct explain_options {
    const char *target; /* needed if the model has several */
    const char *effect; /* a column whose curve a file gets, in place of Shapley values */
    int top;            /* in a file, only this many of each row's values; 0 for all */
    int walks;          /* see shapley.h */
};
extern const struct field explain_option_fields[];

adanet_status model_explain_file(const struct predict_request *request,
                                 struct explain_options options, const char *path,
                                 adanet_error *err);

/* Gives `rows` of a base and a value for each input; release them with free(). */
adanet_status model_explain_memory(const struct predict_request *request,
                                   struct explain_options options, double **values, size_t *rows,
                                   adanet_error *err);
