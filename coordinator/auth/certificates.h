/* A farm's certificates and keys, as PEM. The CA signs once and its key is never stored. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *ca;
    char *server_certificate;
    char *server_key;
    char *member_certificate; /* shared by all workers and clients; tokens tell them apart */
    char *member_key;
} Certificates;

/* They are valid at any date, so that neither a wrong clock nor age locks a machine out. */
Certificates *certificates_generate(GError **error);

Certificates *certificates_load(const char *path, GError **error);
bool certificates_save(const Certificates *certificates, const char *path, GError **error);

void certificates_free(Certificates *certificates); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Certificates, certificates_free)
