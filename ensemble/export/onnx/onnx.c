/* The whole ONNX model: the encoders, then each member once per fold, then the predictions. */
#include "ensemble/export/onnx/onnx.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ensemble/backbone/backbone.h"
#include "ensemble/export/onnx/images.h"
#include "ensemble/export/onnx/layers.h"
#include "ensemble/export/weights.h"
#include "ensemble/model/outputs.h"

enum { IR_VERSION = 8, OPERATOR_SET = 17, ML_OPERATOR_SET = 2 };

struct job {
    struct export *export;
    struct onnx onnx;
    struct onnx_table table;
    const char **values; /* the graph's, on the fold in hand */
    Onnx__Property **properties;
    size_t property_count;
};

/* ---- Logits ---- */

static const char *mix(struct job *job, const struct mixture *mixture, const int *terms)
{
    struct onnx *onnx = &job->onnx;
    int logits = mixture->objective->logit_count;
    const char *bias = onnx_floats(onnx, export_bias(&job->export->arena, mixture), DIMS(logits));
    const char *sum = OP(onnx, "Add", job->table.zeros, bias);
    for (int i = 0; i < mixture->term_count; i++) {
        if (mixture_norm(mixture, i) == 0)
            continue;
        size_t count;
        const float *values = export_term_weights(&job->export->arena, mixture, i, &count);
        const char *weights = onnx_floats(onnx, values, DIMS(count / (size_t)logits, logits));
        const char *product = mixture->type == MIXTURE_MATRIX ? "MatMul" : "Mul";
        sum = OP(onnx, "Add", sum, OP(onnx, product, job->values[terms[i]], weights));
    }
    return sum;
}

static const char *undo_transform(struct onnx *onnx, const struct log_transform *transform,
                                  const char *x)
{
    x = onnx_cast(onnx, x, ONNX__ELEMENT__DOUBLE);
    x = OP(onnx, "Mul", x, onnx_double(onnx, transform->scale));
    x = OP(onnx, "Add", x, onnx_double(onnx, transform->center));
    x = OP(onnx, "Min", x, onnx_double(onnx, transform->ceiling));
    x = OP(onnx, "Exp", x);
    x = OP(onnx, "Sub", x, onnx_double(onnx, transform->shift));
    return onnx_cast(onnx, x, ONNX__ELEMENT__FLOAT);
}

static const char *complete_logits(struct job *job, const struct graph_node *node,
                                   const char *logits)
{
    struct onnx *onnx = &job->onnx;
    const struct member *member = node->member;
    int count = member->plan->objective->target_count;
    int each = logits_per_target(member->plan->objective);
    const char **columns = member->transforms ? ARENA_NEW(onnx->arena, const char *, count) : NULL;
    if (columns) {
        for (int i = 0; i < count; i++)
            columns[i] = undo_transform(onnx, &member->transforms[i],
                                        onnx_slice(onnx, logits, i * each, each));
        logits = onnx_concat(onnx, columns, (size_t)count);
    }
    if (member->offset.mixture)
        logits = OP(onnx, "Add", logits, mix(job, member->offset.mixture, node->offset));
    return logits;
}

static void add_member(struct job *job, const struct graph_node *node, int fold)
{
    const struct member *member = node->member;
    bool needed[MAX_LAYERS];
    graph_needed_layers(node, needed);
    const char *layers[MAX_LAYERS] = {0};
    for (int i = 0; i < member->spec->layer_count; i++) {
        if (!needed[i])
            continue;
        layers[i] = member->spec->layers[i].kind == LAYER_LINK
                        ? job->values[node->links[member->plan->shapes[i].link]]
                        : onnx_layer(&job->onnx, &job->table, member, fold, i, layers);
        if (i == member->spec->layer_count - 1)
            layers[i] = complete_logits(job, node, layers[i]);
        if (node->values[i] >= 0)
            job->values[node->values[i]] =
                onnx_flat(&job->onnx, &member->plan->shapes[i], layers[i]);
    }
}

/* NULL without a backbone. */
static const char *backbone_features(struct onnx *onnx, const struct encoder *encoder)
{
    if (!encoder->backbone)
        return NULL;
    const struct member *member = backbone_member(encoder->backbone);
    const struct onnx_table table = {backbone_context(encoder->backbone)->encoder,
                                     .pixels = encoder_image_input(encoder)->name};
    const char *layers[MAX_LAYERS] = {0};
    int last = spec_last_layer(member->spec);
    for (int i = 0; i <= last; i++)
        layers[i] = onnx_layer(onnx, &table, member, 0, i, layers);
    return onnx_flat(onnx, &member->plan->shapes[last], layers[last]);
}

static const char *mean_logits(struct job *job)
{
    struct onnx *onnx = &job->onnx;
    const struct model *model = job->export->model;
    const struct graph *graph = &job->export->graph;
    const struct ensemble *ensemble = &model->ensemble;
    const char **sums = ARENA_NEW(onnx->arena, const char *, ensemble->count);
    for (int fold = 0; sums && fold < model->context.fold_count; fold++) {
        for (int i = 0; i < graph->node_count; i++)
            if (fold < graph->nodes[i].member->fold_count)
                add_member(job, &graph->nodes[i], fold);
        for (int i = 0; i < ensemble->count; i++) {
            const char *value = job->values[graph->terms[i]];
            if (fold < ensemble->members[i]->fold_count)
                sums[i] = fold > 0 ? OP(onnx, "Add", sums[i], value) : value;
        }
    }
    for (int i = 0; sums && i < ensemble->count; i++)
        job->values[graph->terms[i]] =
            OP(onnx, "Div", sums[i], onnx_float(onnx, (float)ensemble->members[i]->fold_count));
    return mix(job, ensemble->mixture, graph->terms);
}

/* ---- Predictions ---- */

static bool is_input(const struct encoder *encoder, const char *name)
{
    for (int i = 0; i < encoder->given_count; i++)
        if (strcmp(encoder->inputs[i].name, name) == 0)
            return true;
    return false;
}

/* ONNX gives all values one space of names, so an output steps aside for an input. */
static const char *name_output(struct job *job, const struct target *target, const char *what)
{
    const struct encoder *encoder = job->table.encoder;
    const char *name = output_name(encoder, target, what, job->onnx.arena);
    while (name && is_input(encoder, name))
        name = arena_printf(job->onnx.arena, "%s_", name);
    json_add_text(json_get(job->export->report, "outputs"), NULL, name);
    return name ? name : "";
}

static void add_property(struct job *job, const char *key, const char *value)
{
    struct arena *arena = job->onnx.arena;
    Onnx__Property property = ONNX__PROPERTY__INIT;
    property.key = (char *)key;
    property.value = arena_text(arena, value);
    job->properties[job->property_count++] = arena_copy(arena, &property, 1, sizeof property);
}

/* Says which label each column of the probabilities stands for. */
static void record_labels(struct job *job, const struct target *target, const char *output)
{
    struct arena *arena = job->onnx.arena;
    cJSON *labels = cJSON_CreateArray();
    for (int i = 0; i < target->label_count; i++)
        json_add_text(labels, NULL, target->labels[i]);
    char *text;
    if (json_finish(labels, &text, NULL) != ADANET_OK) {
        arena->failed = true;
        return;
    }
    add_property(job, arena_printf(arena, "%s.labels", output), text);
    free(text);
}

static const char *column_of(struct onnx *onnx, const char *matrix, int column)
{
    return onnx_gather(onnx, matrix, onnx_integer(onnx, column), 1);
}

static const char *as_doubles(struct onnx *onnx, const char *column)
{
    return onnx_cast(onnx, column_of(onnx, column, 0), ONNX__ELEMENT__DOUBLE);
}

/* Odd-even transposition: in each round, every column meets its left or its right neighbour. */
static const char *sort_levels(struct onnx *onnx, const char *x, int count)
{
    for (int round = 0; round < count && count > 1; round++) {
        int partners[MAX_VALUES], kept[MAX_VALUES];
        for (int k = 0; k < count; k++) {
            bool is_left = k % 2 == round % 2;
            partners[k] = is_left ? MIN(k + 1, count - 1) : MAX(k - 1, 0);
            kept[k] = is_left ? k : count + k;
        }
        const char *other = onnx_pick(onnx, x, partners, count);
        const char *least = OP(onnx, "Min", x, other), *most = OP(onnx, "Max", x, other);
        x = onnx_pick(onnx, onnx_concat(onnx, (const char *[]){least, most}, 2), kept, count);
    }
    return x;
}

static void predict_values(struct job *job, const struct target *target, const struct head *head,
                           const char *encoded)
{
    struct onnx *onnx = &job->onnx;
    const char *value = onnx_cast(onnx, encoded, ONNX__ELEMENT__DOUBLE);
    value = OP(onnx, "Mul", value, onnx_double(onnx, target->scale));
    value = OP(onnx, "Add", value, onnx_double(onnx, target->center));
    if (job->table.scale)
        value = OP(onnx, "Mul", value, job->table.scale);
    if (job->table.offset)
        value = OP(onnx, "Add", value, job->table.offset);
    if (target->never_negative)
        value = OP(onnx, "Max", value, onnx_double(onnx, 0));
    for (int i = 0; i < head_value_count(head); i++) {
        const char *name = name_output(
            job, target, i == 0 ? "prediction" : output_quantile_name(head, i, onnx->arena));
        onnx_output(onnx, name, column_of(onnx, value, head_value_rank(head, i)),
                    ONNX__ELEMENT__DOUBLE, 0);
    }
}

static const char *shifts_of(struct onnx *onnx, const double *thresholds, int count)
{
    float *shifts = ARENA_NEW(onnx->arena, float, count);
    for (int i = 0; shifts && i < count; i++)
        shifts[i] = threshold_shift(thresholds[i]);
    return onnx_floats(onnx, shifts, DIMS(count));
}

static void output_labels(struct job *job, const struct target *target, const char *index,
                          const char *logits)
{
    struct onnx *onnx = &job->onnx;
    const char *labels = onnx_strings(onnx, target->labels, target->label_count);
    onnx_output(onnx, name_output(job, target, "prediction"), onnx_gather(onnx, labels, index, 0),
                ONNX__ELEMENT__STRING, 0);
    const char *name = name_output(job, target, "probabilities");
    onnx_output(onnx, name, OP(onnx, "Softmax", logits), ONNX__ELEMENT__FLOAT, target->label_count);
    record_labels(job, target, name);
}

/* In these two, `first` is the place of the target's own logits among the model's. */
static void predict_sigmoid(struct job *job, const struct target *target, int first,
                            const char *logit)
{
    struct onnx *onnx = &job->onnx;
    double threshold = threshold_at(job->export->model->thresholds, first);
    const char *limit = onnx_double(onnx, log(threshold) - log1p(-threshold));
    const char *positive = OP(onnx, "Greater", as_doubles(onnx, logit), limit);
    const char *index = onnx_cast(onnx, positive, ONNX__ELEMENT__INT64);
    output_labels(job, target, index,
                  onnx_concat(onnx, (const char *[]){job->table.zeros, logit}, 2));
}

static void predict_softmax(struct job *job, const struct target *target, int first,
                            const char *logits)
{
    struct onnx *onnx = &job->onnx;
    const double *thresholds = job->export->model->thresholds;
    const char *shifted = logits;
    if (thresholds_differ(thresholds, first, target->label_count))
        shifted = OP(onnx, "Add", logits, shifts_of(onnx, thresholds + first, target->label_count));
    output_labels(job, target, onnx_argmax(onnx, shifted), logits);
}

static void predict(struct job *job, const char *logits)
{
    const struct encoder *encoder = job->table.encoder;
    json_add_list(job->export->report, "outputs");
    for (int t = 0; t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        struct head head = objective_head_of(job->export->model->context.objective, t);
        const char *own = onnx_slice(&job->onnx, logits, head.first_logit, head.logit_count);
        switch (head_rules(&head)->response) {
        case RESPONSE_IDENTITY:
            predict_values(job, target, &head, sort_levels(&job->onnx, own, head.logit_count));
            break;
        case RESPONSE_EXP:
            own = onnx_clip(&job->onnx, own, -LARGEST_LOG_MEAN, LARGEST_LOG_MEAN);
            predict_values(job, target, &head, OP(&job->onnx, "Exp", own));
            break;
        case RESPONSE_SIGMOID:
            predict_sigmoid(job, target, head.first_logit, own);
            break;
        case RESPONSE_SOFTMAX:
            predict_softmax(job, target, head.first_logit, own);
            break;
        }
    }
}

/* ---- The file ---- */

/* More slashes than any column's name starts with. */
static char *private_prefix(const struct encoder *encoder, struct arena *arena)
{
    size_t length = 1;
    for (int i = 0; i < encoder->given_count; i++)
        length = MAX(length, 1 + strspn(encoder->inputs[i].name, "/"));
    char *prefix = ARENA_NEW(arena, char, length + 1);
    return prefix ? memset(prefix, '/', length) : NULL;
}

static char *documentation(struct export *export)
{
    struct arena *arena = &export->arena;
    char *text = arena_text(arena, "An adanet ensemble. Left to the caller:");
    const cJSON *item;
    cJSON_ArrayForEach (item, json_get(export->report, "left_to_caller"))
        text = text ? arena_printf(arena, "%s\n- %s", text, item->valuestring) : NULL;
    cJSON_ArrayForEach (item, json_get(export->report, "inputs"))
        if (text && json_get(item, "unit"))
            text = arena_printf(arena, "%s\n  - '%s' is in %s", text, json_text(item, "name", ""),
                                json_text(item, "unit", ""));
    return text;
}

struct sink {
    ProtobufCBuffer base;
    struct buffer *out;
};

static void append_bytes(ProtobufCBuffer *sink, size_t size, const uint8_t *bytes)
{
    buffer_add(((struct sink *)sink)->out, bytes, size);
}

static adanet_status pack(struct job *job, struct buffer *out, adanet_error *err)
{
    Onnx__OperatorSet sets[] = {ONNX__OPERATOR_SET__INIT, ONNX__OPERATOR_SET__INIT};
    Onnx__OperatorSet *imports[] = {&sets[0], &sets[1]};
    sets[0].domain = "";
    sets[0].version = OPERATOR_SET;
    sets[1].domain = ONNX_ML_DOMAIN;
    sets[1].version = ML_OPERATOR_SET;

    Onnx__Model model = ONNX__MODEL__INIT;
    model.ir_version = IR_VERSION;
    model.producer_name = "adanet";
    model.producer_version = ADANET_VERSION;
    model.doc_string = documentation(job->export);
    model.graph = &job->onnx.graph;
    model.graph->name = "ensemble";
    model.n_opset_import = COUNT_OF(sets);
    model.opset_import = imports;
    model.n_metadata_props = job->property_count;
    model.metadata_props = job->properties;
    if (job->export->arena.failed)
        return fail_memory(err);
    if (onnx__model__get_packed_size(&model) > INT_MAX)
        return fail(err, ADANET_ERR_DATA, "the model exceeds the 2 GB that an ONNX file can hold");
    struct sink sink = {{append_bytes}, out};
    onnx__model__pack_to_buffer(&model, &sink.base);
    return ADANET_OK;
}

adanet_status export_onnx(struct export *export, const cJSON *options, const char *path,
                          adanet_error *err)
{
    if (options->child)
        return fail(err, ADANET_ERR_USAGE, "the onnx format takes no '%s'", options->child->string);
    struct arena *arena = &export->arena;
    const struct encoder *encoder = export->model->context.encoder;
    struct job job = {
        .export = export,
        .onnx = {.arena = arena, .graph = ONNX__GRAPH__INIT},
        .values = ARENA_NEW(arena, const char *, export->graph.value_count),
        .properties = ARENA_NEW(arena, Onnx__Property *, 1 + encoder->target_count),
    };
    job.onnx.prefix = private_prefix(encoder, arena);
    if (arena->failed)
        return fail_memory(err);

    if (export->model->checksum)
        add_property(&job, "checksum", export->model->checksum);
    job.table = onnx_encode(&job.onnx, export, backbone_features(&job.onnx, encoder));
    predict(&job, mean_logits(&job));
    export->files[export->file_count++].path = path;
    adanet_status status = pack(&job, &export->files[0].contents, err);
    onnx_free(&job.onnx);
    return status;
}
