#include "adanet/base/json/path.h"

#include <stdlib.h>
#include <string.h>

bool json_path_next(const char **path, struct json_step *step)
{
    const char *next = *path;
    size_t length = 0;
    bool escaped = false;
    for (; *next && *next != '.'; next++) {
        if (*next == '\\' && next[1]) {
            escaped = true;
            next++;
        }
        if (length + 1 == sizeof step->key)
            return false;
        step->key[length++] = *next;
    }
    step->key[length] = '\0';
    if (length == 0 || (*next == '.' && !next[1]))
        return false;
    *path = next + (*next == '.');

    const char *digits = step->key + (step->key[0] == '-');
    size_t digit_count = strspn(digits, "0123456789");
    step->is_position = !escaped && digit_count >= 1 && digit_count <= 9 && !digits[digit_count];
    step->position = step->is_position ? (int)strtol(step->key, NULL, 10) : 0;
    step->is_new = !escaped && strcmp(step->key, "+") == 0;
    return true;
}

cJSON *json_step_follow(const cJSON *parent, const struct json_step *step)
{
    if (!cJSON_IsArray(parent) || !step->is_position)
        return json_get(parent, step->key);
    int position = step->position + (step->position < 0 ? cJSON_GetArraySize(parent) : 0);
    return cJSON_GetArrayItem(parent, position);
}

static adanet_status check_place(const char *path, const cJSON *parent,
                                 const struct json_step *step, adanet_error *err)
{
    if (cJSON_IsArray(parent)) {
        int count = cJSON_GetArraySize(parent);
        if (step->is_new || (step->is_position && abs(step->position) <= count))
            return ADANET_OK;
        return fail(err, ADANET_ERR_USAGE,
                    "cannot set '%s': a list of %d has no item '%s'; '+' adds one", path, count,
                    step->key);
    }
    if (cJSON_IsObject(parent) && !step->is_new)
        return ADANET_OK;
    return fail(err, ADANET_ERR_USAGE, "cannot set '%s': what comes before '%s' is not %s", path,
                step->key, step->is_new || step->is_position ? "a list" : "an object");
}

/* Puts `value` one step below `parent`, or else deletes it. */
static adanet_status place(const char *path, cJSON *parent, const struct json_step *step,
                           cJSON *value, adanet_error *err)
{
    adanet_status status = value ? check_place(path, parent, step, err) : fail_memory(err);
    bool in_list = cJSON_IsArray(parent);
    cJSON *old = json_step_follow(parent, step);
    if (status != ADANET_OK)
        cJSON_Delete(value);
    else if (in_list && old)
        cJSON_ReplaceItemViaPointer(parent, old, value);
    else if (!json_add(parent, in_list ? NULL : step->key, value))
        status = fail_memory(err);
    return status;
}

/* Follows the path up to its last step, and leaves in `*parent` the value that holds that. Without
 * `make` there may be none. */
static adanet_status find_parent(cJSON **parent, const char *path, int most_steps, bool make,
                                 struct json_step *step, adanet_error *err)
{
    const char *rest = path;
    for (int taken = 0; taken == 0 || *rest; taken++) {
        struct json_step next;
        if (taken == most_steps)
            return fail(err, ADANET_ERR_USAGE, "a path may have at most %d steps", most_steps);
        if (!json_path_next(&rest, &next))
            return fail(err, ADANET_ERR_USAGE, "the path '%s' has an empty or overlong key", path);
        cJSON *child = taken ? json_step_follow(*parent, step) : *parent;
        if (taken && make && (!child || cJSON_IsNull(child))) {
            child = next.is_new || next.is_position ? cJSON_CreateArray() : cJSON_CreateObject();
            TRY(place(path, *parent, step, child, err));
        }
        *parent = child;
        *step = next;
    }
    return ADANET_OK;
}

adanet_status json_path_set(cJSON *root, const char *path, int most_steps, cJSON *value,
                            adanet_error *err)
{
    struct json_step step;
    adanet_status status = find_parent(&root, path, most_steps, true, &step, err);
    if (status == ADANET_OK)
        return place(path, root, &step, value, err);
    cJSON_Delete(value);
    return status;
}

adanet_status json_path_remove(cJSON *root, const char *path, int most_steps, adanet_error *err)
{
    struct json_step step;
    TRY(find_parent(&root, path, most_steps, false, &step, err));
    cJSON_Delete(cJSON_DetachItemViaPointer(root, json_step_follow(root, &step)));
    return ADANET_OK;
}
