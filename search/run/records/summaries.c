#include "search/run/records/summaries.h"

#include <stdio.h>
#include <string.h>

/* Adds rows that differ from the last only in tag and value. It keeps the first failure. */
struct writer {
    struct store *store;
    struct summary_record record;
    adanet_status status;
    adanet_error *err;
};

static struct writer writer_for(const struct iteration *iteration, const struct run *run,
                                enum summary_scope scope, const char *name, adanet_error *err)
{
    return (struct writer){
        run->store,
        {.scope = scope, .name = name, .iteration = iteration->number, .fold = -1},
        ADANET_OK,
        err};
}

static void add(struct writer *writer, const char *tag, double value)
{
    struct summary_record record = writer->record;
    record.tag = tag;
    record.value = value;
    if (writer->status == ADANET_OK && (isfinite(value) || record.text))
        writer->status = store_add_summary(writer->store, &record, writer->err);
}

static void add_metrics(struct writer *writer, const struct score *score, bool with_loss)
{
    const cJSON *metric;
    cJSON_ArrayForEach (metric, score->metrics) {
        if (cJSON_IsNumber(metric) && (with_loss || strcmp(metric->string, "loss") != 0))
            add(writer, metric->string, metric->valuedouble);
    }
}

static void add_task(struct writer *writer, const struct task *task)
{
    const struct task_progress *progress = &task->progress;
    const struct optimizer *optimizer = &task->setup.plan->spec->recipe.optimizer;
    struct training_point last = {0};
    writer->record.evaluation = false;
    for (int i = 0; i < progress->training_point_count; i++) {
        struct training_point point = progress->training_points[i];
        writer->record.step = point.step;
        add(writer, "loss", point.loss);
        if (writer->record.fold <= 0) { /* much the same for every fold */
            if (!task->setup.plan->forest)
                add(writer, "learning_rate",
                    optimizer_rate(optimizer, point.step - 1, task->setup.step_count));
            add(writer, "steps_per_second",
                (double)(point.step - last.step) / (point.seconds - last.seconds));
        }
        last = point;
    }

    writer->record.evaluation = true;
    for (int i = 0; i < progress->scoring_point_count; i++) {
        const struct scoring_point *point = &progress->scoring_points[i];
        writer->record.step = point->step;
        add(writer, "loss", point->loss);
        for (int j = 0; j < task->setup.metric_count; j++)
            add(writer, task->setup.metrics[j]->name, point->metrics[j]);
    }
}

adanet_status summaries_of_trial(const struct iteration *iteration, const struct run *run,
                                 const struct trial *trial, adanet_error *err)
{
    struct writer writer =
        writer_for(iteration, run, SCOPE_SUBNETWORK, member_name(trial->member), err);
    for (int fold = 0; fold < trial->task_count; fold++) {
        writer.record.fold = fold;
        add_task(&writer, &trial->tasks[fold]);
    }
    writer.record.fold = -1;
    writer.record.step = trial_work(trial).steps;
    add_metrics(&writer, &trial->score, true);
    return writer.status;
}

static void add_norm(struct writer *writer, int term, double norm, double total)
{
    char tag[64];
    (void)snprintf(tag, sizeof tag, "mixture_weight_norms/subnetwork_%d", term);
    add(writer, tag, norm);
    (void)snprintf(tag, sizeof tag, "mixture_weight_fractions/subnetwork_%d", term);
    add(writer, tag, total > 0 ? norm / total : 0);
}

static void add_norms(struct writer *writer, const struct mixture *mixture)
{
    double total = 0;
    for (int j = 0; j < mixture->term_count; j++)
        total += mixture_norm(mixture, j);
    for (int j = 0; j < mixture->term_count; j++)
        add_norm(writer, j, mixture_norm(mixture, j), total);
}

static void add_curve(struct writer *writer, const struct candidate *candidate)
{
    const double *point = candidate->curve;
    for (int i = 0; i < candidate->curve_points;
         i++, point += CURVE_NORMS + candidate->curve_terms) {
        writer->record.step = (int64_t)point[CURVE_STEP];
        add(writer, "loss", point[CURVE_LOSS]);
        add(writer, "complexity_regularization", point[CURVE_PENALTY]);
        add(writer, "adanet_loss", point[CURVE_AVERAGE]);
        double total = 0;
        for (int j = 0; j < candidate->curve_terms; j++)
            total += point[CURVE_NORMS + j];
        for (int j = 0; j < candidate->curve_terms; j++)
            add_norm(writer, j, point[CURVE_NORMS + j], total);
    }
}

adanet_status summaries_of_candidate(const struct iteration *iteration, const struct run *run,
                                     const struct candidate *candidate, const char *architecture,
                                     adanet_error *err)
{
    struct writer writer = writer_for(iteration, run, SCOPE_ENSEMBLE, candidate->name, err);
    add_curve(&writer, candidate);
    if (!candidate_is_live(candidate))
        return writer.status;

    const struct score *score = &candidate->score;
    writer.record.evaluation = true;
    writer.record.step = iteration_work(iteration).steps;
    add(&writer, "loss", score->loss);
    add(&writer, "complexity_regularization", score->penalty);
    add(&writer, "adanet_loss", score->loss + score->penalty);
    add_metrics(&writer, score, false);
    /* Two series for every member of every loser would soon be most of a long run's database. */
    if (candidate->curve || (candidate == iteration->winner && !candidate->is_incumbent))
        add_norms(&writer, candidate->ensemble.mixture);

    writer.record.text = architecture;
    add(&writer, "architecture", NAN);
    return writer.status;
}
