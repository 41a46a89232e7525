/* Gets each module to the coordinator once: of all the workers that have it, one is asked. */
#pragma once

#include "coordinator/core/farm.h"

/* A new reference to a module that some job uses or the store holds, or NULL. */
Module *modules_find(const Farm *farm, const ContentHash *id);

/* Whether this worker is the one to send a module, or a ModuleMapping, that is missing. */
bool modules_claim_upload(Farm *farm, uint64_t job, uint64_t worker, const ContentHash *id,
                          bool is_mapping);

/* LATER means that the upload is no longer this worker's. */
Outcome modules_receive_piece(Farm *farm, uint64_t worker, const ModulePiece *piece);

/* Forgets the uploads whose workers have fallen silent. */
void modules_expire_uploads(Farm *farm);
