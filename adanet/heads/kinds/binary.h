/* The rules of a binary target, which the multi-label head shares. */
#pragma once

#include "adanet/heads/head.h"

void binary_add_losses(struct head_tile *tile);
void binary_constant(const struct head *head, const struct target_column *column, float *logits);
void binary_probabilities(const struct head *head, const float *logits, double *out);
int binary_decide(const struct head *head, const float *logits, const double *thresholds);
