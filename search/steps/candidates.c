#include "search/steps/candidates.h"

#include <string.h>

#include "search/run/replay.h"

/* The members of the candidate being formed. */
struct group {
    struct member **members;
    int count;
};

adanet_status candidate_start_weights(const struct iteration *iteration,
                                      struct candidate *candidate, adanet_error *err)
{
    const struct ensemble *previous = &iteration->progress->leader.ensemble,
                          *own = &candidate->ensemble;
    OWNED(free) int *origins = NEW(int, (size_t)own->count);
    if (!origins)
        return fail_memory(err);
    for (int i = 0; i < own->count; i++)
        origins[i] = member_position(previous->members, previous->count, own->members[i]);
    ensembler_start(candidate->ensembler, own->mixture, previous->mixture, origins);
    return ADANET_OK;
}

adanet_status candidate_select(struct candidate *candidate, const bool *kept, adanet_error *err)
{
    struct ensemble smaller;
    TRY(ensemble_select(&candidate->ensemble, kept, &smaller, err));
    ensemble_free(&candidate->ensemble);
    candidate->ensemble = smaller;
    return ADANET_OK;
}

static struct candidate *next_candidate(struct iteration *iteration, const char *name,
                                        enum strategy strategy, const struct ensembler *ensembler)
{
    struct candidate *candidate = &iteration->candidates[iteration->candidate_count++];
    *candidate = (struct candidate){name, strategy, ensembler, .score = NO_SCORE};
    return candidate;
}

/* "dnn_grow" or "all", and then any ensembler but the usual one. */
static const char *label_of(const struct candidate *candidate, const struct member *newest,
                            struct arena *arena)
{
    bool is_one = candidate->strategy != STRATEGY_ALL;
    bool is_usual = strcmp(candidate->ensembler->label, "complexity_regularized") == 0;
    return arena_printf(arena, "%s%s%s%s%s", is_one ? member_spec(newest)->name : "",
                        is_one ? "_" : "", strategy_names[candidate->strategy], is_usual ? "" : "_",
                        is_usual ? "" : candidate->ensembler->label);
}

static adanet_status add_candidate(struct iteration *iteration, const char *name,
                                   enum strategy strategy, const struct ensembler *ensembler,
                                   struct group group, adanet_error *err)
{
    if (!name)
        return fail_memory(err);
    for (int i = 0; i < iteration->candidate_count; i++) {
        if (strcmp(iteration->candidates[i].name, name) == 0)
            return fail(err, ADANET_ERR_USAGE,
                        "two candidates would be named %s; rename a subnetwork or an ensembler",
                        name);
    }
    struct candidate *candidate = next_candidate(iteration, name, strategy, ensembler);
    candidate->label = label_of(candidate, group.members[group.count - 1], &iteration->arena);
    if (!candidate->label)
        return fail_memory(err);
    TRY(ensemble_new(iteration->problem->objective, ensembler->mixture_weight_type, group.members,
                     group.count, &candidate->ensemble, err));
    return candidate_start_weights(iteration, candidate, err);
}

static bool prunes(const struct trial *trial, const struct member *member)
{
    for (int i = 0; i < trial->prune.count; i++) {
        if (strcmp(trial->prune.items[i], member_name(member)) == 0)
            return true;
    }
    return false;
}

int ensemble_weakest(const struct ensemble *ensemble)
{
    int weakest = 0;
    for (int i = 1; i < ensemble->count; i++) {
        if (mixture_norm(ensemble->mixture, i) < mixture_norm(ensemble->mixture, weakest))
            weakest = i;
    }
    return weakest;
}

/* The earlier members that the strategy and these trials keep, then the trials' own. */
static void gather(const struct iteration *iteration, enum strategy strategy,
                   const struct trial *trials, int trial_count, struct group *group)
{
    const struct ensemble *previous = &iteration->progress->leader.ensemble;
    int left_out = strategy == STRATEGY_PRUNE ? ensemble_weakest(previous) : -1;
    group->count = 0;
    for (int i = 0; strategy != STRATEGY_SOLO && i < previous->count; i++) {
        bool kept = i != left_out;
        for (int j = 0; j < trial_count; j++)
            kept = kept && !prunes(&trials[j], previous->members[i]);
        if (kept)
            group->members[group->count++] = previous->members[i];
    }
    for (int j = 0; j < trial_count; j++) {
        if (strategy != STRATEGY_ALL || trial_is_live(&trials[j]))
            group->members[group->count++] = trials[j].member;
    }
}

static adanet_status apply_strategy(struct iteration *iteration, enum strategy strategy,
                                    const struct ensembler *ensembler, struct group group,
                                    adanet_error *err)
{
    struct arena *arena = &iteration->arena;
    if (strategy == STRATEGY_ALL) {
        if (count_trials(iteration, trial_is_live) == 0)
            return ADANET_OK;
        gather(iteration, strategy, iteration->trials, iteration->trial_count, &group);
        const char *name = arena_printf(arena, "t%d_all_%s", iteration->number, ensembler->label);
        return add_candidate(iteration, name, strategy, ensembler, group, err);
    }
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        gather(iteration, strategy, trial, 1, &group);
        const char *name = arena_printf(arena, "%s_%s_%s", member_name(trial->member),
                                        strategy_names[strategy], ensembler->label);
        TRY(add_candidate(iteration, name, strategy, ensembler, group, err));
    }
    return ADANET_OK;
}

adanet_status iteration_form_candidates(struct iteration *iteration, adanet_error *err)
{
    const struct config *config = &iteration->problem->config;
    const struct leader *leader = &iteration->progress->leader;
    size_t trials = (size_t)iteration->trial_count;
    size_t most = 1 + trials * (size_t)config->ensembler_count * (size_t)config->strategy_count;
    iteration->candidates = ARENA_NEW(&iteration->arena, struct candidate, most);
    struct group group = {.members = ARENA_NEW(&iteration->arena, struct member *,
                                               (size_t)leader->ensemble.count + trials)};
    const char *leader_name = arena_text(&iteration->arena, leader->name);
    if (iteration->arena.failed)
        return fail_memory(err);

    if (progress_has_leader(iteration->progress)) {
        struct candidate *incumbent =
            next_candidate(iteration, leader_name, leader->strategy, leader->ensembler);
        incumbent->is_incumbent = true;
        TRY(ensemble_select(&leader->ensemble, NULL, &incumbent->ensemble, err));
    }
    if (iteration->problem->replay) {
        if (trials == 0)
            return ADANET_OK;
        struct state state;
        TRY(replay_winner(iteration, &state, group.members, &group.count, err));
        return add_candidate(iteration, state.winner, state.strategy, state.ensembler, group, err);
    }

    for (int e = 0; e < config->ensembler_count; e++) {
        for (int s = 0; s < config->strategy_count; s++) {
            /* With nothing to prune it is the same as growing, which another strategy then does. */
            if (config->strategies[s] == STRATEGY_PRUNE &&
                !progress_has_leader(iteration->progress) && config->strategy_count > 1)
                continue;
            TRY(apply_strategy(iteration, config->strategies[s], &config->ensemblers[e], group,
                               err));
        }
    }
    return ADANET_OK;
}
