#include "ensemble/backbone/backbone.h"

#include <pthread.h>

enum { MOST_IDLE = 64 };

struct frozen {
    struct backbone backbone;
    struct encoder encoder; /* of images alone */
    struct head head;       /* of logits that nothing reads */
    struct objective objective;
    struct member_context context;
    struct member *member;

    /* Kept, as clearing a workspace's memory takes as long as a few images do. */
    pthread_mutex_t lock;
    struct workspace *idle[MOST_IDLE];
    int idle_count;
};

static struct workspace *take_idle(struct frozen *frozen)
{
    pthread_mutex_lock(&frozen->lock);
    struct workspace *workspace = frozen->idle_count ? frozen->idle[--frozen->idle_count] : NULL;
    pthread_mutex_unlock(&frozen->lock);
    return workspace;
}

static adanet_status run(struct backbone *backbone, const struct rows *images, float *features,
                         adanet_error *err)
{
    struct frozen *frozen = (struct frozen *)backbone;
    OWNED(workspace_free) struct workspace *workspace = take_idle(frozen);
    if (!workspace)
        TRY(workspace_new(frozen->context.device, &workspace, err));
    struct tap tap = {spec_last_layer(member_spec(frozen->member)), features};
    TRY(member_run(frozen->member, 0, workspace, &(struct feed){.rows = images},
                   (struct row_list){.count = images->count}, &tap, 1, err));
    pthread_mutex_lock(&frozen->lock);
    if (frozen->idle_count < MOST_IDLE)
        frozen->idle[frozen->idle_count++] = TAKE(workspace);
    pthread_mutex_unlock(&frozen->lock);
    return ADANET_OK;
}

adanet_status backbone_new(struct image_shape image, struct device *device, struct backbone **out,
                           adanet_error *err)
{
    struct frozen *frozen = NEW(struct frozen, 1);
    if (!frozen)
        return fail_memory(err);
    *frozen = (struct frozen){
        .backbone.run = run,
        .encoder.image = image,
        .head = {.name = "", .kind = TASK_BINARY, .logit_count = 1, .target_count = 1, .weight = 1},
        .objective = {.heads = &frozen->head, .head_count = 1, .logit_count = 1, .target_count = 1},
        .context = {&frozen->encoder, &frozen->objective, device, 1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    *out = &frozen->backbone;
    return ADANET_OK;
}

void backbone_free(struct backbone *backbone)
{
    struct frozen *frozen = (struct frozen *)backbone;
    if (!frozen)
        return;
    while (frozen->idle_count > 0)
        workspace_free(frozen->idle[--frozen->idle_count]);
    member_release(frozen->member);
    free(frozen);
}

const struct member_context *backbone_context(const struct backbone *backbone)
{
    return &((const struct frozen *)backbone)->context;
}

void backbone_adopt(struct backbone *backbone, struct member *member)
{
    ((struct frozen *)backbone)->member = member;
    backbone->width = (int)member_width(member, spec_last_layer(member_spec(member)));
}

const struct member *backbone_member(const struct backbone *backbone)
{
    return ((const struct frozen *)backbone)->member;
}
