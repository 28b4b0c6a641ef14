/* Checksums that are sums, modulo 2^64, of hashes keyed by position. So any split of the data over
 * ranks gives the same one. Checkpoints store them: they must never change. */
#pragma once

#include <stdint.h>

/* XXH3 with `key` as its seed. */
uint64_t dc_hash(const void *bytes, int64_t count, uint64_t key);

/* The sum of the hashes of 4-byte words, each keyed by its offset. `offset` is that of the first,
 * and a multiple of 4; zeros fill up the last. A change within one word always shows. */
uint64_t dc_checksum(const void *bytes, int64_t count, int64_t offset);
