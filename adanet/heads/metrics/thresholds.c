#include "adanet/heads/metrics/thresholds.h"

#include "adanet/heads/metrics/ranking.h"
#include "adanet/heads/metrics/scoring.h"

/* Scores nearer than this differ by rounding alone. */
#define SAME_SCORE 1e-12
#define LEAST_SHARE 1e-12

/* ---- Choosing among the rules of a family with one setting ---- */

/* A rule is scored twice: as the probabilities expect, and against the labels. */
enum { EXPECTED, OBSERVED, VIEWS };

struct rule {
    double setting;
    double scores[VIEWS];
};

struct choice {
    const struct predictions *predictions;
    struct head head; /* of one target */
    decision_score *score;
    struct arena *arena;
    double usual; /* the setting that names the likeliest label; of equals, the nearest wins */
    struct rule best[VIEWS];
};

static void begin(struct choice *choice, double usual)
{
    choice->usual = usual;
    for (int view = 0; view < VIEWS; view++)
        choice->best[view] = (struct rule){usual, {-INFINITY, -INFINITY}};
}

static void offer(struct choice *choice, struct rule rule)
{
    for (int view = 0; view < VIEWS; view++) {
        struct rule *best = &choice->best[view];
        double gain = rule.scores[view] - best->scores[view];
        bool is_nearer = fabs(rule.setting - choice->usual) < fabs(best->setting - choice->usual);
        if (gain > SAME_SCORE || (gain >= -SAME_SCORE && is_nearer))
            *best = rule;
    }
}

/* The gain that the best of all rules seldom reaches by luck alone. For two labels and balanced
 * accuracy, this is the Kolmogorov-Smirnov bound at about 3%. Weighted rows count by their
 * effective number. */
static double chance_gain(const struct choice *choice)
{
    const struct predictions *predictions = choice->predictions;
    int label_count = head_label_count(&choice->head), present = 0;
    double *sums = ARENA_NEW(choice->arena, double, label_count);
    double *squares = ARENA_NEW(choice->arena, double, label_count);
    if (!sums || !squares)
        return INFINITY;
    for (size_t r = 0; r < predictions->labels.count; r++) {
        float label = predictions_target(predictions, r, choice->head.first_target);
        double weight = labels_weight(&predictions->labels, r);
        if (head_can_learn(&choice->head, label)) {
            sums[(int)label] += weight;
            squares[(int)label] += weight * weight;
        }
    }
    double variance = 0;
    for (int k = 0; k < label_count; k++) {
        present += sums[k] > 0;
        variance += sums[k] > 0 ? squares[k] / (sums[k] * sums[k]) : 0;
    }
    return present > 1 ? 1.3 * sqrt(variance) / present : INFINITY;
}

static double chosen_setting(const struct choice *choice)
{
    const struct rule *best = choice->best;
    double gain = best[OBSERVED].scores[OBSERVED] - best[EXPECTED].scores[OBSERVED];
    return best[gain > chance_gain(choice) ? OBSERVED : EXPECTED].setting;
}

/* ---- Two labels: the setting is the threshold ---- */

/* The weight of some rows, and how much of it is positive. */
struct mass {
    double all, positive[VIEWS];
};

static double probability_of(const struct ranked *item)
{
    double pair[2];
    head_probabilities(&(struct head){.kind = TASK_BINARY, .logit_count = 1}, &item->logit, pair);
    return pair[1];
}

static void mass_add(struct mass *mass, const struct ranked *item, double probability)
{
    mass->all += item->weight;
    mass->positive[EXPECTED] += item->weight * probability;
    mass->positive[OBSERVED] += item->positive ? item->weight : 0;
}

/* Offers a cut between two probabilities, above which lies `taken` of the `whole`. */
static void offer_cut(struct choice *choice, double above, double below, const struct mass *taken,
                      const struct mass *whole)
{
    struct rule rule = {.setting = below <= 0.5 && 0.5 < above ? 0.5 : (below + above) / 2};
    if (!(rule.setting < above))
        return;
    for (int view = 0; view < VIEWS; view++) {
        double hits = taken->positive[view], alarms = taken->all - hits;
        double misses = whole->positive[view] - hits;
        const struct confusion classes[] = {{whole->all - taken->all - misses, alarms, misses},
                                            {hits, misses, alarms}};
        rule.scores[view] = choice->score(classes, 2);
    }
    offer(choice, rule);
}

static adanet_status choose_for_two(struct choice *choice, double *threshold, adanet_error *err)
{
    struct ranking ranking;
    TRY(ranking_init(&ranking, choice->predictions, &choice->head, err));
    struct mass whole = {0}, taken = {0};
    for (size_t i = 0; i < ranking.count; i++)
        mass_add(&whole, &ranking.items[i], probability_of(&ranking.items[i]));

    begin(choice, 0.5);
    double above = 1;
    for (size_t i = 0; i < ranking.count; i++) {
        double below = probability_of(&ranking.items[i]);
        offer_cut(choice, above, below, &taken, &whole);
        mass_add(&taken, &ranking.items[i], below);
        above = below;
    }
    offer_cut(choice, above, 0, &taken, &whole);
    ranking_free(&ranking);
    *threshold = chosen_setting(choice);
    return ADANET_OK;
}

/* ---- More labels: thresholds are the labels' shares, to the power of the setting ----
 *
 * In theory 0 is best for accuracy and 1 for balanced accuracy, and F1 lies between. A free
 * threshold for each label would mostly fit the noise of the rare ones. */

enum { POWERS = 13 };

static double power_at(int index)
{
    return (index - 2) / 8.0;
}

struct powers {
    double *probabilities; /* of one row */
    double *masses;        /* each label's probability, summed over the rows */
    double *log_shares;    /* of those sums */
    struct confusion *classes[POWERS][VIEWS];
};

/* The row's weight, or 0 if it has no label to learn. */
static double load_row(const struct choice *choice, struct powers *powers, size_t row)
{
    const struct predictions *predictions = choice->predictions;
    const struct head *head = &choice->head;
    if (!head_can_learn(head, predictions_target(predictions, row, head->first_target)))
        return 0;
    head_probabilities(head, predictions_logits(predictions, row), powers->probabilities);
    return labels_weight(&predictions->labels, row);
}

static void find_shares(const struct choice *choice, struct powers *powers)
{
    double all = 0;
    for (size_t r = 0; r < choice->predictions->labels.count; r++) {
        double weight = load_row(choice, powers, r);
        for (int k = 0; k < choice->head.logit_count; k++)
            powers->masses[k] += weight * powers->probabilities[k];
        all += weight;
    }
    for (int k = 0; k < choice->head.logit_count; k++)
        powers->log_shares[k] = log(fmax(ratio(powers->masses[k], all), LEAST_SHARE));
}

static int decide_at(const struct powers *powers, const float *logits, int count, double power)
{
    int decision = 0;
    double top = -INFINITY;
    for (int k = 0; k < count; k++) {
        double value = logits[k] - power * powers->log_shares[k];
        if (value > top) {
            decision = k;
            top = value;
        }
    }
    return decision;
}

static void tally_powers(const struct choice *choice, struct powers *powers, size_t row)
{
    const struct predictions *predictions = choice->predictions;
    const float *logits = predictions_logits(predictions, row) + choice->head.first_logit;
    double weight = load_row(choice, powers, row);
    int count = choice->head.logit_count, decision = -1;
    int last = decide_at(powers, logits, count, power_at(POWERS - 1));
    for (int i = 0; i < POWERS && weight > 0; i++) {
        /* A label that wins at two powers wins at all between. */
        if (decision != last)
            decision = decide_at(powers, logits, count, power_at(i));
        struct confusion *expected = &powers->classes[i][EXPECTED][decision];
        expected->hits += weight * powers->probabilities[decision];
        expected->false_alarms += weight * (1 - powers->probabilities[decision]);
        int label = (int)predictions_target(predictions, row, choice->head.first_target);
        confusion_add(powers->classes[i][OBSERVED], label, decision, weight);
    }
}

static adanet_status choose_for_many(struct choice *choice, double *thresholds, adanet_error *err)
{
    int count = choice->head.logit_count;
    struct powers powers = {.probabilities = ARENA_NEW(choice->arena, double, count),
                            .masses = ARENA_NEW(choice->arena, double, count),
                            .log_shares = ARENA_NEW(choice->arena, double, count)};
    for (int i = 0; i < POWERS; i++)
        for (int view = 0; view < VIEWS; view++)
            powers.classes[i][view] = ARENA_NEW(choice->arena, struct confusion, count);
    if (choice->arena->failed)
        return fail_memory(err);
    find_shares(choice, &powers);
    for (size_t r = 0; r < choice->predictions->labels.count; r++)
        tally_powers(choice, &powers, r);

    begin(choice, 0);
    for (int i = 0; i < POWERS; i++) {
        struct confusion *expected = powers.classes[i][EXPECTED];
        for (int k = 0; k < count; k++)
            expected[k].misses = powers.masses[k] - expected[k].hits;
        offer(choice, (struct rule){power_at(i),
                                    {choice->score(expected, count),
                                     choice->score(powers.classes[i][OBSERVED], count)}});
    }
    double power = chosen_setting(choice), top = -INFINITY;
    for (int k = 0; k < count; k++)
        top = MAX(top, power * powers.log_shares[k]);
    for (int k = 0; k < count; k++)
        thresholds[k] = 0.5 * exp(power * powers.log_shares[k] - top);
    return ADANET_OK;
}

static adanet_status choose_for_target(const struct metric *metric,
                                       const struct predictions *predictions, struct head head,
                                       double *thresholds, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct choice choice = {predictions, head, decision_score_of(metric_id_of(metric), &head),
                            .arena = &arena};
    thresholds += head.first_logit;
    TRY(head_is_softmax(&head) ? choose_for_many(&choice, thresholds, err)
                               : choose_for_two(&choice, thresholds, err));
    if (arena.failed)
        return fail_memory(err);
    return ADANET_OK;
}

adanet_status thresholds_choose(const struct metric *metric, const struct predictions *predictions,
                                double *thresholds, adanet_error *err)
{
    const struct objective *objective = predictions->objective;
    thresholds_of_constant(NULL, objective, thresholds);
    for (int h = 0; h < objective->head_count && metric->uses_threshold; h++) {
        const struct head *head = &objective->heads[h];
        /* The recall of one label is best at an extreme; the mean over many is not. */
        if (metric_id_of(metric) == METRIC_RECALL && !head_is_softmax(head))
            continue;
        for (int t = 0; t < head->target_count && head_has_metric(head, metric); t++)
            TRY(choose_for_target(metric, predictions, head_of_target(head, t), thresholds, err));
    }
    return ADANET_OK;
}

/* Always answering no has an F1 of 0, so there a constant answers yes. By any other metric, it can
 * do no better than name the commonest label, or the cheapest. */
void thresholds_of_constant(const struct metric *metric, const struct objective *objective,
                            double *thresholds)
{
    bool is_f1 = metric && metric_id_of(metric) == METRIC_F1 && !objective_has_costs(objective);
    double of_two = is_f1 ? 0 : objective_threshold(objective);
    for (int h = 0; h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        for (int k = 0; k < head->logit_count; k++)
            thresholds[head->first_logit + k] = head_is_softmax(head) ? 0.5 : of_two;
    }
}
