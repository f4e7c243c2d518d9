#include "search/run/replay.h"

#include <string.h>

#include "results/store/reader.h"

static double rows_in(const cJSON *description)
{
    return json_number(description, "rows", 0) - json_number(description, "rows_without_target", 0);
}

/* The stored config spells out the rows that the run used. A replay may have others: no validation
 * rows, or a split of its own. What would then contradict it is chosen afresh. */
static void free_choice_of_rows(cJSON *original, const cJSON *given)
{
    cJSON *evaluator = json_get(original, "evaluator");
    const char *judged_on = json_text(evaluator, "data", "");
    bool resplit = json_is_given(given, "folds") || json_is_given(given, "holdout");
    bool had_valid = strcmp(judged_on, "valid") == 0;
    if (resplit)
        cJSON_DeleteItemFromObjectCaseSensitive(original, "folds");
    if (resplit || (had_valid && json_number(original, "holdout", 0) == 0))
        cJSON_DeleteItemFromObjectCaseSensitive(original, "holdout");
    if (had_valid || strcmp(judged_on, "folds") == 0 || strcmp(judged_on, "holdout") == 0) {
        cJSON_DeleteItemFromObjectCaseSensitive(evaluator, "data");
        /* Left alone, it would select the moving average. */
        cJSON_DeleteItemFromObjectCaseSensitive(original, "adanet_loss_decay");
    }
}

adanet_status replay_open(const char *run, cJSON **config, cJSON **states, adanet_error *err)
{
    OWNED(cJSON_Delete) cJSON *stored = NULL;
    TRY(results_read_stored(run, &stored, err));
    *states = cJSON_DetachItemFromObjectCaseSensitive(stored, "states");
    /* A run that time ended before its first iteration did has one winner all the same. */
    if (!(*states)->child && !json_get(stored, "last_resort"))
        return fail(err, ADANET_ERR_DATA, "%s has no finished iteration to replay", run);
    if (!(*states)->child)
        json_add_copy(*states, NULL, json_get(stored, "last_resort"));
    cJSON *state;
    cJSON_ArrayForEach (state, *states) {
        if (cJSON_IsObject(state))
            json_add_number(state, "rows", rows_in(json_get(stored, "data")));
    }
    if (!json_is_whole(*states))
        return fail_memory(err);

    cJSON *original = json_get(stored, "config");
    if (!cJSON_IsObject(original))
        return fail(err, ADANET_ERR_DATA, "%s holds no config to replay", run);

    config_remove_run_settings(original);
    free_choice_of_rows(original, *config);
    /* The replayed iterations are the only limit, unless the caller sets one. */
    json_add_number(original, "max_iterations", cJSON_GetArraySize(*states));
    json_merge(original, *config);
    cJSON_Delete(*config);
    *config = cJSON_DetachItemViaPointer(stored, original);
    return ADANET_OK;
}

static adanet_status fail_damaged(const struct iteration *iteration, adanet_error *err)
{
    return fail(err, ADANET_ERR_DATA,
                "iteration %d of the replayed run is damaged, or does not fit these ensemblers",
                iteration->number);
}

static adanet_status read_state(struct iteration *iteration, struct state *out, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    const cJSON *json = cJSON_GetArrayItem(problem->replay, iteration->number);
    adanet_status status = state_read(&problem->config, json, &iteration->arena, out, err);
    return status == ADANET_ERR_DATA ? fail_damaged(iteration, err) : status;
}

static void scale_steps(cJSON *steps, double factor)
{
    if (cJSON_IsNumber(steps) && steps->valuedouble > 0)
        cJSON_SetNumberValue(steps, fmin(ceil(steps->valuedouble * factor), MAX_STEPS));
}

/* Keeps the passes over the rows as they were: the same steps would overfit fewer rows, and leave
 * more rows half learned. */
static void suit_lengths(cJSON *spec, double rows_then, double rows_now)
{
    if (rows_then <= 0 || json_number(spec, "steps", 0) == 0)
        return;
    double batch = json_number(spec, "batch_size", 1); /* a pass takes at least one step */
    double factor = fmax(rows_now, batch) / fmax(rows_then, batch);
    cJSON *schedule = json_get(json_get(spec, "optimizer"), "schedule"), *boundary;
    scale_steps(json_get(spec, "steps"), factor);
    scale_steps(json_get(schedule, "warmup_steps"), factor);
    scale_steps(json_get(schedule, "decay_steps"), factor);
    double previous = -1;
    cJSON_ArrayForEach (boundary, json_get(schedule, "boundaries")) {
        if (factor != 1) /* they must still rise */
            previous = cJSON_SetNumberValue(
                boundary, fmax(ceil(boundary->valuedouble * factor), previous + 1));
    }
}

adanet_status replay_propose(struct iteration *iteration, adanet_error *err)
{
    struct state state;
    TRY(read_state(iteration, &state, err));
    const cJSON *spec;
    cJSON_ArrayForEach (spec, state.specs) {
        cJSON *copy = cJSON_Duplicate(spec, true);
        suit_lengths(copy, state.rows, rows_in(iteration->problem->dataset->description));
        if (!proposals_add(&iteration->proposals, (struct proposal){.spec = copy}))
            return fail_memory(err);
    }
    if (iteration->proposals.count == 0 && !progress_has_leader(iteration->progress))
        return fail_damaged(iteration, err);
    return ADANET_OK;
}

static struct member *find_member(const struct iteration *iteration, const char *name)
{
    for (int i = 0; i < iteration->trial_count; i++) {
        if (strcmp(member_name(iteration->trials[i].member), name) == 0)
            return iteration->trials[i].member;
    }
    const struct ensemble *previous = &iteration->progress->leader.ensemble;
    int position = member_find(previous->members, previous->count, name);
    return position < 0 ? NULL : previous->members[position];
}

adanet_status replay_winner(struct iteration *iteration, struct state *state,
                            struct member **members, int *count, adanet_error *err)
{
    TRY(read_state(iteration, state, err));
    const cJSON *name;
    *count = 0;
    cJSON_ArrayForEach (name, json_get(state->ensemble, "members")) {
        struct member *member =
            cJSON_IsString(name) ? find_member(iteration, name->valuestring) : NULL;
        if (!member || member_position(members, *count, member) >= 0)
            return fail_damaged(iteration, err);
        members[(*count)++] = member;
    }
    return *count > 0 ? ADANET_OK : fail_damaged(iteration, err);
}
