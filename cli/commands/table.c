#include "cli/commands/table.h"

const struct command *const commands[] = {
    &search_command,       &leaderboard_command, &compare_command, &show_command,
    &report_command,       &evaluate_command,    &predict_command, &forecast_command,
    &explain_command,      &inspect_command,     &export_command,  &plugin_new_command,
    &plugin_check_command, &info_command,        &help_command,    NULL,
};

adanet_status find_command(const char *const *words, size_t count, const struct command **out,
                           size_t *used, adanet_error *err)
{
    *used = count > 1 && same_text(words[0], "plugin") ? 2 : 1;
    struct suggestion guess = {.word =
                                   *used == 2 ? scratch_printf("plugin %s", words[1]) : words[0]};
    for (const struct command *const *command = commands; *command; command++) {
        *out = *command;
        if (same_text((*command)->name, guess.word))
            return ADANET_OK;
        suggestion_offer(&guess, (*command)->name);
    }
    if (same_text(guess.word, "plugin"))
        return misuse(err, "say which: adanet plugin new NAME, or adanet plugin check PATH.so");
    if (*words[0] == '-')
        return misuse(err, "the command comes before any flag such as %s; see adanet --help",
                      words[0]);
    if (guess.best)
        return misuse(err, "there is no command '%s'; did you mean adanet %s?", guess.word,
                      guess.best);
    return misuse(err, "there is no command '%s'; see adanet --help\n" HOW_TO_START, guess.word);
}
