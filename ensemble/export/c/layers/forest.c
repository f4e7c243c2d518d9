#include "ensemble/export/c/layers/forest.h"

#include "ensemble/export/c/literals.h"

enum { BODY = 8, PER_LINE = 8 };

/* Only the trees in use are written. Compilers read a whole number far faster than a fraction. */
static void add_trees(struct buffer *out, const struct member *member, int node, const char *role,
                      size_t (*start)(const struct forest *, int tree))
{
    const struct forest *forest = member->plan->forest;
    buffer_printf(out, "static const float %s_%d[] = {\n    ", role, node);
    size_t written = 0;
    for (int fold = 0; fold < member->fold_count; fold++) {
        const float *parameters = member->parameters[fold];
        size_t end = start(forest, forest_tree_count(forest, parameters));
        for (size_t i = start(forest, 0); i < end; i++) {
            c_next_item(out, written++, PER_LINE, 4);
            if (fabsf(parameters[i]) < 0x1p24f && parameters[i] == floorf(parameters[i]))
                buffer_printf(out, "%d", (int)parameters[i]);
            else
                buffer_add_text(out, c_float(parameters[i]).text);
        }
    }
    buffer_add_text(out, written ? "};\n" : "0};\n");
}

static void add_whole(struct buffer *out, const struct member *member, int node, const char *role)
{
    const struct tensor *tensor = plan_tensor(member->plan, member->spec->layer_count - 1, role);
    buffer_printf(out, "static const float %s_%d", role, node);
    c_folds(out, member->parameters, member->fold_count, tensor->offset,
            tensor->rows * tensor->columns);
}

void c_forest_weights(struct buffer *out, const struct member *member, int node)
{
    buffer_printf(out, "static const long first_tree_%d[] = {0", node);
    for (int fold = 0, trees = 0; fold < member->fold_count; fold++) {
        trees += forest_tree_count(member->plan->forest, member->parameters[fold]);
        buffer_printf(out, ", %d", trees);
    }
    buffer_add_text(out, "};\n");
    add_whole(out, member, node, "bias");
    add_whole(out, member, node, "statistics");
    add_trees(out, member, node, "splits", forest_splits_at);
    add_trees(out, member, node, "leaves", forest_leaves_at);
}

static const char forest_code[] =
    "float x[COLUMNS];\n"
    "for (long c = 0; c < COLUMNS; c++) {\n"
    "    long i = columns[c].feature;\n"
    "    if (columns[c].kind == NUMBER)\n"
    "        x[c] = row->missing[i] != 0 ? columns[c].fill : row->numbers[i];\n"
    "    else if (columns[c].kind == LEVEL)\n"
    "        x[c] = row->codes[i] == columns[c].index;\n"
    "    else if (columns[c].kind == DERIVED)\n"
    "        x[c] = derived[i];\n"
    "    else\n"
    "        x[c] = statistics[columns[c].index + row->codes[i] * STATISTICS];\n"
    "}\n"
    "for (long tree = first; tree < end; tree++) {\n"
    "    const float *root = splits + tree * SPLITS * SPLIT_WIDTH;\n"
    "    long leaf = 0;\n"
    "    if (SYMMETRIC) { /* each level's column and threshold give a bit of the leaf */\n"
    "        for (int level = 0; level < SPLITS; level++)\n"
    "            leaf += (long)(x[(long)root[2 * level]] > root[2 * level + 1]) << level;\n"
    "    } else { /* after them come the children: a split, or a leaf negated */\n"
    "        do {\n"
    "            const float *split = root - leaf * SPLIT_WIDTH;\n"
    "            leaf = -(long)split[2 + (x[(long)split[0]] > split[1])];\n"
    "        } while (leaf < 0);\n"
    "    }\n"
    "    for (int j = 0; j < LOGITS; j++)\n"
    "        out[j] += leaves[(tree * LEAVES + leaf) * LOGITS + j];\n"
    "}\n"
    "float scale = BAGGED && end > first ? 1 / (float)(end - first) : 1;\n"
    "for (int j = 0; j < LOGITS; j++)\n"
    "    out[j] = bias[j] + scale * out[j];";

static void declare_columns(struct buffer *out, const struct forest *forest)
{
    static const char *const kinds[] = {[FOREST_NUMBER] = "NUMBER",
                                        [FOREST_LEVEL] = "LEVEL",
                                        [FOREST_STATISTIC] = "STATISTIC",
                                        [FOREST_DERIVED] = "DERIVED"};
    c_lines(out,
            "static const struct {\n"
            "    int kind;\n"
            "    long feature, index;\n"
            "    float fill;\n"
            "} columns[] = {",
            BODY);
    for (int c = 0; c < forest->column_count; c++) {
        const struct forest_column *column = &forest->columns[c];
        buffer_printf(out, "            {%s, %d, %zu, %s},\n", kinds[column->kind], column->feature,
                      column->kind == FOREST_LEVEL ? column->level : column->first,
                      c_float(column->fill).text);
    }
    c_lines(out, "};", BODY);
}

void c_forest(struct buffer *out, const struct member *member, int node)
{
    const struct forest *forest = member->plan->forest;
    buffer_printf(
        out,
        "    {\n"
        "        enum { NUMBER, LEVEL, STATISTIC, DERIVED, COLUMNS = %d, STATISTICS = %d };\n"
        "        enum { SYMMETRIC = %d, BAGGED = %d, SPLITS = %d, SPLIT_WIDTH = %d, "
        "LEAVES = %d };\n",
        forest->column_count, forest->statistic_width, forest->settings.growth == GROWTH_SYMMETRIC,
        forest->settings.method == FOREST_BAGGING, forest->split_count, forest->split_width,
        forest->leaf_count);
    declare_columns(out, forest);
    buffer_printf(out,
                  "        const float *bias = bias_%d[fold], *statistics = statistics_%d[fold];\n"
                  "        const float *splits = splits_%d, *leaves = leaves_%d;\n"
                  "        long first = first_tree_%d[fold], end = first_tree_%d[fold + 1];\n",
                  node, node, node, node, node, node);
    buffer_printf(out, "        float *derived = layer_0, *out = layer_%d;\n",
                  member->spec->layer_count - 1);
    c_lines(out, forest_code, BODY);
    buffer_add_text(out, "    }\n");
}
