/* A plugin that goes wrong in iteration 1, in the way that $FAULT names. Its builds differ in their
 * entry point. With $LOAD_MARK set, loading it makes that file. */
#include <adanet/plugin.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void mark_loading(void)
{
    const char *path = getenv("LOAD_MARK");
    FILE *mark = path ? fopen(path, "w") : NULL;
    if (mark)
        fclose(mark);
}

static void generate(const adanet_host *host)
{
    adanet_spec *spec = host->propose(host, NULL, "net");
    host->set_json(spec, "layers", "[{\"name\": \"a\", \"type\": \"dense\", \"units\": 4}]");
    const char *fault = getenv("FAULT");
    if (!fault || host->number(host->view, "iteration", 0) != 1)
        return;

    if (strcmp(fault, "crash") == 0) {
        signal(SIGSEGV, SIG_DFL); /* not the test framework's handler, nor a sanitizer's */
        raise(SIGSEGV);
    } else if (strcmp(fault, "fail") == 0) {
        host->fail(host, "no ideas for 'net'");
    } else if (strcmp(fault, "twice") == 0) {
        host->propose(host, NULL, "net");
    } else if (strcmp(fault, "echo") == 0) {
        host->set_copy(spec, "hparams", host->view);
    } else {
        host->set_json(spec, "layers", "%s", fault);
    }
}

#ifdef NEWER_ABI
#undef ADANET_PLUGIN_ABI
#define ADANET_PLUGIN_ABI 2
#endif

#ifdef NO_ENTRY
const adanet_generator unexported = ADANET_GENERATOR("faulty", generate);
#else
ADANET_PLUGIN("faulty", generate)
#endif
