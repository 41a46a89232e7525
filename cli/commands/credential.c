#include "cli/commands/commands.h"
#include "cli/options/options.h"
#include "client/claims.h"
#include "coordinator/auth/authority.h"

#include <stdio.h>

static const Usage usage = {
    .arguments = "add NAME | list | revoke NAME",
    .summary =
        "Issues, lists and revokes a coordinator's credentials. Run it on the coordinator's\n"
        "machine, as its user. A change takes effect at once, without a restart.",
    .examples = "  covfarm credential add alice --role client --state farm -o alice.access\n"
                "  covfarm credential add grafana --role viewer --state farm -o grafana.token\n"
                "  covfarm credential list --state farm\n"
                "  covfarm credential revoke alice --state farm\n",
};

typedef struct {
    char *state;
    char *role;
    char *output;
    GStrv words;
} Arguments;

static void arguments_clear(Arguments *arguments) {
    g_free(arguments->state);
    g_free(arguments->role);
    g_free(arguments->output);
    g_strfreev(arguments->words);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

/* A credential may be written into the state folder, but not over what else is there. */
static bool claim_state(const char *state, GError **error) {
    g_autoptr(GDir) folder = g_dir_open(state, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *path = g_build_filename(state, name, NULL);
        if (!g_str_has_suffix(name, ".access") && !g_str_has_suffix(name, ".token") &&
            !claim_input(path, "part of the coordinator's state", error))
            return false;
    }
    return true;
}

static bool add(Authority *authority, const Arguments *arguments, GError **error) {
    const char *name = arguments->words[1];
    Role role;
    if (!role_from_name(arguments->role, &role))
        return fail(error, ERROR_INVALID, "'add' needs --role worker, client or viewer");
    if (!arguments->output)
        return fail(error, ERROR_INVALID, "'add' needs -o FILE, to write the credential to");
    if (!claim_state(arguments->state, error) || !claim_output(arguments->output, error) ||
        !authority_issue(authority, name, role, arguments->output, error))
        return false;
    fprintf(stderr, "Wrote the %s credential '%s' to %s. Keep it secret.\n", role_name(role), name,
            arguments->output);
    return true;
}

static bool list(Authority *authority, const Arguments *arguments G_GNUC_UNUSED, GError **error) {
    g_autoptr(GArray) credentials = authority_list(authority, error);
    if (!credentials)
        return false;
    printf("%-24s %-7s %-8s %s\n", "NAME", "ROLE", "STATE", "ISSUED");
    for (guint i = 0; i < credentials->len; i++) {
        const Credential *each = &g_array_index(credentials, Credential, i);
        g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(each->issued);
        g_autofree char *issued = time ? g_date_time_format_iso8601(time) : g_strdup("-");
        printf("%-24s %-7s %-8s %s\n", each->name, role_name(each->role),
               each->revoked ? "revoked" : "valid", issued);
    }
    return true;
}

static bool withdraw(Authority *authority, const Arguments *arguments, GError **error) {
    if (!authority_revoke(authority, arguments->words[1], error))
        return false;
    fprintf(stderr, "Revoked '%s'.\n", arguments->words[1]);
    return true;
}

static const struct {
    const char *name;
    guint words;
    bool (*run)(Authority *authority, const Arguments *arguments, GError **error);
} actions[] = {{"add", 2, add}, {"list", 1, list}, {"revoke", 2, withdraw}};

static bool act(const Arguments *arguments, GError **error) {
    for (size_t i = 0; arguments->words && i < G_N_ELEMENTS(actions); i++) {
        if (g_strv_length(arguments->words) != actions[i].words ||
            !g_str_equal(arguments->words[0], actions[i].name))
            continue;
        if (!arguments->state)
            return fail(error, ERROR_INVALID, "give the coordinator's folder with --state DIR");
        g_autoptr(Authority) authority = authority_open_existing(arguments->state, error);
        return authority && actions[i].run(authority, arguments, error);
    }
    return fail(error, ERROR_INVALID, "expected %s; see '%s --help'", usage.arguments,
                g_get_prgname());
}

ExitCode command_credential(int argc, char **argv) {
    g_auto(Arguments) arguments = {0};
    const GOptionEntry entries[] = {
        {"state", 0, OPTION_PATH, G_OPTION_ARG_FILENAME, &arguments.state,
         "The coordinator's state folder", "DIR"},
        {"role", 0, 0, G_OPTION_ARG_STRING, &arguments.role,
         "For add: worker, client, or viewer (reads over HTTP)", "ROLE"},
        {"output", 'o', OPTION_PATH, G_OPTION_ARG_FILENAME, &arguments.output,
         "For add: the access file to write; a viewer gets a bare token", "FILE"},
        WORDS_OPTION(&arguments.words),
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = options_new(&usage, entries);
    g_autoptr(GError) error = NULL;
    if (!options_parse(context, argc, argv, &error) || !act(&arguments, &error))
        return report_error(error, EXIT_USAGE);
    return EXIT_OK;
}
