/* What the adanet_model_* functions that take options share. */
#pragma once

#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "ensemble/explain/explain.h"
#include "ensemble/model/file/decode.h"
#include "ensemble/model/predict.h"
#include "ensemble/model/view.h"
#include "results/guard.h"

/* One call's options, and what they need while it lasts. */
struct call {
    struct view_options view_options;
    bool strict, logits, out_of_fold;
    int threads, top_k;
    const char *device, *by, *runner;
    const cJSON *prefix;
    const cJSON *data;
    struct text_list keep;
    enum predict_format format;
    struct explain_options explain;

    cJSON *json;
    struct arena arena;
    adanet_model *moved; /* a copy of the model on `device` */
    struct model_view view;
    struct buffer held_bytes;
    const struct out_of_fold *held;
};

/* The options of every call, of those that read rows, and of those that also decide. Each list
 * holds the one before it. */
extern const struct field call_fields[], scan_fields[], evaluate_fields[];
extern const char *const call_formats[];

/* End the call even on failure. */
adanet_status call_begin(const adanet_model *model, const char *options, const struct field *fields,
                         struct call *call, adanet_error *err);
void call_end(struct call *call);

struct predict_request call_request(const struct call *call, const adanet_table *table,
                                    const adanet_observer *observer);

/* What the call's outputs may not replace; and the check of one that its caller named. */
struct inputs call_inputs(const adanet_model *model, const adanet_table *table);
adanet_status call_guard(const adanet_model *model, const adanet_table *table, const char *path,
                         adanet_error *err);
