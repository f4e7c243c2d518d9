#include "ensemble/model/crew.h"

#include <stdlib.h>

struct worker {
    struct model_runner *runner; /* made when its thread first gets a block */
    adanet_status status;
    adanet_error error;
};

struct crew {
    const struct model *model;
    struct pool *pool;
    const struct rows *rows;
    float *logits;
    struct worker workers[];
};

adanet_status crew_new(const struct model *model, struct pool *pool, struct crew **out,
                       adanet_error *err)
{
    *out = memory_new(1, sizeof(struct crew) + (size_t)pool_threads(pool) * sizeof(struct worker));
    if (!*out)
        return fail_memory(err);
    (*out)->model = model;
    (*out)->pool = pool;
    return ADANET_OK;
}

void crew_free(struct crew *crew)
{
    for (int i = 0; crew && i < pool_threads(crew->pool); i++)
        model_runner_free(crew->workers[i].runner);
    free(crew);
}

static void run_block(void *context, size_t index, int thread)
{
    struct crew *crew = context;
    struct worker *worker = &crew->workers[thread];
    if (worker->status == ADANET_OK && !worker->runner)
        worker->status = model_runner_new(crew->model, &worker->runner, &worker->error);
    if (worker->status != ADANET_OK)
        return;
    struct rows block = model_block(crew->rows, index);
    size_t width = (size_t)crew->model->context.objective->logit_count;
    float *logits = crew->logits + index * MODEL_BLOCK_ROWS * width;
    worker->status = model_runner_logits(worker->runner, &block, ALL_FOLDS, logits, &worker->error);
}

adanet_status crew_logits(struct crew *crew, const struct rows *rows, float *logits,
                          adanet_error *err)
{
    crew->rows = rows;
    crew->logits = logits;
    pool_run(crew->pool, model_block_count(rows->count), run_block, crew);
    for (int i = 0; i < pool_threads(crew->pool); i++)
        if (crew->workers[i].status != ADANET_OK)
            return fail(err, crew->workers[i].status, "%s", crew->workers[i].error.message);
    return ADANET_OK;
}
