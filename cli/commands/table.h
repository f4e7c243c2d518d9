/* The commands. */
#pragma once

#include "cli/command.h"

extern const struct command search_command, leaderboard_command, compare_command, show_command,
    report_command, evaluate_command, predict_command, forecast_command, explain_command,
    inspect_command, export_command, plugin_new_command, plugin_check_command, info_command,
    help_command;

/* All of them, ending with NULL. */
extern const struct command *const commands[];

#define HOW_TO_START "to start: adanet search train.csv --target COLUMN"

/* Finds the command that the words start with, and tells how many of them name it. */
adanet_status find_command(const char *const *words, size_t count, const struct command **out,
                           size_t *used, adanet_error *err);
