/* Linked into a copy of covfarm, which then overlooks what COVFARM_WEAKNESS names.
 * test_reuse_edits.py must notice each weakness. The linker's --wrap gives these names. */
#include "coverage/fingerprint/fingerprints.h"
#include "worker/capture/tally.h"

__typeof__(fingerprints_find) real_find __asm__("__real_fingerprints_find");
__typeof__(fingerprints_find) weak_find __asm__("__wrap_fingerprints_find");
__typeof__(fingerprints_common) real_common __asm__("__real_fingerprints_common");
__typeof__(fingerprints_common) weak_common __asm__("__wrap_fingerprints_common");
__typeof__(tally_add_late_counts) real_add_late __asm__("__real_tally_add_late_counts");
__typeof__(tally_add_late_counts) weak_add_late __asm__("__wrap_tally_add_late_counts");

static bool overlooks(const char *part) {
    return g_strcmp0(g_getenv("COVFARM_WEAKNESS"), part) == 0;
}

Fingerprint weak_find(const Fingerprints *fingerprints, uint64_t name_hash,
                      uint64_t function_hash) {
    Fingerprint found = real_find(fingerprints, name_hash, function_hash);
    return (Fingerprint){overlooks("code") ? 1 : found.code, overlooks("data") ? 1 : found.data};
}

uint64_t weak_common(const Fingerprints *fingerprints) {
    return overlooks("common") ? 1 : real_common(fingerprints);
}

void weak_add_late(Tally *tally, const KnownModule *known, Bytes counts) {
    static const uint8_t none[3];
    real_add_late(tally, known, overlooks("late") ? (Bytes){none, sizeof none} : counts);
}
