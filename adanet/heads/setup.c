#include "adanet/heads/setup.h"

#include <limits.h>
#include <string.h>

#include "adanet/base/text.h"
#include "adanet/heads/levels.h"

/* Wide enough for any use, and narrow enough that float arithmetic on the weights is safe. */
#define LEAST_SETTING 1e-12
#define GREATEST_SETTING 1e12
#define SETTING_RANGE .min = LEAST_SETTING, .max = GREATEST_SETTING
#define POWER_RANGE .min = 1.01, .max = 1.99
#define USUAL_POWER 1.5

static const char *const loss_names[] = {
    [LOSS_SQUARED] = "squared", [LOSS_ABSOLUTE] = "absolute", [LOSS_HUBER] = "huber",
    [LOSS_POISSON] = "poisson", [LOSS_TWEEDIE] = "tweedie",   NULL};
static const char *const reduction_names[] = {"mean", "sum", NULL};

const struct field objective_option_fields[] = {
    {FIELD(struct objective_options, loss, CHOICE), .choices = loss_names},
    {FIELD(struct objective_options, huber_delta, NUMBER), .min = 0, .max = GREATEST_SETTING},
    {FIELD(struct objective_options, tweedie_power, NUMBER), POWER_RANGE},
    {FIELD(struct objective_options, quantiles, NUMBERS), .min = 0, .max = 1},
    {FIELD(struct objective_options, loss_reduction, CHOICE), .choices = reduction_names},
    {FIELD(struct objective_options, cost, NUMBERS), COST_RANGE},
    {FIELD(struct objective_options, class_weights, JSON)},
    {FIELD(struct objective_options, heads, JSON)},
    {0},
};

static const struct field setting_fields[] = {
    {FIELD(struct head, weight, NUMBER), SETTING_RANGE},
    {FIELD(struct head, loss, CHOICE), .choices = loss_names},
    {FIELD(struct head, huber_delta, NUMBER), SETTING_RANGE},
    {0},
};

/* An entry of the config's "heads". */
struct head_entry {
    struct head head;
    const cJSON *class_weights;
};

static const struct field entry_fields[] = {
    {FIELD(struct head_entry, head, INLINE), .fields = setting_fields},
    {FIELD(struct head_entry, class_weights, JSON)},
    {0},
};

static adanet_status objective_allocate(const struct encoder *encoder, struct objective **out,
                                        adanet_error *err)
{
    struct arena arena = {0};
    struct objective *objective = ARENA_NEW(&arena, struct objective, 1);
    struct head *heads = ARENA_NEW(&arena, struct head, encoder->target_count);
    if (!objective || !heads) {
        arena_free(&arena);
        return fail_memory(err);
    }
    *objective = (struct objective){.arena = arena, .heads = heads};
    *out = objective;
    return ADANET_OK;
}

/* Gives a head the next targets and logits. */
static struct head *objective_add(struct objective *objective, const struct encoder *encoder,
                                  struct head head)
{
    const struct target *first = &encoder->targets[objective->target_count];
    head.name = head.target_count == 1 ? arena_text(&objective->arena, first->name)
                                       : arena_printf(&objective->arena, "%s..%s", first->name,
                                                      first[head.target_count - 1].name);
    head.first_target = objective->target_count;
    head.first_logit = objective->logit_count;
    const struct head_rules *rules = head_rules(&head);
    head.logit_count =
        head_term_count(&head) * (rules->logit_count ? rules->logit_count(first) : 1);
    objective->target_count += head.target_count;
    objective->logit_count += head.logit_count;
    objective->heads[objective->head_count] = head;
    return &objective->heads[objective->head_count++];
}

static int find_label(const struct target *target, const char *label)
{
    for (int k = 0; k < target->label_count; k++)
        if (strcmp(target->labels[k], label) == 0)
            return k;
    return -1;
}

static adanet_status fail_unknown(adanet_error *err, const char *where, const char *what,
                                  const struct suggestion *nearest)
{
    return fail_suggesting(err, nearest, "spell it as the data does", "%s: there is no %s '%s'",
                           where, what, nearest->word);
}

/* Class weights that are meant for any of `count` targets. */
static adanet_status check_class_weights(const cJSON *weights, const struct target *targets,
                                         int count, const char *where, adanet_error *err)
{
    if (!weights)
        return ADANET_OK;
    bool has_classes = false;
    for (int t = 0; t < count; t++)
        has_classes |= target_has_labels(&targets[t]);
    if (!has_classes)
        return fail(err, ADANET_ERR_USAGE,
                    "%s: a regression has no classes; weigh its rows with a weight column", where);
    if (cJSON_IsString(weights) && strcmp(weights->valuestring, "balanced") == 0)
        return ADANET_OK;
    if (!cJSON_IsObject(weights))
        return fail(err, ADANET_ERR_USAGE, "%s: expected 'balanced' or {label: weight}", where);

    const cJSON *item;
    cJSON_ArrayForEach (item, weights) {
        struct suggestion nearest = {.word = item->string};
        bool known = false;
        for (int t = 0; t < count; t++) {
            known |= find_label(&targets[t], item->string) >= 0;
            for (int k = 0; k < targets[t].label_count; k++)
                suggestion_offer(&nearest, targets[t].labels[k]);
        }
        if (!known)
            return fail_unknown(err, where, "label", &nearest);
        if (!cJSON_IsNumber(item) || item->valuedouble < LEAST_SETTING ||
            item->valuedouble > GREATEST_SETTING)
            return fail(err, ADANET_ERR_USAGE, "%s.%s: expected a number from 1e-12 to 1e12", where,
                        item->string);
    }
    return ADANET_OK;
}

/* Weights, from zeros, under which the labels that occur weigh alike and the total is unchanged. */
static void balance(const struct rows *training, int target, int label_count, double *weights)
{
    double all = 0;
    int present = 0;
    for (size_t r = 0; r < training->count; r++) {
        float label = training->targets[r * training->target_count + target];
        if (label >= 0)
            weights[(int)label] += training->weights ? training->weights[r] : 1;
    }
    for (int k = 0; k < label_count; k++) {
        all += weights[k];
        present += weights[k] > 0;
    }
    for (int k = 0; k < label_count; k++)
        weights[k] = weights[k] > 0 ? MIN(all / (present * weights[k]), GREATEST_SETTING) : 1;
}

static void weigh_classes(struct arena *arena, struct head *head, const struct target *target,
                          const cJSON *setting, const struct rows *training)
{
    double *weights = ARENA_NEW(arena, double, target->label_count);
    if (!weights)
        return;
    if (cJSON_IsString(setting))
        balance(training, head->first_target, target->label_count, weights);
    else
        for (int k = 0; k < target->label_count; k++)
            weights[k] = json_number(setting, target->labels[k], 1);
    head->class_weights = weights;
}

/* Reads a target's own settings over the common ones in `entry`. */
static adanet_status read_entry(const cJSON *json, const struct target *target, struct arena *arena,
                                struct head_entry *entry, adanet_error *err)
{
    const char *where = arena_printf(arena, "heads.%s", target->name);
    const char *weights_key = arena_printf(arena, "heads.%s.class_weights", target->name);
    if (!where || !weights_key)
        return fail_memory(err);
    bool is_common = head_rules(&entry->head) != head_table[entry->head.kind];
    TRY(fields_read(entry_fields, json, where, arena, entry, err));
    if (json_is_given(json, "loss") && (is_common || loss_is_deviance(entry->head.loss)))
        return fail(
            err, ADANET_ERR_USAGE,
            "%s.loss: quantiles, poisson and tweedie are for all regression targets or none",
            where);
    if (!head_rules(&entry->head)->has_choice_of_loss && json_is_given(json, "loss"))
        return fail(err, ADANET_ERR_USAGE, "%s.loss: only a regression target has a choice of loss",
                    where);
    if (entry->head.loss != LOSS_HUBER && json_is_given(json, "huber_delta"))
        return fail(err, ADANET_ERR_USAGE, "%s.huber_delta: needs \"loss\": \"huber\"", where);
    return json_is_given(json, "class_weights")
               ? check_class_weights(entry->class_weights, target, 1, weights_key, err)
               : ADANET_OK;
}

static bool has_entry(const struct objective_options *options, const struct target *target)
{
    return json_is_given(options->heads, target->name);
}

static adanet_status add_next_head(struct objective *objective, const struct encoder *encoder,
                                   const struct rows *training, enum task_kind task,
                                   const struct objective_options *options, adanet_error *err)
{
    const struct target *target = &encoder->targets[objective->target_count];
    int targets_left = encoder->target_count - objective->target_count;
    bool is_named = head_table[task] && head_table[task]->target_kind == target->kind;
    enum task_kind kind = is_named ? task : target->kind;
    const struct head_rules *rules = head_table[kind];
    struct head_entry entry = {
        .head = {.kind = kind, .target_count = 1, .weight = 1, .huber_delta = 1},
        .class_weights = target_has_labels(target) ? options->class_weights : NULL,
    };
    if (rules->has_choice_of_loss)
        entry.head.loss = options->loss;
    if (rules->has_choice_of_loss && options->huber_delta > 0)
        entry.head.huber_delta = MAX(options->huber_delta, LEAST_SETTING);
    entry.head.tweedie_power = options->tweedie_power > 0 ? options->tweedie_power : USUAL_POWER;
    if (rules->has_choice_of_loss)
        TRY(quantiles_make(options->quantiles, &objective->arena, &entry.head.quantiles, err));

    if (has_entry(options, target)) {
        TRY(read_entry(json_get(options->heads, target->name), target, &objective->arena, &entry,
                       err));
    } else if (rules->takes_several_targets) {
        int count = 1;
        while (count < targets_left && target[count].kind == target->kind &&
               !has_entry(options, &target[count]))
            count++;
        entry.head.target_count = count;
    }
    struct head *head = objective_add(objective, encoder, entry.head);
    if (entry.class_weights)
        weigh_classes(&objective->arena, head, target, entry.class_weights, training);
    return ADANET_OK;
}

static adanet_status check_head_names(const cJSON *heads, const struct encoder *encoder,
                                      adanet_error *err)
{
    if (heads && !cJSON_IsObject(heads))
        return fail(err, ADANET_ERR_USAGE, "heads: expected {target: {settings}}");
    const cJSON *item;
    cJSON_ArrayForEach (item, heads) {
        struct suggestion nearest = {.word = item->string};
        bool known = false;
        for (int t = 0; t < encoder->target_count; t++) {
            known |= strcmp(encoder->targets[t].name, item->string) == 0;
            suggestion_offer(&nearest, encoder->targets[t].name);
        }
        if (!known)
            return fail_unknown(err, "heads", "target", &nearest);
    }
    return ADANET_OK;
}

static adanet_status add_multilabel_head(struct objective *objective, const struct encoder *encoder,
                                         const struct objective_options *options, adanet_error *err)
{
    for (int t = 0; t < encoder->target_count; t++)
        if (encoder->targets[t].kind != TASK_BINARY)
            return fail(err, ADANET_ERR_USAGE,
                        "a multi-label target needs exactly two values, and '%s' has more",
                        encoder->targets[t].name);
    if (options->class_weights || cJSON_GetArraySize(options->heads) > 0)
        return fail(
            err, ADANET_ERR_USAGE,
            "%s: multi-label targets share one head; leave the task out to give each its own",
            options->class_weights ? "class_weights" : "heads");
    struct head head = {.kind = TASK_MULTILABEL, .weight = 1, .huber_delta = 1};
    head.target_count = encoder->target_count;
    objective_add(objective, encoder, head);
    return ADANET_OK;
}

static adanet_status add_heads(struct objective *objective, const struct encoder *encoder,
                               const struct rows *training, enum task_kind task,
                               const struct objective_options *options, adanet_error *err)
{
    TRY(check_head_names(options->heads, encoder, err));
    TRY(check_class_weights(options->class_weights, encoder->targets, encoder->target_count,
                            "class_weights", err));
    if (options->quantiles.count > 0 && options->loss != LOSS_ABSOLUTE)
        return fail(err, ADANET_ERR_USAGE,
                    "quantiles are learnt by the pinball loss, not by '%s'; leave out one of them",
                    loss_names[options->loss]);
    if (options->tweedie_power > 0 && options->loss != LOSS_TWEEDIE)
        return fail(err, ADANET_ERR_USAGE, "tweedie_power: needs \"loss\": \"tweedie\"");
    if (task == TASK_MULTILABEL)
        TRY(add_multilabel_head(objective, encoder, options, err));
    while (objective->target_count < encoder->target_count)
        TRY(add_next_head(objective, encoder, training, task, options, err));

    bool has_choice = false, has_huber = false;
    for (int h = 0; h < objective->head_count; h++) {
        has_choice |= head_rules(&objective->heads[h])->has_choice_of_loss;
        has_huber |= objective->heads[h].loss == LOSS_HUBER;
    }
    if (options->quantiles.count > 0 && !has_choice)
        return fail(err, ADANET_ERR_USAGE, "quantiles are for regression, and no target is one");
    if (options->loss != LOSS_SQUARED && !options->loss_is_implied && !has_choice)
        return fail(err, ADANET_ERR_USAGE, "loss: '%s' is for regression, and no target is one",
                    loss_names[options->loss]);
    if (options->huber_delta > 0 && !has_huber)
        return fail(err, ADANET_ERR_USAGE, "huber_delta: needs \"loss\": \"huber\"");
    return ADANET_OK;
}

adanet_status objective_new(const struct encoder *encoder, const struct rows *training,
                            enum task_kind task, const struct objective_options *options,
                            struct objective **out, adanet_error *err)
{
    OWNED(objective_free) struct objective *objective = NULL;
    *out = NULL;
    if (encoder->target_count == 0)
        return fail(err, ADANET_ERR_USAGE, "there is nothing to predict; name a target column");
    TRY(objective_allocate(encoder, &objective, err));
    objective->reduction = options->loss_reduction;
    TRY(add_heads(objective, encoder, training, task, options, err));
    TRY(objective->arena.failed ? fail_memory(err)
                                : objective_set_costs(objective, options->cost, err));
    *out = TAKE(objective);
    return ADANET_OK;
}

/* A head as a model stores it. Its name and positions follow from the encoder. */
struct stored_head {
    enum task_kind kind;
    int target_count;
    struct head settings;
    struct number_list class_weights, quantiles;
    double tweedie_power;
};

static const struct field stored_fields[] = {
    {FIELD(struct stored_head, kind, CHOICE), .choices = task_kind_names},
    {FIELD(struct stored_head, target_count, INT), .min = 1, .max = INT_MAX},
    {FIELD(struct stored_head, settings, INLINE), .fields = setting_fields},
    {FIELD(struct stored_head, class_weights, NUMBERS), SETTING_RANGE},
    {FIELD(struct stored_head, quantiles, NUMBERS), .min = 0, .max = 1},
    {FIELD(struct stored_head, tweedie_power, NUMBER), POWER_RANGE},
    {0},
};

/* A stored objective has those options that are not the heads' own. */
static const struct field stored_objective_fields[] = {
    {FIELD(struct objective_options, loss_reduction, CHOICE), .choices = reduction_names},
    {FIELD(struct objective_options, cost, NUMBERS), COST_RANGE},
    {FIELD(struct objective_options, heads, JSON)},
    {0},
};

cJSON *objective_to_json(const struct objective *objective)
{
    cJSON *json = cJSON_CreateObject();
    json_add_text(json, "loss_reduction", reduction_names[objective->reduction]);
    if (objective_has_costs(objective))
        json_add_numbers(json, "cost", objective->costs, COUNT_OF(objective->costs));
    cJSON *heads = json_add_list(json, "heads");
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        struct stored_head stored = {head->kind, head->target_count, *head,
                                     .tweedie_power =
                                         head->loss == LOSS_TWEEDIE ? head->tweedie_power : NAN};
        double levels[MAX_QUANTILES];
        stored.quantiles = quantiles_asked(head, levels);
        if (head->class_weights)
            stored.class_weights =
                (struct number_list){(double *)head->class_weights, head_label_count(head)};
        fields_write(stored_fields, &stored, json_add_object(heads, NULL));
    }
    return json;
}

static bool fits_targets(const struct stored_head *stored, const struct target *targets,
                         int targets_left)
{
    const struct head_rules *rules = head_table[stored->kind];
    if (!rules)
        return false;
    bool is_single = !rules->takes_several_targets;
    if (stored->target_count < 1 ||
        stored->target_count > MIN(targets_left, is_single ? 1 : INT_MAX))
        return false;
    for (int t = 0; t < stored->target_count; t++)
        if (targets[t].kind != rules->target_kind)
            return false;
    if (stored->quantiles.count > 0 &&
        (stored->kind != TASK_REGRESSION || stored->settings.loss != LOSS_ABSOLUTE))
        return false;
    int weight_count = stored->class_weights.count;
    return weight_count == 0 || (is_single && weight_count == targets->label_count);
}

static adanet_status read_heads(struct objective *objective, const cJSON *json,
                                const struct encoder *encoder, adanet_error *err)
{
    struct objective_options options = {0};
    TRY(fields_read(stored_objective_fields, json, "objective", &objective->arena, &options, err));
    objective->reduction = options.loss_reduction;

    const cJSON *item;
    cJSON_ArrayForEach (item, options.heads) {
        struct stored_head stored = {.settings = {.weight = 1, .huber_delta = 1},
                                     .tweedie_power = USUAL_POWER};
        TRY(fields_read(stored_fields, item, "objective.heads", &objective->arena, &stored, err));
        if (!fits_targets(&stored, encoder->targets + objective->target_count,
                          encoder->target_count - objective->target_count))
            return fail(err, ADANET_ERR_DATA, "objective: head %d does not fit the targets",
                        objective->head_count);
        stored.settings.kind = stored.kind;
        stored.settings.target_count = stored.target_count;
        stored.settings.tweedie_power = stored.tweedie_power;
        TRY(quantiles_make(stored.quantiles, &objective->arena, &stored.settings.quantiles, err));
        if (stored.class_weights.count > 0)
            stored.settings.class_weights = stored.class_weights.items;
        objective_add(objective, encoder, stored.settings);
    }
    if (objective->head_count == 0 || objective->target_count < encoder->target_count)
        return fail(err, ADANET_ERR_DATA, "objective: a target has no head");
    return objective->arena.failed ? fail_memory(err)
                                   : objective_set_costs(objective, options.cost, err);
}

adanet_status objective_from_json(const cJSON *json, const struct encoder *encoder,
                                  struct objective **out, adanet_error *err)
{
    OWNED(objective_free) struct objective *objective = NULL;
    *out = NULL;
    TRY(objective_allocate(encoder, &objective, err));
    adanet_status status = read_heads(objective, json, encoder, err);
    TRY(status == ADANET_ERR_USAGE ? ADANET_ERR_DATA : status);
    *out = TAKE(objective);
    return ADANET_OK;
}
