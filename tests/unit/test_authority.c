#include "coordinator/auth/authority.h"
#include "shared/os/files.h"

#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <unistd.h>

static const char URL[] = "tls+tcp://localhost:1";

typedef struct {
    char *folder;
    Authority *authority;
} Farm;

static Farm farm_new(void) {
    Farm farm = {.folder = g_dir_make_tmp("covfarm-test-XXXXXX", NULL)};
    g_autoptr(GError) error = NULL;
    farm.authority = authority_open(farm.folder, true, &error);
    g_assert_no_error(error);
    g_assert_true(authority_write_default_access(farm.authority, URL, NULL));
    return farm;
}

static void farm_clear(Farm *farm) {
    authority_free(farm->authority);
    remove_tree(farm->folder);
    g_free(farm->folder);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Farm, farm_clear)

static void restart(Farm *farm, const char *url) {
    authority_free(farm->authority);
    farm->authority = authority_open(farm->folder, true, NULL);
    g_assert_true(authority_write_default_access(farm->authority, url, NULL));
}

static Access *load(const Farm *farm, const char *name) {
    g_autofree char *path = g_build_filename(farm->folder, name, NULL);
    return access_load(path, NULL);
}

static void remove_file(const Farm *farm, const char *name) {
    g_autofree char *path = g_build_filename(farm->folder, name, NULL);
    g_assert_cmpint(unlink(path), ==, 0);
}

static const char *role_of(const Farm *farm, const char *token) {
    Credential credential;
    return authority_check(farm->authority, token, &credential) ? role_name(credential.role) : NULL;
}

/* Whether a request gets through on loopback. Takes both configurations. */
static bool connects(nng_tls_config *server_tls, nng_tls_config *client_tls) {
    nng_socket server;
    nng_listener listener;
    int port;
    g_assert_cmpint(nng_rep0_open(&server), ==, 0);
    g_assert_cmpint(nng_listener_create(&listener, server, "tls+tcp://127.0.0.1:0"), ==, 0);
    g_assert_cmpint(nng_listener_set_ptr(listener, NNG_OPT_TLS_CONFIG, server_tls), ==, 0);
    g_assert_cmpint(nng_listener_start(listener, 0), ==, 0);
    g_assert_cmpint(nng_listener_get_int(listener, NNG_OPT_TCP_BOUND_PORT, &port), ==, 0);

    nng_socket client;
    nng_dialer dialer;
    g_autofree char *url = g_strdup_printf("tls+tcp://127.0.0.1:%d", port);
    g_assert_cmpint(nng_req0_open(&client), ==, 0);
    g_assert_cmpint(nng_dialer_create(&dialer, client, url), ==, 0);
    g_assert_cmpint(nng_dialer_set_ptr(dialer, NNG_OPT_TLS_CONFIG, client_tls), ==, 0);
    bool connected = nng_dialer_start(dialer, 0) == 0;
    if (connected) {
        char received[8];
        size_t size = sizeof received;
        g_assert_cmpint(nng_send(client, "hello", 6, 0), ==, 0);
        g_assert_cmpint(nng_recv(server, received, &size, 0), ==, 0);
        g_assert_cmpstr(received, ==, "hello");
    }
    nng_close(client);
    nng_close(server);
    nng_tls_config_free(client_tls);
    nng_tls_config_free(server_tls);
    return connected;
}

static bool admits(const Farm *farm, const Access *access) {
    return connects(authority_server_tls(farm->authority, NULL), tls_client_config(access, NULL));
}

static void test_member_connects(void) {
    g_auto(Farm) farm = farm_new();
    g_autoptr(Access) access = load(&farm, "worker.access");
    g_assert_true(admits(&farm, access));
    restart(&farm, URL);
    g_assert_true(admits(&farm, access));
}

static void test_other_farm_is_refused(void) {
    g_auto(Farm) farm = farm_new();
    g_auto(Farm) other = farm_new();
    g_autoptr(Access) own = load(&farm, "worker.access");
    g_autoptr(Access) foreign = load(&other, "worker.access");
    Access foreign_certificate = *foreign;
    foreign_certificate.ca = own->ca;
    g_assert_false(admits(&farm, &foreign_certificate));
    Access foreign_ca = *own;
    foreign_ca.ca = foreign->ca;
    g_assert_false(admits(&farm, &foreign_ca));
    g_assert_null(role_of(&farm, foreign->token));
}

static void test_certificate_is_required(void) {
    g_auto(Farm) farm = farm_new();
    nng_tls_config *anonymous;
    g_assert_cmpint(nng_tls_config_alloc(&anonymous, NNG_TLS_MODE_CLIENT), ==, 0);
    g_assert_cmpint(nng_tls_config_auth_mode(anonymous, NNG_TLS_AUTH_MODE_NONE), ==, 0);
    g_assert_false(connects(authority_server_tls(farm.authority, NULL), anonymous));
}

static void test_member_cannot_serve(void) {
    g_auto(Farm) farm = farm_new();
    g_autoptr(Access) access = load(&farm, "worker.access");
    g_assert_false(connects(tls_server_config(access->ca, access->certificate, access->key, NULL),
                            tls_client_config(access, NULL)));
}

static void test_damaged_certificate(void) {
    g_autoptr(GError) error = NULL;
    g_assert_null(tls_client_config(&(Access){.ca = "a", .certificate = "b", .key = "c"}, &error));
    g_assert_nonnull(strstr(error->message, "the CA's certificate"));
}

static void test_defaults(void) {
    g_auto(Farm) farm = farm_new();
    g_autoptr(Access) worker = load(&farm, "worker.access");
    g_autoptr(Access) client = load(&farm, "client.access");
    g_autofree char *token_path = g_build_filename(farm.folder, "http.token", NULL);
    g_auto(GStrv) viewer = read_list_file(token_path, NULL);
    g_assert_null(role_of(&farm, NULL));
    g_assert_null(role_of(&farm, ""));

    remove_file(&farm, "client.access");
    restart(&farm, "tls+tcp://localhost:2");
    g_autoptr(Access) moved = load(&farm, "worker.access");
    g_assert_cmpstr(moved->url, ==, "tls+tcp://localhost:2");
    g_assert_cmpstr(moved->token, ==, worker->token);
    g_autoptr(Access) reissued = load(&farm, "client.access");
    g_assert_cmpstr(role_of(&farm, worker->token), ==, "worker");
    g_assert_cmpstr(role_of(&farm, client->token), ==, "client");
    g_assert_cmpstr(role_of(&farm, reissued->token), ==, "client");
    g_assert_cmpstr(role_of(&farm, viewer[0]), ==, "viewer");

    g_assert_true(authority_revoke(farm.authority, "client", NULL));
    remove_file(&farm, "client.access");
    restart(&farm, URL);
    g_assert_null(load(&farm, "client.access"));
    g_assert_null(role_of(&farm, client->token));
    g_assert_null(role_of(&farm, reissued->token));
}

static void test_changes_are_seen_at_once(void) {
    g_auto(Farm) farm = farm_new();
    g_autoptr(Authority) other = authority_open_existing(farm.folder, NULL);
    g_autofree char *path = g_build_filename(farm.folder, "new.access", NULL);
    g_autoptr(Access) earlier = NULL;
    for (int round = 0; round < 10; round++) {
        g_assert_true(authority_issue(other, "new", ROLE_CLIENT, path, NULL));
        g_autoptr(Access) access = access_load(path, NULL);
        g_assert_cmpstr(role_of(&farm, access->token), ==, "client");
        g_assert_null(role_of(&farm, earlier ? earlier->token : NULL));
        g_assert_true(authority_revoke(other, "new", NULL));
        if (round % 2) /* otherwise two changes pass between checks, and the size is the same */
            g_assert_null(role_of(&farm, access->token));
        access_free(earlier);
        earlier = g_steal_pointer(&access);
    }
}

static void test_damaged_credentials_admit_nobody(void) {
    g_auto(Farm) farm = farm_new();
    g_autoptr(Access) access = load(&farm, "worker.access");
    g_autofree char *path = g_build_filename(farm.folder, "credentials", NULL);
    g_autofree char *text = NULL;
    g_assert_true(g_file_get_contents(path, &text, NULL, NULL));
    g_assert_null(strstr(text, access->token));
    g_assert_nonnull(role_of(&farm, access->token));
    g_assert_true(g_file_set_contents(path, "damaged", -1, NULL));
    g_assert_null(role_of(&farm, access->token));
    g_assert_null(authority_open(farm.folder, true, NULL));
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    g_assert_nonnull(role_of(&farm, access->token));
}

static void test_local_only(void) {
    g_auto(Farm) farm = {.folder = g_dir_make_tmp("covfarm-test-XXXXXX", NULL)};
    farm.authority = authority_open(farm.folder, false, NULL);
    g_assert_null(authority_server_tls(farm.authority, NULL));
    g_assert_false(authority_write_default_access(farm.authority, URL, NULL));
    g_assert_true(authority_write_default_access(farm.authority, "ipc://socket", NULL));
    g_autoptr(Access) access = load(&farm, "worker.access");
    g_assert_null(access->key);
    g_assert_cmpstr(role_of(&farm, access->token), ==, "worker");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tls/member-connects", test_member_connects);
    g_test_add_func("/tls/other-farm-is-refused", test_other_farm_is_refused);
    g_test_add_func("/tls/certificate-is-required", test_certificate_is_required);
    g_test_add_func("/tls/member-cannot-serve", test_member_cannot_serve);
    g_test_add_func("/tls/damaged-certificate", test_damaged_certificate);
    g_test_add_func("/authority/defaults", test_defaults);
    g_test_add_func("/authority/changes-are-seen-at-once", test_changes_are_seen_at_once);
    g_test_add_func("/authority/damaged-credentials", test_damaged_credentials_admit_nobody);
    g_test_add_func("/authority/local-only", test_local_only);
    return g_test_run();
}
