#include "ensemble/graph.h"

#include <stdlib.h>

static int value_of(struct graph *graph, const struct member *member, int layer)
{
    struct graph_node *node = graph->nodes;
    while (node->member != member)
        node++;
    if (node->values[layer] < 0)
        node->values[layer] = graph->value_count++;
    return node->values[layer];
}

static void connect_terms(struct graph *graph, const struct ensemble *ensemble, int *out)
{
    for (int i = 0; i < ensemble->count; i++) {
        const struct member *member = ensemble->members[i];
        out[i] = value_of(graph, member, member_output_layer(member, ensemble->mixture->type));
    }
}

static void add_node(struct graph *graph, const struct member *member, struct arena *arena)
{
    struct graph_node node = {
        .member = member,
        .values = ARENA_NEW(arena, int, member->spec->layer_count),
        .links = ARENA_NEW(arena, int, member->plan->link_count),
        .offset = ARENA_NEW(arena, int, member->offset.count),
    };
    if (arena->failed)
        return;
    for (int i = 0; i < member->spec->layer_count; i++)
        node.values[i] = -1;
    for (int i = 0; i < member->plan->link_count; i++)
        node.links[i] = value_of(graph, member->links[i].member, member->links[i].layer);
    connect_terms(graph, &member->offset, node.offset);
    graph->nodes[graph->node_count++] = node;
}

adanet_status graph_new(const struct ensemble *ensemble, struct arena *arena, struct graph *out,
                        adanet_error *err)
{
    struct member **members;
    int count;
    TRY(ensemble_closure(ensemble, &members, &count, err));
    *out = (struct graph){
        .nodes = ARENA_NEW(arena, struct graph_node, count),
        .terms = ARENA_NEW(arena, int, ensemble->count),
    };
    for (int i = 0; i < count; i++)
        add_node(out, members[i], arena);
    free(members);
    if (arena->failed)
        return fail_memory(err);
    connect_terms(out, ensemble, out->terms);
    return ADANET_OK;
}

void graph_needed_layers(const struct graph_node *node, bool needed[MAX_LAYERS])
{
    const struct spec *spec = node->member->spec;
    for (int i = 0; i < spec->layer_count; i++)
        needed[i] = node->values[i] >= 0;
    for (int i = spec->layer_count - 1; i >= 0; i--) {
        if (!needed[i] || node->member->plan->shapes[i].width == 0)
            continue;
        for (int j = 0; j < spec->layers[i].input_count; j++)
            needed[spec->layers[i].inputs[j]] = true;
    }
}
