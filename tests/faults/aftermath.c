#include "tests/faults/aftermath.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "adanet/base/files.h"
#include "adanet/base/random.h"

#include "adanet/base/storage/hash.h"
#include "tests/support/check.h"

const char *tiny_table(void)
{
    return toy_file(TOY_BINARY, 60, 1);
}

struct outcome outcome_of(const char *run)
{
    const char *rows = query_text(
        run, "SELECT group_concat(row) FROM ("
             "SELECT json_array(iteration, winner, global_step, train_flops) AS row FROM iterations"
             " UNION ALL SELECT json_array(name, adanet_loss, outcome, reason) FROM leaderboard"
             " UNION ALL SELECT json_array(name, loss, outcome, reason, folds) FROM subnetworks"
             " UNION ALL SELECT json_array(ensemble, member, weight) FROM architectures"
             " UNION ALL SELECT json_array(name, iteration, step, fold, tag, value) FROM summaries"
             " WHERE tag != 'steps_per_second' ORDER BY row)");
    return (struct outcome){model_hash(run), random_key(0, rows)};
}

int assert_whole(const char *run)
{
    if (path_exists(model_file(run))) {
        adanet_model *model;
        assert_ok(adanet_model_load(model_file(run), &model, &test_error));
        adanet_model_free(model);
    }
    if (!path_exists(scratch_path("%s/results.db", run)))
        return 0;
    adanet_results *results;
    char *text;
    adanet_status status = adanet_results_open(scratch_path("%s", run), &results, &test_error);
    if (status == ADANET_ERR_DATA && strstr(test_error.message, "it is empty")) {
        assert_int_equal(count_files(run, "[mc]*"), 0); /* it ended before its first commit */
        return 0;
    }
    assert_ok(status);
    assert_ok(adanet_results_describe(results, &text, &test_error));
    cJSON *description = cJSON_Parse(text);
    int iterations = (int)json_number(description, "iterations", -1);
    assert_string_not_equal(json_text(description, "state", "live"), "live");
    cJSON_Delete(description);
    adanet_free(text);
    adanet_results_close(results);
    return iterations;
}

void assert_resumes(struct attempt attempt, const char *keys, struct outcome unbroken)
{
    attempt.resumes = true;
    assert_ok(try_search(attempt, "%s", keys));
    assert_int_equal(count_files(attempt.run, "*"), 2);
    assert_string_equal(query_text(attempt.run, "PRAGMA integrity_check"), "ok");
    struct outcome resumed = outcome_of(attempt.run);
    assert_int_equal(resumed.model, unbroken.model);
    assert_int_equal(resumed.rows, unbroken.rows);
}

static glob_t list_files(const char *run, const char *pattern)
{
    glob_t files = {0};
    assert_int_not_equal(glob(scratch_path("%s/%s", run, pattern), 0, NULL, &files), GLOB_NOSPACE);
    return files;
}

size_t count_files(const char *run, const char *pattern)
{
    glob_t files = list_files(run, pattern);
    size_t count = files.gl_pathc;
    globfree(&files);
    return count;
}

uint64_t hash_files(const char *run)
{
    glob_t files = list_files(run, "*");
    struct buffer bytes = {0};
    for (size_t i = 0; i < files.gl_pathc; i++) {
        buffer_add_text(&bytes, files.gl_pathv[i]);
        assert_ok(file_read(files.gl_pathv[i], &bytes, &test_error));
    }
    uint64_t hash = hash_bytes(0, bytes.data, bytes.size);
    buffer_free(&bytes);
    globfree(&files);
    return hash;
}

void remove_run(const char *run)
{
    glob_t files = list_files(run, "*");
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(unlink(files.gl_pathv[i]), 0);
    globfree(&files);
    rmdir(scratch_path("%s", run));
}

pid_t fork_test(void)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        setenv("CMOCKA_TEST_ABORT", "1", true);
    return child;
}

int wait_for(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
