#pragma once

/* Each keeps the core's multiply-add units full, and gives the number of operations done. */
double burn_avx2(long rounds);
double burn_avx512(long rounds);
