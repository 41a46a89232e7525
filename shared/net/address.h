/* The HOST:PORT of a command line. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *host; /* without the brackets of an IPv6 address */
    int port;   /* -1 if none was given */
} Address;

/* `option` is for the error. No host means every interface. */
bool address_parse(const char *option, const char *text, bool needs_port, Address *address,
                   GError **error);
void address_clear(Address *address);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Address, address_clear)

bool address_is_wildcard(const Address *address);

/* `scheme` ends with "://". */
char *address_url(const char *scheme, const char *host, int port);
