/* Paths into JSON, as --set and plugins write them: keys and list positions joined by dots, as in
 * "ensemblers.0.name". Position -1 is a list's last item, and "+" a new one. A backslash takes the
 * next character as it is. */
#pragma once

#include "adanet/base/json.h"

struct json_step {
    char key[256];
    bool is_position, is_new; /* a whole number; "+" */
    int position;
};

/* Takes the first step off `*path`; false if it is malformed. */
bool json_path_next(const char **path, struct json_step *step);

/* NULL if there is no such value, or no parent. */
cJSON *json_step_follow(const cJSON *parent, const struct json_step *step);

/* Both refuse a faulty path as ADANET_ERR_USAGE. The first makes the objects and lists on its way,
 * and takes over `value`, in which NULL is a lack of memory. */
adanet_status json_path_set(cJSON *root, const char *path, int most_steps, cJSON *value,
                            adanet_error *err);
adanet_status json_path_remove(cJSON *root, const char *path, int most_steps, adanet_error *err);
