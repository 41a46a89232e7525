/* Tells whether a function of one build would do the same in another.
 *
 * Take a process that ran in one build of a module, and the profile records whose counters it
 * changed. If another build has the same common part, and the same fingerprint for each of those
 * records, then the same process runs the same instructions there on the same data, and gives the
 * same counts. Only addresses differ. docs/fingerprints.md says what is covered.
 *
 * Fingerprints never change once they are made, so any thread may read them. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    uint64_t code; /* the function's own machine code, unwind data and layout of counters */
    uint64_t data; /* the data, and the code without counters, that it reaches */
} Fingerprint;

typedef struct Fingerprints Fingerprints;

/* Fails only if the file cannot be read, or changes meanwhile. A file that is not understood gives
 * fingerprints with a lack. `cache_folder` may be NULL. Otherwise the result is kept there, and
 * used again while the file is unchanged. The folder is made if it is missing, and processes may
 * share it. */
Fingerprints *fingerprints_of_file(const char *path, const char *cache_folder, GError **error);
void fingerprints_free(Fingerprints *fingerprints); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Fingerprints, fingerprints_free)

/* What every process that loads the module runs or depends on. */
uint64_t fingerprints_common(const Fingerprints *fingerprints);

/* The key is that of a profile record. Gives zeros for a record that the module does not have, and
 * for every record if there is a lack. A record with no code of its own, as when its function is
 * always inlined, has a fixed fingerprint: its code counts where it was inlined. */
Fingerprint fingerprints_find(const Fingerprints *fingerprints, uint64_t name_hash,
                              uint64_t function_hash);

/* NULL, or a sentence that names the missing flag or another reason why functions cannot be told
 * apart. The common part is then the hash of the whole file. The sentence names no path, starts
 * with "it" and has no full stop. */
const char *fingerprints_lack(const Fingerprints *fingerprints);

/* The same sentence or NULL. A missing flag is found from the file's headers alone. The caller
 * frees it. */
char *fingerprints_check_file(const char *path);
