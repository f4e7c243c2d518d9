#include "cli/config.h"

#include <string.h>

#include "adanet/base/json/parse.h"
#include "adanet/base/json/path.h"
#include "cli/process.h"

enum { MAX_CONFIG_MIB = 16, MAX_PATH_STEPS = 16 };

adanet_status config_read(const char *path, cJSON **out, adanet_error *err)
{
    const char *name = is_standard_stream(path) ? "standard input" : path, *text = NULL;
    size_t size = 0, limit = (size_t)MAX_CONFIG_MIB << 20;
    TRY(read_input(path, limit, &text, &size, err));
    if (size > limit)
        return misuse(err, "%s is larger than a config may be (%d MiB)", name, MAX_CONFIG_MIB);
    TRY(json_parse_written(text, size, name, out, err));
    if (cJSON_IsObject(*out))
        return ADANET_OK;
    return misuse(err, "%s: a config is a JSON object, such as {\"seed\": 1}", name);
}

/* A config may give an object by its name alone, as in "generator": "linked". */
static void spell_out_names(cJSON *config, const char *path)
{
    struct json_step step;
    const cJSON *value = config;
    for (const char *rest = path; json_path_next(&rest, &step) && *rest;) {
        value = json_step_follow(value, &step);
        if (cJSON_IsString(value)) {
            cJSON *object = cJSON_CreateObject();
            json_add_text(object, "name", value->valuestring);
            const char *place = scratch_printf("%.*s", (int)(rest - path - 1), path);
            json_path_set(config, place, MAX_PATH_STEPS, object, NULL);
            return;
        }
    }
}

adanet_status config_put(cJSON *config, const char *path, cJSON *value, adanet_error *err)
{
    spell_out_names(config, path);
    return json_path_set(config, path, MAX_PATH_STEPS, value, err);
}

adanet_status config_assign(cJSON *config, const char *assignment, adanet_error *err)
{
    const char *text = assignment, *path = next_part(&text, '=');
    if (!text)
        return misuse(err, "--set %s: write KEY.PATH=VALUE, such as optimizer.learning_rate=0.01",
                      assignment);

    cJSON *value = NULL;
    adanet_status status =
        json_parse_written(text, strlen(text), scratch_printf("--set %s", path), &value, err);
    if (status != ADANET_OK && *text && strchr("[{\"", *text))
        return status;
    return config_put(config, path, value ? value : cJSON_CreateString(text), err);
}
