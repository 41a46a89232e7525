#include "coordinator/auth/certificates.h"

#include "shared/base/error.h"
#include "shared/net/secret_file.h"
#include "shared/net/tls.h"

#include <mbedtls/error.h>
#include <mbedtls/x509_crt.h>
#include <sys/random.h>

enum {
    PEM_CAPACITY = 4096
};

static const char KIND[] = "covfarm certificates";
static const char CA_NAME[] = "CN=covfarm CA";

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mbedtls_pk_context, mbedtls_pk_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mbedtls_mpi, mbedtls_mpi_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(mbedtls_x509write_cert, mbedtls_x509write_crt_free)

static int random_bytes(void *unused G_GNUC_UNUSED, unsigned char *bytes, size_t size) {
    return getentropy(bytes, size) == 0 ? 0 : MBEDTLS_ERR_ECP_RANDOM_FAILED;
}

static bool succeeded(int result, GError **error) {
    if (result == 0)
        return true;
    char cause[200];
    mbedtls_strerror(result, cause, sizeof cause);
    return fail(error, ERROR_INVALID, "cannot make the coordinator's certificates: %s", cause);
}

static bool generate_key(mbedtls_pk_context *key, GError **error) {
    return succeeded(mbedtls_pk_setup(key, mbedtls_pk_info_from_type(MBEDTLS_PK_ECKEY)), error) &&
           succeeded(mbedtls_ecp_gen_key(MBEDTLS_ECP_DP_SECP256R1, mbedtls_pk_ec(*key),
                                         random_bytes, NULL),
                     error);
}

static bool sign(mbedtls_pk_context *ca_key, mbedtls_pk_context *key, const char *name, char **pem,
                 GError **error) {
    bool is_ca = key == ca_key;
    unsigned usage = is_ca ? MBEDTLS_X509_KU_KEY_CERT_SIGN : MBEDTLS_X509_KU_DIGITAL_SIGNATURE;
    g_auto(mbedtls_mpi) serial;
    mbedtls_mpi_init(&serial);
    g_auto(mbedtls_x509write_cert) draft;
    mbedtls_x509write_crt_init(&draft);
    mbedtls_x509write_crt_set_md_alg(&draft, MBEDTLS_MD_SHA256);
    mbedtls_x509write_crt_set_issuer_key(&draft, ca_key);
    mbedtls_x509write_crt_set_subject_key(&draft, key);
    *pem = g_malloc0(PEM_CAPACITY);
    return succeeded(mbedtls_mpi_fill_random(&serial, 16, random_bytes, NULL), error) &&
           succeeded(mbedtls_x509write_crt_set_serial(&draft, &serial), error) &&
           succeeded(mbedtls_x509write_crt_set_issuer_name(&draft, CA_NAME), error) &&
           succeeded(mbedtls_x509write_crt_set_subject_name(&draft, name), error) &&
           succeeded(mbedtls_x509write_crt_set_validity(&draft, "19691231000000", "99991231235959"),
                     error) &&
           succeeded(mbedtls_x509write_crt_set_basic_constraints(&draft, is_ca, 0), error) &&
           succeeded(mbedtls_x509write_crt_set_key_usage(&draft, usage), error) &&
           succeeded(mbedtls_x509write_crt_pem(&draft, (unsigned char *)*pem, PEM_CAPACITY,
                                               random_bytes, NULL),
                     error);
}

static bool make_identity(mbedtls_pk_context *ca_key, const char *name, char **certificate,
                          char **key_pem, GError **error) {
    g_auto(mbedtls_pk_context) key;
    mbedtls_pk_init(&key);
    *key_pem = g_malloc0(PEM_CAPACITY);
    return generate_key(&key, error) && sign(ca_key, &key, name, certificate, error) &&
           succeeded(mbedtls_pk_write_key_pem(&key, (unsigned char *)*key_pem, PEM_CAPACITY),
                     error);
}

Certificates *certificates_generate(GError **error) {
    g_autoptr(Certificates) made = g_new0(Certificates, 1);
    g_auto(mbedtls_pk_context) ca_key;
    mbedtls_pk_init(&ca_key);
    bool whole = generate_key(&ca_key, error) &&
                 sign(&ca_key, &ca_key, CA_NAME, &made->ca, error) &&
                 make_identity(&ca_key, "CN=" TLS_SERVER_NAME, &made->server_certificate,
                               &made->server_key, error) &&
                 make_identity(&ca_key, "CN=covfarm member", &made->member_certificate,
                               &made->member_key, error);
    return whole ? g_steal_pointer(&made) : NULL;
}

static const struct {
    const char *key;
    glong offset;
} fields[] = {
    {"ca", G_STRUCT_OFFSET(Certificates, ca)},
    {"server-certificate", G_STRUCT_OFFSET(Certificates, server_certificate)},
    {"server-key", G_STRUCT_OFFSET(Certificates, server_key)},
    {"member-certificate", G_STRUCT_OFFSET(Certificates, member_certificate)},
    {"member-key", G_STRUCT_OFFSET(Certificates, member_key)},
};

Certificates *certificates_load(const char *path, GError **error) {
    g_autoptr(GKeyFile) file = secret_file_load(path, KIND, error);
    if (!file)
        return NULL;
    g_autoptr(Certificates) certificates = g_new0(Certificates, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        char *pem = g_key_file_get_string(file, KIND, fields[i].key, NULL);
        if (!pem) {
            fail(error, ERROR_INVALID, "%s is damaged: it has no '%s'", path, fields[i].key);
            return NULL;
        }
        G_STRUCT_MEMBER(char *, certificates, fields[i].offset) = pem;
    }
    return g_steal_pointer(&certificates);
}

bool certificates_save(const Certificates *certificates, const char *path, GError **error) {
    g_autoptr(GKeyFile) file = secret_file_new(KIND);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_key_file_set_string(file, KIND, fields[i].key,
                              G_STRUCT_MEMBER(char *, certificates, fields[i].offset));
    return secret_file_save(file, path, error);
}

void certificates_free(Certificates *certificates) {
    if (!certificates)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_free(G_STRUCT_MEMBER(char *, certificates, fields[i].offset));
    g_free(certificates);
}
