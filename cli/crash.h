/* Says which plugin is at fault when one ends the process. The library installs no handlers, but
 * tells the command when a plugin's code starts and stops running. */
#pragma once

/* Until crash_unwatch(), a fatal signal prints an error that names the plugin and then takes its
 * usual course; so does exit(), which gives status 1. `advice` is the error's second line. */
void crash_watch(const char *plugin, int iteration, const char *advice);
void crash_unwatch(void);
