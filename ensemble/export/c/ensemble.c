#include "ensemble/export/c/ensemble.h"

#include "ensemble/export/c/layers/layers.h"
#include "ensemble/export/c/literals.h"
#include "ensemble/export/weights.h"

static void declare_values(struct buffer *out, const struct graph *graph)
{
    buffer_add_text(out, "/* What members hand to each other, and to the mixture. */\n"
                         "struct values {\n");
    for (const struct graph_node *node = graph->nodes; node < graph->nodes + graph->node_count;
         node++) {
        for (int layer = 0; layer < node->member->spec->layer_count; layer++)
            if (node->values[layer] >= 0)
                buffer_printf(out, "    float value_%d[%d];\n", node->values[layer],
                              MAX(node->member->plan->shapes[layer].width, 1));
    }
    buffer_add_text(out, graph->value_count ? "};\n" : "    char none;\n};\n");
}

/* Opens a block, for the caller to use `weights` in. */
static void open_weights(struct buffer *out, const float *weights, size_t count)
{
    buffer_add_text(out, "    {\n        static const float weights[] = ");
    c_floats(out, weights, count, 12);
    buffer_add_text(out, ";\n");
}

/* Adds the mixture's logits to the array `sum`. */
static void add_mixture(struct buffer *out, struct export *export, const struct mixture *mixture,
                        const int *terms, const char *sum)
{
    open_weights(out, export_bias(&export->arena, mixture),
                 (size_t)mixture->objective->logit_count);
    buffer_printf(out,
                  "        for (int j = 0; j < LOGITS; j++)\n"
                  "            %s[j] += weights[j];\n"
                  "    }\n",
                  sum);
    for (int i = 0; i < mixture->term_count; i++) {
        if (mixture_norm(mixture, i) == 0)
            continue;
        size_t count;
        const float *weights = export_term_weights(&export->arena, mixture, i, &count);
        open_weights(out, weights, count);
        buffer_printf(out,
                      "        for (long j = 0; j < %zu; j++)\n"
                      "            %s[j %% LOGITS] += weights[j] * values->value_%d[%s];\n"
                      "    }\n",
                      count, sum, terms[i], mixture->type == MIXTURE_MATRIX ? "j / LOGITS" : "j");
    }
}

static void complete_logits(struct buffer *out, struct export *export,
                            const struct graph_node *node)
{
    const struct member *member = node->member;
    if (!member->transforms && !member->offset.mixture)
        return;
    buffer_printf(out, "\n    float *logits = layer_%d;\n", member->spec->layer_count - 1);
    const struct objective *objective = member->plan->objective;
    for (int i = 0; member->transforms && i < objective->logit_count; i++) {
        const struct log_transform *transform =
            &member->transforms[i / logits_per_target(objective)];
        buffer_printf(out, "    logits[%d] = (float)(exp(fmin(logits[%d] * %s + %s, %s)) - %s);\n",
                      i, i, c_double(transform->scale).text, c_double(transform->center).text,
                      c_double(transform->ceiling).text, c_double(transform->shift).text);
    }
    if (member->offset.mixture)
        add_mixture(out, export, member->offset.mixture, node->offset, "logits");
}

static void add_member(struct buffer *out, struct export *export, int index)
{
    const struct graph_node *node = &export->graph.nodes[index];
    int layer_count = node->member->spec->layer_count;
    bool needed[MAX_LAYERS];
    graph_needed_layers(node, needed);

    buffer_add_text(out, "\n/* ---- Member ");
    c_text(out, node->member->name);
    buffer_add_text(out, " ---- */\n\n");
    for (int i = 0; i < layer_count; i++)
        if (needed[i])
            c_layer_weights(out, node->member, index, i);

    buffer_printf(out,
                  "\nstatic void member_%d(const struct row *row, int fold, struct values "
                  "*values)\n{\n    (void)row;\n    (void)fold;\n",
                  index);
    for (int i = 0; i < layer_count; i++) {
        if (!needed[i])
            continue;
        c_layer(out, &export->graph, index, i);
        if (i == layer_count - 1)
            complete_logits(out, export, node);
        if (node->values[i] >= 0)
            buffer_printf(out, "    memcpy(values->value_%d, layer_%d, sizeof layer_%d);\n",
                          node->values[i], i, i);
    }
    buffer_add_text(out, "}\n");
}

/* Runs one fold of a member, and adds it to the mean that the mixture reads. */
static void add_turn(struct buffer *out, const struct export *export, int index)
{
    const struct ensemble *ensemble = &export->model->ensemble;
    const struct member *member = export->graph.nodes[index].member;
    int term = member_position(ensemble->members, ensemble->count, member);
    buffer_printf(out, "        if (fold < %d) {\n            member_%d(row, fold, own);\n",
                  member->fold_count, index);
    if (term >= 0)
        buffer_printf(out,
                      "            for (long j = 0; j < %d; j++)\n"
                      "                values->value_%d[j] += own->value_%d[j] / %d;\n",
                      ensemble->mixture->terms[term].width, export->graph.terms[term],
                      export->graph.terms[term], member->fold_count);
    buffer_add_text(out, "        }\n");
}

void c_ensemble(struct buffer *out, struct export *export)
{
    const struct graph *graph = &export->graph;
    declare_values(out, graph);
    for (int i = 0; i < graph->node_count; i++)
        add_member(out, export, i);

    buffer_add_text(out, "\n/* ---- The ensemble ---- */\n\n"
                         "static void add_logits(const struct row *row, float *logits)\n"
                         "{\n"
                         "    struct values values[1], own[1];\n"
                         "    memset(values, 0, sizeof values);\n"
                         "    for (int fold = 0; fold < FOLDS; fold++) {\n");
    for (int i = 0; i < graph->node_count; i++)
        add_turn(out, export, i);
    buffer_add_text(out, "    }\n    (void)row;\n    (void)own;\n");
    add_mixture(out, export, export->model->ensemble.mixture, graph->terms, "logits");
    buffer_add_text(out, "}\n");
}
