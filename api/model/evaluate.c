/* Scores a model on a table. */
#include "ensemble/model/evaluate.h"
#include "api/model/call.h"
#include "ensemble/forecast/scores.h"

static const struct field segment_fields[] = {
    {.key = "evaluate", .type = FIELD_INLINE, .fields = evaluate_fields},
    {FIELD(struct call, by, TEXT)},
    {0},
};

static adanet_status evaluate_forecasts(const struct call *call, const adanet_table *table,
                                        const adanet_observer *observer, char **json,
                                        adanet_error *err)
{
    const struct forecast_request request = {&call->view.model, .history = table,
                                             .options = call->data, call->threads, observer};
    SCOPED(forecasts_free) struct forecasts past;
    TRY(forecast_past(&request, &past, err));
    cJSON *scores = cJSON_CreateObject();
    forecast_scores_add(
        &(struct scored_forecasts){request.model, &past.panel, past.cuts, past.outputs, past.count},
        scores);
    return json_finish(scores, json, err);
}

adanet_status adanet_model_evaluate(const adanet_model *model, const adanet_table *table,
                                    const char *options, const adanet_observer *observer,
                                    char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, model && table, json, err));
    SCOPED(call_end) struct call call;
    OWNED(pool_free) struct pool *pool = NULL;
    OWNED(cJSON_Delete) cJSON *scores = cJSON_CreateObject();
    TRY(call_begin(model, options, segment_fields, &call, err));
    struct scan_request request = {table,
                                   model->encoder,
                                   call.data,
                                   {&call.by, call.by != NULL},
                                   .strict = call.strict,
                                   .observer = observer};
    if (model->encoder->series && !call.strict && !call.by && !call.view_options.interval)
        return evaluate_forecasts(&call, table, observer, json, err);
    TRY(pool_new(call.threads, &pool, err));
    TRY(model_evaluate(&call.view.model, request, NULL, pool, scores, err));
    return json_print(scores, json, err);
}
