#include "shared/net/access.h"
#include "shared/os/files.h"

#include <sys/stat.h>

#define HEAD "[covfarm access]\nversion=1\n"

static char *path;

static Access *load_text(const char *text, GError **error) {
    g_assert_true(g_file_set_contents(path, text, -1, NULL));
    return access_load(path, error);
}

static void test_round_trip(void) {
    Access saved = {"tls+tcp://[::1]:7000", "a\nb\n", "c\n", "d\n", "token"};
    g_assert_true(g_file_set_contents_full(path, "earlier", -1, 0, 0644, NULL));
    g_assert_true(access_save(&saved, path, NULL));
    struct stat status;
    g_assert_cmpint(stat(path, &status), ==, 0);
    g_assert_cmpint(status.st_mode & 0777, ==, 0600);
    g_autoptr(Access) loaded = access_load(path, NULL);
    g_assert_cmpstr(loaded->url, ==, saved.url);
    g_assert_cmpstr(loaded->ca, ==, saved.ca);
    g_assert_cmpstr(loaded->certificate, ==, saved.certificate);
    g_assert_cmpstr(loaded->key, ==, saved.key);
    g_assert_cmpstr(loaded->token, ==, saved.token);
}

static void test_local_socket(void) {
    g_autoptr(Access) access = load_text(HEAD "url=ipc:///é b/s\ntoken=t\n", NULL);
    g_assert_cmpstr(access->url, ==, "ipc:///é b/s");
    g_assert_cmpstr(access->token, ==, "t");
    g_assert_null(access->ca);
}

static void test_refusals(void) {
    static const struct {
        const char *text;
        const char *cause;
    } cases[] = {
        {"", "not a covfarm access file"},
        {HEAD "SECRET\n", "is damaged"},
        {"[covfarm access]\nversion=SECRET\n", "is damaged"},
        {"[covfarm access]\nversion=2\ntoken=SECRET\n", "format version 2"},
        {HEAD "url=tcp://localhost:1\ntoken=SECRET\n", "no TCP without TLS"},
        {HEAD "url=tls+tcp://localhost\ntoken=SECRET\n", "HOST:PORT"},
        {HEAD "url=tls+tcp://:1\ntoken=SECRET\n", "HOST:PORT"},
        {HEAD "url=SECRET\n", "HOST:PORT"},
        {HEAD "token=SECRET\n", "HOST:PORT"},
        {HEAD "url=ipc://s\ntoken=\n", "no 'token'"},
        {HEAD "url=tls+tcp://localhost:1\ntoken=SECRET\nca=a\ncertificate=b\n", "no 'key'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(load_text(cases[i].text, &error));
        g_test_message("%s", error->message);
        g_assert_nonnull(strstr(error->message, cases[i].cause));
        g_assert_null(strstr(error->message, "SECRET"));
    }
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_autofree char *folder = g_dir_make_tmp("covfarm-test-XXXXXX", NULL);
    path = g_build_filename(folder, "test.access", NULL);
    g_test_add_func("/access/round-trip", test_round_trip);
    g_test_add_func("/access/local-socket", test_local_socket);
    g_test_add_func("/access/refusals", test_refusals);
    int result = g_test_run();
    remove_tree(folder);
    g_free(path);
    return result;
}
