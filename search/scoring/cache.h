/* The outputs of frozen members, each computed once. This is why a late iteration costs what an
 * early one does. One thread calls it; it spreads its own work over the pool. */
#pragma once

#include "search/scoring/sample.h"

struct cache;

/* A `byte_limit` of 0 is a quarter of the memory. */
adanet_status cache_new(const struct member_context *context, const struct rows *rows,
                        struct pool *pool, double byte_limit, struct cache **out,
                        adanet_error *err);
void cache_free(struct cache *cache);

/* What these give stays valid until cache_trim(). */

/* A layer of one fold of a member, for every row of the table. */
adanet_status cache_layer(struct cache *cache, struct member *member, int fold, int layer,
                          const float **out, adanet_error *err);

/* What a mixture of this type reads of a member, for a sample's rows. */
adanet_status cache_sample(struct cache *cache, struct member *member, const struct sample *sample,
                           enum mixture_type type, const float **out, adanet_error *err);

/* The rows, links and offset that one fold of a member reads. It need not be frozen itself. */
adanet_status cache_feed(struct cache *cache, struct member *member, int fold, struct feed *out,
                         adanet_error *err);

/* One fold of an ensemble's logits for every row of the table, written to `logits`. */
adanet_status cache_ensemble_logits(struct cache *cache, const struct ensemble *ensemble, int fold,
                                    float *logits, adanet_error *err);

/* Forgets the members that the ensemble does not need. Beyond the limit, it also forgets the
 * oldest whole-table outputs, which are computed again when they are next wanted. */
adanet_status cache_trim(struct cache *cache, const struct ensemble *ensemble, adanet_error *err);
