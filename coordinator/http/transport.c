/* nng accepts connections and parses requests. Each connection is then taken from it, because its
 * own replies have no timeout and would copy a whole profile into memory. */
#include "coordinator/http/transport.h"

#include "coordinator/http/limits.h"
#include "shared/base/error.h"
#include "shared/base/json.h"
#include "shared/base/log.h"

#include <arpa/inet.h>
#include <libdeflate.h>

enum {
    SMALLEST_COMPRESSED = 64 << 10
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_aio, nng_aio_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_http_res, nng_http_res_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_url, nng_url_free)

typedef struct {
    HttpHandler *handler;
    void *context;
    GThreadPool *threads;
    int under_way; /* atomic */
} Listener;

typedef struct {
    nng_http_conn *connection;
    nng_http_req *request;
} Visit;

HttpResponse http_text(uint16_t status, const char *type, GString *text) {
    return (HttpResponse){status, type, g_string_free_to_bytes(text)};
}

static int append_text(const char *piece, size_t size, void *text) {
    g_string_append_len(text, piece, (gssize)size);
    return 0;
}

HttpResponse http_json(json_t *value) {
    GString *text = g_string_new(NULL);
    json_dump_callback(value, append_text, text, JSON_COMPACT | JSON_REAL_PRECISION(13));
    json_decref(value);
    return http_text(NNG_HTTP_STATUS_OK, "application/json", g_string_append_c(text, '\n'));
}

HttpResponse http_error(uint16_t status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    HttpResponse response = http_json(json_pack("{s:o}", "error", json_text(message)));
    response.status = status;
    return response;
}

static void must_allocate(int result) {
    if (result != 0)
        g_error("out of memory");
}

static void set_header(nng_http_res *head, const char *name, const char *value) {
    must_allocate(nng_http_res_set_header(head, name, value));
}

static nng_http_res *head_of(const HttpResponse *response) {
    nng_http_res *head;
    must_allocate(nng_http_res_alloc(&head));
    nng_http_res_set_status(head, response->status);
    set_header(head, "Content-Type", response->type);
    set_header(head, "Content-Length", LOG_NUMBER(g_bytes_get_size(response->body)));
    set_header(head, "Connection", "close");
    set_header(head, "Cache-Control", "no-store");
    set_header(head, "X-Content-Type-Options", "nosniff");
    set_header(head, "Content-Security-Policy",
               "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'");
    if (response->status == NNG_HTTP_STATUS_UNAUTHORIZED)
        set_header(head, "WWW-Authenticate", "Basic realm=\"covfarm\", Bearer realm=\"covfarm\"");
    if (response->status == NNG_HTTP_STATUS_METHOD_NOT_ALLOWED)
        set_header(head, "Allow", "GET, HEAD");
    return head;
}

static bool await(nng_aio *aio) {
    nng_aio_wait(aio);
    return nng_aio_result(aio) == 0;
}

/* A compiler's list of functions and its largest sources have tens of megabytes, and shrink to a
 * tenth. Returns whether the body is now in gzip's format. */
static bool compress_body(HttpResponse *response, const char *accepted) {
    gsize size;
    const void *plain = g_bytes_get_data(response->body, &size);
    bool is_text = g_str_has_prefix(response->type, "text/plain") ||
                   g_str_equal(response->type, "application/json");
    if (size < SMALLEST_COMPRESSED || !is_text || !accepted ||
        !g_regex_match_simple("(^|[ ,])gzip *(,|$)", accepted, G_REGEX_RAW, 0))
        return false;
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(1);
    g_autofree void *packed = g_malloc(size);
    size_t packed_size = packer ? libdeflate_gzip_compress(packer, plain, size, packed, size) : 0;
    libdeflate_free_compressor(packer);
    if (packed_size == 0)
        return false;
    g_bytes_unref(response->body);
    response->body = g_bytes_new(packed, packed_size);
    return true;
}

static void send_response(const Visit *visit, HttpResponse *response) {
    nng_http_conn *connection = visit->connection;
    bool with_body = !g_str_equal(nng_http_req_get_method(visit->request), "HEAD");
    bool is_compressed =
        compress_body(response, nng_http_req_get_header(visit->request, "Accept-Encoding"));
    g_autoptr(nng_http_res) head = head_of(response);
    if (is_compressed)
        set_header(head, "Content-Encoding", "gzip");
    g_autoptr(nng_aio) aio = NULL;
    must_allocate(nng_aio_alloc(&aio, NULL, NULL));
    nng_aio_set_timeout(aio, HTTP_PIECE_TIMEOUT_MS);
    nng_http_conn_write_res(connection, head, aio);

    size_t size;
    const uint8_t *body = g_bytes_get_data(response->body, &size);
    for (size_t sent = 0; await(aio) && with_body && sent < size; sent += HTTP_PIECE_SIZE) {
        nng_iov piece = {(void *)(body + sent), MIN(size - sent, HTTP_PIECE_SIZE)};
        nng_aio_set_iov(aio, 1, &piece);
        nng_http_conn_write_all(connection, aio);
    }
}

static void serve(void *data, void *context) {
    g_autofree Visit *visit = data;
    Listener *listener = context;
    HttpRequest request = {
        .method = nng_http_req_get_method(visit->request),
        .target = nng_http_req_get_uri(visit->request),
        .authorization = nng_http_req_get_header(visit->request, "Authorization"),
        .accept = nng_http_req_get_header(visit->request, "Accept"),
    };
    HttpResponse response = listener->handler(listener->context, &request);
    send_response(visit, &response);
    nng_http_conn_close(visit->connection);
    nng_http_req_free(visit->request);
    g_bytes_unref(response.body);
    g_atomic_int_add(&listener->under_way, -1);
}

static nng_http_res *busy_response(void) {
    HttpResponse response =
        http_error(NNG_HTTP_STATUS_SERVICE_UNAVAILABLE,
                   "the limit of %d requests at once is reached: try again", HTTP_MAX_REQUESTS);
    g_autoptr(GBytes) body = response.body;
    nng_http_res *whole = head_of(&response);
    must_allocate(
        nng_http_res_copy_data(whole, g_bytes_get_data(body, NULL), g_bytes_get_size(body)));
    return whole;
}

/* On one of nng's threads, which must not wait. */
static void hear_request(nng_aio *aio) {
    Listener *listener = nng_http_handler_get_data(nng_aio_get_input(aio, 1));
    Visit visit = {.request = nng_aio_get_input(aio, 0), .connection = nng_aio_get_input(aio, 2)};
    if (g_atomic_int_add(&listener->under_way, 1) < HTTP_MAX_REQUESTS) {
        nng_http_hijack(visit.connection); /* the request comes with it */
        g_thread_pool_push(listener->threads, g_memdup2(&visit, sizeof visit), NULL);
    } else {
        g_atomic_int_add(&listener->under_way, -1);
        nng_aio_set_output(aio, 0, busy_response());
    }
    nng_aio_finish(aio, 0);
}

static nng_http_handler *handler_of_everything(HttpHandler *handler, void *context) {
    Listener *listener = g_new(Listener, 1);
    *listener = (Listener){
        .handler = handler,
        .context = context,
        .threads = g_thread_pool_new(serve, listener, HTTP_MAX_REQUESTS, FALSE, NULL),
    };
    nng_http_handler *everything;
    must_allocate(nng_http_handler_alloc(&everything, "/", hear_request));
    nng_http_handler_set_tree(everything);
    nng_http_handler_set_method(everything, NULL);
    nng_http_handler_collect_body(everything, true, HTTP_MAX_BODY_SIZE);
    nng_http_handler_set_data(everything, listener, NULL);
    return everything;
}

bool http_listen(Address *address, HttpHandler *handler, void *context, GError **error) {
    g_autofree char *text = address_url("http://", address->host, address->port);
    g_autoptr(nng_url) url = NULL;
    nng_http_server *server = NULL;
    nng_sockaddr bound;
    int result = nng_url_parse(&url, text);
    if (result == 0)
        result = nng_http_server_hold(&server, url);
    if (result == 0)
        result = nng_http_server_add_handler(server, handler_of_everything(handler, context));
    if (result == 0)
        result = nng_http_server_start(server);
    if (result == 0)
        result = nng_http_server_get_addr(server, &bound);
    if (result != 0)
        return fail(error, ERROR_INVALID, "cannot listen on %s: %s", text, nng_strerror(result));
    address->port =
        ntohs(bound.s_family == NNG_AF_INET6 ? bound.s_in6.sa_port : bound.s_in.sa_port);
    return true;
}
