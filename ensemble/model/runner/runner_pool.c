#include "ensemble/model/runner/runner_pool.h"

#include <stdlib.h>

struct worker {
    struct model_runner *runner; /* made when its thread first gets a block */
    adanet_status status;
    adanet_error error;
};

struct runner_pool {
    const struct model *model;
    struct pool *pool;
    const struct rows *rows;
    float *logits;
    struct worker workers[];
};

adanet_status runner_pool_new(const struct model *model, struct pool *pool,
                              struct runner_pool **out, adanet_error *err)
{
    *out = memory_new(1, sizeof(struct runner_pool) +
                             (size_t)pool_threads(pool) * sizeof(struct worker));
    if (!*out)
        return fail_memory(err);
    (*out)->model = model;
    (*out)->pool = pool;
    return ADANET_OK;
}

void runner_pool_free(struct runner_pool *runners)
{
    for (int i = 0; runners && i < pool_threads(runners->pool); i++)
        model_runner_free(runners->workers[i].runner);
    free(runners);
}

static void run_block(void *context, size_t index, int thread)
{
    struct runner_pool *runners = context;
    struct worker *worker = &runners->workers[thread];
    if (worker->status == ADANET_OK && !worker->runner)
        worker->status = model_runner_new(runners->model, &worker->runner, &worker->error);
    if (worker->status != ADANET_OK)
        return;
    struct rows block = model_block(runners->model, runners->rows, index);
    size_t width = (size_t)runners->model->context.objective->logit_count;
    float *logits = runners->logits + index * model_block_rows(runners->model) * width;
    worker->status = model_runner_logits(worker->runner, &block, ALL_FOLDS, logits, &worker->error);
}

adanet_status runner_pool_logits(struct runner_pool *runners, const struct rows *rows,
                                 float *logits, adanet_error *err)
{
    runners->rows = rows;
    runners->logits = logits;
    size_t most = model_block_rows(runners->model);
    pool_run(runners->pool, (rows->count + most - 1) / most, run_block, runners);
    for (int i = 0; i < pool_threads(runners->pool); i++)
        if (runners->workers[i].status != ADANET_OK)
            return fail(err, runners->workers[i].status, "%s", runners->workers[i].error.message);
    return ADANET_OK;
}
