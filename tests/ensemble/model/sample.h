/* Small untrained models that between them use everything a model can hold. */
#pragma once

#include "adanet/data/dataset.h"
#include "ensemble/member_internal.h"
#include "ensemble/model/model.h"

struct blueprint {
    const char *name;
    const char *data; /* keys of a "data" section, with ' for " */
    enum mixture_type type;
    int folds;
};

enum { REGRESSION, BINARY, MULTICLASS, MULTILABEL, MIXED, MATRIX, TWO_VALUES, BLUEPRINT_COUNT };
extern const struct blueprint blueprints[BLUEPRINT_COUNT];

/* The ensemble is wide, graph, residual and blind;
 * plain is there only because graph links to it. */
enum { WIDE, PLAIN, GRAPH, RESIDUAL, BLIND, MEMBER_COUNT };

struct sample {
    struct dataset *dataset;
    struct objective *objective;
    struct member *members[MEMBER_COUNT];
    struct model model;
    double thresholds[8];
    float constant_logits[8];
    struct buffer file;
};

/* Writes a table to a scratch file. `fresh` rows hold categories and values that training lacks. */
const char *sample_table(const char *name, size_t rows, bool fresh);

struct sample *sample_new(int blueprint);
void sample_free(struct sample *sample);

/* A frozen member with random weights, which may link to the sample's. Takes over `spec`. */
struct member *sample_member(const struct sample *sample, int iteration, cJSON *spec);

/* The model of a new sample, through its file. */
adanet_model *sample_load(int blueprint);
