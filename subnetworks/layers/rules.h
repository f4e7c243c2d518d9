/* What the file of each kind of layer defines. */
#pragma once

#include "subnetworks/plan/compiler.h"

enum layer_arity { READS_NO_LAYER, READS_ONE_LAYER, READS_SEVERAL_LAYERS };

/* All that is known about one kind of layer, but for how to export it. Only `shape` and `forward`
 * are required. */
struct layer_rules {
    /* ---- In a spec ---- */

    enum layer_arity arity;
    const struct field *keys; /* beside "type", "name" and "inputs" */
    struct layer defaults;
    /* Refuses settings that the keys' own ranges let through. */
    adanet_status (*check)(const struct layer *layer, const char *where, adanet_error *err);
    bool adds_depth; /* it is a hidden layer of `units`, in the summary and the complexity */
    /* Its word in the spec's summary, shown always or only where `shows_word` says so. */
    const char *word;
    bool (*shows_word)(const struct layer *layer);

    /* ---- In a plan. The passes skip a layer of no width. ---- */

    /* Selects its columns, sets its width, declares its tensors, and adds its cost to the plan. */
    adanet_status (*shape)(struct compiler *compiler, struct node *node, adanet_error *err);
    /* Gives the tensors their first values, where those are not zeros. */
    void (*initialize)(const struct plan *plan, int layer, uint64_t key, float *parameters);
    /* Chooses where inputs that have no place yet leave their values. */
    void (*place_inputs)(struct compiler *compiler, struct node *node);
    /* Derives from the tensors what `forward` needs, each time they change. */
    void (*prepare)(struct compiler *compiler, struct node *node);
    void (*forward)(struct compiler *compiler, struct node *node);
    /* From the node's gradient, gives those of its tensors and of its inputs. It is required only
     * if the layer has learned columns. */
    void (*backward)(struct compiler *compiler, struct node *node);
    /* Adjusts the optimizer's step for each of its trained tensors. */
    void (*adjust_update)(const struct node *node, struct op *update);
    /* Changes the tensors that are not trained, after each step. */
    void (*update)(struct compiler *compiler, struct node *node);
};

#define LAYER_KIND(kind, type) extern const struct layer_rules type##_rules;
#include "subnetworks/layers/table.def"
#undef LAYER_KIND

const struct layer_rules *rules_of(const struct layer *layer);
