#include "adanet/heads/metrics/ranking.h"

#include <stdlib.h>

#include "adanet/heads/vectorized.h"

/* One byte of a key that falls as the logit rises. */
static unsigned key_byte(float logit, int byte)
{
    int32_t bits = bits_of_float(logit);
    return (uint32_t)(bits < 0 ? bits : bits ^ INT32_MAX) >> (8 * byte) & 0xff;
}

/* A radix sort. Its passes are even in number, so the result is back in `items`. */
static void sort(struct ranked *items, struct ranked *spare, size_t count)
{
    for (int byte = 0; byte < 4; byte++) {
        size_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[key_byte(items[i].logit, byte) + 1]++;
        for (int digit = 0; digit < 256; digit++)
            starts[digit + 1] += starts[digit];
        for (size_t i = 0; i < count; i++)
            spare[starts[key_byte(items[i].logit, byte)]++] = items[i];
        struct ranked *sorted = spare;
        spare = items;
        items = sorted;
    }
}

adanet_status ranking_init(struct ranking *ranking, const struct predictions *predictions,
                           const struct head *head, adanet_error *err)
{
    const struct objective *objective = predictions->objective;
    const struct labels *labels = &predictions->labels;
    size_t room = labels->count * head->target_count;
    *ranking = (struct ranking){.items = NEW(struct ranked, 2 * room)};
    if (!ranking->items)
        return fail_memory(err);

    for (size_t r = 0; r < labels->count; r++) {
        const float *logits = predictions->logits + r * objective->logit_count + head->first_logit;
        const float *targets = labels->targets + r * objective->target_count + head->first_target;
        float weight = (float)labels_weight(labels, r);
        for (int t = 0; t < head->target_count && weight > 0; t++) {
            if (!head_can_learn(head, targets[t]))
                continue;
            bool positive = targets[t] != 0;
            ranking->items[ranking->count++] = (struct ranked){logits[t], weight, positive};
            *(positive ? &ranking->positives : &ranking->negatives) += weight;
        }
    }
    sort(ranking->items, ranking->items + room, ranking->count);
    return ADANET_OK;
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->items);
    *ranking = (struct ranking){0};
}

/* A place between two different logits, and the weight above it. Start from zeros. */
struct cut {
    size_t position;
    double positives, negatives;
};

/* Moves past one run of equal logits; false at the end. */
static bool cut_lower(struct cut *cut, const struct ranking *ranking)
{
    if (cut->position == ranking->count)
        return false;
    float logit = ranking->items[cut->position].logit;
    do {
        const struct ranked *item = &ranking->items[cut->position++];
        *(item->positive ? &cut->positives : &cut->negatives) += item->weight;
    } while (cut->position < ranking->count && ranking->items[cut->position].logit == logit);
    return true;
}

double ranking_roc_area(const struct ranking *ranking)
{
    double area = 0;
    for (struct cut above = {0}, cut = {0}; cut_lower(&cut, ranking); above = cut)
        area += (cut.negatives - above.negatives) * (above.positives + cut.positives) / 2;
    double pairs = ranking->positives * ranking->negatives;
    return pairs > 0 ? area / pairs : NAN;
}

double ranking_precision_recall_area(const struct ranking *ranking)
{
    double area = 0;
    for (struct cut above = {0}, cut = {0}; cut_lower(&cut, ranking); above = cut) {
        double found = cut.positives - above.positives;
        if (found == 0)
            continue;
        /* Along the stretch, hits = rate * answers + offset, and precision is hits / answers. */
        double before = above.positives + above.negatives;
        double added = found + (cut.negatives - above.negatives);
        double rate = found / added, offset = above.positives - rate * before;
        area += rate * (found + (before > 0 ? offset * log1p(added / before) : 0));
    }
    return ranking->positives > 0 ? area / ranking->positives : NAN;
}
