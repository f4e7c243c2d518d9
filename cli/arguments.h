/* A parsed command line. */
#pragma once

#include "cli/command.h"

struct given_flag {
    const struct flag *flag;
    const char *section, *text;
};

struct arguments {
    const struct command *command;
    const char **operands;
    size_t operand_count;
    struct given_flag *given;
    size_t given_count;
    bool json, quiet, help;
};

/* argv[0] is the last word of the command's name. Free `out` even after a failure. */
adanet_status arguments_parse(const struct command *command, int argc, char **argv,
                              struct arguments *out, adanet_error *err);
void arguments_free(struct arguments *arguments);

/* The last value given to a flag, "" for one that takes none, or NULL if it is absent. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* The options for the library: the --config file, then the flags that have keys, then --set. */
adanet_status arguments_options(const struct arguments *arguments, cJSON **out, adanet_error *err);

/* The table of those files, with the labels that the flag names, if it is given. */
adanet_status arguments_table(const struct arguments *arguments, const char *const *paths,
                              size_t count, const char *labels_flag, adanet_table **out,
                              adanet_error *err);

/* Gives no table if the flag is absent. --FLAG-labels names its labels. */
adanet_status table_of_flag(const struct arguments *arguments, const char *flag, adanet_table **out,
                            adanet_error *err);
