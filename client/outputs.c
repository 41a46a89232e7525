#include "client/outputs.h"

#include "client/claims.h"
#include "shared/os/files.h"

void outputs_clear(Outputs *outputs) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        g_free(outputs->paths[kind]);
}

void outputs_request(const Outputs *outputs, OutputSpec *spec) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (outputs->paths[kind])
            output_request(spec, kind);
}

bool outputs_claim(const Outputs *outputs, GError **error) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (!claim_output(outputs->paths[kind], error))
            return false;
    return true;
}

bool outputs_check(const Outputs *outputs, GError **error) {
    if (!outputs_claim(outputs, error))
        return false;
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++) {
        const char *path = outputs->paths[kind];
        if (path && !(output_types[kind].is_folder ? check_writable_folder(path, error)
                                                   : check_writable(path, error)))
            return false;
    }
    return true;
}
