/* The library's messages name its settings, as `data.numeric` or `data.task=multiclass`, and its
 * functions. A user of the command needs the flags and the commands. */
#pragma once

/* Gives scratch text. */
const char *in_command_terms(const char *message);
