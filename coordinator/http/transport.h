/* HTTP without its meaning. Each request is answered on a thread of its own, and its connection is
 * then closed, so neither a slow answer nor a slow reader holds up the farm. */
#pragma once

#include "shared/net/address.h"

#include <jansson.h>
#include <nng/nng.h>
#include <nng/supplemental/http/http.h>

typedef struct {
    const char *method;
    const char *target;        /* the path and the query, as they were sent */
    const char *authorization; /* NULL if there is none */
    const char *accept;        /* likewise */
} HttpRequest;

typedef struct {
    uint16_t status;
    const char *type; /* a literal */
    GBytes *body;
} HttpResponse;

HttpResponse http_text(uint16_t status, const char *type, GString *text); /* takes the text over */
HttpResponse http_json(json_t *value);                                    /* takes the value over */
HttpResponse http_error(uint16_t status, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Called on any thread, several at once. The response's body is taken over. */
typedef HttpResponse HttpHandler(void *context, const HttpRequest *request);

/* Serves until the process ends. Sets the address's port to the one that was bound. */
bool http_listen(Address *address, HttpHandler *handler, void *context, GError **error);
