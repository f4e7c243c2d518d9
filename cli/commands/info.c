/* adanet info */
#include "cli/arguments.h"
#include "cli/display/output.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"

/* Instruction sets and devices come as {"name", "usable", "reason"}. */
static const char *describe_fact(const cJSON *fact)
{
    const cJSON *item;
    const char *usable = "", *unusable = "";
    if (!item_at(fact->child, "usable"))
        return words_of(fact);
    cJSON_ArrayForEach (item, fact) {
        const char *name = text_at(item, "name");
        if (json_is_true(item, "usable"))
            usable = list_with(usable, name);
        else
            unusable = scratch_printf("%s; not %s, as %s", unusable, name, text_at(item, "reason"));
    }
    return scratch_printf("%s%s", usable, unusable);
}

static void print_info(const cJSON *info)
{
    const cJSON *fact;
    int widest = 0;
    cJSON_ArrayForEach (fact, info) {
        if (display_width(fact->string) > widest)
            widest = display_width(fact->string);
    }
    cJSON_ArrayForEach (fact, info)
        put_field(fact->string, widest + 2, describe_fact(fact));
}

static adanet_status run_info(const struct arguments *arguments, adanet_error *err)
{
    char *json = NULL;
    TRY(adanet_info(&json, err));
    print_result(arguments, json, print_info);
    return ADANET_OK;
}

const struct command info_command = {
    .name = "info",
    .synopsis = "[--json]",
    .summary = "describe this build and machine",
    .description = "Prints the version, the instruction sets and threads in use, the libraries, "
                   "and the built-in generators.",
    .examples = EXAMPLES("adanet info"),
    .groups = GROUPS(GENERAL_GROUP),
    .run = run_info,
};
