/* A command and its flags. One table drives parsing, --help, the man page and completion. */
#pragma once

#include <stdint.h>

#include "cli/json.h"

enum flag_type {
    FLAG_ON,      /* takes no value, and sets its key to true */
    FLAG_OFF,     /* likewise, to false */
    FLAG_TEXT,    /* any text, or one of `choices` where there are some */
    FLAG_INPUT,   /* a path to read */
    FLAG_OUTPUT,  /* a path to write */
    FLAG_WHOLE,   /* a whole number, zero or more */
    FLAG_NUMBER,  /* any number, zero or more */
    FLAG_AMOUNT,  /* the same, which k, M, G or T may follow */
    FLAG_NUMBERS, /* numbers between commas, which may repeat */
    FLAG_EACH,    /* text that may repeat, making a list */
    FLAG_LIST,    /* the same, also split at commas */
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
