/* Generators: the code that proposes each iteration's subnetworks. docs/plugins.md is the tutorial.
 *
 * A generator reads what the search knows so far, one JSON document called the view, and proposes
 * specs, also JSON, which the library trains. It reaches the library only through the table of
 * functions that it is handed, so a plugin links against nothing:
 *
 *     static void generate(const adanet_host *host)
 *     {
 *         int depth = (int)host->number(host->view, "iteration", 0) + 1;
 *         adanet_spec *spec = host->propose(host, NULL, "depth_%d", depth);
 *         for (int i = 0; i < depth; i++)
 *             host->set_number(spec, "hidden_units.+", 64);
 *     }
 *     ADANET_PLUGIN("deeper", generate)
 *
 * A resumed search calls the generator again for the iteration that was interrupted, so it must
 * keep no state, and take its random numbers from the host.
 *
 * Ownership  The host owns every value, spec and string that it returns, until generate() returns.
 *            It copies what it is given.
 * Failure    Only allocate() needs checking. The host remembers the first misuse or lack of memory,
 *            and reports it when generate() returns. Any value or spec may be NULL.
 * Threads    Call the host only from the thread that called generate(). Concurrent searches may
 *            call it at the same time. In C++, let no exception leave it. */
#ifndef ADANET_PLUGIN_H
#define ADANET_PLUGIN_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when the host table grows. A library loads plugins built for its own or a lower number. */
#define ADANET_PLUGIN_ABI 1

#define ADANET_FORMAT(text, first) __attribute__((format(printf, text, first)))

typedef struct adanet_json adanet_json; /* a value in the view */
typedef struct adanet_spec adanet_spec; /* a proposal being written */
typedef struct adanet_host adanet_host;

/* A path is keys and list positions joined by dots, as in "ensemble.members.0.name". Position -1 is
 * a list's last item and, when writing, "+" is a new last item. The empty path is the value itself.
 * A backslash makes the next character part of the key: "initial_weights.logits\\.bias". */
struct adanet_host {
    size_t size;
    const adanet_json *view;
    void *context; /* the generator's own, from adanet_generator */

    /* Reading. An absent or null value gives NULL, 0 or `otherwise`; true and false are 1 and 0.
     * A value of the wrong type is a misuse. count() and item() take lists and objects alike. */
    const adanet_json *(*get)(const adanet_json *from, const char *path);
    int (*count)(const adanet_json *from, const char *path);
    const adanet_json *(*item)(const adanet_json *from, const char *path, int position);
    const char *(*key)(const adanet_json *value); /* its name in the object that holds it */
    double (*number)(const adanet_json *from, const char *path, double otherwise);
    const char *(*text)(const adanet_json *from, const char *path, const char *otherwise);

    /* The next number in [0, 1) of a stream fixed by the search's seed and the iteration. */
    double (*random)(const adanet_host *host);

    /* Adds a subnetwork to this iteration. It starts as a copy of the spec `base`, or empty. The
     * setters make the objects and lists on their path; set_json() with "null" removes a value. */
    adanet_spec *(*propose)(const adanet_host *host, const adanet_json *base, const char *name,
                            ...)ADANET_FORMAT(3, 4);
    void (*set_number)(adanet_spec *spec, const char *path, double number);
    void (*set_text)(adanet_spec *spec, const char *path, const char *text, ...)
        ADANET_FORMAT(3, 4);
    void (*set_json)(adanet_spec *spec, const char *path, const char *json, ...)
        ADANET_FORMAT(3, 4);
    void (*set_copy)(adanet_spec *spec, const char *path, const adanet_json *value);

    /* What the library makes of the spec as it stands: "parameters", "bytes", "train_flops" and
     * "effort" over all folds, "flops_per_row" to train one fold on one row, and "complexity". It
     * is NULL once anything has failed, as this call does for a spec that could not be trained,
     * and once the search is interrupted or out of time. */
    const adanet_json *(*measure)(adanet_spec *spec);

    /* Takes a proposal back, for instance one that measured too large. */
    void (*withdraw)(adanet_spec *spec);

    /* Leaves a member out of the candidate ensembles that this proposal joins. */
    void (*prune)(adanet_spec *spec, const char *member);

    /* Messages go to the user, summaries to the run. An image is rows of 8-bit pixels with 1
     * (grey), 3 (RGB) or 4 (RGBA) channels. Summaries are saved with their iteration, so a call
     * that proposes nothing records none. */
    void (*log)(const adanet_host *host, const char *text, ...) ADANET_FORMAT(2, 3);
    void (*record_scalar)(const adanet_host *host, const char *tag, double value);
    void (*record_text)(const adanet_host *host, const char *tag, const char *text, ...)
        ADANET_FORMAT(3, 4);
    void (*record_image)(const adanet_host *host, const char *tag, const unsigned char *pixels,
                         int width, int height, int channels);

    /* Ends the search with an error, once generate() returns. Finished iterations are kept. */
    void (*fail)(const adanet_host *host, const char *reason, ...) ADANET_FORMAT(2, 3);

    /* Ends the search in good order, after training whatever this call proposed. A call that
     * proposes nothing must finish() or fail(). */
    void (*finish)(const adanet_host *host, const char *reason, ...) ADANET_FORMAT(2, 3);

    /* The generator's options, from the config. allow_options() takes all their names, separated by
     * spaces, and refuses any other. An absent option gives `otherwise`; so does one of the wrong
     * type or out of range, which is reported as a fault of the config. */
    void (*allow_options)(const adanet_host *host, const char *names);
    int (*flag_option)(const adanet_host *host, const char *name, int otherwise);
    int (*integer_option)(const adanet_host *host, const char *name, int otherwise, int min,
                          int max);
    double (*number_option)(const adanet_host *host, const char *name, double otherwise, double min,
                            double max);
    const char *(*text_option)(const adanet_host *host, const char *name, const char *otherwise);

    /* Zeroed memory that lasts until generate() returns. Return at once if it is NULL. */
    void *(*allocate)(const adanet_host *host, size_t count, size_t size);
};

typedef struct adanet_generator {
    size_t size;
    int abi; /* ADANET_PLUGIN_ABI */
    const char *name;
    void (*generate)(const adanet_host *host);
    void *context;
} adanet_generator;

/* The one symbol that a plugin exports. ADANET_PLUGIN() defines it. */
__attribute__((visibility("default"))) const adanet_generator *adanet_plugin(void);

#define ADANET_GENERATOR(name, generate)                                  \
    {                                                                     \
        sizeof(adanet_generator), ADANET_PLUGIN_ABI, name, generate, NULL \
    }

#define ADANET_PLUGIN(name, generate)                                               \
    const adanet_generator *adanet_plugin(void)                                     \
    {                                                                               \
        static const adanet_generator generator = ADANET_GENERATOR(name, generate); \
        return &generator;                                                          \
    }

#ifdef __cplusplus
}
#endif

#endif
