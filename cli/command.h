/* A command and its flags. One table drives parsing, --help, the man page and completion. */
#pragma once

#include <stdint.h>

#include "cli/json.h"

enum flag_type {
    FLAG_ON,     /* takes no value, and sets its key to true */
    FLAG_OFF,    /* likewise, to false */
    FLAG_TEXT,   /* any text, or one of `choices` where there are some */
    FLAG_INPUT,  /* a path to read */
    FLAG_OUTPUT, /* a path to write */
    FLAG_WHOLE,  /* a whole number, zero or more */
    FLAG_NUMBER, /* any number, zero or more */
    FLAG_AMOUNT, /* the same, which k, M, G or T may follow */
    FLAG_EACH,   /* text that may repeat, making a list */
    FLAG_LIST,   /* the same, also split at commas */
};

struct flag {
    const char *name;
    enum flag_type type;
    const char *value; /* its placeholder in help */
    const char *key;   /* where it goes in the library's options; NULL if the command reads it */
    const char *help;
    const char *choices; /* "a|b|c" */
    char letter;
};

static inline bool names_a_file(const struct flag *flag)
{
    return flag->type == FLAG_INPUT || flag->type == FLAG_OUTPUT;
}

/* Lists of flags and of groups end with a zeroed entry. */
struct flag_group {
    const char *title;
    const struct flag *flags;
    const char *section; /* the object that holds its keys; NULL for the top */
};

struct arguments;

struct command {
    const char *name;     /* one word or two */
    const char *synopsis; /* what follows the name */
    const char *summary;  /* a few words, for the list of commands */
    const char *description;
    const char *const *examples; /* ends with NULL */
    const struct flag_group *groups;
    size_t fewest_operands, most_operands;
    adanet_status (*run)(const struct arguments *arguments, adanet_error *err);
};

/* The start of a flag's entry: {FLAG("seed", WHOLE, "N", "seed"), .help = "..."}. */
#define FLAG(name_, type_, value_, key_) \
    .name = (name_), .type = FLAG_##type_, .value = (value_), .key = (key_)
#define GROUPS(...) ((const struct flag_group[]){__VA_ARGS__, {0}})
#define EXAMPLES(...) ((const char *const[]){__VA_ARGS__, NULL})

extern const struct command search_command, leaderboard_command, show_command, report_command,
    evaluate_command, predict_command, inspect_command, export_command, plugin_new_command,
    plugin_check_command, info_command, help_command;

/* All of them, ending with NULL. */
extern const struct command *const commands[];

/* Flags that several commands share. */
extern const struct flag general_flags[], config_flags[], column_flags[], reading_flags[],
    scoring_flags[];
#define GENERAL_GROUP                              \
    {                                              \
        .title = "General", .flags = general_flags \
    }
#define READING_GROUP(section)                                                        \
    {                                                                                 \
        "Reading the table (each is detected unless given)", reading_flags, (section) \
    }

/* ---- A parsed command line ---- */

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

/* Finds the command that the words start with, and tells how many of them name it. */
adanet_status find_command(const char *const *words, size_t count, const struct command **out,
                           size_t *used, adanet_error *err);

/* argv[0] is the last word of the command's name. Free `out` even after a failure. */
adanet_status arguments_parse(const struct command *command, int argc, char **argv,
                              struct arguments *out, adanet_error *err);
void arguments_free(struct arguments *arguments);

/* The last value given to a flag, "" for one that takes none, or NULL if it is absent. */
const char *flag_value(const struct arguments *arguments, const char *name);

/* The options for the library: the --config file, then the flags that have keys, then --set. */
adanet_status arguments_options(const struct arguments *arguments, cJSON **out, adanet_error *err);

/* The same as scratch text. */
adanet_status arguments_options_text(const struct arguments *arguments, const char **out,
                                     adanet_error *err);

/* ---- Results ---- */

/* Prints a result as JSON under --json, and otherwise for people. Releases `json`. */
void print_result(const struct arguments *arguments, char *json,
                  void (*print)(const cJSON *result));

/* Tells of a file that was written and, unless NULL, the lines to type next. */
void print_written(const struct arguments *arguments, const char *path, const char *next);
void print_next_steps(const char *lines);

/* Prints the help of one command, or with NULL the list of commands. */
void print_help(const struct command *command);
void print_plugin_help(void); /* of both its commands */
