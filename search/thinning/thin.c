#include "search/thinning/thin.h"

#include "search/thinning/mimic.h"
#include "search/thinning/probe.h"

/* A model that is slower than its budget may give up this many times `thinning`. */
#define HASTE 20

struct thinning {
    const struct problem *problem;
    const struct ensemble *ensemble;
    struct halt halt;
    struct probe probe;
    double explained; /* the share of the constant's loss that the model does away with */
    double *times;    /* in nanoseconds, of one fold of each member */
    double *shares;   /* of each part, or NULL while all stay */
    double rise;      /* that those are expected to cost, as a share of the loss */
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

/* The nanoseconds by which the model is over its budget, or else infinity: any saving is welcome.
 */
static double wanted_saving(const struct thinning *job)
{
    double time = 0, budget = 1000 * job->problem->config.run.predict_microseconds;
    for (int part = 0; part < job->probe.part_count; part++)
        if (!job->shares || job->shares[part] > 0)
            time += job->times[part / job->probe.fold_count];
    return budget > 0 && time > budget ? time - budget : INFINITY;
}

/* As a share of the loss. Where most of the loss is noise, the same rise spoils far more of the
 * ranking, and so less is allowed. */
static double allowed_rise(const struct thinning *job)
{
    bool is_slow = isfinite(wanted_saving(job));
    return job->problem->config.run.thinning *
           (is_slow ? HASTE * fmin(2 * job->explained, 1) : job->explained);
}

static bool choose_shares(struct thinning *job)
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
    while (!halt_is_due(&job->halt) && mimic_drop(mimic, wanted_saving(job), next)) {
        double loss = probe_loss(probe, next);
        if (!(loss <= whole * (1 + allowed_rise(job))))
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
    double loss = objective_loss(problem->objective, logits, &sample->labels, NULL);
    job.explained = fmax(1 - loss / problem->constant_loss, 0);
    if (!choose_shares(&job))
        return fail_memory(err);
    if (halt_is_due(&job.halt) || !job.shares)
        return halt_check(&job.halt, err);
    if (job.rise > problem->config.run.thinning)
        observer_tell(problem->observer, ADANET_NOTE,
                      "to predict faster, the model gives up about %.1f%% of its loss; to undo "
                      "that, run this again with `predict_microseconds=0`",
                      100 * job.rise);
    return keep_members(&job, out, err);
}
