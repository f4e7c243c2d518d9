#include "cli/arguments.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/config.h"
#include "cli/process.h"

/* getopt_long's codes: an operand, and the first of ours, which is beyond any letter. */
enum { OPERAND = 1, FIRST_FLAG = 256, MAX_FLAGS = 96 };

/* A command's flags as getopt_long wants them. */
struct parser {
    struct given_flag flags[MAX_FLAGS];
    struct option options[MAX_FLAGS + 1];
    char letters[2 * MAX_FLAGS + 3];
    int count;
};

static void parser_add(struct parser *parser, const struct flag *flag, const char *section)
{
    int takes = flag->value ? required_argument : no_argument;
    parser->flags[parser->count] = (struct given_flag){flag, section, ""};
    parser->options[parser->count] =
        (struct option){flag->name, takes, NULL, FIRST_FLAG + parser->count};
    parser->count++;
    if (flag->letter)
        sprintf(strchr(parser->letters, '\0'), flag->value ? "%c:" : "%c", flag->letter);
}

static const struct given_flag *parser_find(const struct parser *parser, int code)
{
    for (int i = 0; i < parser->count && code != 0; i++) {
        if (code == FIRST_FLAG + i || code == parser->flags[i].flag->letter)
            return &parser->flags[i];
    }
    return NULL;
}

static adanet_status refuse_unknown(const struct parser *parser, const struct command *command,
                                    const char *word, adanet_error *err)
{
    const char *typed = scratch_printf("%.*s", (int)strcspn(word, "="), word);
    struct suggestion guess = {.word = typed + strspn(typed, "-")};
    for (int i = 0; i < parser->count; i++)
        suggestion_offer(&guess, parser->options[i].name);
    if (guess.best)
        return misuse(err, "%s has no flag %s; did you mean --%s?", command->name, typed,
                      guess.best);
    return misuse(err, "%s has no flag %s; see adanet %s --help", command->name, typed,
                  command->name);
}

/* getopt_long takes any unique abbreviation, which a later flag would break, and reads -target as
 * letters. Only whole names and single letters are let through. */
static bool is_spelled_out(const char *word, const struct flag *flag)
{
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    bool whole = length == strlen(flag->name) && strncmp(name, flag->name, length) == 0;
    return word[1] == '-' ? whole : !whole;
}

static adanet_status parse_words(const struct parser *parser, int argc, char **argv,
                                 struct arguments *out, adanet_error *err)
{
    for (;;) {
        const char *word = argv[optind];
        int code = getopt_long(argc, argv, parser->letters, parser->options, NULL);
        if (code == -1)
            break;
        if (code == OPERAND) {
            out->operands[out->operand_count++] = optarg;
            continue;
        }
        const struct given_flag *found =
            parser_find(parser, code == ':' || code == '?' ? optopt : code);
        if (!found || !is_spelled_out(word, found->flag))
            return refuse_unknown(parser, out->command, word, err);
        if (code == '?')
            return misuse(err, "--%s takes no value", found->flag->name);
        /* In "--target --json" the value was forgotten. "--target=--json" means it. */
        if (code == ':' || (optarg && optarg == argv[optind - 1] && strncmp(optarg, "--", 2) == 0))
            return misuse(err, "--%s needs a value: --%s %s", found->flag->name, found->flag->name,
                          found->flag->value);
        out->given = must(reallocarray(out->given, out->given_count + 1, sizeof *out->given));
        out->given[out->given_count++] =
            (struct given_flag){found->flag, found->section, optarg ? optarg : ""};
    }
    while (optind < argc)
        out->operands[out->operand_count++] = argv[optind++];
    return ADANET_OK;
}

/* The number that a flag's text spells, or NaN. */
static double read_number(const struct given_flag *given)
{
    static const char suffixes[] = "kMGT";
    char *end;
    double value = strtod(given->text, &end);
    if (end == given->text || strpbrk(given->text, "xX") || !isfinite(value) || value < 0)
        return NAN;
    const char *suffix = *end ? strchr(suffixes, *end == 'K' ? 'k' : *end) : NULL;
    if (suffix && given->flag->type == FLAG_AMOUNT) {
        value = round(value * pow(1000, (double)(suffix - suffixes + 1)));
        end += end[1] == 'B' ? 2 : 1;
    }
    bool whole_enough = given->flag->type != FLAG_WHOLE || value == floor(value);
    return !*end && whole_enough && isfinite(value) ? value : NAN;
}

static adanet_status check_choice(const struct given_flag *given, adanet_error *err)
{
    struct suggestion guess = {.word = given->text};
    for (const char *rest = given->flag->choices; rest;) {
        const char *choice = next_part(&rest, '|');
        if (same_text(choice, given->text))
            return ADANET_OK;
        suggestion_offer(&guess, choice);
    }
    return misuse(err, "--%s must be one of %s, not '%s'%s", given->flag->name,
                  given->flag->choices, given->text,
                  guess.best ? scratch_printf("; did you mean %s?", guess.best) : "");
}

static adanet_status check_value(const struct given_flag *given, adanet_error *err)
{
    static const char *const wanted[FLAG_LIST + 1] = {
        [FLAG_WHOLE] = "a whole number, 0 or more",
        [FLAG_NUMBER] = "a number, 0 or more",
        [FLAG_AMOUNT] = "a number such as 5000, 2e9 or 10M",
    };
    const struct flag *flag = given->flag;
    if (wanted[flag->type] && isnan(read_number(given)))
        return misuse(err, "--%s takes %s, not '%s'", flag->name, wanted[flag->type], given->text);
    if (flag->type == FLAG_NUMBERS && !*given->text)
        return misuse(err, "--%s needs numbers between commas, but its value is empty", flag->name);
    if (names_a_file(flag) && !*given->text)
        return misuse(err, "--%s needs a path, but its value is empty", flag->name);
    return flag->choices ? check_choice(given, err) : ADANET_OK;
}

/* A synopsis starts with the names of the operands. */
static const char *operand_name(const struct command *command, size_t position)
{
    const char *rest = command->synopsis;
    char *word = next_part(&rest, ' ');
    for (; position > 0 && rest; position--)
        word = next_part(&rest, ' ');
    if (ends_with(word, "..."))
        word[strlen(word) - strlen("...")] = '\0';
    return word;
}

static adanet_status check_operands(const struct arguments *arguments, adanet_error *err)
{
    const struct command *command = arguments->command;
    const char *usage = scratch_printf("usage: adanet %s %s", command->name, command->synopsis);
    if (arguments->operand_count < command->fewest_operands)
        return misuse(err, "%s needs %s\n%s", command->name,
                      operand_name(command, arguments->operand_count), usage);
    if (arguments->operand_count > command->most_operands)
        return misuse(err, "%s did not expect '%s'\n%s", command->name,
                      arguments->operands[command->most_operands], usage);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (!*arguments->operands[i])
            return misuse(err, "argument %zu of %s is empty\n%s", i + 1, command->name, usage);
    }
    return ADANET_OK;
}

static adanet_status check_standard_input(const struct arguments *arguments, adanet_error *err)
{
    int uses = 0;
    for (size_t i = 0; i < arguments->operand_count; i++)
        uses += is_standard_stream(arguments->operands[i]);
    for (size_t i = 0; i < arguments->given_count; i++)
        uses += arguments->given[i].flag->type == FLAG_INPUT &&
                is_standard_stream(arguments->given[i].text);
    return uses > 1 ? misuse(err, "only one input can be standard input (-)") : ADANET_OK;
}

adanet_status arguments_parse(const struct command *command, int argc, char **argv,
                              struct arguments *out, adanet_error *err)
{
    /* Operands come back in order, and getopt_long prints nothing. */
    struct parser parser = {.letters = "-:"};
    for (const struct flag_group *group = command->groups; group->title; group++) {
        for (const struct flag *flag = group->flags; flag->name && parser.count < MAX_FLAGS; flag++)
            parser_add(&parser, flag, group->section);
    }
    *out = (struct arguments){
        .command = command,
        .operands = must(calloc((size_t)argc, sizeof *out->operands)),
    };
    adanet_status status = parse_words(&parser, argc, argv, out, err);
    out->json = flag_value(out, "json");
    out->quiet = flag_value(out, "quiet");
    out->help = flag_value(out, "help");
    if (out->help)
        return ADANET_OK;
    TRY(status);
    for (size_t i = 0; i < out->given_count; i++)
        TRY(check_value(&out->given[i], err));
    TRY(check_standard_input(out, err));
    return check_operands(out, err);
}

void arguments_free(struct arguments *arguments)
{
    free(arguments->operands);
    free(arguments->given);
}

const char *flag_value(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->given_count; i-- > 0;) {
        if (same_text(arguments->given[i].flag->name, name))
            return arguments->given[i].text;
    }
    return NULL;
}

/* ---- From flags to options ---- */

/* All the values that the flag was given. */
static cJSON *list_for(const struct arguments *arguments, const struct flag *flag)
{
    cJSON *list = cJSON_CreateArray();
    for (size_t i = 0; i < arguments->given_count; i++) {
        const char *rest = arguments->given[i].text;
        if (arguments->given[i].flag != flag)
            continue;
        if (flag->type == FLAG_EACH) {
            json_add_text(list, NULL, rest);
            continue;
        }
        while (rest && *rest) {
            struct given_flag part = {.flag = flag, .text = next_part(&rest, ',')};
            /* What is no number is left for the library to refuse. */
            if (flag->type == FLAG_NUMBERS && !isnan(read_number(&part)))
                json_add_number(list, NULL, read_number(&part));
            else
                json_add_text(list, NULL, part.text);
        }
    }
    return list;
}

static cJSON *value_for(const struct arguments *arguments, const struct given_flag *given)
{
    switch (given->flag->type) {
    case FLAG_ON:
    case FLAG_OFF:
        return cJSON_CreateBool(given->flag->type == FLAG_ON);
    case FLAG_WHOLE:
    case FLAG_NUMBER:
    case FLAG_AMOUNT:
        return cJSON_CreateNumber(read_number(given));
    case FLAG_NUMBERS:
    case FLAG_EACH:
    case FLAG_LIST:
        return list_for(arguments, given->flag);
    default:
        return cJSON_CreateString(given->text);
    }
}

adanet_status arguments_options(const struct arguments *arguments, cJSON **out, adanet_error *err)
{
    const char *file = flag_value(arguments, "config");
    OWNED(cJSON_Delete) cJSON *options = NULL;
    if (file)
        TRY(config_read(file, &options, err));
    else
        options = must(cJSON_CreateObject());

    for (size_t i = 0; i < arguments->given_count; i++) {
        const struct given_flag *given = &arguments->given[i];
        const char *key = given->flag->key;
        if (key && given->section)
            key = scratch_printf("%s.%s", given->section, key);
        if (key)
            TRY(config_put(options, key, value_for(arguments, given), err));
    }
    for (size_t i = 0; i < arguments->given_count; i++) {
        if (same_text(arguments->given[i].flag->name, "set"))
            TRY(config_assign(options, arguments->given[i].text, err));
    }
    *out = TAKE(options);
    return ADANET_OK;
}

adanet_status arguments_table(const struct arguments *arguments, const char *const *paths,
                              size_t count, const char *labels_flag, adanet_table **out,
                              adanet_error *err)
{
    const char *labels = flag_value(arguments, labels_flag);
    TRY(adanet_table_from_files(paths, count, out, err));
    return labels ? adanet_table_set_labels(*out, labels, err) : ADANET_OK;
}

adanet_status table_of_flag(const struct arguments *arguments, const char *flag, adanet_table **out,
                            adanet_error *err)
{
    const char *path = flag_value(arguments, flag);
    const char *labels = scratch_printf("%s-labels", flag);
    if (!path && flag_value(arguments, labels))
        return misuse(err, "--%s needs --%s", labels, flag);
    return path ? arguments_table(arguments, &path, 1, labels, out, err) : ADANET_OK;
}
