/* A refusal as a person should see it. */
#pragma once

#include "coordinator/http/transport.h"

/* Turns an http_error into a page if the request asks for HTML, as a browser does for an address
 * that was typed or followed. Any other response is returned as it is. Takes the response over. */
HttpResponse error_page_for_browser(const HttpRequest *request, HttpResponse response);
