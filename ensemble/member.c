#include "ensemble/member.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/text.h"
#include "ensemble/member_internal.h"

int member_find(struct member *const *members, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(members[i]->name, name) == 0)
            return i;
    return -1;
}

static adanet_status resolve_link(const struct layer *layer, struct member *const *known,
                                  int known_count, struct member_link *out, adanet_error *err)
{
    int position = member_find(known, known_count, layer->member);
    if (position < 0)
        return fail(err, ADANET_ERR_USAGE,
                    "layer '%s' links to '%s', which is not a member of the ensemble", layer->name,
                    layer->member);
    out->layer = spec_find_layer(known[position]->spec, layer->layer);
    if (out->layer < 0)
        return fail(err, ADANET_ERR_USAGE, "layer '%s' links to '%s', which has no layer '%s'",
                    layer->name, layer->member, layer->layer);
    out->member = member_retain(known[position]);
    return ADANET_OK;
}

static adanet_status compile(const struct member_context *context, struct member *member,
                             struct member *const *known, int known_count, adanet_error *err)
{
    const struct spec *spec = member->spec;
    int widths[MAX_LAYERS] = {0};
    int count = 0;
    for (int i = 0; i < spec->layer_count; i++) {
        if (spec->layers[i].kind != LAYER_LINK)
            continue;
        struct member_link *link = &member->links[count];
        TRY(resolve_link(&spec->layers[i], known, known_count, link, err));
        widths[count++] = link->member->plan->shapes[link->layer].width;
    }
    return plan_compile(spec, context->encoder, context->objective, widths, &member->plan, err);
}

static int kept_trees(const struct member *member)
{
    const struct forest *forest = member->plan->forest;
    int most = 1;
    for (int fold = 0; fold < member->fold_count; fold++) {
        const float *parameters = member->parameters[fold];
        most =
            MAX(most, parameters ? forest_tree_count(forest, parameters) : forest->settings.trees);
    }
    return most;
}

size_t member_kept_rows(const struct member *member, int tensor)
{
    const struct forest *forest = member->plan->forest;
    size_t rows = member->plan->tensors[tensor].rows;
    int own =
        tensor - (member->plan->tensor_count - FOREST_TENSOR_COUNT); /* a forest's come last */
    if (!forest || own < 0 || !forest_tensor_is_per_tree((enum forest_tensor)own))
        return rows;
    return rows / (size_t)forest->settings.trees * (size_t)kept_trees(member);
}

cJSON *member_spec_json(const struct member *member)
{
    struct spec trained = *member->spec;
    trained.initial_weights = NULL;
    struct layer layers[MAX_FOREST_LAYERS];
    if (member->plan->forest) {
        trained.layers =
            memcpy(layers, trained.layers, (size_t)trained.layer_count * sizeof *layers);
        layers[trained.layer_count - 1].forest.trees = kept_trees(member);
    }
    return spec_to_json(&trained);
}

/* The file holds the spec within a JSON string, where quotes and backslashes count twice. */
static adanet_status measure_spec(struct member *member, adanet_error *err)
{
    char *text;
    TRY(json_finish(member_spec_json(member), &text, err));
    for (const char *c = text; *c; c++)
        member->spec_bytes += *c == '"' || *c == '\\' ? 2 : 1;
    free(text);
    return ADANET_OK;
}

adanet_status member_new(const struct member_context *context, struct spec *spec, int iteration,
                         struct member *const *known, int known_count, struct member **out,
                         adanet_error *err)
{
    *out = NULL;
    struct member *member = NEW(struct member, 1);
    if (!member) {
        spec_free(spec);
        return fail_memory(err);
    }
    struct arena *arena = &spec->arena;
    *member = (struct member){
        .references = 1,
        .name = arena_printf(arena, "t%d_%s", iteration, spec->name),
        .iteration = iteration,
        .spec = spec,
        .links = ARENA_NEW(arena, struct member_link, spec->layer_count),
        .fold_count = context->fold_count,
        .parameters = ARENA_NEW(arena, float *, context->fold_count),
        .networks = ARENA_NEW(arena, struct network *, context->fold_count),
    };
    if (arena->failed) {
        spec_free(spec);
        free(member);
        return fail_memory(err);
    }

    adanet_status status = compile(context, member, known, known_count, err);
    if (status == ADANET_OK)
        status = measure_spec(member, err);
    if (status == ADANET_OK)
        *out = member;
    else
        member_release(member);
    return status;
}

static void thaw(struct member *member, int fold)
{
    network_free(member->networks[fold]);
    free(member->parameters[fold]);
    member->networks[fold] = NULL;
    member->parameters[fold] = NULL;
}

adanet_status member_freeze(const struct member_context *context, struct member *member, int fold,
                            const float *parameters, adanet_error *err)
{
    OWNED(free) float *copy = NEW(float, member->plan->parameter_span);
    if (!copy)
        return fail_memory(err);
    memcpy(copy, parameters, member->plan->parameter_span * sizeof *copy);

    struct network *network;
    TRY(network_new(member->plan, context->device, copy, &network, err));
    thaw(member, fold);
    member->parameters[fold] = TAKE(copy);
    member->networks[fold] = network;
    return ADANET_OK;
}

adanet_status member_select_folds(const struct member_context *context, const struct member *member,
                                  const bool *kept, struct member **out, adanet_error *err)
{
    struct member_context fewer = *context;
    fewer.fold_count = 0;
    for (int fold = 0; fold < member->fold_count; fold++)
        fewer.fold_count += kept[fold];
    OWNED(cJSON_Delete) cJSON *json = spec_to_json(member->spec);
    struct recipe defaults = recipe_defaults();
    struct spec *spec;
    OWNED(member_release) struct member *copy = NULL;
    TRY(json_is_whole(json) ? spec_parse(json, &defaults, &spec, err) : fail_memory(err));
    TRY(member_new(&fewer, spec, member->iteration, NULL, 0, &copy, err));
    if (member->transforms) {
        size_t count = (size_t)context->objective->target_count;
        copy->transforms = NEW(struct log_transform, count);
        if (!copy->transforms)
            return fail_memory(err);
        memcpy(copy->transforms, member->transforms, count * sizeof *copy->transforms);
    }
    for (int fold = 0, next = 0; fold < member->fold_count; fold++)
        if (kept[fold])
            TRY(member_freeze(&fewer, copy, next++, member->parameters[fold], err));
    *out = TAKE(copy);
    return ADANET_OK;
}

struct member *member_retain(struct member *member)
{
    member->references++;
    return member;
}

static void drop_reference(struct member *member, struct member **dead)
{
    if (member && --member->references == 0) {
        member->next_dead = *dead;
        *dead = member;
    }
}

/* Keeps a list rather than recursing, because a file can chain any number of members. */
void member_release(struct member *member)
{
    struct member *dead = NULL;
    drop_reference(member, &dead);
    while (dead) {
        member = dead;
        dead = member->next_dead;
        for (int i = 0; i < member->spec->layer_count; i++)
            drop_reference(member->links[i].member, &dead);
        for (int i = 0; i < member->offset.count; i++)
            drop_reference(member->offset.members[i], &dead);
        for (int fold = 0; fold < member->fold_count; fold++)
            thaw(member, fold);
        free(member->offset.members);
        mixture_free(member->offset.mixture);
        free(member->transforms);
        plan_free(member->plan);
        spec_free(member->spec);
        free(member);
    }
}

const char *member_name(const struct member *member)
{
    return member->name;
}

int member_iteration(const struct member *member)
{
    return member->iteration;
}

int member_fold_count(const struct member *member)
{
    return member->fold_count;
}

const struct spec *member_spec(const struct member *member)
{
    return member->spec;
}

size_t member_width(const struct member *member, int layer)
{
    return (size_t)member->plan->shapes[layer].width;
}

int64_t member_parameter_count(const struct member *member)
{
    size_t count = 0;
    for (int i = 0; i < member->plan->tensor_count; i++)
        count += member_kept_rows(member, i) * member->plan->tensors[i].columns;
    return (int64_t)count * member->fold_count;
}

struct member_cost member_cost(const struct member *member)
{
    const struct plan *plan = member->plan;
    double trees = plan->forest ? kept_trees(member) : 0;
    double share = plan->forest ? trees / plan->forest->settings.trees : 1;
    return (struct member_cost){share * plan->predict_flops, plan->train_flops,
                                plan->predict_nanoseconds + trees * plan->tree_nanoseconds,
                                plan_effort(plan)};
}

struct member_sources member_sources(const struct member *member)
{
    return (struct member_sources){member->links, member->plan->link_count, &member->offset};
}

bool member_reads_others(const struct member *member)
{
    return member->plan->link_count > 0 || member->offset.count > 0;
}

int member_output_layer(const struct member *member, enum mixture_type type)
{
    return type == MIXTURE_MATRIX ? spec_last_layer(member->spec) : member->spec->layer_count - 1;
}

adanet_status member_run(const struct member *member, int fold, struct workspace *workspace,
                         const struct feed *feed, struct row_list rows, const struct tap *taps,
                         int tap_count, adanet_error *err)
{
    TRY(network_run(member->networks[fold], workspace, feed, rows, taps, tap_count, err));
    for (int i = 0; i < tap_count; i++)
        if (taps[i].layer == member->spec->layer_count - 1)
            logits_complete(member->plan->objective, member->transforms,
                            member->offset.mixture ? feed->offset : NULL, rows, taps[i].values);
    return ADANET_OK;
}

int member_position(struct member *const *members, int count, const struct member *member)
{
    for (int i = 0; i < count; i++) {
        if (members[i] == member)
            return i;
    }
    return -1;
}
