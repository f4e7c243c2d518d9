#include "ensemble/export/onnx/forest.h"

/* ---- Columns ---- */

/* The forest's columns of one kind, as lists. */
struct run {
    int count;
    int *features;
    float *fills;
    int64_t *levels, *firsts;
};

static struct run run_of(struct arena *arena, const struct forest *forest,
                         enum forest_column_kind kind)
{
    struct run run = {
        .features = ARENA_NEW(arena, int, forest->column_count),
        .fills = ARENA_NEW(arena, float, forest->column_count),
        .levels = ARENA_NEW(arena, int64_t, forest->column_count),
        .firsts = ARENA_NEW(arena, int64_t, forest->column_count),
    };
    for (int c = 0; c < forest->column_count && !arena->failed; c++) {
        const struct forest_column *column = &forest->columns[c];
        if (column->kind != kind)
            continue;
        run.features[run.count] = column->feature;
        run.fills[run.count] = column->fill;
        run.levels[run.count] = column->level;
        run.firsts[run.count++] = (int64_t)column->first;
    }
    return run;
}

static const char *numbers(struct onnx *onnx, const struct onnx_table *table, struct run run)
{
    const char *missing = onnx_pick(onnx, table->missing, run.features, run.count);
    const char *fills = OP(onnx, "Mul", missing, onnx_floats(onnx, run.fills, DIMS(run.count)));
    return OP(onnx, "Add", onnx_pick(onnx, table->numbers, run.features, run.count), fills);
}

static const char *levels(struct onnx *onnx, const struct onnx_table *table, struct run run)
{
    const char *codes = onnx_pick(onnx, table->codes, run.features, run.count);
    const char *equal = OP(onnx, "Equal", codes, onnx_integers(onnx, run.levels, DIMS(run.count)));
    return onnx_cast(onnx, equal, ONNX__ELEMENT__FLOAT);
}

static const char *statistics(struct onnx *onnx, const struct onnx_table *table, struct run run,
                              const struct forest *forest, const float *parameters)
{
    const char *at = onnx_pick(onnx, table->codes, run.features, run.count);
    at = OP(onnx, "Mul", at, onnx_integer(onnx, forest->statistic_width));
    at = OP(onnx, "Add", at, onnx_integers(onnx, run.firsts, DIMS(run.count)));
    const char *all = onnx_floats(onnx, parameters + forest->offsets[FOREST_STATISTICS],
                                  DIMS(forest->statistic_rows * (size_t)forest->statistic_width));
    return onnx_gather(onnx, all, at, 0);
}

static const char *columns(struct onnx *onnx, const struct onnx_table *table, const char *derived,
                           const struct forest *forest, const float *parameters)
{
    const char *parts[4];
    size_t count = 0;
    struct run run = run_of(onnx->arena, forest, FOREST_NUMBER);
    if (run.count > 0)
        parts[count++] = numbers(onnx, table, run);
    run = run_of(onnx->arena, forest, FOREST_LEVEL);
    if (run.count > 0)
        parts[count++] = levels(onnx, table, run);
    run = run_of(onnx->arena, forest, FOREST_STATISTIC);
    if (run.count > 0)
        parts[count++] = statistics(onnx, table, run, forest, parameters);
    if (derived)
        parts[count++] = derived;
    return onnx_concat(onnx, parts, count);
}

/* ---- Trees ---- */

enum { REACHED = -1 };

/* Either kind of tree has its branches first, each before its children, and then its leaves. */
static struct onnx_tree_node branch_of(const struct forest *forest, const float *splits, int node)
{
    struct onnx_tree_node branch = {0};
    const float *split;
    if (forest->settings.growth == GROWTH_SYMMETRIC) {
        int level = ilogb(node + 1);
        split = splits + (ptrdiff_t)level * forest->split_width;
        branch.children[0] = node + (1 << level);
        branch.children[1] = node + (2 << level);
    } else {
        split = splits + (ptrdiff_t)node * forest->split_width;
        for (int side = 0; side < 2; side++) {
            int child = (int)split[SPLIT_LEFT + side];
            branch.children[side] = child > 0 ? child : forest->leaf_count - 1 - child;
        }
    }
    branch.column = (int)split[SPLIT_COLUMN];
    branch.threshold = split[SPLIT_THRESHOLD];
    return branch;
}

/* Writes the nodes that a row can reach, and gives their number. Runtimes want them numbered
 * without gaps. `ids` has room for a tree's nodes. */
static size_t list_nodes(const struct forest *forest, const float *parameters, int tree, int *ids,
                         struct onnx_tree_node *out)
{
    const float *splits = parameters + forest_splits_at(forest, tree);
    const float *leaves = parameters + forest_leaves_at(forest, tree);
    int branches = forest->leaf_count - 1, count = 0;
    memset(ids, 0, 2 * (size_t)forest->leaf_count * sizeof *ids);
    for (int at = 0; at < branches + forest->leaf_count; at++) {
        if (at > 0 && !ids[at])
            continue;
        struct onnx_tree_node node = {0};
        if (at < branches) {
            node = branch_of(forest, splits, at);
            ids[node.children[0]] = ids[node.children[1]] = REACHED;
        } else {
            node.values = leaves + (ptrdiff_t)(at - branches) * forest->outputs;
        }
        node.tree = tree;
        node.id = ids[at] = count;
        out[count++] = node;
    }
    for (int i = 0; i < count; i++)
        for (int side = 0; side < 2; side++)
            out[i].children[side] = ids[out[i].children[side]];
    return (size_t)count;
}

const char *onnx_forest(struct onnx *onnx, const struct onnx_table *table, const char *derived,
                        const struct forest *forest, const float *parameters)
{
    int trees = forest_tree_count(forest, parameters);
    size_t per_tree = 2 * (size_t)forest->leaf_count, count = 0;
    struct arena scratch = {0};
    int *ids = ARENA_NEW(&scratch, int, per_tree);
    struct onnx_tree_node *nodes =
        ARENA_NEW(&scratch, struct onnx_tree_node, per_tree * (size_t)trees);
    onnx->arena->failed |= scratch.failed;
    for (int tree = 0; tree < trees && !scratch.failed; tree++)
        count += list_nodes(forest, parameters, tree, ids, nodes + count);

    const char *sum = table->zeros;
    if (count > 0)
        sum = onnx_trees(onnx, columns(onnx, table, derived, forest, parameters), nodes, count,
                         forest->outputs);
    arena_free(&scratch);
    sum = OP(onnx, "Mul", sum, onnx_float(onnx, forest_scale(forest, trees)));
    return OP(onnx, "Add", sum,
              onnx_floats(onnx, parameters + forest->offsets[FOREST_BIAS], DIMS(forest->outputs)));
}
