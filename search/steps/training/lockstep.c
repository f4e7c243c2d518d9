#include "search/steps/training/lockstep.h"

#include "ensemble/mixture/trainer.h"
#include "search/placement/slice.h"
#include "search/steps/training/tasks.h"
#include "subnetworks/gather.h"

#define SLICE_FLOPS 1e9
enum { MOST_SLICE_ROWS = 1 << 14 };

/* One layer of one member, for the rows of the slice. */
struct stream {
    struct member *member;
    struct tap tap;
    size_t width;
    const float *frozen; /* for every row of the table; NULL for a member on trial */
};

struct follower {
    struct candidate *candidate;
    const struct stream **streams; /* per term */
    const float **inputs;
    int64_t step_count, summary_interval;
};

struct lockstep {
    struct iteration *iteration;
    struct placement *placement;
    struct batches batches;
    int slice_steps;
    struct stream *streams;
    struct tap_list *taps; /* per trial */
    struct follower *followers;
    int stream_count, follower_count;

    /* The slice under way. */
    int steps;
    struct row_list rows;
    float *targets, *weights;
    struct labels labels;
};

static size_t slice_rows(const struct lockstep *lockstep)
{
    return (size_t)lockstep->slice_steps * (size_t)lockstep->batches.size;
}

static adanet_status find_stream(struct lockstep *lockstep, struct member *member, int layer,
                                 const struct stream **out, adanet_error *err)
{
    struct stream *stream = lockstep->streams, *end = stream + lockstep->stream_count;
    while (stream < end && (stream->member != member || stream->tap.layer != layer))
        stream++;
    *out = stream;
    if (stream < end)
        return ADANET_OK;

    lockstep->stream_count++;
    size_t width = member_width(member, layer);
    float *values = ARENA_NEW(&lockstep->iteration->arena, float, slice_rows(lockstep) * width);
    *stream = (struct stream){member, {layer, values}, width, NULL};
    if (!values)
        return fail_memory(err);
    const struct trial *trial = iteration_trial(lockstep->iteration, member);
    if (!trial)
        return cache_layer(lockstep->iteration->problem->cache, member, 0, layer, &stream->frozen,
                           err);
    struct tap_list *taps = &lockstep->taps[trial - lockstep->iteration->trials];
    if (trial->tasks)
        taps->items[taps->count++] = stream->tap;
    return ADANET_OK;
}

/* A candidate trains as long as its own new members do; the incumbent is scored as long as any. */
static int64_t last_step(const struct iteration *iteration, const struct candidate *candidate)
{
    int64_t last = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct task *task = iteration->trials[i].tasks;
        if (task && (candidate->is_incumbent || candidate_holds(candidate, &iteration->trials[i])))
            last = MAX(last, task->progress.state == TASK_RUNNING ? task->setup.step_count
                                                                  : task->progress.step);
    }
    return last;
}

static adanet_status add_follower(struct lockstep *lockstep, struct candidate *candidate,
                                  adanet_error *err)
{
    const struct config *config = &lockstep->iteration->problem->config;
    const struct ensemble *ensemble = &candidate->ensemble;
    int64_t step_count = last_step(lockstep->iteration, candidate);
    bool trains =
        candidate->ensembler->mixture_weights == WEIGHTS_TRAINED && !candidate->is_incumbent;
    if (step_count == 0 || !(trains || config->evaluator.data == JUDGED_ON_MOVING_AVERAGE))
        return ADANET_OK;

    size_t terms = (size_t)ensemble->count;
    struct follower *follower = &lockstep->followers[lockstep->follower_count++];
    *follower = (struct follower){
        .candidate = candidate,
        .streams = ARENA_NEW(&lockstep->iteration->arena, const struct stream *, terms),
        .inputs = ARENA_NEW(&lockstep->iteration->arena, const float *, terms),
        .step_count = step_count,
        .summary_interval = summary_interval(config->summary_steps, step_count),
    };
    candidate->curve_terms = ensemble->count;
    candidate->curve =
        ARENA_NEW(&lockstep->iteration->arena, double, (CURVE_NORMS + terms) * MAX_TRAINING_POINTS);
    if (lockstep->iteration->arena.failed)
        return fail_memory(err);

    for (size_t i = 0; i < terms; i++) {
        int layer = member_output_layer(ensemble->members[i], ensemble->mixture->type);
        TRY(find_stream(lockstep, ensemble->members[i], layer, &follower->streams[i], err));
    }
    struct ensembler *ensembler =
        arena_copy(&lockstep->iteration->arena, candidate->ensembler, 1, sizeof *ensembler);
    if (!ensembler)
        return fail_memory(err);
    ensembler->mixture_weights = trains ? WEIGHTS_TRAINED : WEIGHTS_FIXED;
    return mixture_trainer_new(ensembler, ensemble->mixture, config->adanet_loss_decay,
                               lockstep->batches.size, &candidate->trainer, err);
}

static int choose_slice_steps(const struct iteration *iteration, int batch)
{
    double row_flops = 1;
    for (int i = 0; i < iteration->trial_count; i++)
        row_flops = fmax(row_flops, member_cost(iteration->trials[i].member).train_flops);
    double rows = fmin(SLICE_FLOPS / row_flops, MOST_SLICE_ROWS);
    return (int)fmax(1, fmin(rows / batch, MAX_SLICE_STEPS));
}

adanet_status lockstep_new(struct iteration *iteration, struct placement *placement,
                           struct lockstep **out, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    struct lockstep *lockstep = *out = ARENA_NEW(&iteration->arena, struct lockstep, 1);
    if (!lockstep)
        return fail_memory(err);
    lockstep->iteration = iteration;
    lockstep->placement = placement;
    TRY(batches_open(&lockstep->batches, problem->folds.items[0].training,
                     problem->config.recipe.batch_size, trial_shuffle_key(iteration, NULL, 0),
                     err));
    lockstep->slice_steps = choose_slice_steps(iteration, lockstep->batches.size);

    struct arena *arena = &iteration->arena;
    size_t rows = slice_rows(lockstep);
    size_t target_values = rows * (size_t)problem->objective->target_count;
    size_t members =
        (size_t)iteration->progress->leader.ensemble.count + (size_t)iteration->trial_count;
    lockstep->streams = ARENA_NEW(arena, struct stream, MAX_TAPS * members);
    lockstep->taps = ARENA_NEW(arena, struct tap_list, (size_t)iteration->trial_count);
    lockstep->followers = ARENA_NEW(arena, struct follower, (size_t)iteration->candidate_count);
    lockstep->rows.items = ARENA_NEW(arena, uint32_t, rows);
    lockstep->targets = ARENA_NEW(arena, float, target_values);
    lockstep->weights = ARENA_NEW(arena, float, rows);
    if (arena->failed)
        return fail_memory(err);
    for (int i = 0; i < iteration->candidate_count; i++)
        TRY(add_follower(lockstep, &iteration->candidates[i], err));
    return ADANET_OK;
}

void lockstep_close(struct lockstep *lockstep)
{
    if (lockstep)
        batches_close(&lockstep->batches);
}

struct stage lockstep_stage(const struct lockstep *lockstep)
{
    return (struct stage){.end_fold = lockstep->iteration->problem->folds.count,
                          .taps = lockstep->taps,
                          .slice_rows = slice_rows(lockstep)};
}

static void add_curve_point(struct candidate *candidate, int64_t step, struct mixture_losses losses)
{
    size_t width = CURVE_NORMS + (size_t)candidate->curve_terms;
    double *point = candidate->curve + (size_t)candidate->curve_points++ * width;
    struct mixture_losses average = mixture_trainer_average(candidate->trainer);
    point[CURVE_STEP] = (double)step;
    point[CURVE_LOSS] = losses.loss;
    point[CURVE_PENALTY] = losses.penalty;
    point[CURVE_AVERAGE] = average.loss + average.penalty;
    for (int i = 0; i < candidate->curve_terms; i++)
        point[CURVE_NORMS + i] = mixture_norm(candidate->ensemble.mixture, i);
}

static void advance_mixture(void *context, size_t index, int thread)
{
    (void)thread;
    const struct lockstep *lockstep = context;
    const struct follower *follower = &lockstep->followers[index];
    struct candidate *candidate = follower->candidate;
    int64_t first = lockstep->iteration->lockstep_step;
    int64_t last = last_step(lockstep->iteration, candidate);
    size_t batch = (size_t)lockstep->batches.size;

    for (int64_t step = first; step < MIN(first + lockstep->steps, last); step++) {
        size_t row = (size_t)(step - first) * batch;
        for (int i = 0; i < candidate->curve_terms; i++)
            follower->inputs[i] =
                follower->streams[i]->tap.values + row * follower->streams[i]->width;
        struct mixture_batch shared = {
            follower->inputs,
            labels_slice(lockstep->iteration->problem->objective, &lockstep->labels, row, batch)};
        struct mixture_losses losses =
            mixture_trainer_step(candidate->trainer, &shared, step, follower->step_count);
        if ((step + 1) % follower->summary_interval == 0 || step + 1 == last)
            add_curve_point(candidate, step + 1, losses);
    }
}

adanet_status lockstep_advance(struct lockstep *lockstep, int64_t most, int64_t *steps,
                               adanet_error *err)
{
    struct iteration *iteration = lockstep->iteration;
    const struct problem *problem = iteration->problem;
    *steps = lockstep->steps = (int)MIN(lockstep->slice_steps, most);
    lockstep->rows.count = (size_t)lockstep->steps * (size_t)lockstep->batches.size;
    batches_fill(&lockstep->batches, iteration->lockstep_step, lockstep->steps,
                 lockstep->rows.items);
    lockstep->labels = gather_labels(&problem->dataset->rows, lockstep->rows, lockstep->targets,
                                     lockstep->weights);
    for (int i = 0; i < lockstep->stream_count; i++) {
        const struct stream *stream = &lockstep->streams[i];
        if (stream->frozen)
            gather_rows(stream->frozen, (int)stream->width, lockstep->rows, stream->tap.values);
    }

    TRY(placement_slice(lockstep->placement, lockstep->steps, lockstep->rows, err));
    pool_run(problem->pool, (size_t)lockstep->follower_count, advance_mixture, lockstep);
    iteration->lockstep_step += lockstep->steps;
    return ADANET_OK;
}
