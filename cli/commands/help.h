/* Help, written from the commands' tables. */
#pragma once

#include "cli/command.h"

/* Prints the help of one command, or with NULL the list of commands. */
void print_help(const struct command *command);
void print_plugin_help(void); /* of both its commands */
