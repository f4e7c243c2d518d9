/* Help, the man page and bash completion, all written from the commands' tables. */
#include "cli/commands/help.h"

#include "cli/arguments.h"
#include "cli/commands/table.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"

static const char purpose[] = "search a table for an ensemble of networks and trees";

static const char conventions[] =
    "RUN is a search's directory, and MODEL is a run or a model file. A file named - is standard "
    "input or output. Results go to standard output, progress and warnings to standard error.";

static const char exit_statuses[] = "0 done, 1 failed, 2 wrong usage or config, 130 or 143 stopped "
                                    "by a signal with the work saved.";

static const char *const variables[][2] = {
    {"ADANET_PLUGIN_PATH", "Directories, between colons, where --generator looks for a plugin."},
    {"ADANET_ISA", "The CPU kernels to use instead of the best; `adanet info` lists them."},
    {"ADANET_MODULE_PATH", "Directories to search first for the CUDA and MPI modules."},
    {"COLUMNS", "The width that tables are fitted to, instead of the terminal's."},
    {"NO_COLOR", "Turns colour off."},
};

static const char *flag_synopsis(const struct flag *flag)
{
    return scratch_printf("%s--%s%s%s", flag->letter ? scratch_printf("-%c, ", flag->letter) : "",
                          flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
}

static const char *choices_between(const struct flag *flag, const char *separator)
{
    const char *rest = flag->choices, *words = next_part(&rest, '|');
    while (rest)
        words = scratch_printf("%s%s%s", words, separator, next_part(&rest, '|'));
    return words;
}

static const char *flag_help(const struct flag *flag)
{
    return flag->choices ? scratch_printf("%s: %s", flag->help, choices_between(flag, ", "))
                         : flag->help;
}

/* ---- --help ---- */

static void print_entry(const char *name, int indent, const char *help)
{
    fputs("  ", stdout);
    put_text(stdout, CYAN, name);
    printf("%*s ", indent - 3 - display_width(name), "");
    put_wrapped(PLAIN, indent, help);
}

static void print_overview(void)
{
    printf("adanet: %s\n\nUsage: adanet COMMAND [ARGUMENT]... [FLAG]...\n", purpose);
    put_heading("Commands");
    for (const struct command *const *command = commands; *command; command++)
        print_entry((*command)->name, 17, (*command)->summary);
    put_heading("To start");
    printf("  %s\n  adanet search --help\n\n", search_command.examples[0]);
    put_wrapped(PLAIN, 0, conventions);
    putchar('\n');
    put_wrapped(PLAIN, 0, scratch_printf("Exit status: %s", exit_statuses));
}

void print_help(const struct command *command)
{
    if (!command) {
        print_overview();
        return;
    }
    printf("Usage: adanet %s %s\n\n", command->name, command->synopsis);
    put_wrapped(PLAIN, 0, command->description);
    for (const struct flag_group *group = command->groups; group->title; group++) {
        put_heading(group->title);
        for (const struct flag *flag = group->flags; flag->name; flag++)
            print_entry(flag_synopsis(flag), 26, flag_help(flag));
    }
    put_heading("Examples");
    for (const char *const *example = command->examples; *example; example++)
        printf("  %s\n", *example);
}

void print_plugin_help(void)
{
    print_help(&plugin_new_command);
    putchar('\n');
    print_help(&plugin_check_command);
}

/* ---- The man page ---- */

/* Prints a line of text after a request, which may be empty. */
static void roff(const char *request, const char *text)
{
    printf("%s\\&", request);
    for (; *text; text++) {
        if (*text == '\\')
            fputs("\\e", stdout);
        else if (*text == '\'')
            fputs("\\(aq", stdout);
        else if (*text == '"')
            fputs("\\(dq", stdout);
        else
            printf(*text == '-' ? "\\%c" : "%c", *text);
    }
    putchar('\n');
}

static void roff_flags(const struct flag *flags)
{
    for (const struct flag *flag = flags; flag->name; flag++) {
        roff(".TP\n.B ", flag_synopsis(flag));
        roff("", flag_help(flag));
    }
}

/* The first command that has these flags; the others refer to it. */
static const struct command *first_with(const struct flag *flags)
{
    for (const struct command *const *command = commands; *command; command++) {
        for (const struct flag_group *group = (*command)->groups; group->title; group++) {
            if (group->flags == flags)
                return *command;
        }
    }
    return NULL;
}

static void roff_command(const struct command *command)
{
    roff(".SS ", scratch_printf("adanet %s %s", command->name, command->synopsis));
    roff("", command->description);
    for (const struct flag_group *group = command->groups; group->flags != general_flags; group++) {
        const struct command *first = first_with(group->flags);
        roff(".PP\n.I ", group->title);
        if (first && first != command)
            printf("as for\n.BR \"adanet %s\" .\n", first->name);
        else
            roff_flags(group->flags);
    }
    puts(".PP\n.I Examples\n.IP\n.nf");
    for (const char *const *example = command->examples; *example; example++)
        roff("", *example);
    puts(".fi");
}

static void print_man_page(void)
{
    printf(".TH ADANET 1 \"\" \"adanet %s\" \"User Commands\"\n.nh\n.ad l\n", adanet_version());
    printf(".SH NAME\nadanet \\- %s\n", purpose);
    puts(".SH SYNOPSIS\n.B adanet\n.I COMMAND\n[ARGUMENT]... [FLAG]...");
    roff(".SH DESCRIPTION\n", conventions);
    puts(".PP\nEvery command takes these flags:");
    roff_flags(general_flags);
    puts(".SH COMMANDS");
    for (const struct command *const *command = commands; *command; command++)
        roff_command(*command);
    puts(".SH ENVIRONMENT");
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        roff(".TP\n.B ", variables[i][0]);
        roff("", variables[i][1]);
    }
    roff(".SH EXIT STATUS\n", exit_statuses);
}

/* ---- Bash completion ---- */

static void complete_value(const struct flag *flag)
{
    printf("        --%s%s) ", flag->name,
           flag->letter ? scratch_printf("|-%c", flag->letter) : "");
    if (flag->choices)
        printf("words='%s' ;;\n", choices_between(flag, " "));
    else
        puts(names_a_file(flag) ? "return ;;" : "compopt +o default 2>/dev/null; return ;;");
}

static void complete_command(const struct command *command)
{
    const char *names = "";
    printf("    '%s '*)\n        case $previous in\n", command->name);
    for (const struct flag_group *group = command->groups; group->title; group++) {
        for (const struct flag *flag = group->flags; flag->name; flag++) {
            names = scratch_printf("%s --%s", names, flag->name);
            if (flag->value)
                complete_value(flag);
        }
    }
    printf("        *) [[ $current == -* ]] && words='%s' ;;\n        esac ;;\n", names + 1);
}

static void print_completion(void)
{
    const char *first_words = "", *second_words = "";
    puts("# Bash completion for adanet. Where it offers nothing, bash offers files.\n"
         "_adanet() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD-1]} words=\n"
         "    case \"${COMP_WORDS[*]:1:COMP_CWORD-1} \" in");
    for (const struct command *const *command = commands; *command; command++) {
        const char *second = (*command)->name, *first = next_part(&second, ' ');
        if (!ends_with(first_words, first))
            first_words = scratch_printf("%s %s", first_words, first);
        if (second)
            second_words = scratch_printf("%s %s", second_words, second);
        complete_command(*command);
    }
    printf("    'plugin ') words='%s' ;;\n"
           "    ' ') words='--help --version%s' ;;\n"
           "    esac\n"
           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
           "}\n"
           "complete -o default -F _adanet adanet\n",
           second_words + 1, first_words);
}

static adanet_status run_help(const struct arguments *arguments, adanet_error *err)
{
    const struct command *command = NULL;
    size_t used = 0;
    bool of_plugins = arguments->operand_count == 1 && same_text(arguments->operands[0], "plugin");
    if (arguments->operand_count > 0 && !of_plugins)
        TRY(find_command(arguments->operands, arguments->operand_count, &command, &used, err));

    if (flag_value(arguments, "man"))
        print_man_page();
    else if (flag_value(arguments, "bash-completion"))
        print_completion();
    else if (of_plugins)
        print_plugin_help();
    else
        print_help(command);
    return ADANET_OK;
}

static const struct flag help_flags[] = {
    {FLAG("man", ON, NULL, NULL), .help = "print the man page's source"},
    {FLAG("bash-completion", ON, NULL, NULL), .help = "print a completion script for bash"},
    {0},
};

const struct command help_command = {
    .name = "help",
    .synopsis = "[COMMAND]",
    .summary = "explain a command",
    .description = "Lists the commands, or explains one.",
    .examples = EXAMPLES("adanet help predict", "source <(adanet help --bash-completion)"),
    .groups = GROUPS({"Other forms", help_flags, NULL}, GENERAL_GROUP),
    .most_operands = 2,
    .run = run_help,
};
