/* The tensors of a safetensors file that another program wrote. */
#pragma once

#include "adanet/base/json.h"

struct pretrained {
    struct buffer bytes;
    cJSON *header; /* holds the tensors not yet taken */
    const char *data;
    size_t data_size;
};

struct pretrained_tensor {
    const char *data;
    int element_size;
    bool is_brain_float;
    int rank;
    size_t sizes[4], count;
};

/* Every fault is ADANET_ERR_DATA. Close the file even after one. */
adanet_status pretrained_open(const char *path, struct pretrained *out, adanet_error *err);
void pretrained_close(struct pretrained *file);

/* Each may be taken once. It must have that rank, and floats of 16 or 32 bits. */
adanet_status pretrained_take(struct pretrained *file, const char *name, int rank,
                              struct pretrained_tensor *out, adanet_error *err);

float pretrained_value(const struct pretrained_tensor *tensor, size_t position);
