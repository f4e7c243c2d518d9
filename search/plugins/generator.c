#include "search/plugins/generator.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "adanet/base/files.h"
#include "adanet/base/layout.h"
#include "adanet/base/storage/hash.h"
#include "adanet/base/system/module.h"
#include "adanet/base/text.h"
#include "subnetworks/generators/builtin.h"
#include "subnetworks/layers/layer.h"

static adanet_status adopt(struct generator *generator, const adanet_generator *entry,
                           adanet_error *err)
{
    if (!entry)
        return fail(err, ADANET_ERR_PLUGIN, "adanet_plugin() gave NULL");
    bool has_abi = entry->size >= offsetof(adanet_generator, name);
    if (has_abi && entry->abi > ADANET_PLUGIN_ABI)
        return fail(err, ADANET_ERR_PLUGIN,
                    "built for plugin ABI %d, but this library knows only up to %d; "
                    "upgrade adanet, or rebuild it with this release's adanet/plugin.h",
                    entry->abi, ADANET_PLUGIN_ABI);
    if (entry->size < sizeof *entry || entry->abi < 1 || !entry->name || !entry->generate)
        return fail(err, ADANET_ERR_PLUGIN,
                    "its adanet_generator is incomplete; define it with ADANET_PLUGIN() or "
                    "ADANET_GENERATOR()");
    if (name_check(entry->name, "its name", err) != ADANET_OK)
        return ADANET_ERR_PLUGIN;
    generator->entry = *entry;
    return ADANET_OK;
}

/* The loader would map the missing part of a half-copied library, and die of SIGBUS. */
static bool is_cut_short(const struct buffer *file)
{
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (file->size < sizeof header || memcmp(file->data, ELFMAG, SELFMAG) != 0)
        return false;
    memcpy(&header, file->data, sizeof header);
    if (header.e_phentsize != sizeof segment || header.e_phoff > file->size)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        size_t offset = header.e_phoff + i * sizeof segment;
        if (offset + sizeof segment > file->size)
            return true;
        memcpy(&segment, file->data + offset, sizeof segment);
        if (segment.p_type == PT_LOAD && segment.p_offset + segment.p_filesz > file->size)
            return true;
    }
    return false;
}

static adanet_status examine(struct generator *generator, const char *path, adanet_error *err)
{
    struct stat info;
    if (stat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return fail(err, ADANET_ERR_PLUGIN, "not a file; give the path of the compiled .so");

    SCOPED(buffer_free) struct buffer file = {0};
    adanet_status status = file_read(path, &file, err);
    TRY(status == ADANET_ERR_IO ? ADANET_ERR_PLUGIN : status);
    if (is_cut_short(&file))
        return fail(err, ADANET_ERR_PLUGIN, "the file is cut short; build or copy it again");
    generator->file_hash = hash_bytes(0, file.data, file.size);
    return ADANET_OK;
}

static adanet_status load(struct generator *generator, const char *path, adanet_error *err)
{
    /* Given a bare file name, dlopen() would search the system's folders instead. */
    char absolute[PATH_MAX];
    if (!realpath(path, absolute))
        return errno == ENOMEM ? fail_memory(err)
                               : fail(err, ADANET_ERR_PLUGIN, "cannot open it: %m; check the path");
    TRY(examine(generator, absolute, err));

    /* Merely loading code built with -ffast-math changes how this thread computes. */
    fenv_t floating_point;
    fegetenv(&floating_point);
    generator->library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    fesetenv(&floating_point);
    if (!generator->library)
        return fail(
            err, ADANET_ERR_PLUGIN,
            "cannot load it: %s; build it with cc -shared -fPIC, naming any library it needs",
            dlerror());

    const adanet_generator *(*entry)(void) =
        (const adanet_generator *(*)(void))dlsym(generator->library, "adanet_plugin");
    if (!entry)
        return fail(err, ADANET_ERR_PLUGIN,
                    "it does not export adanet_plugin; end its source with "
                    "ADANET_PLUGIN(\"name\", generate)");
    return adopt(generator, entry(), err);
}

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

static bool is_path(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return strchr(name, '/') || (suffix && strcmp(suffix, ".so") == 0);
}

/* A name is never sought in the working directory: someone else's data must not supply code. */
static adanet_status open_plugin(struct generator *generator, const char *name, adanet_error *err)
{
    char found[PATH_MAX];
    if (!is_path(name)) {
        struct lookup lookup = {.variable = "ADANET_PLUGIN_PATH", .subfolder = PLUGIN_SUBDIR};
        if (!lookup_find(&lookup, name, found))
            return fail_unknown(name, &lookup, err);
        name = found;
    }
    generator->path = arena_text(&generator->arena, name);
    generator->label = arena_printf(&generator->arena, "plugin %s", name);
    adanet_status status = load(generator, name, err);
    if (status != ADANET_OK)
        error_prefix(err, "plugin %s", name);
    return status;
}

static adanet_status open_linked(struct generator *generator, const adanet_generator *entry,
                                 adanet_error *err)
{
    adanet_status status = adopt(generator, entry, err);
    if (status == ADANET_OK)
        generator->label = arena_printf(&generator->arena, "generator %s", entry->name);
    else
        error_prefix(err, "the generator passed in");
    return status;
}

OWNABLE(generator_close)

adanet_status generator_open(const char *name, const adanet_generator *direct,
                             struct generator **out, adanet_error *err)
{
    *out = NULL;
    if (!direct && (!name || !*name))
        return fail(err, ADANET_ERR_USAGE, "the generator needs a name, or a path to a plugin");
    OWNED(generator_close) struct generator *generator = NEW(struct generator, 1);
    if (!generator)
        return fail_memory(err);

    const adanet_generator *entry = direct ? direct : builtin_generator(name);
    generator->builtin = entry && !direct;
    TRY(entry ? open_linked(generator, entry, err) : open_plugin(generator, name, err));
    if (generator->arena.failed)
        return fail_memory(err);
    *out = TAKE(generator);
    return ADANET_OK;
}

void generator_close(struct generator *generator)
{
    if (!generator)
        return;
    if (generator->library)
        dlclose(generator->library);
    arena_free(&generator->arena);
    free(generator);
}

adanet_status generator_fault(const struct generator *generator)
{
    return generator->builtin ? ADANET_ERR_USAGE : ADANET_ERR_PLUGIN;
}
