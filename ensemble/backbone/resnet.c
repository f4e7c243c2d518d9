/* The file's tensors become a spec, in which each batch norm is folded into its convolution. */
#include "ensemble/backbone/resnet.h"

#include <math.h>

#include "ensemble/backbone/pretrained.h"
#include "ensemble/member_internal.h"

enum { STAGES = 4 };

/* What one library calls the parts. Formats take numbers counted from `first`, but for the block's
 * within its stage. */
struct naming {
    const char *stem, *stem_norm, *block, *conv, *norm, *shortcut, *shortcut_norm, *head;
    int first;
};

static const struct naming namings[] = {
    {"conv1", "bn1", "layer%d.%d.", "conv%d", "bn%d", "downsample.0", "downsample.1", "fc.", 1},
    {"resnet.embedder.embedder.convolution", "resnet.embedder.embedder.normalization",
     "resnet.encoder.stages.%d.layers.%d.", "layer.%d.convolution", "layer.%d.normalization",
     "shortcut.convolution", "shortcut.normalization", "classifier.", 0},
};

enum { GAIN, BIAS, MEAN, VARIANCE, NORM_TENSORS };

struct conv_weights {
    const char *name;
    struct pretrained_tensor kernel, norm[NORM_TENSORS];
};

struct builder {
    struct arena arena;
    struct pretrained file;
    const struct naming *naming;
    cJSON *spec, *layers;
    const char *last; /* the layer that the next one reads */
    struct conv_weights convs[MAX_LAYERS];
    int conv_count, layer_count;
};

static void builder_free(struct builder *builder)
{
    arena_free(&builder->arena);
    pretrained_close(&builder->file);
    cJSON_Delete(builder->spec);
}

/* Empty when memory runs out, which the arena remembers. */
static const char *joined(struct builder *builder, const char *a, const char *b)
{
    const char *text = a && b ? arena_printf(&builder->arena, "%s%s", a, b) : NULL;
    return text ? text : "";
}

static bool has_weights(struct builder *builder, const char *name)
{
    return json_get(builder->file.header, joined(builder, name, ".weight")) != NULL;
}

static const char *part_name(struct builder *builder, const char *block, const char *format, int i)
{
    return joined(builder, block,
                  arena_printf(&builder->arena, format, builder->naming->first + i));
}

static cJSON *add_layer(struct builder *builder, const char *type)
{
    cJSON *layer = json_add_object(builder->layers, NULL);
    json_add_text(layer, "type", type);
    if (builder->last)
        json_add_text(layer, "inputs", builder->last);
    builder->last = arena_printf(&builder->arena, "%s_%d", type, builder->layer_count++);
    json_add_text(layer, "name", builder->last);
    return layer;
}

static adanet_status add_conv(struct builder *builder, const char *conv, const char *norm,
                              int stride, bool activates, adanet_error *err)
{
    static const char *const endings[] = {".weight", ".bias", ".running_mean", ".running_var"};
    if (builder->layer_count >= MAX_LAYERS)
        return fail(err, ADANET_ERR_DATA, "it has over %d layers, which is the limit", MAX_LAYERS);
    struct conv_weights *weights = &builder->convs[builder->conv_count++];
    TRY(pretrained_take(&builder->file, joined(builder, conv, ".weight"), 4, &weights->kernel,
                        err));
    for (int i = 0; i < NORM_TENSORS; i++) {
        TRY(pretrained_take(&builder->file, joined(builder, norm, endings[i]), 1, &weights->norm[i],
                            err));
        if (weights->norm[i].count != weights->kernel.sizes[0])
            return fail(err, ADANET_ERR_DATA, "'%s' does not fit '%s'", norm, conv);
    }
    cJSON *layer = add_layer(builder, "conv");
    json_add_number(layer, "units", (double)weights->kernel.sizes[0]);
    json_add_number(layer, "size", (double)weights->kernel.sizes[2]);
    json_add_number(layer, "stride", stride);
    json_add_text(layer, "activation", activates ? "relu" : "identity");
    weights->name = builder->last;
    return ADANET_OK;
}

/* A block has two convolutions or, as a bottleneck, three. The first 3x3 one takes the stride. */
static adanet_status add_block(struct builder *builder, const char *block, int stride,
                               adanet_error *err)
{
    const struct naming *naming = builder->naming;
    const char *input = builder->last, *shortcut = joined(builder, block, naming->shortcut);
    int count = has_weights(builder, part_name(builder, block, naming->conv, 2)) ? 3 : 2;
    for (int i = 0; i < count; i++)
        TRY(add_conv(builder, part_name(builder, block, naming->conv, i),
                     part_name(builder, block, naming->norm, i), i == count - 2 ? stride : 1,
                     i < count - 1, err));
    const char *branch = builder->last;
    builder->last = input;
    if (has_weights(builder, shortcut))
        TRY(add_conv(builder, shortcut, joined(builder, block, naming->shortcut_norm), stride,
                     false, err));
    const char *const both[] = {branch, builder->last};
    json_add_texts(add_layer(builder, "add"), "inputs", both, COUNT_OF(both));
    json_add_text(add_layer(builder, "activation"), "activation", "relu");
    return ADANET_OK;
}

static adanet_status add_stem(struct builder *builder, adanet_error *err)
{
    /* ImageNet's. */
    static const double mean[] = {0.485, 0.456, 0.406}, deviation[] = {0.229, 0.224, 0.225};
    cJSON *image = add_layer(builder, "image");
    json_add_numbers(image, "mean", mean, COUNT_OF(mean));
    json_add_numbers(image, "deviation", deviation, COUNT_OF(deviation));
    TRY(add_conv(builder, builder->naming->stem, builder->naming->stem_norm, 2, true, err));
    cJSON *pool = add_layer(builder, "pool");
    json_add_number(pool, "size", 3);
    json_add_bool(pool, "padded", true);
    return ADANET_OK;
}

/* A variant with further parts would give wrong features without them. */
static adanet_status refuse_leftovers(const struct builder *builder, adanet_error *err)
{
    const char *head = builder->naming->head;
    const cJSON *entry;
    cJSON_ArrayForEach (entry, builder->file.header)
        if (strcmp(entry->string, "__metadata__") != 0 &&
            strncmp(entry->string, head, strlen(head)) != 0 &&
            !strstr(entry->string, "num_batches_tracked"))
            return fail(err, ADANET_ERR_DATA, "a plain ResNet has no tensor '%s'", entry->string);
    return ADANET_OK;
}

static adanet_status write_spec(struct builder *builder, adanet_error *err)
{
    for (size_t i = 0; i < COUNT_OF(namings); i++)
        builder->naming = has_weights(builder, namings[i].stem) ? &namings[i] : builder->naming;
    if (!builder->naming)
        return fail(err, ADANET_ERR_DATA,
                    "it has no tensor 'conv1.weight', so it is not a plain ResNet such as "
                    "timm/resnet18.a1_in1k");
    builder->spec = cJSON_CreateObject();
    json_add_text(builder->spec, "name", "backbone");
    builder->layers = json_add_list(builder->spec, "layers");
    TRY(add_stem(builder, err));
    for (int stage = 0; stage < STAGES; stage++) {
        for (int i = 0;; i++) {
            const struct naming *naming = builder->naming;
            const char *block =
                arena_printf(&builder->arena, naming->block, naming->first + stage, i);
            if (i > 0 && !has_weights(builder, part_name(builder, block, naming->conv, 0)))
                break;
            TRY(add_block(builder, block, stage > 0 && i == 0 ? 2 : 1, err));
        }
    }
    add_layer(builder, "global_pool");
    return refuse_leftovers(builder, err);
}

/* From [units, channels, height, width]. False if the shape is not the layer's. */
static bool fold(const struct conv_weights *weights, const struct plan *plan, float *parameters)
{
    int layer = spec_find_layer(plan->spec, weights->name);
    const struct tensor *kernel = plan_tensor(plan, layer, "kernel");
    const size_t *sizes = weights->kernel.sizes;
    size_t taps = sizes[2] * sizes[3];
    if (sizes[2] != sizes[3] || taps * sizes[1] != kernel->rows)
        return false;
    float *bias = parameters + plan_tensor(plan, layer, "bias")->offset;
    for (size_t unit = 0; unit < sizes[0]; unit++) {
        float norm[NORM_TENSORS];
        for (int i = 0; i < NORM_TENSORS; i++)
            norm[i] = pretrained_value(&weights->norm[i], unit);
        float scale = norm[GAIN] / sqrtf(norm[VARIANCE] + NORM_EPSILON);
        bias[unit] = norm[BIAS] - norm[MEAN] * scale;
        for (size_t c = 0, at = unit * kernel->rows; c < sizes[1]; c++)
            for (size_t tap = 0; tap < taps; tap++)
                parameters[kernel->offset + (tap * sizes[1] + c) * sizes[0] + unit] =
                    scale * pretrained_value(&weights->kernel, at++);
    }
    return true;
}

static adanet_status build(struct builder *builder, struct backbone *backbone, adanet_error *err)
{
    adanet_status status = write_spec(builder, err);
    if (builder->arena.failed || (builder->naming && !json_is_whole(builder->spec)))
        return fail_memory(err);
    TRY(status);
    struct spec *spec;
    struct member *member;
    TRY(spec_parse(builder->spec, NULL, &spec, err));
    TRY(member_new(backbone_context(backbone), spec, 0, NULL, 0, &member, err));
    backbone_adopt(backbone, member);
    if (member->plan->parameter_count > builder->file.data_size)
        return fail(err, ADANET_ERR_DATA, "its convolutions do not fit one another");
    OWNED(free) float *parameters = NEW(float, member->plan->parameter_span);
    if (!parameters)
        return fail_memory(err);
    for (int i = 0; i < builder->conv_count; i++)
        if (!fold(&builder->convs[i], member->plan, parameters))
            return fail(err, ADANET_ERR_DATA,
                        "its convolutions are grouped, or do not fit one another");
    return member_freeze(backbone_context(backbone), member, 0, parameters, err);
}

adanet_status resnet_open(const char *path, int side, struct device *device, struct backbone **out,
                          adanet_error *err)
{
    SCOPED(builder_free) struct builder builder = {0};
    OWNED(backbone_free) struct backbone *backbone = NULL;
    TRY(backbone_new((struct image_shape){side, side, MAX_COLOURS}, device, &backbone, err));
    adanet_status status = pretrained_open(path, &builder.file, err);
    if (status == ADANET_OK)
        status = build(&builder, backbone, err);
    if (status == ADANET_OK)
        *out = TAKE(backbone);
    else if (status != ADANET_ERR_NOMEM && status != ADANET_ERR_IO)
        error_prefix(err, "cannot use %s as a backbone", path);
    return status;
}
