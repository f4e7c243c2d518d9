/* adanet plugin new, and adanet plugin check */
#include <ctype.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/display/grid.h"
#include "cli/display/observer.h"
#include "cli/display/output.h"
#include "cli/flags.h"
#include "cli/places.h"

enum { LONGEST_NAME = 100 };

/* The example plugin, and the word in it that the new name replaces. */
static const char template[] = {
#include "plugin_template.inc"
    0};
static const char template_name[] = "minimal";

static adanet_status check_name(const char *name, adanet_error *err)
{
    bool valid = isalpha((unsigned char)*name) && strlen(name) <= LONGEST_NAME;
    for (const char *at = name; *at; at++)
        valid &= isalnum((unsigned char)*at) || *at == '_' || *at == '-';
    if (!valid)
        return misuse(err,
                      "'%s' cannot name a plugin: start with a letter, and use up to %d letters, "
                      "digits, _ and -",
                      name, LONGEST_NAME);

    char *json = NULL;
    TRY(adanet_info(&json, err));
    OWNED(cJSON_Delete) cJSON *info = parse_result(json);
    const cJSON *generator;
    cJSON_ArrayForEach (generator, item_at(info, "generators")) {
        if (same_text(words_of(generator), name))
            return misuse(err, "a built-in generator is named %s; choose another name", name);
    }
    return ADANET_OK;
}

static adanet_status write_plugin(const char *name, const char *path, adanet_error *err)
{
    FILE *file = fopen(path, "wxe");
    if (!file && errno == EEXIST)
        return fail(err, ADANET_ERR_IO, "%s already exists; move it, or choose another name", path);
    if (!file)
        return fail(err, ADANET_ERR_IO, "cannot create %s: %s", path, strerror(errno));

    const char *rest = template;
    for (const char *word; (word = strstr(rest, template_name));
         rest = word + strlen(template_name))
        fprintf(file, "%.*s%s", (int)(word - rest), rest, name);
    bool written = fputs(rest, file) >= 0 && !ferror(file);
    if (fclose(file) == 0 && written)
        return ADANET_OK;
    int cause = errno;
    remove(path);
    return fail(err, ADANET_ERR_IO, "cannot write %s: %s", path, strerror(cause));
}

/* The compiler's flag for plugin.h. That lies at a known place from an installed command, or from
 * one in its build directory, where pkg-config would find none or another release's. */
static const char *include_flag(void)
{
    static const char *const places[] = {BINDIR_TO_INCLUDEDIR, BUILD_TO_SOURCE};
    char *program = realpath("/proc/self/exe", NULL);
    const char *home = program ? dirname(scratch_keep(program)) : NULL;
    for (size_t i = 0; home && i < COUNT_OF(places); i++) {
        char *place = realpath(scratch_printf("%s/%s", home, places[i]), NULL);
        if (place && access(scratch_printf("%s/adanet/plugin.h", scratch_keep(place)), R_OK) == 0)
            return scratch_printf("-I%s", shell_word(place));
    }
    return "$(pkg-config --cflags adanet)";
}

static adanet_status run_new(const struct arguments *arguments, adanet_error *err)
{
    char *name = scratch_printf("%s", arguments->operands[0]);
    if (ends_with(name, ".c"))
        name[strlen(name) - strlen(".c")] = '\0';
    const char *path = scratch_printf("%s.c", name);

    TRY(check_name(name, err));
    TRY(write_plugin(name, path, err));
    print_written(arguments, path,
                  scratch_printf("cc -shared -fPIC %s %s -o %s.so\n"
                                 "adanet plugin check ./%s.so",
                                 include_flag(), path, name, name));
    return ADANET_OK;
}

static void print_proposals(const cJSON *iteration)
{
    static const struct grid_column columns[] = {
        {.title = "name", .shortest = 24},      {.title = "parameters", .right = true},
        {.title = "complexity", .right = true}, {.title = "architecture", .shortest = 20},
        {.title = "prunes", .shortest = 12},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns), .indent = 2};
    const cJSON *proposal;
    cJSON_ArrayForEach (proposal, item_at(iteration, "proposals")) {
        const char *cells[] = {
            text_at(proposal, "name"), format_whole(number_at(proposal, "parameters")),
            format_weight(number_at(proposal, "complexity")), text_at(proposal, "architecture"),
            words_of(item_at(proposal, "prune"))};
        grid_add(&grid, PLAIN, cells);
    }
    grid_print(&grid);
}

static void print_check(const cJSON *check)
{
    const cJSON *iteration;
    put_wrapped(PLAIN, 0,
                scratch_printf("The generator %s works. Shown made-up scores, it proposes:",
                               text_at(check, "generator")));
    cJSON_ArrayForEach (iteration, item_at(check, "iterations")) {
        put_heading(scratch_printf("Iteration %s", words_of(item_at(iteration, "iteration"))));
        print_proposals(iteration);
        put_field("  Finished:", 12, text_at(iteration, "finished"));
    }
}

static adanet_status run_check(const struct arguments *arguments, adanet_error *err)
{
    struct watcher watcher;
    OWNED(adanet_table_free) adanet_table *table = NULL;
    OWNED(cJSON_Delete) cJSON *config = NULL;
    char *json = NULL;
    TRY(arguments_options(arguments, &config, err));
    if (arguments->operand_count > 1)
        TRY(arguments_table(arguments, arguments->operands + 1, arguments->operand_count - 1,
                            "labels", &table, err));
    TRY(adanet_generator_check(arguments->operands[0], compact(config), table,
                               watcher_start(&watcher, arguments->quiet), &json, err));
    print_result(arguments, json, print_check);
    return ADANET_OK;
}

const struct command plugin_new_command = {
    .name = "plugin new",
    .synopsis = "NAME",
    .summary = "write NAME.c, a generator to start from",
    .description = "Writes a working generator to NAME.c in this directory, and prints the "
                   "command that builds it. An existing file is never replaced.",
    .examples = EXAMPLES("adanet plugin new mine"),
    .groups = GROUPS(GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run_new,
};

const struct command plugin_check_command = {
    .name = "plugin check",
    .synopsis = "PATH.so [DATA... --target COLUMN] [FLAG]...",
    .summary = "print what a generator proposes, without training",
    .description = "Takes a generator through a few iterations without training anything, checks "
                   "each proposal, and prints it. Without DATA it is shown a made-up table.",
    .examples = EXAMPLES("adanet plugin check ./mine.so --set generator.width=64",
                         "adanet plugin check auto train.csv --target price --json"),
    .groups = GROUPS({"Config", config_flags, NULL}, {"Columns", column_flags, "data"},
                     READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_check,
};
