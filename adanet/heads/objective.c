#include "adanet/heads/objective.h"

#include "adanet/heads/tile.h"

struct head objective_head_of(const struct objective *objective, int target)
{
    int low = 0, high = objective->head_count - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (objective->heads[middle].first_target <= target)
            low = middle;
        else
            high = middle - 1;
    }
    return head_of_target(&objective->heads[low], target - objective->heads[low].first_target);
}

bool objective_has_labels(const struct objective *objective)
{
    for (int h = 0; h < objective->head_count; h++)
        if (head_has_labels(&objective->heads[h]))
            return true;
    return false;
}

adanet_status objective_set_costs(struct objective *objective, struct number_list costs,
                                  adanet_error *err)
{
    if (costs.count == 0)
        return ADANET_OK;
    if (costs.count != 2 || !(costs.items[0] > 0 && costs.items[1] > 0))
        return fail(err, ADANET_ERR_USAGE,
                    "cost takes two numbers above 0, for a false positive and a false negative, "
                    "such as 1,5");
    memcpy(objective->costs, costs.items, sizeof objective->costs);
    for (int h = 0; h < objective->head_count; h++)
        if (head_rules(&objective->heads[h])->response == RESPONSE_SIGMOID)
            return ADANET_OK;
    return fail(err, ADANET_ERR_USAGE, "cost needs a target of two labels, and '%s' has %s",
                objective->heads->name, head_has_labels(objective->heads) ? "more" : "numbers");
}

void objective_free(struct objective *objective)
{
    if (objective)
        arena_free(&objective->arena);
}

static void tile_weigh(struct head_tile *tile, const float *row_weights, double scale)
{
    const struct head *head = tile->head;
    scale *= head->weight / head_term_count(head);
    for (int r = 0; r < tile->rows; r++)
        tile->weight[r] = row_weights ? scale * row_weights[r] : scale;
    for (int r = 0; head->class_weights && r < tile->rows; r++)
        tile->weight[r] *= head_class_weight(head, tile->targets[r * tile->target_stride]);
}

double objective_part(const struct objective *objective, const float *logits,
                      const struct labels *labels, double scale, struct derivatives out)
{
    struct head_tile tile = {
        .logit_stride = objective->logit_count,
        .target_stride = objective->target_count,
    };
    for (size_t first = 0; first < labels->count; first += TILE_ROWS) {
        tile.rows = (int)MIN(labels->count - first, TILE_ROWS);
        struct labels part = labels_slice(objective, labels, first, tile.rows);
        for (int h = 0; h < objective->head_count; h++) {
            tile.head = &objective->heads[h];
            size_t at = first * tile.logit_stride + tile.head->first_logit;
            tile.logits = logits + at;
            tile.targets = part.targets + tile.head->first_target;
            tile.out.gradient = out.gradient ? out.gradient + at : NULL;
            tile.out.curvature = out.curvature ? out.curvature + at : NULL;
            tile_weigh(&tile, part.weights, scale);
            head_rules(tile.head)->add_losses(&tile);
        }
    }
    double total = 0;
    for (size_t r = 0; r < MIN(labels->count, TILE_ROWS); r++)
        total += tile.loss[r];
    return total;
}

double objective_scale(const struct objective *objective, size_t rows)
{
    return objective->reduction == REDUCTION_MEAN && rows > 0 ? 1 / (double)rows : 1;
}

double objective_loss(const struct objective *objective, const float *logits,
                      const struct labels *labels, float *gradient)
{
    return objective_part(objective, logits, labels, objective_scale(objective, labels->count),
                          (struct derivatives){.gradient = gradient});
}

struct labels labels_slice(const struct objective *objective, const struct labels *labels,
                           size_t first, size_t count)
{
    return (struct labels){
        .count = count,
        .targets = labels->targets + first * objective->target_count,
        .weights = labels->weights ? labels->weights + first : NULL,
        .frames = labels->frames ? labels->frames + first : NULL,
    };
}

void objective_take_diagonal(const struct objective *objective, size_t rows, float *curvature)
{
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        const struct head_rules *rules = head_rules(head);
        for (size_t r = 0; rules->take_diagonal && r < rows; r++)
            rules->take_diagonal(head, curvature + r * objective->logit_count + head->first_logit);
    }
}

void objective_constant(const struct objective *objective, const struct labels *labels,
                        float *logits)
{
    for (int h = 0; h < objective->head_count; h++) {
        for (int t = 0; t < objective->heads[h].target_count; t++) {
            struct head head = head_of_target(&objective->heads[h], t);
            struct target_column column = {labels, labels->targets + head.first_target,
                                           objective->target_count};
            head_rules(&head)->constant(&head, &column, logits + head.first_logit);
        }
    }
}

static void scale_about(const float *center, float scale, size_t width, size_t rows, float *logits)
{
    for (size_t row = 0; row < rows; row++, logits += width)
        for (size_t k = 0; k < width; k++)
            logits[k] = scale * logits[k] + (center ? (1 - scale) * center[k] : 0);
}

double objective_temper(const struct objective *objective, const struct labels *labels,
                        const float *center, float *logits)
{
    enum { MOST_STEPS = 16 };
    const float step = 0.85f;
    size_t width = (size_t)objective->logit_count;
    double loss = objective_loss(objective, logits, labels, NULL);
    for (int i = 0; i < MOST_STEPS; i++) {
        scale_about(center, step, width, labels->count, logits);
        double scaled = objective_loss(objective, logits, labels, NULL);
        if (!(scaled < loss)) {
            scale_about(center, 1 / step, width, labels->count, logits);
            break;
        }
        loss = scaled;
    }
    return loss;
}
