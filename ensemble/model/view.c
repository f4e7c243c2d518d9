#include "ensemble/model/view.h"

#include <math.h>
#include <stdlib.h>

#include "ensemble/model/intervals/spread.h"

const struct field decision_fields[] = {
    {FIELD(struct view_options, threshold, NUMBER), 0, 1},
    {FIELD(struct view_options, cost, NUMBERS), COST_RANGE},
    {FIELD(struct view_options, interval, NUMBER), 0.01, 0.9999},
    {0},
};

static adanet_status find_member(const struct ensemble *ensemble, const char *name,
                                 struct member **out, adanet_error *err)
{
    OWNED(free) struct member **members = NULL;
    int count;
    TRY(ensemble_closure(ensemble, &members, &count, err));
    int position = member_find(members, count, name);
    *out = position >= 0 ? members[position] : NULL;
    if (*out)
        return ADANET_OK;
    struct suggestion suggestion = {.word = name};
    for (int i = 0; i < count; i++)
        suggestion_offer(&suggestion, member_name(members[i]));
    return fail_suggesting(err, &suggestion, "adanet_model_describe() lists them",
                           "the model has no member '%s'", name);
}

static adanet_status select_member(struct model_view *view, const char *name, adanet_error *err)
{
    struct model *model = &view->model;
    TRY(find_member(&model->ensemble, name, &view->member, err));
    struct mixture_term term = {.width = model->context.objective->logit_count};
    TRY(mixture_new(model->context.objective, MIXTURE_SCALAR, &term, 1, &view->mixture, err));
    for (size_t i = 0; i < view->mixture->terms[0].count; i++)
        view->mixture->values[i] = 1;
    model->ensemble = (struct ensemble){&view->member, 1, view->mixture};
    model->thresholds = NULL; /* they were tuned for the ensemble */
    return ADANET_OK;
}

static adanet_status set_threshold(struct model_view *view, double threshold, adanet_error *err)
{
    const struct objective *objective = view->model.context.objective;
    view->thresholds = NEW(double, objective->logit_count);
    if (!view->thresholds)
        return fail_memory(err);
    bool applies = false;
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        bool is_binary = head_rules(head)->response == RESPONSE_SIGMOID;
        for (int i = head->first_logit; i < head->first_logit + head->logit_count; i++)
            view->thresholds[i] = is_binary ? threshold : threshold_at(view->model.thresholds, i);
        applies |= is_binary;
    }
    view->model.thresholds = view->thresholds;
    if (!applies)
        return fail(err, ADANET_ERR_USAGE, "a threshold needs a binary target; the model has none");
    return ADANET_OK;
}

adanet_status model_view_new(const struct model *model, const struct view_options *options,
                             struct model_view *out, adanet_error *err)
{
    *out = (struct model_view){.model = *model};
    if (options->interval > 0 && options->member)
        return fail(err, ADANET_ERR_USAGE, "an interval is the ensemble's, and not one member's");
    if (options->interval > 0)
        TRY(spreads_check(model->spreads, model->context.encoder, options->interval, err));
    out->model.interval = options->interval;
    if (options->member)
        TRY(select_member(out, options->member, err));
    if (options->cost.count > 0) {
        out->objective = *model->context.objective;
        out->model.context.objective = &out->objective;
        TRY(objective_set_costs(&out->objective, options->cost, err));
    }
    const struct objective *objective = out->model.context.objective;
    if (!isnan(options->threshold))
        return set_threshold(out, options->threshold, err);
    return objective_has_costs(objective) ? set_threshold(out, objective_threshold(objective), err)
                                          : ADANET_OK;
}

void model_view_free(struct model_view *view)
{
    mixture_free(view->mixture);
    free(view->thresholds);
}
