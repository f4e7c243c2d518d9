#include "adanet/compute/op.h"

#define LEVELS(levels) &(levels).codes, &(levels).features, &(levels).starts
#define WAVES(waves) &(waves).frequency, &(waves).phase, &(waves).kernel
#define EPILOGUE(epilogue) &(epilogue).out, &(epilogue).bias, &(epilogue).factor, &(epilogue).slope
#define LIST(...) list((struct operand *[MAX_OPERANDS + 1]){__VA_ARGS__}, out)

static int list(struct operand *const *operands, struct operand **out)
{
    int count = 0;
    for (; operands[count]; count++)
        out[count] = operands[count];
    return count;
}

int op_operands(struct op *op, struct operand *out[MAX_OPERANDS])
{
    switch (op->kind) {
    case OP_PICK:
        return LIST(&op->pick.table, &op->pick.features, &op->pick.out);
    case OP_INDICATE:
        return LIST(LEVELS(op->indicate.levels), &op->indicate.out);
    case OP_EMBED:
    case OP_EMBED_GRADIENT:
        return LIST(LEVELS(op->embed.levels), &op->embed.table, &op->embed.values, &op->embed.used);
    case OP_BAG:
    case OP_BAG_GRADIENT:
        return LIST(LEVELS(op->bag.bags), &op->bag.terms, &op->bag.table, &op->bag.values,
                    &op->bag.used);
    case OP_RUNNING_SUMS:
    case OP_PIECEWISE:
    case OP_PIECEWISE_GRADIENT:
        return LIST(&op->piecewise.x, &op->piecewise.starts, &op->piecewise.edges,
                    &op->piecewise.slopes, &op->piecewise.bias, &op->piecewise.sums,
                    &op->piecewise.bins, &op->piecewise.shares, &op->piecewise.values);
    case OP_PERIODIC:
    case OP_PERIODIC_GRADIENT:
        return LIST(&op->periodic.x, &op->periodic.bias, &op->periodic.values,
                    WAVES(op->periodic.weights), WAVES(op->periodic.gradients));
    case OP_PRODUCT:
        return LIST(&op->product.a, &op->product.b, EPILOGUE(op->product.epilogue));
    case OP_MAP:
        return LIST(&op->map.in, EPILOGUE(op->map.epilogue));
    case OP_COLUMN_SUM:
        return LIST(&op->column_sum.in, &op->column_sum.factor, &op->column_sum.out);
    case OP_NORMALIZE:
    case OP_NORMALIZE_GRADIENT:
        return LIST(&op->normalize.values, &op->normalize.normalized, &op->normalize.scale);
    case OP_PIXELS:
        return LIST(&op->pixels.table, &op->pixels.out);
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_KERNEL_GRADIENT:
        return LIST(&op->convolution.in, &op->convolution.kernel, &op->convolution.pulls,
                    EPILOGUE(op->convolution.epilogue));
    case OP_POOL:
    case OP_POOL_GRADIENT:
        return LIST(&op->pool.in, &op->pool.chosen, EPILOGUE(op->pool.epilogue));
    case OP_CHANNEL_SUMS:
        return LIST(&op->channel_sums.in, &op->channel_sums.pulls, &op->channel_sums.center,
                    &op->channel_sums.out);
    case OP_BATCH_NORM:
        return LIST(&op->batch_norm.sums, &op->batch_norm.center, &op->batch_norm.mean,
                    &op->batch_norm.variance, &op->batch_norm.gain, &op->batch_norm.bias,
                    &op->batch_norm.terms, &op->batch_norm.results[0], &op->batch_norm.results[1]);
    case OP_RESCALE:
        return LIST(&op->rescale.in, &op->rescale.pulls, &op->rescale.terms,
                    EPILOGUE(op->rescale.epilogue));
    case OP_LOSS:
        return LIST(&op->loss.logits, &op->loss.offset, &op->loss.truth, &op->loss.weights,
                    &op->loss.class_weights, &op->loss.levels, &op->loss.gradient);
    case OP_CLIP:
        return LIST(&op->clip.gradients, &op->clip.out);
    case OP_UPDATE:
    case OP_UPDATE_LEVELS:
    case OP_UPDATE_MARKED:
        return LIST(&op->update.weights, &op->update.gradients, &op->update.momenta,
                    &op->update.squares, &op->update.clip, &op->update.used,
                    LEVELS(op->update.levels));
    case OP_AVERAGE:
        return LIST(&op->average.weights, &op->average.average);
    case OP_KIND_COUNT:
        break;
    }
    return 0;
}
