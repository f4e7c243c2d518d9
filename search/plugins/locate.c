#include "search/plugins/locate.h"

#include <stdio.h>
#include <string.h>

#include "adanet/base/layout.h"
#include "adanet/base/system/module.h"
#include "adanet/base/text.h"
#include "subnetworks/generators/builtin.h"

static adanet_status fail_unknown(const char *name, const struct lookup *lookup, adanet_error *err)
{
    struct suggestion nearest = {.word = name};
    char builtins[128] = "";
    for (const adanet_generator *const *builtin = builtin_generators; *builtin; builtin++) {
        size_t used = strlen(builtins);
        (void)snprintf(builtins + used, sizeof builtins - used, "%s, ", (*builtin)->name);
        suggestion_offer(&nearest, (*builtin)->name);
    }
    const char *extension = strrchr(name, '.');
    if (extension && strcmp(extension, ".c") == 0)
        error_write(err, "compile it with cc -shared -fPIC, and give the .so file");
    else if (nearest.best)
        error_write(err, "did you mean '%s'?", nearest.best);
    else
        error_write(err, "use %sor a path such as ./%s.so", builtins, name);
    error_prefix(err, "no generator '%s' is built in or in %s%s%s%s", name, lookup->variable,
                 lookup->skipped ? " (whose relative directories are ignored)" : "",
                 *lookup->installed ? " or " : "", lookup->installed);
    return ADANET_ERR_USAGE;
}

adanet_status plugin_locate(const char *name, char path[PATH_MAX], adanet_error *err)
{
    struct lookup lookup = {.variable = "ADANET_PLUGIN_PATH", .subfolder = PLUGIN_SUBDIR};
    return lookup_find(&lookup, name, path) ? ADANET_OK : fail_unknown(name, &lookup, err);
}
