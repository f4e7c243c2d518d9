#include "ensemble/model/file/encode.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/heads/setup.h"
#include "ensemble/backbone/backbone.h"
#include "ensemble/member_internal.h"
#include "ensemble/model/intervals/spread.h"

const struct field log_transform_fields[] = {
    {FIELD(struct log_transform, shift, NUMBER), -DBL_MAX, DBL_MAX},
    {FIELD(struct log_transform, center, NUMBER), -DBL_MAX, DBL_MAX},
    {FIELD(struct log_transform, scale, NUMBER), 0, DBL_MAX},
    {FIELD(struct log_transform, ceiling, NUMBER), -DBL_MAX, DBL_MAX},
    {0},
};

cJSON *ensemble_to_json(const struct ensemble *ensemble)
{
    cJSON *json = cJSON_CreateObject();
    cJSON *names = json_add_list(json, "members");
    for (int i = 0; i < ensemble->count; i++)
        json_add_text(names, NULL, ensemble->members[i]->name);
    if (ensemble->mixture)
        json_add(json, "mixture", mixture_to_json(ensemble->mixture));
    return json;
}

struct safetensors_tensor member_tensor(const struct member *member, int tensor)
{
    const struct tensor *planned = &member->plan->tensors[tensor];
    return (struct safetensors_tensor){
        .owner = member->name,
        .name = planned->name,
        .shape = {(size_t)member->fold_count, planned->rows, planned->columns},
    };
}

static cJSON *member_to_json(const struct member *member, cJSON *spec)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "name", member->name);
    json_add_number(json, "iteration", member->iteration);
    json_add_number(json, "folds", member->fold_count);
    json_add(json, "spec", spec);
    if (member->offset.mixture)
        json_add(json, "offset", ensemble_to_json(&member->offset));
    if (member->transforms) {
        cJSON *list = json_add_list(json, "transforms");
        for (int i = 0; i < member->plan->objective->target_count; i++)
            fields_write(log_transform_fields, &member->transforms[i], json_add_object(list, NULL));
    }
    return json;
}

/* A lone member is written whole, so that a resumed search sees the spec that was proposed. */
typedef size_t row_count(const struct member *member, int tensor);

static size_t all_rows(const struct member *member, int tensor)
{
    return member->plan->tensors[tensor].rows;
}

static void add_weights(const struct member *member, row_count *rows_of, struct buffer *out)
{
    for (int i = 0; i < member->plan->tensor_count; i++) {
        const struct tensor *tensor = &member->plan->tensors[i];
        for (int fold = 0; fold < member->fold_count; fold++)
            buffer_add(out, member->parameters[fold] + tensor->offset,
                       rows_of(member, i) * tensor->columns * sizeof(float));
    }
}

static void declare_weights(struct safetensors_draft *draft, const struct member *member,
                            row_count *rows_of)
{
    for (int i = 0; i < member->plan->tensor_count; i++) {
        struct safetensors_tensor tensor = member_tensor(member, i);
        tensor.shape[1] = rows_of(member, i);
        safetensors_declare(draft, &tensor);
    }
}

/* `backbone` may be NULL. */
static adanet_status write_file(struct safetensors_draft *draft, const struct backbone *backbone,
                                const struct member *const *members, int count, row_count *rows_of,
                                struct buffer *out, adanet_error *err)
{
    const struct member *frozen = backbone ? backbone_member(backbone) : NULL;
    if (frozen) {
        safetensors_put(draft, "backbone", member_to_json(frozen, spec_to_json(frozen->spec)));
        declare_weights(draft, frozen, all_rows);
    }
    for (int m = 0; m < count; m++)
        declare_weights(draft, members[m], rows_of);
    size_t start = out->size;
    TRY(safetensors_write_header(draft, out, err));
    if (frozen)
        add_weights(frozen, all_rows, out);
    for (int m = 0; m < count; m++)
        add_weights(members[m], rows_of, out);
    if (out->failed)
        return fail_memory(err);
    safetensors_seal(out->data + start, out->size - start);
    return ADANET_OK;
}

adanet_status member_encode(const struct member *member, struct buffer *out, adanet_error *err)
{
    struct safetensors_draft draft = safetensors_draft_new(MEMBER_FORMAT);
    safetensors_put(&draft, "member", member_to_json(member, spec_to_json(member->spec)));
    return write_file(&draft, NULL, &member, 1, all_rows, out, err);
}

static struct safetensors_draft draft_model(const struct member_context *context)
{
    struct safetensors_draft draft = safetensors_draft_new(MODEL_FORMAT);
    safetensors_put(&draft, "encoder", encoder_to_json(context->encoder));
    safetensors_put(&draft, "objective", objective_to_json(context->objective));
    return draft;
}

static cJSON *model_to_json(const struct model *model)
{
    const struct objective *objective = model->context.objective;
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "name", model->name);
    if (model->metric)
        json_add_text(json, "metric", model->metric->name);
    if (model->background)
        json_add_text(json, "background", model->background);
    json_add_number(json, "folds", model->context.fold_count);
    cJSON *thresholds = json_add_list(json, "thresholds");
    for (int i = 0; i < objective->logit_count; i++)
        json_add_number(thresholds, NULL, threshold_at(model->thresholds, i));
    cJSON *constant = json_add_list(json, "constant_logits");
    for (int i = 0; i < objective->logit_count; i++)
        json_add_number(constant, NULL, model->constant_logits[i]);
    if (model->spreads)
        spreads_write(model->spreads, model->context.encoder, json_add_list(json, "intervals"));
    return json;
}

adanet_status model_encode(const struct model *model, struct buffer *out, adanet_error *err)
{
    OWNED(free) struct member **members = NULL;
    int count;
    TRY(ensemble_closure(&model->ensemble, &members, &count, err));
    cJSON *list = cJSON_CreateArray();
    for (int i = 0; i < count; i++)
        json_add(list, NULL, member_to_json(members[i], member_spec_json(members[i])));

    struct safetensors_draft draft = draft_model(&model->context);
    safetensors_put(&draft, "model", model_to_json(model));
    safetensors_put(&draft, "members", list);
    safetensors_put(&draft, "ensemble", ensemble_to_json(&model->ensemble));
    return write_file(&draft, model->context.encoder->backbone,
                      (const struct member *const *)members, count, member_kept_rows, out, err);
}

/* The most that each piece of the header takes, with its keys and punctuation. */
enum {
    NUMBER_BYTES = 25,
    TENSOR_BYTES = 110,    /* less its name */
    MEMBER_BYTES = 84,     /* less its name and spec */
    TERM_BYTES = 8,        /* less its name and weights */
    ENSEMBLE_BYTES = 100,  /* less its terms and bias */
    TRANSFORM_BYTES = 170, /* per target */
    MODEL_BYTES = 420,     /* with the longest name and padding, less the background */
};

static size_t escaped_size(const char *text)
{
    size_t size = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        size += *c < ' ' || *c == '"' || *c == '\\' ? strlen("\\u0000") : 1;
    return size;
}

static size_t offset_bytes(const struct ensemble *offset)
{
    size_t bytes = ENSEMBLE_BYTES + NUMBER_BYTES * offset->mixture->value_count;
    for (int i = 0; i < offset->count; i++)
        bytes += TERM_BYTES + strlen(offset->members[i]->name);
    return bytes;
}

size_t model_member_bytes(const struct member *member)
{
    const struct plan *plan = member->plan;
    size_t name = strlen(member->name);
    size_t bytes = (size_t)member_parameter_count(member) * sizeof(float);
    bytes += MEMBER_BYTES + name + member->spec_bytes;
    bytes += TERM_BYTES + name + NUMBER_BYTES * (size_t)plan->objective->logit_count;
    for (int i = 0; i < plan->tensor_count; i++)
        bytes += TENSOR_BYTES + name + escaped_size(plan->tensors[i].name);
    if (member->transforms || member->spec->recipe.target_transform != TRANSFORM_NONE)
        bytes += TRANSFORM_BYTES * (size_t)plan->objective->target_count;
    if (member->offset.mixture)
        bytes += offset_bytes(&member->offset);
    return bytes;
}

size_t model_matrix_bytes(const struct member *member)
{
    const struct plan *plan = member->plan;
    size_t width = (size_t)plan->shapes[member_output_layer(member, MIXTURE_MATRIX)].width;
    return NUMBER_BYTES * width * (size_t)plan->objective->logit_count;
}

adanet_status model_base_bytes(const struct member_context *context, size_t *out, adanet_error *err)
{
    struct safetensors_draft draft = draft_model(context);
    struct buffer header = {0};
    adanet_status status = safetensors_write_header(&draft, &header, err);
    /* A threshold, a constant and a bias per logit, and room for the metric's name. */
    size_t numbers = 3 * (size_t)context->objective->logit_count + 2;
    *out = header.size + MODEL_BYTES + ENSEMBLE_BYTES + NUMBER_BYTES * numbers +
           spreads_most_bytes(context->encoder);
    if (context->encoder->backbone)
        *out += model_member_bytes(backbone_member(context->encoder->backbone));
    buffer_free(&header);
    return status;
}
