/* libadanet: search a table for an ensemble of networks and trees, read the results, and predict.
 *
 * These rules hold for every function unless its comment says otherwise:
 *
 * Failure    A function that returns adanet_status never prints or exits. On failure its outputs
 *            are NULL and `err`, which may be NULL, holds what went wrong, where, and how to mend
 *            it.
 * Ownership  Arguments are borrowed for the call. The caller owns each output: text is released
 *            with adanet_free(), a handle with its own function. All of those accept NULL. Text
 *            given to a callback lasts until the callback returns.
 * Threads    A handle passed as const may be used by many threads at once, any other by one thread
 *            at a time. Calls that share no such handle may run at once. Callbacks run on the
 *            thread that made the call, and must return: no exception, and no longjmp().
 * Text       All text is UTF-8. Options and results are JSON, described in docs/library.md; NULL
 *            options mean the defaults. Results may gain keys in later releases.
 * Structs    A struct with a `size` field only grows. Zero it, and set `size` to its sizeof.
 * NULL       A pointer is required, except for `err`, options, a config and an observer.
 *
 * The program's locale changes nothing that the library or a generator reads or writes. The library
 * has no global state, except without AVX2 or NEON: there it loads OpenBLAS, and sets that to one
 * thread for the whole process, because it runs its own threads. */
#ifndef ADANET_ADANET_H
#define ADANET_ADANET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ADANET_API __attribute__((visibility("default")))

/* ---- Basics ---- */

typedef enum adanet_status {
    ADANET_OK = 0,
    ADANET_ERR_USAGE = 1,  /* a wrong argument, option or config value */
    ADANET_ERR_IO = 2,     /* a file could not be read or written */
    ADANET_ERR_DATA = 3,   /* a table, model or run is damaged, unsuitable or of a newer format */
    ADANET_ERR_NOMEM = 4,  /* out of memory */
    ADANET_ERR_PLUGIN = 5, /* a generator could not be loaded, failed, or proposed nonsense */
    ADANET_ERR_SEARCH = 6, /* no candidate could be trained */
    ADANET_ERR_BUSY = 7,   /* another search is using the run */
    ADANET_CANCELLED = 8   /* a callback asked to stop; a search has saved its work */
} adanet_status;

typedef struct adanet_error {
    char message[1024];
} adanet_error;

typedef enum adanet_level { ADANET_NOTE = 0, ADANET_WARNING = 1 } adanet_level;

/* Follows a long call. The observer, and each of its functions, may be NULL. */
typedef struct adanet_observer {
    size_t size;
    void *context;
    /* Something the user should know: an inferred task, an ignored column, unseen categories. */
    void (*on_message)(void *context, adanet_level level, const char *text);
    /* An event of a search as JSON: several a second, one after each iteration, and two around each
     * call of a plugin. Ignore kinds that you do not know. */
    void (*on_progress)(void *context, const char *json);
    /* Polled throughout a long call; nonzero ends the call with ADANET_CANCELLED. */
    int (*should_stop)(void *context);
} adanet_observer;

/* The library's version, such as "0.2.0". Static text: do not free it. */
ADANET_API const char *adanet_version(void);

ADANET_API void adanet_free(void *text);

/* Describes this build and machine: version, instruction sets, threads, libraries, devices. */
ADANET_API adanet_status adanet_info(char **json, adanet_error *err);

/* ---- Tables ---- */

/* A source of rows. Files are read by the call that uses the table, not when it is made. */
typedef struct adanet_table adanet_table;

/* One table from `count` files with the same columns. "-" is standard input; a table that holds it
 * serves only one call. */
ADANET_API adanet_status adanet_table_from_files(const char *const *paths, size_t count,
                                                 adanet_table **out, adanet_error *err);

/* A table from a file's contents, which are copied. `name` stands for it in messages. */
ADANET_API adanet_status adanet_table_from_bytes(const char *name, const void *bytes, size_t size,
                                                 adanet_table **out, adanet_error *err);

/* Gives a table of one IDX or .npy file a column "label", from another such file. */
ADANET_API adanet_status adanet_table_set_labels(adanet_table *table, const char *path,
                                                 adanet_error *err);

/* A table of `rows` rows and no columns yet. The two functions after it copy `rows` values into a
 * new column; NaN and NULL are missing values. If they fail, the table is as it was. */
ADANET_API adanet_status adanet_table_new(size_t rows, adanet_table **out, adanet_error *err);
ADANET_API adanet_status adanet_table_add_numbers(adanet_table *table, const char *name,
                                                  const double *values, adanet_error *err);
ADANET_API adanet_status adanet_table_add_texts(adanet_table *table, const char *name,
                                                const char *const *values, adanet_error *err);

/* Copies a matrix in compressed sparse row form into one column of the type `sparse`. Row r has the
 * `indices` and `values` from starts[r] up to starts[r + 1]. */
ADANET_API adanet_status adanet_table_add_sparse(adanet_table *table, const char *name,
                                                 const int64_t *starts, const int64_t *indices,
                                                 const double *values, adanet_error *err);

/* Copies a column of images, which lie one after another. Each has `sizes` of height, width
 * and 1, 3 or 4 channels, or with the channels first. */
typedef enum adanet_pixel_type { ADANET_PIXELS_UINT8, ADANET_PIXELS_FLOAT } adanet_pixel_type;
ADANET_API adanet_status adanet_table_add_images(adanet_table *table, const char *name,
                                                 const void *pixels, adanet_pixel_type type,
                                                 const size_t sizes[3], adanet_error *err);

/* The structs of Arrow's C data interface, which any Arrow library defines. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* Adds columns to a table from adanet_table_new(): a struct's fields, the positions of a list of
 * fixed size (a matrix), or any other array as one column. `names` is NULL for the schema's own, or
 * has one for each column. A table of no rows and no columns takes on the array's length.
 *
 * Nothing is copied. The table takes the array over, even on failure, and releases it when it is
 * freed; the schema is borrowed. Each column's type is binding: see docs/library.md. */
ADANET_API adanet_status adanet_table_add_arrow(adanet_table *table,
                                                const struct ArrowSchema *schema,
                                                struct ArrowArray *array, const char *const *names,
                                                size_t name_count, adanet_error *err);

/* The same for all the arrays that are left in a stream. The caller releases the stream itself. */
ADANET_API adanet_status adanet_table_add_arrow_stream(adanet_table *table,
                                                       struct ArrowArrayStream *stream,
                                                       const char *const *names, size_t name_count,
                                                       adanet_error *err);

/* The rows of a table from adanet_table_new(); 0 for any other. */
ADANET_API size_t adanet_table_row_count(const adanet_table *table);

/* Tells how a search would read the table. `options` is a config's "data" section. */
ADANET_API adanet_status adanet_table_inspect(const adanet_table *table, const char *options,
                                              const adanet_observer *observer, char **json,
                                              adanet_error *err);

ADANET_API void adanet_table_free(adanet_table *table);

/* ---- Searching ---- */

struct adanet_generator; /* defined in adanet/plugin.h */
typedef struct adanet_model adanet_model;
typedef struct adanet_results adanet_results;

typedef struct adanet_search_options {
    size_t size;
    const char *run;           /* the directory to write; see `model` */
    const char *config;        /* JSON, as in docs/config.md */
    const adanet_table *data;  /* the training rows; required */
    const adanet_table *valid; /* rows that judge candidates and are never trained on */
    const adanet_table *test;  /* rows scored once, at the end */
    const char *replay;        /* a run whose winners to train again, instead of searching */
    const struct adanet_generator *generator; /* takes the place of the config's generator.name */
    const adanet_observer *observer;
    int overwrite; /* nonzero starts afresh where `run` already holds a search */

    /* Places for more outputs. With either of the first two, `run` may be NULL: the search then
     * works in $TMPDIR, where nothing is left once its results are closed. */
    adanet_model **model;
    adanet_results **results;
    /* For a table from adanet_table_new(): each row's outputs, as adanet_model_predict_table()
     * gives them, but from the folds that did not train on it; NaN where none held it out. */
    double **out_of_fold;

    int without_mpi; /* nonzero searches in this process alone, even under mpirun or srun */
} adanet_search_options;

/* Runs, resumes or extends the search in `options->run`, and gives its closing summary. However it
 * ends, the run keeps every finished iteration and its last good model. The fields that are not
 * marked as required may be NULL. A field from a later release is refused if it is set.
 *
 * Under mpirun or srun, every rank must call it, one call at a time, and all train together by rank
 * 0's config. Rank 0 gets the outcome, any rank's error included. The others get no outputs, and
 * ADANET_OK unless the job broke, after which each process should exit with a failure. MPI belongs
 * to the process: unless the program has started it, this does, and finalizes it on exit. */
ADANET_API adanet_status adanet_search(const adanet_search_options *options, char **summary,
                                       adanet_error *err);

/* This process's rank under mpirun or srun, and how many there are; or else 0 and 1. Neither starts
 * MPI, so if a launcher sets only PMIX_RANK, the count is the rank plus 1 until a search does. */
ADANET_API int adanet_rank(void);
ADANET_API int adanet_rank_count(void);

/* Loads a generator by name or path, shows it a few made-up iterations without training anything,
 * and gives what it proposed. `config` is a search's; `data` may be NULL for a made-up table.
 * Like a search, it runs the plugin's code in this process. */
ADANET_API adanet_status adanet_generator_check(const char *generator, const char *config,
                                                const adanet_table *data,
                                                const adanet_observer *observer, char **json,
                                                adanet_error *err);

/* ---- Results ---- */

/* A run opened for reading. The search may still be going on, and each call reads its newest
 * results. Opening gives ADANET_ERR_BUSY until such a search has saved its first. */
ADANET_API adanet_status adanet_results_open(const char *run, adanet_results **out,
                                             adanet_error *err);

/* The run's config, data, state and closing summary. */
ADANET_API adanet_status adanet_results_describe(adanet_results *results, char **json,
                                                 adanet_error *err);

/* The candidates, best first. `options` filters and sorts them. */
ADANET_API adanet_status adanet_results_leaderboard(adanet_results *results, const char *options,
                                                    char **json, adanet_error *err);

/* The candidates of `count` runs, ranked together where their scores compare, by the same options.
 */
ADANET_API adanet_status adanet_results_rank(adanet_results *const *runs, size_t count,
                                             const char *options, char **json, adanet_error *err);

/* A row for each run's model, best first, with how far it is behind the best and the standard error
 * of that. `options` may name a "metric". */
ADANET_API adanet_status adanet_results_compare(adanet_results *const *runs, size_t count,
                                                const char *options, char **json,
                                                adanet_error *err);

/* Everything recorded of one subnetwork or candidate ensemble. An ensemble may also be named by its
 * rank, such as "1". */
ADANET_API adanet_status adanet_results_candidate(adanet_results *results, const char *name,
                                                  char **json, adanet_error *err);

/* The winner's input columns, the most important first, with standard errors. */
ADANET_API adanet_status adanet_results_importance(adanet_results *results, const char *options,
                                                   char **json, adanet_error *err);

/* Writes one self-contained HTML file, whole or not at all. "-" is standard output. NULL is
 * report.html in the run's directory (in the current one, if the database itself was opened), where
 * it replaces only an earlier report. */
ADANET_API adanet_status adanet_results_report(adanet_results *results, const char *path,
                                               adanet_error *err);

/* The same for several runs, which it compares. NULL is then report.html in the current directory.
 */
ADANET_API adanet_status adanet_results_report_runs(adanet_results *const *runs, size_t count,
                                                    const char *path, adanet_error *err);

/* Writes TensorBoard event files below `directory`, in place of an earlier export's. */
ADANET_API adanet_status adanet_results_tensorboard(adanet_results *results, const char *directory,
                                                    adanet_error *err);

ADANET_API void adanet_results_close(adanet_results *results);

/* ---- Models ---- */

/* `path` is a model file or a run. Loading trusts nothing in the file and never loads code. */
ADANET_API adanet_status adanet_model_load(const char *path, adanet_model **out, adanet_error *err);
ADANET_API adanet_status adanet_model_from_bytes(const void *bytes, size_t size, adanet_model **out,
                                                 adanet_error *err);

/* The model's file. Release the bytes with adanet_free(). */
ADANET_API adanet_status adanet_model_to_bytes(const adanet_model *model, void **bytes,
                                               size_t *size, adanet_error *err);

/* Writes that file, whole or not at all. */
ADANET_API adanet_status adanet_model_save(const adanet_model *model, const char *path,
                                           adanet_error *err);

/* The model's inputs, outputs, members and weights. */
ADANET_API adanet_status adanet_model_describe(const adanet_model *model, char **json,
                                               adanet_error *err);

/* Scores the model, and a constant predictor, on a table that holds the targets. */
ADANET_API adanet_status adanet_model_evaluate(const adanet_model *model, const adanet_table *table,
                                               const char *options, const adanet_observer *observer,
                                               char **json, adanet_error *err);

/* Writes a prediction for each row of the table to `path`, as CSV or JSON, in bounded memory. The
 * file appears whole or not at all. "-" is standard output. */
ADANET_API adanet_status adanet_model_predict_file(const adanet_model *model,
                                                   const adanet_table *table, const char *options,
                                                   const char *path,
                                                   const adanet_observer *observer,
                                                   adanet_error *err);

/* Gives `rows` x adanet_model_output_count() numbers, row by row, as adanet_predict() would.
 * Release them with adanet_free(). */
ADANET_API adanet_status adanet_model_predict_table(const adanet_model *model,
                                                    const adanet_table *table, const char *options,
                                                    const adanet_observer *observer,
                                                    double **outputs, size_t *rows,
                                                    adanet_error *err);

/* Writes each row's Shapley values to `path`, in the manner of adanet_model_predict_file(): a base,
 * and what each input adds to it. docs/explain.md has the options. */
ADANET_API adanet_status adanet_model_explain_file(const adanet_model *model,
                                                   const adanet_table *table, const char *options,
                                                   const char *path,
                                                   const adanet_observer *observer,
                                                   adanet_error *err);

/* Gives the same, row by row: the base, and a value for each input that adanet_model_describe()
 * lists with the role "input". Release them with adanet_free(). */
ADANET_API adanet_status adanet_model_explain_table(const adanet_model *model,
                                                    const adanet_table *table, const char *options,
                                                    const adanet_observer *observer,
                                                    double **values, size_t *rows,
                                                    adanet_error *err);

/* Gives the table's mean prediction at each of some values of one input column. */
ADANET_API adanet_status adanet_model_effect(const adanet_model *model, const adanet_table *table,
                                             const char *column, const char *options,
                                             const adanet_observer *observer, char **json,
                                             adanet_error *err);

typedef struct adanet_forecast_options {
    size_t size;
    const adanet_table *history; /* each series' points or, with a state, those that came since */
    const adanet_table *state;   /* as an earlier call wrote it; this or `history` is required */
    const adanet_table *future;  /* the known columns at the times to be forecast */
    const char *options;
    const adanet_observer *observer;

    /* Where the forecasts and the next state go: to files, to text, both or neither. "-" is
     * standard output, and `state_path` may be the file of `state`. */
    const char *path, *state_path;
    char **text, **state_text;
} adanet_forecast_options;

/* Forecasts each series with a model that was searched with a horizon: see docs/forecasting.md. */
ADANET_API adanet_status adanet_model_forecast(const adanet_model *model,
                                               const adanet_forecast_options *options,
                                               adanet_error *err);

/* Writes the model as "onnx" or "c", and tells which files were written and what they leave to
 * their caller. */
ADANET_API adanet_status adanet_model_export(const adanet_model *model, const char *format,
                                             const char *options, const char *path, char **json,
                                             adanet_error *err);

/* The same, but it writes only if the export predicts the table as the model does. To find out, it
 * starts a C compiler or a Python with onnxruntime; ADANET_ERR_IO names one that is missing. */
ADANET_API adanet_status adanet_model_export_verified(const adanet_model *model, const char *format,
                                                      const char *options, const char *path,
                                                      const adanet_table *table,
                                                      const adanet_observer *observer, char **json,
                                                      adanet_error *err);

ADANET_API void adanet_model_free(adanet_model *model);

/* ---- Predicting from memory ---- */

/* The columns that the model reads, in the order that a predictor takes them. Names live as long as
 * the model; an index out of range gives NULL. None of these five functions can fail. */
ADANET_API size_t adanet_model_input_count(const adanet_model *model);
ADANET_API const char *adanet_model_input_name(const adanet_model *model, size_t input);

/* What a predictor gives for a row, named as `adanet predict` names its columns: for each target
 * the prediction (a value, or the index of a label), then the probability of each label, or any
 * quantiles. The option "interval" adds two uncounted bounds after each value. */
ADANET_API size_t adanet_model_output_count(const adanet_model *model);
ADANET_API const char *adanet_model_output_name(const adanet_model *model, size_t output);

/* The label that `value` stands for in a prediction output, spelled as in the training data; NULL
 * for any other output. It lives as long as the model. */
ADANET_API const char *adanet_model_label(const adanet_model *model, size_t output, double value);

/* A raw cell: `text` as a file would spell it or, where that is NULL, `number` (NaN if missing). */
typedef struct adanet_value {
    const char *text;
    double number;
} adanet_value;

/* What an ONNX export takes for the text or sparse column `name`: for `rows` texts, two matrices of
 * `rows` x `width`, padded with zeros. Release both with adanet_free(). */
ADANET_API adanet_status adanet_model_hash(const adanet_model *model, const char *name,
                                           const char *const *texts, size_t rows, int64_t **indices,
                                           float **values, size_t *width, adanet_error *err);

/* One thread's working memory. Any number may share a model, which must outlive them. */
typedef struct adanet_predictor adanet_predictor;

ADANET_API adanet_status adanet_predictor_new(const adanet_model *model, const char *options,
                                              adanet_predictor **out, adanet_error *err);

/* Reads `rows` x input_count values and writes `rows` x output_count numbers, both row by row. On
 * failure `outputs` may be partly written, and the predictor can still be used. */
ADANET_API adanet_status adanet_predict(adanet_predictor *predictor, const adanet_value *values,
                                        size_t rows, double *outputs, adanet_error *err);

ADANET_API void adanet_predictor_free(adanet_predictor *predictor);

#ifdef __cplusplus
}
#endif

#endif
