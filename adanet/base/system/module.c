#include "adanet/base/system/module.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/layout.h"

static const char module_variable[] = "ADANET_MODULE_PATH";

/* The folder of the shared library that holds this code; false if it is part of the program. */
static bool library_folder(char folder[PATH_MAX])
{
    Dl_info info;
    struct link_map *library = NULL;
    return dladdr1(module_variable, &info, (void **)&library, RTLD_DL_LINKMAP) &&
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

static bool installed_folder(const char *subfolder, char folder[PATH_MAX])
{
    char libdir[PATH_MAX];
    if (!library_folder(libdir) && !program_library_folder(libdir))
        return false;
    return snprintf(folder, PATH_MAX, "%s%s%s", libdir, *subfolder ? "/" : "", subfolder) <
           PATH_MAX;
}

static bool folder_holds(const char *folder, size_t length, const char *name, char path[PATH_MAX])
{
    return snprintf(path, PATH_MAX, "%.*s/%s.so", (int)length, folder, name) < PATH_MAX &&
           path_exists(path);
}

bool lookup_find(struct lookup *lookup, const char *name, char path[PATH_MAX])
{
    for (const char *folder = secure_getenv(lookup->variable); folder && *folder;) {
        size_t length = strcspn(folder, ":");
        if (*folder != '/')
            lookup->skipped |= length > 0;
        else if (folder_holds(folder, length, name, path))
            return true;
        folder += length + (folder[length] == ':');
    }
    if (installed_folder(lookup->subfolder, lookup->installed))
        return folder_holds(lookup->installed, strlen(lookup->installed), name, path);
    lookup->installed[0] = '\0';
    return false;
}

adanet_status module_load(const char *name, uint64_t contract, const struct module **out,
                          adanet_error *err)
{
    *out = NULL;
    char file[NAME_MAX], path[PATH_MAX];
    (void)snprintf(file, sizeof file, "libadanet-%s", name);
    struct lookup lookup = {.variable = module_variable, .subfolder = ""};
    if (!lookup_find(&lookup, file, path))
        return fail(err, ADANET_ERR_USAGE, "%s.so is not in %s; build adanet with -D%s=enabled",
                    file, *lookup.installed ? lookup.installed : module_variable, name);

    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return fail(err, ADANET_ERR_USAGE, "cannot load %s.so: %s", file, dlerror());
    const struct module *module = dlsym(library, "adanet_module");
    dlclose(library);
    if (!module || module->contract != contract || strcmp(module->release, ADANET_VERSION) != 0)
        return fail(err, ADANET_ERR_USAGE,
                    "%s does not belong to this build of adanet " ADANET_VERSION
                    "; install the library and its modules together",
                    path);
    *out = module;
    return ADANET_OK;
}
