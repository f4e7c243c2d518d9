#include "ensemble/model/describe.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/data/series/layout.h"
#include "ensemble/member_internal.h"
#include "ensemble/model/file/encode.h"
#include "ensemble/model/outputs.h"

const char *model_task_name(const struct objective *objective)
{
    for (int i = 1; i < objective->head_count; i++)
        if (objective->heads[i].kind != objective->heads[0].kind)
            return "mixed";
    return task_kind_names[objective->heads[0].kind];
}

static void describe_columns(const struct model *model, cJSON *object)
{
    const struct encoder *encoder = model->context.encoder;
    cJSON *inputs = json_add_list(object, "inputs");
    for (int i = 0; i < encoder->given_count; i++) {
        cJSON *input = json_add_object(inputs, NULL);
        json_add_text(input, "name", encoder->inputs[i].name);
        json_add_text(input, "type", column_type_names[encoder->inputs[i].type]);
    }
    cJSON *targets = json_add_list(object, "targets");
    for (int t = 0; t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        struct head head = objective_head_of(model->context.objective, t);
        int first = head.first_logit;
        cJSON *item = json_add_object(targets, NULL);
        json_add_text(item, "name", target->name);
        json_add_text(item, "kind", task_kind_names[target->kind]);
        cJSON *levels = head.quantiles.count > 0 ? json_add_list(item, "quantiles") : NULL;
        for (int i = 1; i < head_value_count(&head); i++)
            json_add_number(levels, NULL, head_level(&head, head_value_rank(&head, i)));
        if (!target_has_labels(target))
            continue;
        json_add_texts(item, "labels", target->labels, target->label_count);
        if (head_rules(&head)->response == RESPONSE_SIGMOID)
            json_add_number(item, "threshold", threshold_at(model->thresholds, first));
        else if (thresholds_differ(model->thresholds, first, target->label_count))
            json_add_numbers(item, "thresholds", model->thresholds + first, target->label_count);
    }
}

static size_t layer_parameters(const struct member *member, int layer)
{
    const struct plan *plan = member->plan;
    size_t count = 0;
    for (int i = 0; i < plan->tensor_count; i++)
        if (plan->tensors[i].layer == layer)
            count += member_kept_rows(member, i) * plan->tensors[i].columns;
    return count;
}

/* The formulas of a frozen member, each with the number of folds that chose it, and those that come
 * first in their folds first. */
static void describe_derived(const struct member *member, cJSON *item)
{
    const struct derived *derived = member->plan->derived;
    struct arena arena = {0};
    cJSON *list = json_add_list(item, "derived"), *entry;
    for (int c = 0; c < derived->width; c++) {
        for (int fold = 0; fold < member->fold_count && member->parameters[fold]; fold++) {
            struct formula formula =
                derived_column_at(derived, member->parameters[fold], c).formula;
            if (formula.kind == FORMULA_NONE || formula.sketch > 0)
                continue;
            const char *name = formula_name(derived->encoder, formula, &arena);
            cJSON_ArrayForEach (entry, list)
                if (name && strcmp(json_text(entry, "name", ""), name) == 0)
                    break;
            entry = entry ? entry : json_add_object(list, NULL);
            json_add_text(entry, "name", name);
            json_add_number(entry, "folds", json_number(entry, "folds", 0) + 1);
        }
    }
    if (arena.failed)
        json_add(item, "derived", NULL);
    arena_free(&arena);
}

cJSON *member_layers_json(const struct member *member)
{
    const struct spec *spec = member->spec;
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < spec->layer_count; i++) {
        const struct layer *layer = &spec->layers[i];
        cJSON *item = json_add_object(list, NULL);
        json_add_text(item, "name", layer->name);
        json_add_text(item, "type", layer_kind_names[layer->kind]);
        json_add_number(item, "width", member->plan->shapes[i].width);
        json_add_number(item, "parameters", (double)layer_parameters(member, i));
        cJSON *inputs = json_add_list(item, "inputs");
        for (int j = 0; j < layer->input_count; j++)
            json_add_text(inputs, NULL, spec->layers[layer->inputs[j]].name);
        if (layer->kind == LAYER_LINK) {
            const struct member_link *link = &member->links[member->plan->shapes[i].link];
            json_add_text(item, "member", link->member->name);
            json_add_text(item, "layer", link->member->spec->layers[link->layer].name);
        }
        if (layer->kind == LAYER_DERIVED)
            describe_derived(member, item);
        if (layer->activation != ACTIVATION_IDENTITY)
            json_add_text(item, "activation", activation_names[layer->activation]);
        if (layer->dropout > 0)
            json_add_number(item, "dropout", layer->dropout);
    }
    return list;
}

static void describe_weights(const struct ensemble *ensemble, const struct member *member,
                             cJSON *item)
{
    const struct mixture *mixture = ensemble->mixture;
    int term = member_find(ensemble->members, ensemble->count, member->name);
    json_add_number(item, "weight", term < 0 ? NAN : mixture_mean_weight(mixture, term));
    json_add_number(item, "norm", term < 0 ? NAN : mixture_norm(mixture, term));
    if (term < 0 || mixture->type == MIXTURE_MATRIX)
        json_add_copy(item, "weights", NULL);
    else
        json_add_numbers(item, "weights", mixture->values + mixture->terms[term].first,
                         (int)mixture->terms[term].count);
}

static void describe_member(const struct model *model, const struct member *member,
                            struct arena *arena, cJSON *item)
{
    json_add_text(item, "name", member->name);
    json_add_number(item, "iteration", member->iteration);
    json_add_text(item, "architecture", spec_summarize(member->spec, arena));
    describe_weights(&model->ensemble, member, item);
    json_add_number(item, "folds", member->fold_count);
    json_add_number(item, "complexity", member->spec->complexity);
    json_add_number(item, "parameters", (double)member_parameter_count(member));
    json_add_number(item, "bytes", (double)model_member_bytes(member));
    json_add_text(item, "transform", member->transforms ? "log" : NULL);
    cJSON *offset = json_add_list(item, "offset");
    for (int i = 0; i < member->offset.count; i++) {
        cJSON *term = json_add_object(offset, NULL);
        json_add_text(term, "name", member->offset.members[i]->name);
        json_add_number(term, "weight", mixture_mean_weight(member->offset.mixture, i));
    }
    json_add(item, "layers", member_layers_json(member));
    json_add(item, "spec", member_spec_json(member));
}

adanet_status model_describe(const struct model *model, cJSON *object, adanet_error *err)
{
    struct ensemble_size size;
    TRY(ensemble_measure(&model->ensemble, &size, err));
    json_add_text(object, "name", model->name);
    json_add_text(object, "task", model_task_name(model->context.objective));
    json_add_number(object, "folds", model->context.fold_count);
    json_add_number(object, "parameters", (double)size.parameters);
    json_add_number(object, "predict_flops", size.predict_flops);
    describe_columns(model, object);
    if (model->context.encoder->series)
        series_layout_describe(model->context.encoder->series, json_add_object(object, "series"));

    const struct mixture *mixture = model->ensemble.mixture;
    cJSON *weights = json_add_object(object, "mixture");
    json_add_text(weights, "type", mixture_type_names[mixture->type]);
    json_add_numbers(weights, "bias", mixture->bias, mixture->objective->logit_count);

    OWNED(free) struct member **members = NULL;
    int count;
    TRY(ensemble_closure(&model->ensemble, &members, &count, err));
    SCOPED(arena_free) struct arena arena = {0};
    cJSON *list = json_add_list(object, "members");
    for (int i = 0; i < count; i++)
        describe_member(model, members[i], &arena, json_add_object(list, NULL));
    return arena.failed ? fail_memory(err) : ADANET_OK;
}
