#include "search/plugins/locate.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "search/plugins/layout.h"
#include "subnetworks/generators/builtin.h"

static const char path_variable[] = "ADANET_PLUGIN_PATH";

/* The folder of the shared library that holds this code; false if it is part of the program. */
static bool library_folder(char folder[PATH_MAX])
{
    Dl_info info;
    struct link_map *library = NULL;
    return dladdr1(path_variable, &info, (void **)&library, RTLD_DL_LINKMAP) &&
           library->l_name[0] && dlinfo(library, RTLD_DI_ORIGIN, folder) == 0;
}

/* The library folder of the tree that the program is installed in. A program that lies elsewhere
 * has none: what is next to its folder may be anyone's. */
static bool program_library_folder(char folder[PATH_MAX])
{
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) <= 0)
        return false;
    *strrchr(program, '/') = '\0';
    const char *parent = strrchr(program, '/');
    return parent && strcmp(parent + 1, BINDIR_NAME) == 0 &&
           path_join(folder, program, BINDIR_TO_LIBDIR, NULL) == ADANET_OK;
}

static bool installed_folder(char folder[PATH_MAX])
{
    char libdir[PATH_MAX];
    return (library_folder(libdir) || program_library_folder(libdir)) &&
           path_join(folder, libdir, PLUGIN_SUBDIR, NULL) == ADANET_OK;
}

static bool folder_holds(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s/%s.so", (int)length, folder, name) < PATH_MAX &&
           path_exists(path);
}

static adanet_status fail_unknown(const char *name, const char *installed, bool skipped,
                                  adanet_error *err)
{
    struct suggestion nearest = {.word = name};
    char builtins[128] = "";
    for (const adanet_generator *const *builtin = builtin_generators; *builtin; builtin++) {
        size_t used = strlen(builtins);
        (void)snprintf(builtins + used, sizeof builtins - used, "%s, ", (*builtin)->name);
        suggestion_offer(&nearest, (*builtin)->name);
    }
    if (nearest.best)
        error_write(err, "did you mean '%s'?", nearest.best);
    else
        error_write(err, "use %sor a path such as ./%s.so", builtins, name);
    error_prefix(err, "no generator '%s' is built in or in %s%s%s%s", name, path_variable,
                 skipped ? " (whose relative folders are ignored)" : "", *installed ? " or " : "",
                 installed);
    return ADANET_ERR_USAGE;
}

adanet_status plugin_locate(const char *name, char path[PATH_MAX], adanet_error *err)
{
    bool skipped = false;
    for (const char *folder = secure_getenv(path_variable); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (*folder != '/')
            skipped |= length > 0;
        else if (folder_holds(folder, length, name, path))
            return ADANET_OK;
        folder += length + (folder[length] == ':');
    }

    char installed[PATH_MAX];
    if (!installed_folder(installed))
        return fail_unknown(name, "", skipped, err);
    if (!folder_holds(installed, strlen(installed), name, path))
        return fail_unknown(name, installed, skipped, err);
    return ADANET_OK;
}
