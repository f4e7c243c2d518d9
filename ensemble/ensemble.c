#include "ensemble/ensemble.h"

#include <stdlib.h>

/* Completes an ensemble that has its mixture, or else empties it. */
static adanet_status take_members(struct ensemble *ensemble, struct member *const *members,
                                  int count, const bool *kept, adanet_error *err)
{
    ensemble->members = NEW(struct member *, count);
    if (!ensemble->members) {
        ensemble_free(ensemble);
        return fail_memory(err);
    }
    for (int i = 0; i < count; i++)
        if (!kept || kept[i])
            ensemble->members[ensemble->count++] = member_retain(members[i]);
    return ADANET_OK;
}

adanet_status ensemble_new(const struct objective *objective, enum mixture_type type,
                           struct member *const *members, int count, struct ensemble *out,
                           adanet_error *err)
{
    *out = (struct ensemble){0};
    OWNED(free) struct mixture_term *terms = NEW(struct mixture_term, count);
    if (!terms)
        return fail_memory(err);
    for (int i = 0; i < count; i++) {
        terms[i].width = (int)member_width(members[i], member_output_layer(members[i], type));
        terms[i].complexity = member_spec(members[i])->complexity;
    }
    TRY(mixture_new(objective, type, terms, count, &out->mixture, err));
    return take_members(out, members, count, NULL, err);
}

adanet_status ensemble_select(const struct ensemble *ensemble, const bool *kept,
                              struct ensemble *out, adanet_error *err)
{
    *out = (struct ensemble){0};
    if (!ensemble->mixture)
        return ADANET_OK;
    TRY(mixture_select(ensemble->mixture, kept, &out->mixture, err));
    return take_members(out, ensemble->members, ensemble->count, kept, err);
}

void ensemble_free(struct ensemble *ensemble)
{
    for (int i = 0; i < ensemble->count; i++)
        member_release(ensemble->members[i]);
    free(ensemble->members);
    mixture_free(ensemble->mixture);
    *ensemble = (struct ensemble){0};
}

/* A depth-first walk with a stack of its own, because a file can chain any number of members. */
struct walk {
    struct visit {
        struct member *member;
        int next_source;
    } * stack;
    struct member **done;
    size_t depth, stack_capacity, done_count, done_capacity;
};

/* The members that one reads: its links, then its offset's, then NULL. */
static struct member *source_of(const struct member *member, int index)
{
    struct member_sources sources = member_sources(member);
    if (index < sources.link_count)
        return sources.links[index].member;
    index -= sources.link_count;
    return index < sources.offset->count ? sources.offset->members[index] : NULL;
}

/* This and the next two are false when memory runs out. */
static bool enter(struct walk *walk, struct member *member)
{
    if (member_position(walk->done, (int)walk->done_count, member) >= 0)
        return true;
    if (!RESERVE(walk->stack, walk->stack_capacity, walk->depth + 1))
        return false;
    walk->stack[walk->depth++] = (struct visit){.member = member};
    return true;
}

static bool leave(struct walk *walk)
{
    if (!memory_reserve(&walk->done, &walk->done_capacity, walk->done_count + 1,
                        sizeof(struct member *)))
        return false;
    walk->done[walk->done_count++] = walk->stack[--walk->depth].member;
    return true;
}

static bool walk_from(struct walk *walk, struct member *member)
{
    bool whole = enter(walk, member);
    while (whole && walk->depth > 0) {
        struct visit *visit = &walk->stack[walk->depth - 1];
        struct member *source = source_of(visit->member, visit->next_source++);
        whole = source ? enter(walk, source) : leave(walk);
    }
    return whole;
}

adanet_status ensemble_closure(const struct ensemble *ensemble, struct member ***out, int *count,
                               adanet_error *err)
{
    struct walk walk = {0};
    bool whole = true;
    for (int i = 0; whole && i < ensemble->count; i++)
        whole = walk_from(&walk, ensemble->members[i]);
    free(walk.stack);
    if (!whole)
        free(walk.done);
    *out = whole ? walk.done : NULL;
    *count = whole ? (int)walk.done_count : 0;
    return whole ? ADANET_OK : fail_memory(err);
}

adanet_status ensemble_measure(const struct ensemble *ensemble, struct ensemble_size *out,
                               adanet_error *err)
{
    struct member **members;
    int count;
    TRY(ensemble_closure(ensemble, &members, &count, err));
    *out = (struct ensemble_size){0};
    for (int i = 0; i < count; i++) {
        out->parameters += member_parameter_count(members[i]);
        out->fold_flops += member_cost(members[i]).predict_flops;
        out->predict_flops += member_cost(members[i]).predict_flops * member_fold_count(members[i]);
    }
    free(members);
    return ADANET_OK;
}
