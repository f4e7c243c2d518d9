#include "subnetworks/plan/training.h"

#include <math.h>

#include "subnetworks/layers/rules.h"
#include "subnetworks/plan/monotone.h"

/* ---- Losses ---- */

static struct operand add_class_weights(struct compiler *compiler, const struct head *head)
{
    if (!head->class_weights)
        return (struct operand){0};
    int labels = head_label_count(head);
    struct operand operand = add_constants(compiler, NULL, 0);
    operand.stride = (size_t)labels;
    for (int i = 0; i < labels; i++)
        add_constants(compiler, &(float){(float)head->class_weights[i]}, 1);
    for (int i = 0; i < labels; i++)
        add_constants(compiler, &(float){(float)log(head->class_weights[i])}, 1);
    return operand;
}

static struct operand add_levels(struct compiler *compiler, const struct head *head)
{
    float levels[MAX_QUANTILES + 1];
    int count = head->quantiles.count;
    for (int k = 0; k < count; k++)
        levels[k] = (float)head_level(head, k);
    return count > 0 ? add_constants(compiler, levels, (size_t)count) : (struct operand){0};
}

static void emit_head(struct compiler *compiler, const struct node *logits, const struct head *head)
{
    const struct objective *objective = compiler->plan->objective;
    struct operand like_logits = {SPACE_OFFSET, .offset = (size_t)head->first_logit,
                                  .stride = (size_t)objective->logit_count};
    struct op op = {
        OP_LOSS,
        head->logit_count,
        .loss.logits = from_column(logits->value, head->first_logit),
        .loss.offset = like_logits,
        .loss.truth = {SPACE_TARGETS, .offset = (size_t)head->first_target,
                       .stride = (size_t)objective->target_count},
        .loss.weights = {.space = SPACE_WEIGHTS},
        .loss.class_weights = add_class_weights(compiler, head),
        .loss.gradient = from_column(logits->gradient, head->first_logit),
        .loss.scale = (float)(head->weight / head_term_count(head)),
        .loss.mean = objective->reduction == REDUCTION_MEAN,
        .loss.kind = head_loss(head),
        .loss.huber_delta = (float)head->huber_delta,
        .loss.power = (float)head_power(head),
        .loss.level_count = head->quantiles.count,
    };
    op.loss.levels = add_levels(compiler, head);
    emit(compiler, op);

    op.loss.distill = true;
    op.loss.truth = like_logits;
    op.loss.truth.space = SPACE_TEACHER;
    op.loss.scale *= (float)compiler->plan->spec->recipe.distillation_weight;
    if (op.loss.scale != 0)
        emit(compiler, op);
}

void emit_losses(struct compiler *compiler, struct node *logits)
{
    const struct objective *objective = compiler->plan->objective;
    logits->gradient = add_scratch(compiler, logits->shape->width);
    for (int h = 0; h < objective->head_count; h++)
        emit_head(compiler, logits, &objective->heads[h]);
}

/* ---- Updates ---- */

static size_t add_state(struct plan *plan, bool needed)
{
    if (!needed)
        return 0;
    plan->code.state_size += plan->parameter_span;
    return plan->code.state_size - plan->parameter_span;
}

static struct operand in_state(size_t start, size_t offset)
{
    return start ? (struct operand){SPACE_STATE, .offset = start + offset} : (struct operand){0};
}

static void emit_update(struct compiler *compiler, const struct tensor *tensor, struct operand clip)
{
    const struct plan *plan = compiler->plan;
    const struct optimizer *optimizer = &plan->spec->recipe.optimizer;
    const struct node *node = &compiler->nodes[tensor->layer];
    const struct layer *layer = node->layer;
    bool decays = tensor->flags & TENSOR_DECAYED;
    struct op op = {
        OP_UPDATE,
        (int)tensor->columns,
        .update.weights = {SPACE_PARAMETERS, .offset = tensor->offset},
        .update.gradients = {SPACE_GRADIENTS, .offset = tensor->offset},
        .update.momenta = in_state(plan->code.momenta_offset, tensor->offset),
        .update.squares = in_state(plan->code.squares_offset, tensor->offset),
        .update.clip = clip,
        .update.count = tensor->rows * tensor->columns,
        .update.optimizer = optimizer->name,
        .update.rate_multiplier = (float)layer->rate_multiplier,
        .update.weight_decay =
            decays ? (float)(optimizer->weight_decay * layer->decay_multiplier) : 0,
        .update.l1 = tensor->flags & TENSOR_L1 ? (float)layer->l1 : 0,
        .update.epsilon = (float)optimizer->epsilon,
        .update.beta1 =
            optimizer->name == OPTIMIZER_MOMENTUM ? optimizer->momentum : optimizer->beta1,
        .update.beta2 = optimizer->beta2,
    };
    if (rules_of(layer)->adjust_update)
        rules_of(layer)->adjust_update(node, &op);
    compiler->layer = tensor->layer;
    if (op.update.count > 0)
        emit_signed_update(compiler, tensor, op);
}

void emit_updates(struct compiler *compiler)
{
    struct plan *plan = compiler->plan;
    struct plan_code *code = &plan->code;
    const struct recipe *recipe = &plan->spec->recipe;
    enum optimizer_kind kind = recipe->optimizer.name;
    code->state_size = plan->parameter_span;
    code->average_offset = add_state(plan, recipe->weight_averaging > 0);
    code->momenta_offset = add_state(plan, kind != OPTIMIZER_SGD && kind != OPTIMIZER_ADAGRAD);
    code->squares_offset = add_state(plan, kind != OPTIMIZER_SGD && kind != OPTIMIZER_MOMENTUM);

    struct operand clip = {0};
    if (recipe->optimizer.clip_norm > 0) {
        clip = add_scratch(compiler, 1);
        emit(compiler, (struct op){OP_CLIP, 1,
                                   .clip = {{.space = SPACE_GRADIENTS},
                                            clip,
                                            plan->parameter_span,
                                            (float)recipe->optimizer.clip_norm}});
    }
    for (int t = 0; t < plan->tensor_count; t++)
        if (plan->tensors[t].flags & TENSOR_TRAINED)
            emit_update(compiler, &plan->tensors[t], clip);
    for (compiler->layer = 0; compiler->layer < plan->spec->layer_count; compiler->layer++) {
        struct node *node = &compiler->nodes[compiler->layer];
        if (node->shape->width > 0 && rules_of(node->layer)->update)
            rules_of(node->layer)->update(compiler, node);
    }
    compiler->layer = plan->spec->layer_count - 1;
    if (code->average_offset)
        emit(compiler, (struct op){OP_AVERAGE, 1,
                                   .average = {.weights = {.space = SPACE_PARAMETERS},
                                               .average = in_state(code->average_offset, 0),
                                               .count = plan->parameter_span}});
}
