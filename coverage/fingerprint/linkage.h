/* What a module asks of the dynamic loader, and what it offers to other modules. */
#pragma once

#include "coverage/fingerprint/image.h"

/* Code or data that is reached from outside the module. */
typedef struct {
    uint64_t why; /* a hash of the name or the purpose under which it is reached */
    const Section *section;
    uint64_t address;
} Entrance;

typedef struct {
    uint64_t hash;        /* of all that the loader is told, but addresses */
    GArray *entrances;    /* of Entrance */
    GHashTable *versions; /* for the hash of each import's name, that of its version */
    GHashTable *stubs;    /* for each import that has an address in the PLT, the hash of its name */
    GHashTable *looked_up; /* the addresses of its own symbols that the loader looks up by name */
} Linkage;

void linkage_read(Linkage *linkage, const Image *image);
void linkage_clear(Linkage *linkage);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Linkage, linkage_clear)

/* A hash of the name and the version of a symbol that another module defines. */
uint64_t linkage_import(const Linkage *linkage, const Symbol *symbol);

/* A hash of the import whose address is that of this entry of the PLT, or 0 if there is none. */
uint64_t linkage_import_at(const Linkage *linkage, uint64_t address);

/* Whether references to a symbol of this module go to another module's, if that has one too. */
bool linkage_is_looked_up(const Linkage *linkage, const Symbol *symbol);
