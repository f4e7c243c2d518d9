/* Builds an ONNX graph as nested calls, each giving the name of the value that it makes. No call
 * needs checking: after a failure the arena says so, and the graph must not be used. */
#pragma once

#include <stdint.h>

#include "adanet/base/memory.h"
#include "ensemble/export/onnx/onnx.pb-c.h"

#define ONNX_ML_DOMAIN "ai.onnx.ml"

struct onnx {
    struct arena *arena;
    Onnx__Graph graph;
    size_t node_capacity, initializer_capacity, input_capacity, output_capacity;
    const char *prefix; /* of the names made here; no input's name may start with it */
    size_t name_count;
};

struct dims {
    size_t rank;
    int64_t sizes[4];
};
#define DIMS(...) ((struct dims){COUNT_OF(((int64_t[]){__VA_ARGS__})), {__VA_ARGS__}})
#define SCALAR ((struct dims){0})
enum { ANY_SIZE = -1 }; /* of an input */

void onnx_free(struct onnx *onnx);

/* The graph's own inputs and outputs have a row for each row of the table: of these dimensions, of
 * `width` values, or with a width of 0 of a single one. */
void onnx_input(struct onnx *onnx, const char *name, Onnx__Element element, struct dims dims);
void onnx_output(struct onnx *onnx, const char *name, const char *value, Onnx__Element element,
                 int width);

/* An input that has no rows. */
void onnx_vector_input(struct onnx *onnx, const char *name, Onnx__Element element, int length);

/* Constants. The values are copied; NULL stands for a lack of memory. */
const char *onnx_floats(struct onnx *onnx, const float *values, struct dims dims);
const char *onnx_doubles(struct onnx *onnx, const double *values, struct dims dims);
const char *onnx_integers(struct onnx *onnx, const int64_t *values, struct dims dims);
const char *onnx_strings(struct onnx *onnx, const char *const *values, int count);
const char *onnx_float(struct onnx *onnx, float value);
const char *onnx_double(struct onnx *onnx, double value);
const char *onnx_integer(struct onnx *onnx, int64_t value);

const char *onnx_node(struct onnx *onnx, const char *type, const char *const *inputs, size_t count);
#define OP(onnx, type, ...)                                  \
    onnx_node((onnx), (type), (const char *[]){__VA_ARGS__}, \
              COUNT_OF(((const char *[]){__VA_ARGS__})))

/* Gives the last node a list of integers as an attribute. */
void onnx_attach(struct onnx *onnx, const char *name, struct dims list);

/* Operators that have attributes, or constant inputs. */
const char *onnx_cast(struct onnx *onnx, const char *value, Onnx__Element element);
const char *onnx_concat(struct onnx *onnx, const char *const *values, size_t count);
const char *onnx_gather(struct onnx *onnx, const char *value, const char *indices, int axis);
const char *onnx_unsqueeze(struct onnx *onnx, const char *value, int axis);
const char *onnx_clip(struct onnx *onnx, const char *value, float least, float most);
const char *onnx_argmax(struct onnx *onnx, const char *matrix);
const char *onnx_transpose(struct onnx *onnx, const char *value, struct dims order);

/* `count` columns of a matrix: those listed, or those from `first` on. */
const char *onnx_pick(struct onnx *onnx, const char *matrix, const int *columns, int count);
const char *onnx_slice(struct onnx *onnx, const char *matrix, int first, int count);

/* Maps each key to its code, and all else to `otherwise`. The arrays are borrowed. */
struct onnx_lookup {
    const char **texts; /* the keys; if NULL, `numbers` are */
    int64_t *numbers, *codes;
    size_t count;
    int64_t otherwise;
};
const char *onnx_look_up(struct onnx *onnx, const char *value, const struct onnx_lookup *lookup);

/* A node of a decision tree. A branch sends a row to its second child if the column is above the
 * threshold. */
struct onnx_tree_node {
    int tree, id; /* a root's id is 0 */
    int column, children[2];
    float threshold;
    const float *values; /* a leaf's; NULL for a branch */
};

/* For each row, the sum of the `width` values of the leaves that it reaches. */
const char *onnx_trees(struct onnx *onnx, const char *matrix, const struct onnx_tree_node *nodes,
                       size_t count, int width);
