#include "subnetworks/learners/trees.h"

#include <stdlib.h>

#include "subnetworks/learners/kind.h"

/* The state is the parameters, with every tree in use. */
struct trees {
    struct learner base;
    struct tree_data data;
    float *parameters;
    struct arena arena;
    struct tree_learner *learner; /* made when needed, as that passes the rows through every tree */
};

static adanet_status ready(struct trees *trees, adanet_error *err)
{
    if (!trees->learner)
        trees->learner = tree_learner_new(&trees->data, trees->parameters,
                                          forest_tree_count(trees->data.forest, trees->parameters),
                                          &trees->arena);
    return trees->learner ? ADANET_OK : fail_memory(err);
}

static adanet_status train(struct learner *learner, const struct training_slice *slice,
                           adanet_error *err)
{
    struct trees *trees = (struct trees *)learner;
    const struct forest *forest = trees->data.forest;
    TRY(ready(trees, err));
    for (int s = 0; s < slice->step_count; s++)
        slice->losses[s] = (float)tree_learner_step(trees->learner);
    forest_use(forest, trees->parameters,
               forest_tree_count(forest, trees->parameters) + slice->step_count);
    return ADANET_OK;
}

static adanet_status run(struct learner *learner, struct row_list rows, struct tap tap,
                         adanet_error *err)
{
    struct trees *trees = (struct trees *)learner;
    TRY(ready(trees, err));
    tree_learner_predict(trees->learner, rows, tap.values);
    return ADANET_OK;
}

static adanet_status read_state(struct learner *learner, size_t offset, float *words, size_t size,
                                adanet_error *err)
{
    (void)err;
    memcpy(words, ((struct trees *)learner)->parameters + offset, size * sizeof *words);
    return ADANET_OK;
}

static adanet_status write_state(struct learner *learner, size_t offset, const float *words,
                                 size_t size, adanet_error *err)
{
    struct trees *trees = (struct trees *)learner;
    memcpy(trees->parameters + offset, words, size * sizeof *words);
    arena_free(&trees->arena);
    trees->learner = NULL;
    return forest_check(trees->data.forest, trees->parameters, err);
}

static void release(struct learner *learner)
{
    struct trees *trees = (struct trees *)learner;
    arena_free(&trees->arena);
    free(trees->parameters);
    free(trees);
}

static const struct learner_kind trees_kind = {train, run, read_state, write_state, release, NULL};

adanet_status learner_of_trees(const struct plan *plan, const struct tree_data *data,
                               const float *parameters, int trees, struct learner **out,
                               adanet_error *err)
{
    OWNED(free) struct trees *learner = NEW(struct trees, 1);
    OWNED(free) float *copy = NEW(float, plan->parameter_span);
    if (!learner || !copy)
        return fail_memory(err);
    memcpy(copy, parameters, plan->parameter_span * sizeof *copy);
    forest_use(plan->forest, copy, trees);
    *learner = (struct trees){{&trees_kind, plan}, *data, .parameters = TAKE(copy)};
    *out = &TAKE(learner)->base;
    return ADANET_OK;
}
