/* The library from end to end: learns which points lie inside a circle, from a table in memory and
 * with a generator of its own; then reads the results, loads the model and predicts.
 *
 *     cc circle.c $(pkg-config --cflags --libs adanet) -o circle
 *     ./circle circle.adanet
 */
#include <adanet/adanet.h>
#include <adanet/plugin.h>
#include <stdio.h>

enum { SIDE = 25, ROWS = SIDE * SIDE };

static adanet_status make_table(adanet_table **table, adanet_error *err)
{
    double x[ROWS], y[ROWS];
    const char *place[ROWS];
    for (int row = 0; row < ROWS; row++) {
        int across = row % SIDE, down = row / SIDE;
        x[row] = 2.0 * across / (SIDE - 1) - 1;
        y[row] = 2.0 * down / (SIDE - 1) - 1;
        place[row] = x[row] * x[row] + y[row] * y[row] < 0.6 ? "inside" : "outside";
    }
    adanet_status status = adanet_table_new(ROWS, table, err);
    if (status == ADANET_OK)
        status = adanet_table_add_numbers(*table, "x", x, err);
    if (status == ADANET_OK)
        status = adanet_table_add_numbers(*table, "y", y, err);
    if (status == ADANET_OK)
        status = adanet_table_add_texts(*table, "place", place, err);
    return status;
}

static void generate(const adanet_host *host)
{
    int width = 16 << (int)host->number(host->view, "iteration", 0);
    adanet_spec *spec = host->propose(host, NULL, "width_%d", width);
    host->set_json(spec, "hidden_units", "[%d, %d]", width, width);
}

static void show_progress(void *stream, const char *json)
{
    fprintf(stream, "%s\n", json);
}

static adanet_status search(const char *run, adanet_error *err)
{
    const adanet_generator generator = ADANET_GENERATOR("wider", generate);
    const adanet_observer observer = {
        .size = sizeof observer,
        .context = stderr,
        .on_progress = show_progress,
    };
    adanet_table *table = NULL;
    char *summary = NULL;
    adanet_status status = make_table(&table, err);
    const adanet_search_options options = {
        .size = sizeof options,
        .run = run,
        .config = "{\"data\": {\"target\": \"place\"}, \"max_iterations\": 2, \"folds\": 3}",
        .data = table,
        .generator = &generator,
        .observer = &observer,
    };
    if (status == ADANET_OK)
        status = adanet_search(&options, &summary, err);
    if (status == ADANET_OK)
        printf("summary: %s\n", summary);
    adanet_free(summary);
    adanet_table_free(table);
    return status;
}

static adanet_status show_leaderboard(const char *run, adanet_error *err)
{
    adanet_results *results = NULL;
    char *leaderboard = NULL;
    adanet_status status = adanet_results_open(run, &results, err);
    if (status == ADANET_OK)
        status = adanet_results_leaderboard(results, NULL, &leaderboard, err);
    if (status == ADANET_OK)
        printf("leaderboard: %s\n", leaderboard);
    adanet_free(leaderboard);
    adanet_results_close(results);
    return status;
}

static adanet_status predict(const char *run, double x, double y, adanet_error *err)
{
    const adanet_value point[] = {{.number = x}, {.number = y}};
    double outputs[3]; /* the label, and the probability of each */
    adanet_model *model = NULL;
    adanet_predictor *predictor = NULL;
    adanet_status status = adanet_model_load(run, &model, err);
    if (status == ADANET_OK)
        status = adanet_predictor_new(model, NULL, &predictor, err);
    if (status == ADANET_OK)
        status = adanet_predict(predictor, point, 1, outputs, err);
    if (status == ADANET_OK)
        printf("(%g, %g) is %s\n", x, y, adanet_model_label(model, 0, outputs[0]));
    adanet_predictor_free(predictor);
    adanet_model_free(model);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: %s RUN\n", argv[0]);
        return 2;
    }
    const char *run = argv[1];
    adanet_error err;
    if (search(run, &err) || show_leaderboard(run, &err) || predict(run, 0.1, -0.2, &err) ||
        predict(run, 0.9, 0.8, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }
    return 0;
}
