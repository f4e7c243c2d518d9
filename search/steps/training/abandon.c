#include "search/steps/training/abandon.h"

#include <string.h>

#define TRIAL_SHARE 0.2f

/* The mean harm must exceed this many standard errors. Harm that is confined to one or two batches
 * cannot, however great it is, so a few outliers abandon nothing. */
#define STANDARD_ERRORS 1.5

/* The harm is measured on this many batches of rows, whose spread gives its standard error. */
enum { BATCHES = 32, FEWEST_ROWS = 4 * BATCHES };

int abandon_scouting_folds(const struct iteration *iteration)
{
    const struct problem *problem = iteration->problem;
    const struct sample *held_out = &problem->samples.held_out;
    int folds = (held_out->part_count + 4) / 5;
    bool has_reference =
        progress_has_leader(iteration->progress) || count_trials(iteration, trial_is_live) > 1;
    bool applies = problem->config.abandon && !problem->replay && has_reference &&
                   held_out->part_count >= 3 && sample_part_start(held_out, folds) >= FEWEST_ROWS;
    return applies ? folds : 0;
}

struct scouting {
    const struct objective *objective;
    struct labels labels;
    float *blend;
};

static bool clearly_harms(const struct scouting *scouting, const float *reference,
                          const float *trial)
{
    const struct objective *objective = scouting->objective;
    size_t rows = scouting->labels.count, width = (size_t)objective->logit_count;
    for (size_t k = 0; k < width; k++) {
        double shift = 0; /* which the mixture's bias would take away */
        for (size_t i = k; i < rows * width; i += width)
            shift += (trial[i] - reference[i]) / (double)rows;
        for (size_t i = k; i < rows * width; i += width)
            scouting->blend[i] =
                reference[i] + TRIAL_SHARE * (trial[i] - reference[i] - (float)shift);
    }

    double sum = 0, squares = 0;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        size_t first = batch * rows / BATCHES, count = (batch + 1) * rows / BATCHES - first;
        struct labels labels = labels_slice(objective, &scouting->labels, first, count);
        double harm = objective_loss(objective, scouting->blend + first * width, &labels, NULL) -
                      objective_loss(objective, reference + first * width, &labels, NULL);
        sum += harm;
        squares += harm * harm;
    }
    double mean = sum / BATCHES, variance = fmax(squares / BATCHES - mean * mean, 0);
    return mean > STANDARD_ERRORS * sqrt(variance / (BATCHES - 1));
}

static adanet_status predict_scouts(const struct problem *problem, struct trial *trial, int folds,
                                    float *logits, adanet_error *err)
{
    for (int fold = 0; fold < folds; fold++) {
        struct row_list rows = problem->samples.held_out.parts[fold].rows;
        struct tap tap = {member_output_layer(trial->member, MIXTURE_SCALAR), logits};
        TRY(task_predict(&trial->tasks[fold], rows, tap, err));
        logits += rows.count * (size_t)problem->objective->logit_count;
    }
    return ADANET_OK;
}

adanet_status abandon_hopeless(struct iteration *iteration, int folds, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    const struct sample *held_out = &problem->samples.held_out;
    const struct objective *objective = problem->objective;
    size_t rows = sample_part_start(held_out, folds), size = rows * (size_t)objective->logit_count;
    struct arena *arena = &iteration->arena;
    struct scouting scouting = {objective, labels_slice(objective, &held_out->labels, 0, rows),
                                ARENA_NEW(arena, float, size)};
    size_t every_size = size * (size_t)iteration->trial_count;
    float *logits = ARENA_NEW(arena, float, every_size);
    float *reference = ARENA_NEW(arena, float, size);
    if (arena->failed)
        return fail_memory(err);

    const struct trial *best = NULL;
    double best_loss = INFINITY;
    for (int i = 0; i < iteration->trial_count; i++) {
        if (!trial_is_live(&iteration->trials[i]))
            continue;
        float *own = logits + (size_t)i * size;
        TRY(predict_scouts(problem, &iteration->trials[i], folds, own, err));
        double loss =
            member_spec(iteration->trials[i].member)->recipe.temperature_scaling
                ? objective_temper(objective, &scouting.labels, problem->constant_logits, own)
                : objective_loss(objective, own, &scouting.labels, NULL);
        if (loss < best_loss) {
            best = &iteration->trials[i];
            best_loss = loss;
            memcpy(reference, own, size * sizeof *own);
        }
    }
    if (!best)
        return ADANET_OK;

    const struct ensemble *ensemble = &iteration->progress->leader.ensemble;
    const char *rival = member_name(best->member);
    if (progress_has_leader(iteration->progress)) {
        struct mixed mixed;
        TRY(mixed_fetch(problem, ensemble, held_out, arena, &mixed, err));
        mixture_apply(ensemble->mixture, mixed.inputs, rows, reference);
        rival = "the ensemble";
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        bool spared = !trial_is_live(trial) || (trial == best && problem->config.force_grow);
        if (!spared && clearly_harms(&scouting, reference, logits + (size_t)i * size))
            verdict_give(&trial->verdict, OUTCOME_ABANDONED,
                         "after %d of %d folds, mixing it in made %s clearly worse", folds,
                         problem->folds.count, rival);
    }
    return ADANET_OK;
}
