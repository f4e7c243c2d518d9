#include "ensemble/export/onnx/builder.h"

#include <stdlib.h>
#include <string.h>

/* protobuf-c's structs hold `char *`, though packing only reads them. */
#define TEXT(text) ((char *)(text))

/* Moves a message into the arena, and onto one of the graph's lists. */
#define APPEND(onnx, list, message)                                                               \
    append((onnx)->arena, &(onnx)->graph.list, &(onnx)->graph.n_##list, &(onnx)->list##_capacity, \
           arena_copy((onnx)->arena, &(message), 1, sizeof(message)))

static void append(struct arena *arena, void *list_address, size_t *count, size_t *capacity,
                   void *message)
{
    if (!message || !memory_reserve(list_address, capacity, *count + 1, sizeof message)) {
        arena->failed = true;
        return;
    }
    char *list;
    memcpy(&list, list_address, sizeof list);
    memcpy(list + sizeof message * (*count)++, &message, sizeof message);
}

enum { MAX_ATTRIBUTES = 12 };

void onnx_free(struct onnx *onnx)
{
    free(onnx->graph.node);
    free(onnx->graph.initializer);
    free(onnx->graph.input);
    free(onnx->graph.output);
}

static char *new_name(struct onnx *onnx, const char *hint)
{
    char *name = arena_printf(onnx->arena, "%s%s_%zu", onnx->prefix, hint, onnx->name_count++);
    return name ? name : TEXT("");
}

/* ---- Constants ---- */

static Onnx__Tensor new_tensor(struct onnx *onnx, Onnx__Element element, struct dims dims)
{
    Onnx__Tensor tensor = ONNX__TENSOR__INIT;
    tensor.name = new_name(onnx, "constant");
    tensor.data_type = element;
    tensor.n_dims = dims.rank;
    tensor.dims = arena_copy(onnx->arena, dims.sizes, dims.rank, sizeof *dims.sizes);
    return tensor;
}

static const char *add_numbers(struct onnx *onnx, Onnx__Element element, const void *values,
                               size_t size, struct dims dims)
{
    for (size_t i = 0; i < dims.rank; i++)
        size *= (size_t)dims.sizes[i];
    Onnx__Tensor tensor = new_tensor(onnx, element, dims);
    tensor.has_raw_data = true;
    tensor.raw_data.len = size;
    tensor.raw_data.data = values ? arena_copy(onnx->arena, values, size, 1) : NULL;
    APPEND(onnx, initializer, tensor);
    return tensor.name;
}

const char *onnx_floats(struct onnx *onnx, const float *values, struct dims dims)
{
    return add_numbers(onnx, ONNX__ELEMENT__FLOAT, values, sizeof *values, dims);
}

const char *onnx_doubles(struct onnx *onnx, const double *values, struct dims dims)
{
    return add_numbers(onnx, ONNX__ELEMENT__DOUBLE, values, sizeof *values, dims);
}

const char *onnx_integers(struct onnx *onnx, const int64_t *values, struct dims dims)
{
    return add_numbers(onnx, ONNX__ELEMENT__INT64, values, sizeof *values, dims);
}

const char *onnx_strings(struct onnx *onnx, const char *const *values, int count)
{
    Onnx__Tensor tensor = new_tensor(onnx, ONNX__ELEMENT__STRING, DIMS(count));
    tensor.n_string_data = (size_t)count;
    tensor.string_data = arena_copy(onnx->arena, values, (size_t)count, sizeof *values);
    APPEND(onnx, initializer, tensor);
    return tensor.name;
}

const char *onnx_float(struct onnx *onnx, float value)
{
    return onnx_floats(onnx, &value, SCALAR);
}

const char *onnx_double(struct onnx *onnx, double value)
{
    return onnx_doubles(onnx, &value, SCALAR);
}

const char *onnx_integer(struct onnx *onnx, int64_t value)
{
    return onnx_integers(onnx, &value, SCALAR);
}

/* ---- Nodes ---- */

const char *onnx_node(struct onnx *onnx, const char *type, const char *const *inputs, size_t count)
{
    Onnx__Node node = ONNX__NODE__INIT;
    node.op_type = TEXT(type);
    node.output = new_name(onnx, type);
    node.n_input = count;
    node.input = arena_copy(onnx->arena, inputs, count, sizeof *inputs);
    node.attribute = ARENA_NEW(onnx->arena, Onnx__Attribute *, MAX_ATTRIBUTES);
    APPEND(onnx, node, node);
    return node.output;
}

/* NULL after a failure. */
static Onnx__Node *last_node(const struct onnx *onnx)
{
    return onnx->arena->failed ? NULL : onnx->graph.node[onnx->graph.n_node - 1];
}

/* This and the next four give the last node an attribute. */
static void attach(struct onnx *onnx, const char *name, Onnx__Attribute attribute)
{
    attribute.name = TEXT(name);
    Onnx__Attribute *kept = arena_copy(onnx->arena, &attribute, 1, sizeof attribute);
    Onnx__Node *node = last_node(onnx);
    if (node)
        node->attribute[node->n_attribute++] = kept;
}

static void attach_integer(struct onnx *onnx, const char *name, int64_t value)
{
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    attribute.type = ONNX__ATTRIBUTE__KIND__INT;
    attribute.has_i = true;
    attribute.i = value;
    attach(onnx, name, attribute);
}

static void attach_integers(struct onnx *onnx, const char *name, const int64_t *values,
                            size_t count)
{
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    attribute.type = ONNX__ATTRIBUTE__KIND__INTS;
    attribute.n_ints = count;
    attribute.ints = (int64_t *)values;
    attach(onnx, name, attribute);
}

static void attach_floats(struct onnx *onnx, const char *name, const float *values, size_t count)
{
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    attribute.type = ONNX__ATTRIBUTE__KIND__FLOATS;
    attribute.n_floats = count;
    attribute.floats = (float *)values;
    attach(onnx, name, attribute);
}

static void attach_texts(struct onnx *onnx, const char *name, const char **values, size_t count)
{
    Onnx__Attribute attribute = ONNX__ATTRIBUTE__INIT;
    attribute.type = ONNX__ATTRIBUTE__KIND__STRINGS;
    attribute.n_strings = count;
    attribute.strings = (char **)values;
    attach(onnx, name, attribute);
}

void onnx_attach(struct onnx *onnx, const char *name, struct dims list)
{
    attach_integers(onnx, name, arena_copy(onnx->arena, list.sizes, list.rank, sizeof *list.sizes),
                    list.rank);
}

const char *onnx_cast(struct onnx *onnx, const char *value, Onnx__Element element)
{
    value = OP(onnx, "Cast", value);
    attach_integer(onnx, "to", element);
    return value;
}

const char *onnx_concat(struct onnx *onnx, const char *const *values, size_t count)
{
    const char *joined = onnx_node(onnx, "Concat", values, count);
    attach_integer(onnx, "axis", 1);
    return joined;
}

const char *onnx_gather(struct onnx *onnx, const char *value, const char *indices, int axis)
{
    value = OP(onnx, "Gather", value, indices);
    attach_integer(onnx, "axis", axis);
    return value;
}

static const char *list_of_one(struct onnx *onnx, int64_t value)
{
    return onnx_integers(onnx, &value, DIMS(1));
}

const char *onnx_unsqueeze(struct onnx *onnx, const char *value, int axis)
{
    return OP(onnx, "Unsqueeze", value, list_of_one(onnx, axis));
}

const char *onnx_clip(struct onnx *onnx, const char *value, float least, float most)
{
    const char *lower = onnx_float(onnx, least);
    return OP(onnx, "Clip", value, lower, onnx_float(onnx, most));
}

const char *onnx_argmax(struct onnx *onnx, const char *matrix)
{
    const char *best = OP(onnx, "ArgMax", matrix);
    attach_integer(onnx, "axis", 1);
    attach_integer(onnx, "keepdims", 0);
    return best;
}

const char *onnx_transpose(struct onnx *onnx, const char *value, struct dims order)
{
    value = OP(onnx, "Transpose", value);
    onnx_attach(onnx, "perm", order);
    return value;
}

const char *onnx_pick(struct onnx *onnx, const char *matrix, const int *columns, int count)
{
    int64_t *indices = ARENA_NEW(onnx->arena, int64_t, count);
    for (int i = 0; columns && indices && i < count; i++)
        indices[i] = columns[i];
    return onnx_gather(onnx, matrix, onnx_integers(onnx, indices, DIMS(count)), 1);
}

const char *onnx_slice(struct onnx *onnx, const char *matrix, int first, int count)
{
    const char *start = list_of_one(onnx, first);
    const char *end = list_of_one(onnx, first + count);
    return OP(onnx, "Slice", matrix, start, end, list_of_one(onnx, 1));
}

static const char *ml_node(struct onnx *onnx, const char *type, const char *input)
{
    const char *value = OP(onnx, type, input);
    Onnx__Node *node = last_node(onnx);
    if (node)
        node->domain = TEXT(ONNX_ML_DOMAIN);
    return value;
}

const char *onnx_look_up(struct onnx *onnx, const char *value, const struct onnx_lookup *lookup)
{
    value = ml_node(onnx, "LabelEncoder", value);
    if (lookup->texts)
        attach_texts(onnx, "keys_strings", lookup->texts, lookup->count);
    else
        attach_integers(onnx, "keys_int64s", lookup->numbers, lookup->count);
    attach_integers(onnx, "values_int64s", lookup->codes, lookup->count);
    attach_integer(onnx, "default_int64", lookup->otherwise);
    return value;
}

/* Attaches a list of integers, for the caller to fill in. */
static int64_t *attach_list(struct onnx *onnx, const char *name, size_t count)
{
    int64_t *list = ARENA_NEW(onnx->arena, int64_t, count);
    attach_integers(onnx, name, list, count);
    return list;
}

static void attach_nodes(struct onnx *onnx, const struct onnx_tree_node *nodes, size_t count)
{
    int64_t *trees = attach_list(onnx, "nodes_treeids", count);
    int64_t *ids = attach_list(onnx, "nodes_nodeids", count);
    int64_t *columns = attach_list(onnx, "nodes_featureids", count);
    int64_t *lefts = attach_list(onnx, "nodes_truenodeids", count);
    int64_t *rights = attach_list(onnx, "nodes_falsenodeids", count);
    float *thresholds = ARENA_NEW(onnx->arena, float, count);
    const char **modes = ARENA_NEW(onnx->arena, const char *, count);
    attach_floats(onnx, "nodes_values", thresholds, count);
    attach_texts(onnx, "nodes_modes", modes, count);
    for (size_t i = 0; i < count && !onnx->arena->failed; i++) {
        trees[i] = nodes[i].tree;
        ids[i] = nodes[i].id;
        columns[i] = nodes[i].column;
        lefts[i] = nodes[i].children[0];
        rights[i] = nodes[i].children[1];
        thresholds[i] = nodes[i].threshold;
        modes[i] = nodes[i].values ? "LEAF" : "BRANCH_LEQ";
    }
}

static void attach_leaves(struct onnx *onnx, const struct onnx_tree_node *nodes, size_t count,
                          int width)
{
    size_t size = 0, at = 0;
    for (size_t i = 0; i < count; i++)
        size += nodes[i].values ? (size_t)width : 0;
    int64_t *trees = attach_list(onnx, "target_treeids", size);
    int64_t *ids = attach_list(onnx, "target_nodeids", size);
    int64_t *targets = attach_list(onnx, "target_ids", size);
    float *values = ARENA_NEW(onnx->arena, float, size);
    attach_floats(onnx, "target_weights", values, size);
    for (size_t i = 0; i < count && !onnx->arena->failed; i++) {
        for (int k = 0; nodes[i].values && k < width; k++, at++) {
            trees[at] = nodes[i].tree;
            ids[at] = nodes[i].id;
            targets[at] = k;
            values[at] = nodes[i].values[k];
        }
    }
}

const char *onnx_trees(struct onnx *onnx, const char *matrix, const struct onnx_tree_node *nodes,
                       size_t count, int width)
{
    const char *sums = ml_node(onnx, "TreeEnsembleRegressor", matrix);
    attach_integer(onnx, "n_targets", width);
    attach_nodes(onnx, nodes, count);
    attach_leaves(onnx, nodes, count, width);
    return sums;
}

/* ---- The graph's own inputs and outputs ---- */

static Onnx__ValueInfo describe(struct onnx *onnx, const char *name, Onnx__Element element,
                                struct dims dims)
{
    struct nest {
        Onnx__Type type;
        Onnx__TensorType tensor;
        Onnx__Shape shape;
        Onnx__Dimension sizes[1 + COUNT_OF(dims.sizes)], *dimensions[1 + COUNT_OF(dims.sizes)];
    } *nest = ARENA_NEW(onnx->arena, struct nest, 1);
    Onnx__ValueInfo info = ONNX__VALUE_INFO__INIT;
    if (!nest)
        return info;
    *nest = (struct nest){ONNX__TYPE__INIT, ONNX__TENSOR_TYPE__INIT, .shape = ONNX__SHAPE__INIT};
    for (size_t i = 0; i <= dims.rank; i++) {
        Onnx__Dimension *size = nest->dimensions[nest->shape.n_dim++] = &nest->sizes[i];
        *size = (Onnx__Dimension)ONNX__DIMENSION__INIT;
        size->dim_param = i == 0 ? TEXT("rows") : NULL;
        size->has_dim_value = i > 0 && dims.sizes[i - 1] != ANY_SIZE;
        size->dim_value = i > 0 ? dims.sizes[i - 1] : 0;
    }
    nest->shape.dim = nest->dimensions;
    nest->tensor.elem_type = element;
    nest->tensor.shape = &nest->shape;
    nest->type.tensor_type = &nest->tensor;
    info.name = TEXT(name);
    info.type = &nest->type;
    return info;
}

void onnx_input(struct onnx *onnx, const char *name, Onnx__Element element, struct dims dims)
{
    Onnx__ValueInfo info = describe(onnx, name, element, dims);
    APPEND(onnx, input, info);
}

void onnx_vector_input(struct onnx *onnx, const char *name, Onnx__Element element, int length)
{
    Onnx__ValueInfo info = describe(onnx, name, element, DIMS(length));
    if (info.type) { /* without the dimension of the rows */
        info.type->tensor_type->shape->dim++;
        info.type->tensor_type->shape->n_dim--;
    }
    APPEND(onnx, input, info);
}

void onnx_output(struct onnx *onnx, const char *name, const char *value, Onnx__Element element,
                 int width)
{
    OP(onnx, "Identity", value);
    Onnx__Node *node = last_node(onnx);
    if (node)
        node->output = TEXT(name);
    Onnx__ValueInfo info = describe(onnx, name, element, width ? DIMS(width) : SCALAR);
    APPEND(onnx, output, info);
}
