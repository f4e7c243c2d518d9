#include "search/plugins/options.h"

#include <math.h>
#include <string.h>

#include "search/plugins/values.h"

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

static const cJSON *find_option(const adanet_host *host, const char *name)
{
    struct generator_call *call = call_of(host);
    if (!name) {
        call_misuse(call, "an option's name is NULL");
        return NULL;
    }
    const cJSON *options = json_get(call->request->view, "options");
    return json_is_given(options, name) ? json_get(options, name) : NULL;
}

static void refuse(const adanet_host *host, const cJSON *option, const char *wanted)
{
    const adanet_json options = {.call = call_of(host), .path = "options"};
    value_refuse(&options, option->string, option, wanted);
}

static int host_flag_option(const adanet_host *host, const char *name, int otherwise)
{
    const cJSON *option = find_option(host, name);
    if (option && !cJSON_IsBool(option))
        refuse(host, option, "true or false");
    return cJSON_IsBool(option) ? cJSON_IsTrue(option) : otherwise;
}

static double ranged_option(const adanet_host *host, const char *name, double otherwise, double min,
                            double max, bool whole)
{
    const cJSON *option = find_option(host, name);
    if (!option)
        return otherwise;
    double number = cJSON_IsNumber(option) ? option->valuedouble : NAN;
    if (number >= min && number <= max && (!whole || number == floor(number)))
        return number;

    char low[NUMBER_TEXT_SIZE], high[NUMBER_TEXT_SIZE];
    refuse(host, option,
           arena_printf(&call_of(host)->arena, "a %snumber from %s to %s", whole ? "whole " : "",
                        text_of_double(min, low), text_of_double(max, high)));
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
    const cJSON *option = find_option(host, name);
    if (option && !cJSON_IsString(option))
        refuse(host, option, "text");
    return option && cJSON_IsString(option) ? option->valuestring : otherwise;
}

void options_serve(adanet_host *host)
{
    host->allow_options = host_allow_options;
    host->flag_option = host_flag_option;
    host->integer_option = host_integer_option;
    host->number_option = host_number_option;
    host->text_option = host_text_option;
}
