#include "search/scoring/combine.h"

#include "adanet/data/series/history.h"

/* The log-likelihood that weights and the choice of members gain by chance. */
#define LUCK 5.0

/* The points forecast, which count for less the more steps each origin has. NaN if memory ran out.
 */
static double count_outcomes(const struct history *history, const struct sample *sample)
{
    OWNED(free) bool *is_counted = NEW(bool, history->panel.point_count);
    double count = is_counted ? 0 : NAN;
    for (int part = 0; is_counted && part < sample->part_count; part++) {
        struct row_list rows = sample->parts[part].rows;
        for (size_t i = 0; i < rows.count; i++) {
            struct cut cut = history->backtest.cuts[rows.items[i]];
            bool *counted = &is_counted[panel_find(&history->panel, cut.origin, cut.step) -
                                        history->panel.points];
            count += !*counted;
            *counted = true;
        }
    }
    return count / sqrt(history->layout.horizon);
}

/* With no trust, the prediction is the offset, within the band that its errors had in training,
 * whether or not they go on leaning the same way. */
static void set_trust(const struct problem *problem, const double *shares, double trust,
                      struct mixture *mixture)
{
    const float *constant = problem->constant_logits;
    int median = problem->objective->heads->quantiles.median;
    for (int i = 0; i < mixture->term_count; i++)
        mixture->values[i] = trust * shares[i];
    for (int k = 0; k < problem->objective->logit_count; k++) {
        double centred = constant[k] - constant[median];
        double error = k < median ? fmin(centred, constant[k]) : fmax(centred, constant[k]);
        mixture->bias[k] = k == median ? 0 : (1 - trust) * error;
    }
}

adanet_status combine_forecasts(const struct problem *problem, struct mixture *mixture,
                                struct mixed fitting, adanet_error *err)
{
    OWNED(free) double *shares = NEW(double, (size_t)mixture->term_count);
    double outcomes = count_outcomes(problem->dataset->history, fitting.sample), total = 0,
           losses[2];
    if (!shares || isnan(outcomes))
        return fail_memory(err);
    for (int i = 0; i < mixture->term_count; i++)
        total += fabs(mixture->values[i]);
    for (int i = 0; total > 0 && i < mixture->term_count; i++)
        shares[i] = mixture->values[i] / total;
    for (int trust = 0; trust < 2; trust++) {
        set_trust(problem, shares, trust, mixture);
        OWNED(free) float *logits = mixed_logits(mixture, fitting);
        if (!logits)
            return fail_memory(err);
        losses[trust] = objective_loss(problem->objective, logits, &fitting.sample->labels, NULL);
    }
    double evidence = outcomes * fmax(log(losses[0] / losses[1]), 0);
    set_trust(problem, shares, 1 / (1 + pow(LUCK / evidence, 2)), mixture);
    return ADANET_OK;
}
