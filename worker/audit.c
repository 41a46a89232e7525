#include "worker/audit.h"

#include "shared/job/packed.h"
#include "shared/llvm/tools.h"
#include "shared/os/files.h"

#include <unistd.h>

AuditReference *audit_reference_of(const char *const *profiles, unsigned llvm_major) {
    AuditReference *reference = MESSAGE_NEW(audit_reference);
    reference->llvm_major = llvm_major;
    g_autofree char *merged = g_strconcat(profiles[0], ".merged", NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = NULL;
    if (!profiles[1])
        content = map_file(profiles[0], &error);
    else if (llvm_profdata_merge(llvm_major, profiles, merged, &error))
        content = map_file(merged, &error);
    if (content)
        reference->profile = pack_bytes(bytes_of(content));
    else
        reference->failure = g_strdup(error->message);
    unlink(merged);
    for (; *profiles; profiles++)
        unlink(*profiles);
    return reference;
}
