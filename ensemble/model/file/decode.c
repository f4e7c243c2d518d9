#include "ensemble/model/file/decode.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/data/folds.h"
#include "adanet/heads/setup.h"
#include "ensemble/backbone/backbone.h"
#include "ensemble/member_internal.h"
#include "ensemble/model/file/encode.h"
#include "ensemble/model/intervals/spread.h"

/* A time column adds one fold. */
enum { MAX_MODEL_FOLDS = MAX_FOLDS + 1 };

/* Whatever part of a file is refused, and by whichever reader, the file is at fault. */
static adanet_status blame_file(adanet_status status, adanet_error *err)
{
    if (status == ADANET_OK || status == ADANET_ERR_NOMEM)
        return status;
    error_prefix(err, "the model is damaged");
    return ADANET_ERR_DATA;
}

/* ---- Ensembles ---- */

static adanet_status find_members(const cJSON *names, struct member *const *known, int known_count,
                                  struct member **out, int *count, adanet_error *err)
{
    if (!cJSON_IsArray(names))
        return fail(err, ADANET_ERR_DATA, "an ensemble has no list of members");
    const cJSON *item;
    cJSON_ArrayForEach (item, names) {
        const char *name = cJSON_IsString(item) ? item->valuestring : "";
        int position = member_find(known, known_count, name);
        if (position < 0)
            return fail(err, ADANET_ERR_DATA, "an ensemble's member '%s' is missing", name);
        if (member_find(out, *count, name) >= 0)
            return fail(err, ADANET_ERR_DATA, "an ensemble has the member '%s' twice", name);
        out[(*count)++] = known[position];
    }
    return ADANET_OK;
}

static adanet_status read_mixture(const struct objective *objective, const cJSON *json,
                                  struct member *const *members, int count, struct ensemble *out,
                                  adanet_error *err)
{
    for (enum mixture_type type = MIXTURE_SCALAR; type <= MIXTURE_MATRIX; type++) {
        if (strcmp(json_text(json, "type", ""), mixture_type_names[type]) == 0) {
            TRY(ensemble_new(objective, type, members, count, out, err));
            return mixture_read_json(out->mixture, json, err);
        }
    }
    return fail(err, ADANET_ERR_DATA, "an ensemble has no known type of mixture weights");
}

adanet_status ensemble_from_json(const struct objective *objective, const cJSON *json,
                                 struct member *const *known, int known_count, struct ensemble *out,
                                 adanet_error *err)
{
    *out = (struct ensemble){0};
    OWNED(free) struct member **members = NEW(struct member *, known_count);
    if (!members)
        return fail_memory(err);
    int count = 0;
    const cJSON *mixture = json_get(json, "mixture");
    adanet_status status =
        find_members(json_get(json, "members"), known, known_count, members, &count, err);
    if (status == ADANET_OK && (mixture || count > 0))
        status = read_mixture(objective, mixture, members, count, out, err);
    if (status != ADANET_OK)
        ensemble_free(out);
    return status;
}

/* ---- Members ---- */

struct member_source {
    const struct member_context *context;
    struct safetensors *file;
    struct member *const *known;
    int known_count;
    bool may_be_thinned;
};

static adanet_status read_transforms(const struct objective *objective, const cJSON *list,
                                     struct member *member, adanet_error *err)
{
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) != objective->target_count)
        return fail(err, ADANET_ERR_DATA, "it needs one transform per target");
    member->transforms = NEW(struct log_transform, objective->target_count);
    if (!member->transforms)
        return fail_memory(err);
    int target = 0;
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        struct head head = objective_head_of(objective, target);
        if (head_rules(&head)->response != RESPONSE_IDENTITY ||
            head.logit_count != objective->heads->logit_count / objective->heads->target_count)
            return fail(err, ADANET_ERR_DATA, "only regression targets can have transforms");
        TRY(fields_read(log_transform_fields, item, "transforms", &member->spec->arena,
                        &member->transforms[target++], err));
    }
    return ADANET_OK;
}

/* Tests the exponent's bits, without a branch, so that the compiler can use vectors. */
static bool all_finite(const float *values, size_t count)
{
    enum { EXPONENT = 0x7f800000 };
    uint32_t spoilt = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        spoilt |= (bits & EXPONENT) == EXPONENT;
    }
    return !spoilt;
}

/* Allocates only once the file is known to hold every weight that the spec calls for. */
static adanet_status read_weights(const struct member_source *source, struct member *member,
                                  adanet_error *err)
{
    const struct plan *plan = member->plan;
    const char *data = safetensors_position(source->file);
    for (int i = 0; i < plan->tensor_count; i++) {
        struct safetensors_tensor tensor = member_tensor(member, i);
        TRY(safetensors_take(source->file, &tensor, err));
    }
    OWNED(free) float *parameters = NEW(float, plan->parameter_span);
    if (!parameters)
        return fail_memory(err);
    for (int fold = 0; fold < member->fold_count; fold++) {
        const char *folds = data;
        for (int i = 0; i < plan->tensor_count; i++) {
            const struct tensor *tensor = &plan->tensors[i];
            size_t size = tensor->rows * tensor->columns * sizeof(float);
            memcpy(parameters + tensor->offset, folds + size * (size_t)fold, size);
            folds += size * (size_t)member->fold_count;
        }
        if (!all_finite(parameters, plan->parameter_span))
            return fail(err, ADANET_ERR_DATA, "a weight is not a finite number");
        TRY(member_freeze(source->context, member, fold, parameters, err));
    }
    return ADANET_OK;
}

struct member_record {
    const char *name;
    int iteration, folds;
    const cJSON *spec, *offset, *transforms;
};

static const struct field member_fields[] = {
    {FIELD(struct member_record, name, TEXT)},
    {FIELD(struct member_record, iteration, INT), 0, INT_MAX},
    {FIELD(struct member_record, folds, INT), 1, MAX_MODEL_FOLDS},
    {FIELD(struct member_record, spec, JSON)},
    {FIELD(struct member_record, offset, JSON)},
    {FIELD(struct member_record, transforms, JSON)},
    {0},
};

/* The caller releases *out, even on failure. */
static adanet_status build_member(const struct member_source *source,
                                  const struct member_record *record, struct member **out,
                                  adanet_error *err)
{
    struct member_context context = *source->context;
    if (record->folds > context.fold_count ||
        (record->folds < context.fold_count && !source->may_be_thinned))
        return fail(err, ADANET_ERR_DATA, "it has %d folds of %d", record->folds,
                    context.fold_count);
    context.fold_count = record->folds;
    struct recipe defaults = recipe_defaults();
    struct spec *spec;
    TRY(spec_parse(record->spec, &defaults, &spec, err));
    TRY(member_new(&context, spec, record->iteration, source->known, source->known_count, out,
                   err));
    if (strcmp((*out)->name, record->name) != 0)
        return fail(err, ADANET_ERR_DATA, "its spec and iteration do not match its name");
    if (record->transforms)
        TRY(read_transforms(context.objective, record->transforms, *out, err));
    if (record->offset)
        TRY(ensemble_from_json(context.objective, record->offset, source->known,
                               source->known_count, &(*out)->offset, err));
    return read_weights(source, *out, err);
}

static adanet_status read_member(const struct member_source *source, const cJSON *json,
                                 struct member **out, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct member_record record = {.name = "", .folds = source->context->fold_count};
    struct member *member = NULL;
    adanet_status status = fields_read(member_fields, json, "", &arena, &record, err);
    if (status == ADANET_OK)
        status = build_member(source, &record, &member, err);
    if (status == ADANET_OK) {
        *out = member;
    } else {
        error_prefix(err, "member '%s'", json_text(json, "name", ""));
        member_release(member);
    }
    return status;
}

adanet_status member_decode(const struct member_context *context, const void *bytes, size_t size,
                            struct member *const *known, int known_count, struct member **out,
                            adanet_error *err)
{
    *out = NULL;
    SCOPED(safetensors_close) struct safetensors file;
    struct member_source source = {context, &file, known, .known_count = known_count};
    OWNED(cJSON_Delete) cJSON *json = NULL;
    TRY(safetensors_open(bytes, size, MEMBER_FORMAT, &file, err));
    TRY(blame_file(safetensors_get(&file, "member", &json, err), err));
    return blame_file(read_member(&source, json, out, err), err);
}

/* ---- Models ---- */

struct model_record {
    const char *name, *metric, *background;
    int folds;
    struct number_list thresholds, constant_logits;
    const cJSON *intervals;
};

static const struct field model_fields[] = {
    {FIELD(struct model_record, name, TEXT)},
    {FIELD(struct model_record, metric, TEXT)},
    {FIELD(struct model_record, background, TEXT)},
    {FIELD(struct model_record, folds, INT), 1, MAX_MODEL_FOLDS},
    {FIELD(struct model_record, thresholds, NUMBERS), 0, 1},
    {FIELD(struct model_record, constant_logits, NUMBERS), -FLT_MAX, FLT_MAX},
    {FIELD(struct model_record, intervals, JSON)},
    {0},
};

/* There is one for each logit, or one for each target, which all its logits share. */
static adanet_status read_thresholds(struct number_list stored, adanet_model *loaded,
                                     adanet_error *err)
{
    const struct objective *objective = loaded->objective;
    double *thresholds = ARENA_NEW(&loaded->arena, double, objective->logit_count);
    if (!thresholds)
        return fail_memory(err);
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        for (int k = 0, logit = head->first_logit; k < head->logit_count; k++, logit++) {
            int target = head->first_target + head_target_of(head, k);
            thresholds[logit] =
                stored.items[stored.count == objective->logit_count ? logit : target];
            if (head_is_softmax(head) && thresholds[logit] == 0)
                return fail(err, ADANET_ERR_DATA, "a label's threshold is 0");
        }
    }
    loaded->model.thresholds = thresholds;
    return ADANET_OK;
}

static adanet_status read_settings(const cJSON *json, adanet_model *loaded, adanet_error *err)
{
    struct model_record record = {.name = "", .folds = 1};
    TRY(fields_read(model_fields, json, "model", &loaded->arena, &record, err));
    int logit_count = loaded->objective->logit_count;
    if ((record.thresholds.count != logit_count &&
         record.thresholds.count != loaded->objective->target_count) ||
        record.constant_logits.count != logit_count)
        return fail(err, ADANET_ERR_DATA, "its thresholds or constants do not fit its targets");
    float *constant_logits = ARENA_NEW(&loaded->arena, float, logit_count);
    if (!constant_logits)
        return fail_memory(err);
    for (int i = 0; i < logit_count; i++)
        constant_logits[i] = (float)record.constant_logits.items[i];

    struct model *model = &loaded->model;
    model->context.encoder = loaded->encoder;
    model->context.objective = loaded->objective;
    model->context.fold_count = record.folds;
    model->name = record.name;
    model->background = record.background;
    model->constant_logits = constant_logits;
    if (record.metric)
        TRY(metric_find(record.metric, &model->metric, err));
    if (record.intervals)
        TRY(spreads_read(record.intervals, loaded->encoder, &loaded->arena, &model->spreads, err));
    return read_thresholds(record.thresholds, loaded, err);
}

static adanet_status read_ensemble(struct safetensors *file, struct model *model, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *members = NULL, *ensemble = NULL;
    TRY(safetensors_get(file, "members", &members, err));
    /* It has no mixture, and only holds the members that have been read. */
    SCOPED(ensemble_free)
    struct ensemble known = {.members = NEW(struct member *, cJSON_GetArraySize(members))};
    if (!known.members)
        return fail_memory(err);
    const cJSON *item;
    bool is_thinned = false, is_linked = false;
    cJSON_ArrayForEach (item, members) {
        /* No name can come twice, because no tensor's name can. */
        struct member_source source = {&model->context, file, known.members, known.count, true};
        TRY(read_member(&source, item, &known.members[known.count], err));
        const struct member *member = known.members[known.count++];
        is_thinned |= member->fold_count < model->context.fold_count;
        is_linked |= member_reads_others(member);
    }
    if (is_thinned && is_linked)
        return fail(err, ADANET_ERR_DATA, "its members read one another, but lack some folds");
    TRY(safetensors_finish(file, err));
    TRY(safetensors_get(file, "ensemble", &ensemble, err));
    return ensemble_from_json(model->context.objective, ensemble, known.members, known.count,
                              &model->ensemble, err);
}

static adanet_status read_backbone(struct safetensors *file, struct encoder *encoder,
                                   struct device *device, adanet_error *err)
{
    const struct input_column *image = encoder_image_input(encoder);
    if (!image || image->number_count == 0)
        return ADANET_OK;
    OWNED(cJSON_Delete) cJSON *json = NULL;
    struct member *member;
    TRY(safetensors_get(file, "backbone", &json, err));
    TRY(backbone_new(encoder->image, device, &encoder->backbone, err));
    struct member_source source = {backbone_context(encoder->backbone), .file = file};
    TRY(read_member(&source, json, &member, err));
    backbone_adopt(encoder->backbone, member);
    if (encoder->backbone->width != image->number_count)
        return fail(err, ADANET_ERR_DATA, "its backbone does not fit its encoder");
    return ADANET_OK;
}

static adanet_status read_model(struct safetensors *file, adanet_model *loaded, adanet_error *err)
{
    struct model *model = &loaded->model;
    OWNED(cJSON_Delete) cJSON *encoder = NULL, *objective = NULL, *settings = NULL;
    TRY(safetensors_get(file, "encoder", &encoder, err));
    TRY(encoder_from_json(encoder, &loaded->encoder, err));
    TRY(read_backbone(file, loaded->encoder, model->context.device, err));
    TRY(safetensors_get(file, "objective", &objective, err));
    TRY(objective_from_json(objective, loaded->encoder, &loaded->objective, err));
    TRY(safetensors_get(file, "model", &settings, err));
    TRY(read_settings(settings, loaded, err));
    TRY(read_ensemble(file, model, err));
    model->checksum = arena_text(&loaded->arena, json_text(file->metadata, "checksum", ""));
    if (!model->checksum)
        return fail_memory(err);
    if (!model->ensemble.mixture)
        return fail(err, ADANET_ERR_DATA, "it has no mixture weights");
    return output_layout_new(model, (struct output_style){0}, &loaded->arena, &loaded->outputs,
                             err);
}

adanet_status model_decode(const void *bytes, size_t size, const char *device, adanet_model **out,
                           adanet_error *err)
{
    *out = NULL;
    OWNED(model_unload) adanet_model *loaded = NEW(adanet_model, 1);
    if (!loaded)
        return fail_memory(err);
    loaded->file_size = size;
    SCOPED(safetensors_close) struct safetensors file;
    TRY(safetensors_open(bytes, size, MODEL_FORMAT, &file, err));
    TRY(device_open(device, NULL, NULL, &loaded->model.context.device, err));
    TRY(blame_file(read_model(&file, loaded, err), err));
    *out = TAKE(loaded);
    return ADANET_OK;
}

void model_unload(adanet_model *loaded)
{
    if (!loaded)
        return;
    ensemble_free(&loaded->model.ensemble);
    backbone_free(loaded->encoder ? loaded->encoder->backbone : NULL);
    device_close(loaded->model.context.device);
    objective_free(loaded->objective);
    encoder_free(loaded->encoder);
    arena_free(&loaded->arena);
    free(loaded);
}
