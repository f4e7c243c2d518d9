#include "cli/config.h"

#include <stdlib.h>
#include <string.h>

#include "cli/process.h"

enum { MAX_CONFIG_MIB = 16, MAX_PATH_KEYS = 16 };

adanet_status config_read(const char *path, cJSON **out, adanet_error *err)
{
    const char *name = is_standard_stream(path) ? "standard input" : path, *text = NULL;
    size_t size = 0, limit = (size_t)MAX_CONFIG_MIB << 20;
    *out = NULL;
    adanet_status status = read_input(path, limit, &text, &size, err);
    if (status != ADANET_OK)
        return status;
    if (size > limit)
        return misuse(err, "%s is larger than a config may be (%d MiB)", name, MAX_CONFIG_MIB);
    if (strlen(text) < size)
        return misuse(err, "%s is not UTF-8 text; save it in that encoding", name);

    status = parse_strictly(text, name, out, err);
    if (status == ADANET_OK && !cJSON_IsObject(*out)) {
        cJSON_Delete(*out);
        *out = NULL;
        status = misuse(err, "%s: a config is a JSON object, such as {\"seed\": 1}", name);
    }
    return status;
}

char *next_part(const char **text, char separator)
{
    const char *at = *text;
    char *part = scratch_keep(malloc(strlen(at) + 1)), *end = part;
    for (; *at && *at != separator; at++) {
        at += at[0] == '\\' && at[1] == separator;
        *end++ = *at;
    }
    *end = '\0';
    *text = *at ? at + 1 : NULL;
    return part;
}

/* The list position that `key` spells, or -1. */
static int position_in(const char *key)
{
    size_t digits = strspn(key, "0123456789");
    return digits > 0 && digits < 9 && !key[digits] ? (int)strtol(key, NULL, 10) : -1;
}

static cJSON *child_at(const cJSON *parent, const char *key)
{
    return cJSON_IsArray(parent) ? cJSON_GetArrayItem(parent, position_in(key))
                                 : item_at(parent, key);
}

static void put_child(cJSON *parent, const char *key, cJSON *value)
{
    if (!cJSON_IsArray(parent))
        set_item(parent, key, value);
    else if (child_at(parent, key))
        cJSON_ReplaceItemInArray(parent, position_in(key), must(value));
    else
        append_item(parent, value);
}

/* A config may give an object by its name alone, as in "generator": "linked". */
static cJSON *enter(cJSON *parent, const char *key, bool as_list)
{
    cJSON *child = child_at(parent, key);
    if (child && (as_list || !cJSON_IsString(child)))
        return child;
    cJSON *container = must(as_list ? cJSON_CreateArray() : cJSON_CreateObject());
    if (child)
        set_item(container, "name", cJSON_CreateString(child->valuestring));
    put_child(parent, key, container);
    return container;
}

static adanet_status check_key(const cJSON *parent, const char *key, const char *path,
                               adanet_error *err)
{
    int count = cJSON_GetArraySize(parent);
    if (!*key)
        return misuse(err, "cannot set '%s': a key in the path is empty", path);
    if (!cJSON_IsArray(parent) && !cJSON_IsObject(parent))
        return misuse(err, "cannot set %s: what comes before '%s' is already the value %.100s",
                      path, key, compact(parent));
    if (cJSON_IsArray(parent) && (position_in(key) < 0 || position_in(key) > count))
        return misuse(err, "cannot set %s: '%s' must be a list position from 0 to %d", path, key,
                      count);
    return ADANET_OK;
}

adanet_status config_put(cJSON *config, const char *path, cJSON *value, adanet_error *err)
{
    const char *rest = path, *key = next_part(&rest, '.');
    cJSON *parent = config;
    adanet_status status = check_key(parent, key, path, err);
    for (int depth = 1; rest && status == ADANET_OK; depth++) {
        const char *next_key = next_part(&rest, '.');
        parent = enter(parent, key, position_in(next_key) >= 0);
        key = next_key;
        status = depth < MAX_PATH_KEYS
                     ? check_key(parent, key, path, err)
                     : misuse(err, "cannot set %.100s: it has over %d keys", path, MAX_PATH_KEYS);
    }
    if (status == ADANET_OK)
        put_child(parent, key, value);
    else
        cJSON_Delete(value);
    return status;
}

adanet_status config_assign(cJSON *config, const char *assignment, adanet_error *err)
{
    const char *text = assignment, *path = next_part(&text, '=');
    if (!text)
        return misuse(err, "--set %s: write KEY.PATH=VALUE, such as optimizer.learning_rate=0.01",
                      assignment);

    cJSON *value = NULL;
    adanet_status status = parse_strictly(text, scratch_printf("--set %s", path), &value, err);
    if (status != ADANET_OK && *text && strchr("[{\"", *text))
        return status;
    return config_put(config, path, value ? value : cJSON_CreateString(text), err);
}
