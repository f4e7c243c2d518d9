/* How commands give their results. */
#pragma once

#include "cli/arguments.h"

/* Prints a result as JSON under --json, and otherwise for people. Releases `json`. */
void print_result(const struct arguments *arguments, char *json,
                  void (*print)(const cJSON *result));

/* Tells of a file that was written and, unless NULL, the lines to type next. */
void print_written(const struct arguments *arguments, const char *path, const char *next);
void print_next_steps(const char *lines);
