#include "ensemble/model/runner/runner.h"

#include <stdlib.h>

#include "adanet/compute/backend.h"
#include "adanet/compute/resident.h"
#include "ensemble/graph.h"

/* One member's run, with its pointers worked out beforehand. */
struct stage {
    const struct member *member;
    struct tap *taps;
    int tap_count;
    const float **links, **offset_terms;
};

struct model_runner {
    struct arena arena;
    const struct model *model;
    struct workspace *workspace;
    struct stage *stages, *end;
    const float **terms; /* what the mixture reads of each member, on the fold in hand */
    float **means;       /* the same over all its folds */
    float *offset;       /* a block of logits */
};

static const float **point_at(struct arena *arena, float *const *values, const int *positions,
                              int count)
{
    const float **pointers = ARENA_NEW(arena, const float *, count);
    for (int i = 0; pointers && i < count; i++)
        pointers[i] = values[positions[i]];
    return pointers;
}

/* Also makes room in `values` for those that the node gives. */
static struct stage new_stage(struct arena *arena, const struct graph_node *node, size_t rows,
                              float **values)
{
    const struct member *member = node->member;
    struct stage stage = {
        .member = member,
        .taps = ARENA_NEW(arena, struct tap, member->spec->layer_count),
        .links = point_at(arena, values, node->links, member->plan->link_count),
        .offset_terms = point_at(arena, values, node->offset, member->offset.count),
    };
    for (int layer = 0; stage.taps && layer < member->spec->layer_count; layer++) {
        int value = node->values[layer];
        if (value >= 0) {
            values[value] = ARENA_NEW(arena, float, rows *member_width(member, layer));
            stage.taps[stage.tap_count++] = (struct tap){layer, values[value]};
        }
    }
    return stage;
}

static adanet_status prepare(struct model_runner *runner, adanet_error *err)
{
    const struct model *model = runner->model;
    struct arena *arena = &runner->arena;
    struct graph graph;
    TRY(graph_new(&model->ensemble, arena, &graph, err));
    float **values = ARENA_NEW(arena, float *, graph.value_count);
    runner->stages = ARENA_NEW(arena, struct stage, graph.node_count);
    runner->means = ARENA_NEW(arena, float *, model->ensemble.count);
    if (arena->failed)
        return fail_memory(err);

    size_t rows = model_block_rows(model), logits = rows * model->context.objective->logit_count;
    runner->end = runner->stages + graph.node_count;
    for (int i = 0; i < graph.node_count; i++)
        runner->stages[i] = new_stage(arena, &graph.nodes[i], rows, values);
    runner->terms = point_at(arena, values, graph.terms, model->ensemble.count);
    runner->offset = ARENA_NEW(arena, float, logits);
    for (int i = 0; i < model->ensemble.count; i++)
        runner->means[i] = ARENA_NEW(arena, float, rows * model->ensemble.mixture->terms[i].width);
    if (arena->failed)
        return fail_memory(err);
    return workspace_new(model->context.device, &runner->workspace, err);
}

adanet_status model_runner_new(const struct model *model, struct model_runner **out,
                               adanet_error *err)
{
    *out = NULL;
    OWNED(model_runner_free) struct model_runner *runner = NEW(struct model_runner, 1);
    if (!runner)
        return fail_memory(err);
    runner->model = model;
    TRY(prepare(runner, err));
    *out = TAKE(runner);
    return ADANET_OK;
}

void model_runner_free(struct model_runner *runner)
{
    if (!runner)
        return;
    workspace_free(runner->workspace);
    arena_free(&runner->arena);
    free(runner);
}

static size_t device_rows(const struct model *model)
{
    const struct backend *backend = model->context.device->backend;
    size_t width = (size_t)model->context.objective->logit_count * (model->ensemble.count + 2);
    size_t rows = MIN(backend->batch_rows, backend->batch_words / width);
    return rows > MODEL_BLOCK_ROWS ? rows : 0;
}

size_t model_block_rows(const struct model *model)
{
    return MAX(device_rows(model), (size_t)MODEL_BLOCK_ROWS);
}

/* The threads have no say, since the rows at hand settle how cells are read. A row with an image
 * is large, and work enough. A batch's last block is short, so even long ones come by several. */
size_t model_batch_rows(const struct model *model)
{
    enum { BLOCKS = 16, LONG_BLOCKS = 4 };
    if (encoder_image_input(model->context.encoder))
        return device_rows(model);
    return MAX(LONG_BLOCKS * device_rows(model), (size_t)BLOCKS * MODEL_BLOCK_ROWS);
}

struct rows model_block(const struct model *model, const struct rows *rows, size_t block)
{
    size_t most = model_block_rows(model), first = block * most;
    return rows_slice(rows, first, MIN(rows->count - first, most));
}

static adanet_status run_stage(struct model_runner *runner, const struct stage *stage,
                               const struct rows *block, int fold, adanet_error *err)
{
    const struct mixture *offset = stage->member->offset.mixture;
    if (offset)
        mixture_apply(offset, stage->offset_terms, block->count, runner->offset);
    struct feed feed = {.rows = block, .links = stage->links, .offset = runner->offset};
    return member_run(stage->member, fold, runner->workspace, &feed,
                      (struct row_list){.count = block->count}, stage->taps, stage->tap_count, err);
}

static adanet_status run_fold(struct model_runner *runner, const struct rows *block, int fold,
                              float *logits, adanet_error *err)
{
    for (const struct stage *stage = runner->stages; stage < runner->end; stage++)
        TRY(run_stage(runner, stage, block, fold % stage->member->fold_count, err));
    mixture_apply(runner->model->ensemble.mixture, runner->terms, block->count, logits);
    return ADANET_OK;
}

static void add_to_means(const struct model_runner *runner, int fold, size_t rows)
{
    const struct ensemble *ensemble = &runner->model->ensemble;
    for (int term = 0; term < ensemble->count; term++) {
        int folds = ensemble->members[term]->fold_count;
        size_t count = fold < folds ? rows * (size_t)ensemble->mixture->terms[term].width : 0;
        const float *restrict values = runner->terms[term];
        float *restrict mean = runner->means[term], share = 1 / (float)folds;
        for (size_t i = 0; i < count; i++)
            mean[i] = (fold > 0 ? mean[i] : 0) + share * values[i];
    }
}

static adanet_status run_all_folds(struct model_runner *runner, const struct rows *block,
                                   float *logits, adanet_error *err)
{
    for (int fold = 0; fold < runner->model->context.fold_count; fold++) {
        for (const struct stage *stage = runner->stages; stage < runner->end; stage++)
            if (fold < stage->member->fold_count)
                TRY(run_stage(runner, stage, block, fold, err));
        add_to_means(runner, fold, block->count);
    }
    mixture_apply(runner->model->ensemble.mixture, (const float *const *)runner->means,
                  block->count, logits);
    return ADANET_OK;
}

adanet_status model_runner_logits(struct model_runner *runner, const struct rows *rows, int fold,
                                  float *logits, adanet_error *err)
{
    const struct model *model = runner->model;
    size_t most = model_block_rows(model), width = (size_t)model->context.objective->logit_count;
    for (size_t i = 0; i * most < rows->count; i++) {
        struct rows block = model_block(model, rows, i);
        float *out = logits + i * most * width;
        SCOPED(resident_rows_release) struct resident_rows resident = {0};
        TRY(resident_rows_hold(&resident, model->context.device, &block, err));
        TRY(fold == ALL_FOLDS ? run_all_folds(runner, &block, out, err)
                              : run_fold(runner, &block, fold, out, err));
    }
    return ADANET_OK;
}
