/* Calls a generator on a view written by the test. */
#pragma once

#include "search/plugins/host.h"
#include "tests/support/check.h"

/* What the last call gave. */
struct outcome {
    struct proposals proposals;
    char *json;        /* the proposals' list, printed with ' for " */
    char message[256]; /* the last one logged */
};
extern struct outcome outcome;

/* `view` is written with ' for ". The first opens a generator by name or path. */
adanet_status call_named(const char *name, const char *view);
adanet_status call_direct(void (*generate)(const adanet_host *host), const char *view);

/* The spec of one proposal of the last call. */
const cJSON *proposed_spec(int position);

/* A cmocka teardown. */
int forget_outcome(void **state);
