/* An access file: all that a worker or a client needs to reach one coordinator. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define ACCESS_TLS_SCHEME "tls+tcp://"
#define ACCESS_LOCAL_SCHEME "ipc://"

typedef struct {
    char *url; /* "tls+tcp://host:port" or "ipc://path" */
    char *ca;  /* this and the next two are PEM, and NULL with "ipc://" */
    char *certificate;
    char *key;
    char *token;
} Access;

/* Both refuse any other scheme and a missing field. Errors never quote a secret. */
Access *access_load(const char *path, GError **error);
bool access_save(const Access *access, const char *path, GError **error); /* atomic, mode 0600 */

Access *access_copy(const Access *access);
void access_free(Access *access); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Access, access_free)
