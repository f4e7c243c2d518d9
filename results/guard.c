#include "results/guard.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/base/storage/output.h"
#include "adanet/base/storage/sealed_file.h"
#include "adanet/data/table.h"
#include "ensemble/model/model.h"
#include "results/store/format.h"
#include "results/store/reader.h"
#include "results/store/run_files.h"

static const struct {
    const char *name;
    enum file_kind kind;
} run_files[] = {
    {STORE_FILE_NAME, FILE_DATABASE},
    {STORE_FILE_NAME "-wal", FILE_LOG},
    {STORE_FILE_NAME "-shm", FILE_LOG_INDEX},
    {STORE_FILE_NAME "-journal", FILE_JOURNAL},
    {MODEL_FILE_NAME, FILE_MODEL},
    {CHECKPOINT_FILE_NAME, FILE_CHECKPOINT},
    {NEW_CHECKPOINT_FILE_NAME, FILE_CHECKPOINT},
    {LOCK_FILE_NAME, FILE_LOCK},
};

static bool belongs_to_search(enum file_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(run_files); i++)
        if (run_files[i].kind == kind)
            return true;
    return false;
}

static bool is_journal(enum file_kind kind)
{
    return kind == FILE_LOG || kind == FILE_LOG_INDEX || kind == FILE_JOURNAL;
}

/* ---- What adanet wrote ---- */

/* An export's mark is somewhere near its start. A search's file has its own at a known place, where
 * '?' stands for any byte. */
static const char *const marks[] = {
    [FILE_C_EXPORT] = ", exported by adanet ",
    [FILE_REPORT] = "<title>adanet report</title>",
    [FILE_EVENTS] = "brain.Event:2",
    [FILE_DATABASE] = "SQLite format 3",
    [FILE_LOG] = "\x37\x7f\x06",
    [FILE_LOG_INDEX] = "?\xe2\x2d",
    [FILE_JOURNAL] = "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7",
    [FILE_MODEL] = ("????????{\"__metadata__\":{\"checksum\":\"????????????????\",\"format\":"
                    "\"adanet\""),
    [FILE_CHECKPOINT] = CHECKPOINT_MARK,
    [FILE_LOCK] = LOCK_MARK,
};

/* A search replaces its own damaged files, so a mark that is cut short or has a wrong byte counts.
 */
static bool resembles(const char *start, size_t size, const char *mark)
{
    size_t compared = 0, wrong = 0;
    for (size_t i = 0; i < size && mark[i]; i++) {
        compared += mark[i] != '?';
        wrong += mark[i] != '?' && mark[i] != start[i];
    }
    return compared > 0 && wrong <= (compared >= 8);
}

/* It is read through SQLite, since closing a descriptor of ours would drop the process's locks. */
static adanet_status judge_database(const char *path, size_t size, bool *is_own, adanet_error *err)
{
    struct database db;
    adanet_status status = database_open(&db, path, path, SQLITE_OPEN_READONLY, 0, err);
    if (status == ADANET_OK) {
        char header[DATABASE_HEADER_SIZE];
        database_read_header(&db, header);
        *is_own = size < sizeof header ? resembles(header, size, marks[FILE_DATABASE])
                                       : format_is_marked(header);
    }
    database_close(&db);
    return status;
}

/* The first release's checkpoints have no mark. */
static bool is_sealed(const char *path)
{
    struct sealed_reader reader;
    if (sealed_reader_open(&reader, path, NULL) != ADANET_OK)
        return false;
    (void)sealed_reader_close(&reader);
    return reader.is_intact;
}

static bool bears_mark(const char *path, enum file_kind kind)
{
    char start[4096];
    size_t size = file_read_start(path, start, sizeof start);
    if (!belongs_to_search(kind))
        return memmem(start, size, marks[kind], strlen(marks[kind])) != NULL;
    return resembles(start, size, marks[kind]) || (kind == FILE_CHECKPOINT && is_sealed(path));
}

static adanet_status judge(const char *path, enum file_kind kind, bool *is_own, adanet_error *err)
{
    struct stat file;
    *is_own = false;
    if (kind == FILE_NAMED || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return ADANET_OK;
    if (kind == FILE_DATABASE && file.st_size > 0)
        return judge_database(path, (size_t)file.st_size, is_own, err);
    *is_own =
        file.st_size > 0 ? bears_mark(path, kind) : belongs_to_search(kind) || kind == FILE_EVENTS;
    return ADANET_OK;
}

bool guard_is_own(const char *path, enum file_kind kind)
{
    bool is_own;
    return judge(path, kind, &is_own, NULL) == ADANET_OK && is_own;
}

void guard_remove(const char *path, enum file_kind kind)
{
    if (guard_is_own(path, kind))
        unlink(path);
}

void guard_remove_leftovers(const char *path, enum file_kind kind)
{
    char target[PATH_MAX], folder[PATH_MAX], leftover[PATH_MAX];
    if (path_follow(target, path, NULL) != ADANET_OK)
        return;
    DIR *directory = opendir(path_folder(folder, target));
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        if (output_is_temporary(entry->d_name, target) &&
            path_join(leftover, folder, entry->d_name, NULL) == ADANET_OK)
            guard_remove(leftover, kind);
    }
    closedir(directory);
}

/* ---- The tables that a run was trained on ---- */

enum { KEY_SIZE = 17 };

/* A file is the same table if it has the same first line, and the same name or the same inode. So
 * it is still known after an edit, a renaming, or a move together with its run. */
struct table_keys {
    char by_name[KEY_SIZE], by_inode[KEY_SIZE];
};

static bool table_keys_of(const char *path, struct table_keys *out)
{
    struct stat file;
    char start[256], real[PATH_MAX];
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || !realpath(path, real))
        return false;
    size_t size = file_read_start(path, start, sizeof start);
    const char *end = memchr(start, '\n', size);
    uint64_t line = hash_bytes(0, start, end ? (size_t)(end - start) : size);
    (void)snprintf(out->by_name, KEY_SIZE, "%016" PRIx64, random_key(line, path_name(real)));
    (void)snprintf(out->by_inode, KEY_SIZE, "%016" PRIx64, random_bits(line, file.st_ino));
    return true;
}

static int file_count(const adanet_table *table)
{
    return table && table->kind == TABLE_FILES ? table->names.count + (table->labels != NULL) : 0;
}

static const char *file_at(const adanet_table *table, int position)
{
    const char *name = position < table->names.count ? table->names.items[position] : table->labels;
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

void guard_add_tables(const struct inputs *inputs, cJSON *facts)
{
    cJSON *list = json_add_list(facts, TABLES_FACT);
    for (size_t t = 0; t < COUNT_OF(inputs->tables); t++) {
        for (int i = 0; i < file_count(inputs->tables[t]); i++) {
            struct table_keys keys;
            if (table_keys_of(file_at(inputs->tables[t], i), &keys)) {
                json_add_text(list, NULL, keys.by_name);
                json_add_text(list, NULL, keys.by_inode);
            }
        }
    }
}

/* A database that cannot be read protects nothing, since a model needs none. */
static adanet_status spare_tables(const char *database, const char *path, const char *shown,
                                  adanet_error *err)
{
    struct table_keys keys;
    if (!table_keys_of(path, &keys))
        return ADANET_OK;
    SCOPED(results_end) struct adanet_results reader = {0};
    adanet_status status = results_locate(&reader, database, NULL);
    if (status == ADANET_OK)
        status = results_begin(&reader, NULL);
    int64_t found = 0;
    if (status == ADANET_OK)
        status = database_integer(
            &reader.db,
            SQL("SELECT instr(value, ?) OR instr(value, ?) FROM facts WHERE key = ?",
                TEXT(keys.by_name), TEXT(keys.by_inode), TEXT(TABLES_FACT)),
            &found, NULL);
    if (found)
        return fail(err, ADANET_ERR_USAGE,
                    "%s is a table that the run was made from; choose another output", shown);
    return status == ADANET_ERR_NOMEM ? fail_memory(err) : ADANET_OK;
}

/* ---- Inputs and runs ---- */

/* Whether writing `path` would change `file`, or make it. Terminals and pipes hold nothing. */
static bool would_write(const char *path, const char *file)
{
    struct stat about;
    char a[PATH_MAX], b[PATH_MAX], a_folder[PATH_MAX], b_folder[PATH_MAX];
    if (stat(path, &about) == 0)
        return S_ISREG(about.st_mode) && path_same_file(path, file);
    return path_follow(a, path, NULL) == ADANET_OK && path_follow(b, file, NULL) == ADANET_OK &&
           strcmp(path_name(a), path_name(b)) == 0 &&
           path_same_file(path_folder(a_folder, a), path_folder(b_folder, b));
}

static bool is_table(const struct inputs *inputs, const char *path)
{
    for (size_t t = 0; t < COUNT_OF(inputs->tables); t++)
        for (int i = 0; i < file_count(inputs->tables[t]); i++)
            if (would_write(path, file_at(inputs->tables[t], i)))
                return true;
    return false;
}

/* SQLite keeps its journals beside the file that a link leads to. */
static adanet_status run_file_path(char out[PATH_MAX], const char *run, size_t file,
                                   adanet_error *err)
{
    char database[PATH_MAX];
    if (!is_journal(run_files[file].kind))
        return path_join(out, run, run_files[file].name, err);
    TRY(path_join(out, run, STORE_FILE_NAME, err));
    TRY(path_follow(database, out, err));
    const char *suffix = run_files[file].name + strlen(STORE_FILE_NAME);
    if (snprintf(out, PATH_MAX, "%s%s", database, suffix) >= PATH_MAX)
        return fail(err, ADANET_ERR_IO, "the path %.60s... is too long", run);
    return ADANET_OK;
}

/* Whether the folder of `neighbour` holds a run, and `path` is one of its files. */
static bool is_run_file(const char *neighbour, const char *path)
{
    char run[PATH_MAX], file[PATH_MAX];
    if (!neighbour || path_join(file, path_folder(run, neighbour), STORE_FILE_NAME, NULL) ||
        !(path_exists(file) || run_is_locked(run)))
        return false;
    for (size_t i = 0; i < COUNT_OF(run_files); i++)
        if (run_file_path(file, run, i, NULL) == ADANET_OK && would_write(path, file))
            return true;
    return false;
}

static adanet_status fail_run_file(const char *path, adanet_error *err)
{
    return fail(err, ADANET_ERR_USAGE, "%s is one of the run's own files; choose another output",
                path);
}

static adanet_status spare_runs(const struct inputs *inputs, const char *path, const char *shown,
                                adanet_error *err)
{
    char target[PATH_MAX], folder[PATH_MAX], database[PATH_MAX];
    if (!realpath(path, target))
        TRY(path_follow(target, path, err));
    if (is_run_file(inputs->model, path) || is_run_file(inputs->database, path) ||
        is_run_file(path, path) || is_run_file(target, path))
        return fail_run_file(shown, err);
    if (inputs->database || !inputs->model)
        return inputs->database ? spare_tables(inputs->database, path, shown, err) : ADANET_OK;
    TRY(path_join(database, path_folder(folder, inputs->model), STORE_FILE_NAME, err));
    return spare_tables(database, path, shown, err);
}

adanet_status guard_output(const struct inputs *inputs, const char *path, enum file_kind kind,
                           adanet_error *err)
{
    bool is_dash = strcmp(path, "-") == 0;
    const char *shown = is_dash ? "standard output" : path;
    path = is_dash ? "/dev/stdout" : path;
    if (is_table(inputs, path))
        return fail(err, ADANET_ERR_USAGE, "%s is an input; choose another output", shown);
    if (inputs->model && would_write(path, inputs->model))
        return fail(err, ADANET_ERR_USAGE, "%s is the model itself; choose another output", shown);
    if (inputs->database && would_write(path, inputs->database))
        return fail_run_file(shown, err);
    if (!belongs_to_search(kind))
        TRY(spare_runs(inputs, path, shown, err));
    bool is_own;
    TRY(judge(path, kind, &is_own, err));
    if (kind == FILE_NAMED || is_own || !path_exists(path))
        return ADANET_OK;
    if (path_is_directory(path))
        return fail(err, ADANET_ERR_IO, "cannot write %s: it is a directory", shown);
    return fail(err, ADANET_ERR_USAGE,
                "%s is in the way, and adanet did not write it (or it is damaged past knowing); "
                "move it, or choose another output",
                shown);
}

adanet_status guard_run(const struct inputs *inputs, const char *run, adanet_error *err)
{
    char path[PATH_MAX];
    TRY(path_join(path, run, STORE_FILE_NAME, err));
    bool has_database = path_exists(path);
    for (size_t i = 0; i < COUNT_OF(run_files); i++) {
        /* Beside the database they are SQLite's to judge, and opening one would drop its locks. */
        if (has_database && is_journal(run_files[i].kind))
            continue;
        TRY(run_file_path(path, run, i, err));
        TRY(guard_output(inputs, path, run_files[i].kind, err));
    }
    return ADANET_OK;
}
