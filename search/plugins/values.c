#include "search/plugins/values.h"

#include <math.h>
#include <string.h>

#include "adanet/base/json/path.h"

enum { LONGEST_WALK = 64 };

/* The items of a long list or object that the generator reads. cJSON would walk to each. */
struct item_index {
    struct item_index *next;
    const cJSON *parent;
    int count;
    const cJSON *items[];
};

/* NULL if `parent` is short enough to walk, or memory has run out. */
static const struct item_index *index_of(struct generator_call *call, const cJSON *parent)
{
    const cJSON *item = parent ? parent->child : NULL;
    for (int i = 0; item && i < LONGEST_WALK; i++)
        item = item->next;
    if (!item)
        return NULL;
    for (const struct item_index *known = call->indexes; known; known = known->next) {
        if (known->parent == parent)
            return known;
    }
    size_t count = (size_t)cJSON_GetArraySize(parent);
    struct item_index *index = arena_new(&call->arena, 1, sizeof *index + count * sizeof(cJSON *));
    if (!index)
        return NULL;
    *index = (struct item_index){.next = call->indexes, .parent = parent};
    cJSON_ArrayForEach (item, parent)
        index->items[index->count++] = item;
    return call->indexes = index;
}

static int child_count(struct generator_call *call, const cJSON *parent)
{
    const struct item_index *index = index_of(call, parent);
    return index ? index->count : cJSON_GetArraySize(parent);
}

static const cJSON *child_at(struct generator_call *call, const cJSON *parent, int position)
{
    const struct item_index *index = index_of(call, parent);
    if (position < 0)
        position += child_count(call, parent);
    if (!index)
        return cJSON_GetArrayItem(parent, position);
    return position >= 0 && position < index->count ? index->items[position] : NULL;
}

const adanet_json *value_new(struct generator_call *call, const cJSON *json, const char *path)
{
    if (!json || cJSON_IsNull(json))
        return NULL;
    adanet_json *value = path ? ARENA_NEW(&call->arena, adanet_json, 1) : NULL;
    if (value)
        *value = (adanet_json){.call = call, .json = json, .path = path};
    else
        call_fail_memory(call);
    return value;
}

static const char *full_path(const adanet_json *from, const char *path)
{
    return arena_printf(&from->call->arena, "%s%s%s", from->path, *from->path && *path ? "." : "",
                        path);
}

static const char *describe(const cJSON *json, struct arena *arena)
{
    char number[NUMBER_TEXT_SIZE];
    if (cJSON_IsNumber(json))
        return arena_text(arena, text_of_double(json->valuedouble, number));
    if (cJSON_IsString(json))
        return arena_printf(arena, "the text '%s'", json->valuestring);
    if (cJSON_IsBool(json))
        return cJSON_IsTrue(json) ? "true" : "false";
    return cJSON_IsArray(json) ? "a list" : "an object";
}

void value_refuse(const adanet_json *from, const char *path, const cJSON *found, const char *wanted)
{
    static const char options[] = "options.";
    struct generator_call *call = from->call;
    const char *where = full_path(from, path);
    const char *what = describe(found, &call->arena);
    if (!where || !what || !wanted)
        call_fail_memory(call);
    else if (strncmp(where, options, strlen(options)) == 0)
        call_fail(call, ADANET_ERR_USAGE, "option %s must be %s, not %s", where + strlen(options),
                  wanted, what);
    else
        call_misuse(call, "it read '%s' as %s, but that is %s", where, wanted, what);
}

static const cJSON *find(const adanet_json *from, const char *path)
{
    if (!from)
        return NULL;
    if (!path) {
        call_misuse(from->call, "a path to read is NULL; use \"\" for the value itself");
        return NULL;
    }
    const cJSON *json = from->json;
    for (const char *rest = path; *rest;) {
        struct json_step step;
        if (!json_path_next(&rest, &step)) {
            call_misuse(from->call, "the path '%s' has an empty or overlong key", path);
            return NULL;
        }
        bool in_list = cJSON_IsArray(json) && step.is_position;
        json = in_list ? child_at(from->call, json, step.position) : json_get(json, step.key);
    }
    return cJSON_IsNull(json) ? NULL : json;
}

/* As find(), refusing a value that is none of the cJSON `types`. */
static const cJSON *find_typed(const adanet_json *from, const char *path, int types,
                               const char *wanted)
{
    const cJSON *json = find(from, path);
    if (!json || (json->type & types))
        return json;
    value_refuse(from, path, json, wanted);
    return NULL;
}

static const cJSON *find_container(const adanet_json *from, const char *path)
{
    return find_typed(from, path, cJSON_Array | cJSON_Object, "a list or an object");
}

static const adanet_json *host_get(const adanet_json *from, const char *path)
{
    const cJSON *json = find(from, path);
    return json ? value_new(from->call, json, full_path(from, path)) : NULL;
}

static int host_count(const adanet_json *from, const char *path)
{
    return from ? child_count(from->call, find_container(from, path)) : 0;
}

static const adanet_json *host_item(const adanet_json *from, const char *path, int position)
{
    const cJSON *parent = find_container(from, path);
    const cJSON *json = parent ? child_at(from->call, parent, position) : NULL;
    if (!json)
        return NULL;
    struct arena *arena = &from->call->arena;
    const char *dot = *path ? "." : "";
    const char *below = cJSON_IsObject(parent)
                            ? arena_printf(arena, "%s%s%s", path, dot, json->string)
                            : arena_printf(arena, "%s%s%d", path, dot, position);
    return value_new(from->call, json, below ? full_path(from, below) : NULL);
}

static const char *host_key(const adanet_json *value)
{
    return value ? value->json->string : NULL;
}

static double host_number(const adanet_json *from, const char *path, double otherwise)
{
    const cJSON *json = find_typed(from, path, cJSON_Number | cJSON_True | cJSON_False, "a number");
    if (!json)
        return otherwise;
    return cJSON_IsNumber(json) ? json->valuedouble : cJSON_IsTrue(json);
}

static const char *host_text(const adanet_json *from, const char *path, const char *otherwise)
{
    const cJSON *json = find_typed(from, path, cJSON_String, "text");
    return json ? json->valuestring : otherwise;
}

/* ---- The generator's own options ---- */

static void check_allowed(struct generator_call *call, const char *option, const char *names)
{
    char *words = arena_text(&call->arena, names);
    if (!words) {
        call_fail_memory(call);
        return;
    }
    struct suggestion nearest = {.word = option};
    char *rest = NULL;
    for (char *name = strtok_r(words, " ", &rest); name; name = strtok_r(NULL, " ", &rest)) {
        if (strcmp(name, option) == 0)
            return;
        suggestion_offer(&nearest, name);
    }
    if (nearest.best)
        call_fail(call, ADANET_ERR_USAGE, "unknown option '%s'; did you mean '%s'?", option,
                  nearest.best);
    else
        call_fail(call, ADANET_ERR_USAGE, "unknown option '%s'; it takes %s%s", option,
                  *names ? "these: " : "none", names);
}

static void host_allow_options(const adanet_host *host, const char *names)
{
    struct generator_call *call = call_of(host);
    const cJSON *options = json_get(call->request->view, "options");
    const cJSON *option;
    cJSON_ArrayForEach (option, options) {
        if (strcmp(option->string, "name") != 0 && !cJSON_IsNull(option))
            check_allowed(call, option->string, names ? names : "");
    }
}

/* As find_typed(), but a name is no path. */
static const cJSON *find_option(const adanet_host *host, const char *name, int types,
                                const char *wanted)
{
    struct generator_call *call = call_of(host);
    if (!name) {
        call_misuse(call, "an option's name is NULL");
        return NULL;
    }
    const adanet_json options = {call, json_get(call->request->view, "options"), "options"};
    const cJSON *option = json_is_given(options.json, name) ? json_get(options.json, name) : NULL;
    if (!option || (option->type & types))
        return option;
    value_refuse(&options, name, option, wanted);
    return NULL;
}

static int host_flag_option(const adanet_host *host, const char *name, int otherwise)
{
    const cJSON *option = find_option(host, name, cJSON_True | cJSON_False, "true or false");
    return option ? cJSON_IsTrue(option) : otherwise;
}

static double ranged_option(const adanet_host *host, const char *name, double otherwise, double min,
                            double max, bool whole)
{
    char low[NUMBER_TEXT_SIZE], high[NUMBER_TEXT_SIZE];
    const char *wanted =
        arena_printf(&call_of(host)->arena, "a %snumber from %s to %s", whole ? "whole " : "",
                     text_of_double(min, low), text_of_double(max, high));
    const cJSON *option = find_option(host, name, cJSON_Number, wanted);
    if (!option)
        return otherwise;
    double number = option->valuedouble;
    if (number >= min && number <= max && (!whole || number == floor(number)))
        return number;
    value_refuse(&(adanet_json){call_of(host), .path = "options"}, name, option, wanted);
    return otherwise;
}

static int host_integer_option(const adanet_host *host, const char *name, int otherwise, int min,
                               int max)
{
    return (int)ranged_option(host, name, otherwise, min, max, true);
}

static double host_number_option(const adanet_host *host, const char *name, double otherwise,
                                 double min, double max)
{
    return ranged_option(host, name, otherwise, min, max, false);
}

static const char *host_text_option(const adanet_host *host, const char *name,
                                    const char *otherwise)
{
    const cJSON *option = find_option(host, name, cJSON_String, "text");
    return option ? option->valuestring : otherwise;
}

void values_serve(adanet_host *host)
{
    host->get = host_get;
    host->count = host_count;
    host->item = host_item;
    host->key = host_key;
    host->number = host_number;
    host->text = host_text;
    host->allow_options = host_allow_options;
    host->flag_option = host_flag_option;
    host->integer_option = host_integer_option;
    host->number_option = host_number_option;
    host->text_option = host_text_option;
}
