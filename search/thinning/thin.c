#include "search/thinning/thin.h"

#include "search/thinning/mimic.h"
#include "search/thinning/probe.h"

/* A rise in the loss that the user should hear of. */
#define NOTABLE_RISE 0.0025

struct thinning {
    const struct problem *problem;
    const struct ensemble *ensemble;
    struct halt halt;
    struct probe probe;
    double *times;  /* in nanoseconds, of one fold of each member */
    double *shares; /* of each part, or NULL while all stay */
    double rise;    /* that those are expected to cost, as a share of the loss */
};

/* With times, later folds know more. Scores on other rows are those of all the folds together. A
 * fold of one member needs the same fold of any that it reads. Other weights were the user's
 * choice. */
static bool may_thin(const struct problem *problem, const struct leader *leader,
                     const struct sample *sample)
{
    for (int i = 0; i < leader->ensemble.count; i++)
        if (member_reads_others(leader->ensemble.members[i]))
            return false;
    return problem->config.run.thinning > 0 && problem->context.fold_count > 1 &&
           sample == &problem->samples.held_out && !sample->averages_folds &&
           leader->ensembler->mixture_weights == WEIGHTS_SOLVED;
}

/* As a share of the loss. Where most of the loss is noise, the same rise spoils far more of the
 * ranking, so less is allowed if the model explains under half of the constant's loss. */
static double allowed_rise(const struct problem *problem, const struct sample *sample,
                           const float *logits)
{
    double loss = objective_loss(problem->objective, logits, &sample->labels, NULL);
    return problem->config.run.thinning * fmin(fmax(2 * (1 - loss / problem->constant_loss), 0), 1);
}

/* The nanoseconds by which a row is over the budget. */
static double excess_time(const struct thinning *job)
{
    double time = 0;
    for (int part = 0; part < job->probe.part_count; part++)
        if (!job->shares || job->shares[part] > 0)
            time += job->times[part / job->probe.fold_count];
    return time - 1000 * job->problem->config.run.predict_microseconds;
}

static bool choose_shares(struct thinning *job, double allowed)
{
    struct probe *probe = &job->probe;
    size_t count = (size_t)probe->part_count;
    job->times = ARENA_NEW(&probe->arena, double, job->ensemble->count);
    double *next = ARENA_NEW(&probe->arena, double, count);
    double *taken = ARENA_NEW(&probe->arena, double, count);
    const double *gram = probe_gram(probe, &job->halt);
    struct mimic *mimic =
        mimic_new(gram, job->times, job->ensemble->count, probe->fold_count, &probe->arena);
    if (!mimic)
        return false;
    for (int i = 0; i < job->ensemble->count; i++)
        job->times[i] = member_cost(job->ensemble->members[i]).predict_nanoseconds;

    double whole = objective_loss(probe->objective, probe->held_out, &probe->labels, NULL);
    while (!halt_is_due(&job->halt) && excess_time(job) > 0 &&
           mimic_drop(mimic, excess_time(job), next)) {
        double loss = probe_loss(probe, next);
        if (!(loss <= whole * (1 + allowed)))
            break;
        job->shares = memcpy(taken, next, count * sizeof *next);
        job->rise = loss / whole - 1;
    }
    return true;
}

/* Leaves a member the folds that have a share, and their sum as a factor on its weights. */
static adanet_status keep_folds(const struct member_context *context, const double *shares,
                                struct ensemble *ensemble, int term, adanet_error *err)
{
    bool kept[MAX_FOLDS];
    double factor = 0;
    for (int fold = 0; fold < context->fold_count; fold++) {
        kept[fold] = shares[fold] > 0;
        factor += shares[fold];
    }
    const struct mixture_term *weights = &ensemble->mixture->terms[term];
    for (size_t i = 0; i < weights->count; i++)
        ensemble->mixture->values[weights->first + i] *= factor;
    struct member *thinned;
    TRY(member_select_folds(context, ensemble->members[term], kept, &thinned, err));
    member_release(ensemble->members[term]);
    ensemble->members[term] = thinned;
    return ADANET_OK;
}

static adanet_status keep_members(struct thinning *job, struct ensemble *out, adanet_error *err)
{
    size_t folds = (size_t)job->probe.fold_count;
    bool *kept = ARENA_NEW(&job->probe.arena, bool, job->ensemble->count);
    if (!kept)
        return fail_memory(err);
    for (size_t part = 0; part < (size_t)job->probe.part_count; part++)
        kept[part / folds] |= job->shares[part] > 0;
    TRY(ensemble_select(job->ensemble, kept, out, err));
    for (int i = 0, term = 0; i < job->ensemble->count; i++)
        if (kept[i])
            TRY(keep_folds(&job->problem->context, job->shares + i * folds, out, term++, err));
    return ADANET_OK;
}

static void release(struct thinning *job)
{
    probe_free(&job->probe);
}

adanet_status leader_thin(const struct problem *problem, const struct leader *leader,
                          const struct sample *sample, const float *logits, double deadline,
                          struct ensemble *out, adanet_error *err)
{
    *out = (struct ensemble){0};
    SCOPED(release)
    struct thinning job = {problem, &leader->ensemble, .halt = halt_for(problem->observer)};
    job.halt.deadline = deadline;
    if (!may_thin(problem, leader, sample) || halt_is_due(&job.halt))
        return halt_check(&job.halt, err);
    TRY(probe_take(problem, job.ensemble, sample, logits, &job.halt, &job.probe, err));
    if (!choose_shares(&job, allowed_rise(problem, sample, logits)))
        return fail_memory(err);
    if (halt_is_due(&job.halt) || !job.shares)
        return halt_check(&job.halt, err);
    if (job.rise > NOTABLE_RISE)
        observer_tell(problem->observer, ADANET_NOTE,
                      "thinning the model, so that it predicts faster, adds about %.1f%% to its "
                      "loss; to undo that, run this again with `thinning=0`",
                      100 * job.rise);
    return keep_members(&job, out, err);
}
