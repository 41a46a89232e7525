/* Answers the requests about shipped trees on a thread of its own, so that no upload or sweep holds
 * up a heartbeat. Used from the default main context. It lasts as long as the process. */
#pragma once

#include "coordinator/core/farm.h"
#include "coordinator/request_socket.h"

typedef struct TreeService TreeService;

TreeService *tree_service_new(const char *state, uint64_t limit, GError **error);

bool is_tree_request(const Request *request);

/* Takes the request over, and replies later. The trees of open jobs are never dropped. */
void tree_service_receive(TreeService *service, const Farm *farm, Request *request,
                          Exchange *exchange);

/* Drops the trees that were last submitted before `oldest`. */
void tree_service_expire(TreeService *service, const Farm *farm, Millis oldest);
