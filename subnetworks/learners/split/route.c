#include "subnetworks/learners/split/route.h"

#include <string.h>

/* ---- Parts ---- */

/* Where the parameters of this layer and the later ones start. */
static size_t offset_of_layer(const struct plan *plan, int layer)
{
    for (int t = 0; t < plan->tensor_count; t++) {
        if (plan->tensors[t].layer >= layer)
            return plan->tensors[t].offset;
    }
    return plan->parameter_span;
}

/* Unless the spread names the first layers, the parameters are shared out evenly, and a layer goes
 * to the device whose share holds most of its own. */
static bool starts_part(const struct plan *plan, const struct spread *spread, int layer, int part)
{
    const struct text_list *names = &spread->first_layers;
    for (int i = 0; i < names->count; i++) {
        if (spec_find_layer(plan->spec, names->items[i]) == layer)
            return true;
    }
    size_t first = offset_of_layer(plan, layer), end = offset_of_layer(plan, layer + 1);
    return names->count == 0 && first > 0 && end > first &&
           (first + end) / 2 * (size_t)spread->device_count >= (size_t)part * plan->parameter_span;
}

void parts_choose(const struct plan *plan, const struct spread *spread, struct device_part *parts)
{
    int layers = plan->spec->layer_count, last = 0;
    for (int layer = 0; layer < layers && last + 1 < spread->device_count; layer++) {
        if (starts_part(plan, spread, layer, last + 1))
            parts[last++].end_layer = layer;
    }
    while (last < spread->device_count)
        parts[last++].end_layer = layers;

    size_t first = 0;
    for (struct device_part *part = parts; part < parts + spread->device_count; part++) {
        part->first = first;
        first = offset_of_layer(plan, part->end_layer);
        part->span = part->gradient_span = first - part->first;
    }
    if (plan->spec->recipe.optimizer.clip_norm > 0)
        parts[0].gradient_span = plan->parameter_span;
}

/* ---- Routes ---- */

struct router {
    const struct plan *plan;
    const struct device_part *parts;
    int part_count;
    struct route *route;
    struct op *next_op;
    struct move *next_move;
};

static void add_move(struct router *router, struct segment *segment, struct move move)
{
    *router->next_move++ = move;
    segment->move_count++;
}

/* A block of scratch follows the operations that use it. All else belongs to one layer. */
static void localize(struct router *router, struct segment *segment, struct operand *operand)
{
    const struct device_part *part = &router->parts[segment->part];
    size_t span = router->plan->parameter_span, offset = operand->offset;
    if (operand->space == SPACE_PARAMETERS || operand->space == SPACE_STATE) {
        operand->offset = offset / span * part->span + offset % span - part->first;
    } else if (operand->space == SPACE_GRADIENTS) {
        operand->offset =
            offset < span ? offset - part->first : offset - span + part->gradient_span;
    } else if (operand->space == SPACE_SCRATCH) {
        int *holder = &router->route->holders[operand->block / LINE_WORDS];
        if (*holder >= 0 && *holder != segment->part)
            add_move(router, segment,
                     (struct move){*holder, SPACE_SCRATCH, .block = operand->block,
                                   .width = operand->stride});
        *holder = segment->part;
    }
}

static struct segment *add_op(struct router *router, int part, struct op op)
{
    struct route *route = router->route;
    if (route->segment_count == 0 || route->segments[route->segment_count - 1].part != part)
        route->segments[route->segment_count++] =
            (struct segment){part, {router->next_op, 0}, .moves = router->next_move};
    struct segment *segment = &route->segments[route->segment_count - 1];
    struct operand *operands[MAX_OPERANDS];
    for (int i = 0, count = op_operands(&op, operands); i < count; i++)
        localize(router, segment, operands[i]);
    *router->next_op++ = op;
    segment->program.count++;
    segment->has_loss |= op.kind == OP_LOSS;
    return segment;
}

/* The first part measures all the gradients. */
static void add_clip(struct router *router, struct op op)
{
    struct segment *segment = add_op(router, 0, op);
    for (int p = 1; p < router->part_count; p++) {
        const struct device_part *part = &router->parts[p];
        if (part->span > 0)
            add_move(
                router, segment,
                (struct move){p, SPACE_GRADIENTS, .to_offset = part->first, .size = part->span});
    }
}

static void add_averages(struct router *router, const struct op *whole)
{
    for (int p = 0; p < router->part_count; p++) {
        struct op op = *whole;
        op.average.weights.offset += router->parts[p].first;
        op.average.average.offset += router->parts[p].first;
        op.average.count = router->parts[p].span;
        if (op.average.count > 0)
            add_op(router, p, op);
    }
}

static void add_program(struct router *router, struct program program)
{
    for (const struct op *op = program.ops; op != program.ops + program.count; op++) {
        int part = 0;
        while (op->layer >= router->parts[part].end_layer)
            part++;
        if (op->kind == OP_CLIP)
            add_clip(router, *op);
        else if (op->kind == OP_AVERAGE && op->average.average.space == SPACE_STATE)
            add_averages(router, op);
        else
            add_op(router, part, *op);
    }
}

bool route_make(const struct plan *plan, const struct device_part *parts, int part_count,
                const struct program *programs, int program_count, struct arena *arena,
                struct route *out)
{
    size_t most_ops = (size_t)part_count;
    for (int p = 0; p < program_count; p++)
        most_ops += programs[p].count;
    size_t lines = MAX(plan->code.train_width, plan->code.predict_width) / LINE_WORDS;
    *out = (struct route){.segments = ARENA_NEW(arena, struct segment, most_ops),
                          .holders = ARENA_NEW(arena, int, lines)};
    struct router router = {
        .plan = plan,
        .parts = parts,
        .part_count = part_count,
        .route = out,
        .next_op = ARENA_NEW(arena, struct op, most_ops),
        .next_move = ARENA_NEW(arena, struct move, (size_t)MAX_OPERANDS * most_ops),
    };
    if (arena->failed)
        return false;
    memset(out->holders, -1, lines * sizeof *out->holders);
    for (int p = 0; p < program_count; p++)
        add_program(&router, programs[p]);
    return true;
}
