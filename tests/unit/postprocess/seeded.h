/* The same random numbers on every machine (splitmix64). */
#pragma once

#include <stdint.h>

static inline uint64_t seeded_next(uint64_t *seed) {
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t seeded_below(uint64_t *seed, uint64_t end) {
    return seeded_next(seed) % end;
}
static inline double seeded_fraction(uint64_t *seed) { return (double)seeded_next(seed) * 0x1p-64; }
