#include "client/job_names.h"

#include "shared/job/spec.h"

enum {
    LONGEST_LABEL = 100 /* characters */
};

static bool parse_number(const char *name, uint64_t *job) {
    return g_ascii_string_to_unsigned(name, 10, 1, G_MAXINT64, job, NULL);
}

bool label_check(const char *label, GError **error) {
    if (!g_utf8_validate(label, -1, NULL) || g_utf8_strlen(label, -1) > LONGEST_LABEL ||
        !g_regex_match_simple("\\A[\\pL\\pN][\\pL\\pM\\pN_.+:=@/ -]*(?<! )\\z", label, 0, 0))
        return fail(error, ERROR_INVALID,
                    "a label has up to %d letters, digits, inner spaces and any of _.+:=@/- and "
                    "starts with a letter or a digit",
                    LONGEST_LABEL);
    return !g_regex_match_simple("\\A([0-9]+|" LATEST_JOB "|.*\\.(profdata|bundle|json))\\z", label,
                                 0, 0) ||
           fail(error, ERROR_INVALID,
                "'%s' cannot be a label, since it would be taken for another job or for a file",
                label);
}

static bool is_word_for_job(const char *name) {
    return g_str_equal(name, LATEST_JOB) || label_check(name, NULL);
}

bool names_a_job(const char *argument) {
    uint64_t job;
    return parse_number(argument, &job) ||
           (is_word_for_job(argument) && (!g_file_test(argument, G_FILE_TEST_EXISTS) ||
                                          g_file_test(argument, G_FILE_TEST_IS_DIR)));
}

bool job_name_parse(char **words, const char **name, GError **error) {
    if (!words || !words[0] || words[1])
        return fail(error, ERROR_INVALID,
                    "name one job by its number, its label or as '" LATEST_JOB
                    "'; 'covfarm status' lists them");
    uint64_t job;
    *name = words[0];
    return parse_number(*name, &job) || is_word_for_job(*name) ||
           fail(error, ERROR_INVALID,
                "'%s' is not a job's number or label; 'covfarm status' lists them", *name);
}

/* Sets `job` to 0 if none fits. The reply also has every open job, so it is filtered again. */
static bool find_latest(Client *client, const JobFilter *filter, uint64_t *job, GError **error) {
    FarmQuery *query = MESSAGE_NEW(farm_query);
    query->latest = message_copy(filter);
    g_autoptr(Reply) reply =
        client_call(client, request_new(query), REPLY__BODY_FARM_STATUS, error);
    *job = 0;
    for (size_t i = 0; reply && i < reply->farm_status->n_jobs; i++) {
        const JobStatus *each = reply->farm_status->jobs[i];
        if (job_filter_fits(filter, each))
            *job = MAX(*job, each->id);
    }
    return reply != NULL;
}

static bool resolve_latest(Client *client, JobPurpose purpose, uint64_t *job, GError **error) {
    JobFilter filter = JOB_FILTER__INIT;
    filter.owner = (char *)g_get_user_name();
    if (!find_latest(client, &filter, job, error))
        return false;
    filter.any_owner = !*job && purpose != JOB_TO_CANCEL;
    if (filter.any_owner && !find_latest(client, &filter, job, error))
        return false;
    return *job != 0 || fail(error, ERROR_INVALID, "%s has no recent job",
                             filter.any_owner ? "the farm" : filter.owner);
}

static bool resolve_label(Client *client, const char *label, JobPurpose purpose, uint64_t *job,
                          GError **error) {
    JobFilter filter = JOB_FILTER__INIT;
    filter.label = (char *)label;
    filter.owner = (char *)g_get_user_name();
    filter.any_owner = purpose != JOB_TO_CANCEL;
    filter.complete = purpose == JOB_TO_READ;
    return find_latest(client, &filter, job, error) &&
           (*job != 0 ||
            fail(error, ERROR_INVALID,
                 "%s has no %sjob with the label '%s'; 'covfarm status' lists the jobs",
                 filter.any_owner ? "the farm" : filter.owner, filter.complete ? "complete " : "",
                 label));
}

static bool resolve_reusable(Client *client, const char *name, uint64_t *job, GError **error) {
    JobFilter filter = JOB_FILTER__INIT;
    filter.any_owner = !g_str_equal(name, LATEST_JOB);
    filter.label = filter.any_owner ? (char *)name : "";
    filter.owner = (char *)g_get_user_name();
    filter.complete = filter.reusable = filter.all_tests = true;
    if (!find_latest(client, &filter, job, error))
        return false;
    filter.all_tests = false;
    return *job != 0 || (find_latest(client, &filter, job, error) &&
                         (*job != 0 || fail(error, ERROR_INVALID,
                                            "--reuse: '%s' names no complete job that was "
                                            "submitted with --reusable",
                                            name)));
}

static bool resolve_word(Client *client, const char *name, JobPurpose purpose, uint64_t *job,
                         GError **error) {
    if (purpose == JOB_TO_REUSE)
        return resolve_reusable(client, name, job, error);
    return g_str_equal(name, LATEST_JOB) ? resolve_latest(client, purpose, job, error)
                                         : resolve_label(client, name, purpose, job, error);
}

bool job_name_resolve(Client *client, const char *name, JobPurpose purpose, uint64_t *job,
                      GError **error) {
    if (parse_number(name, job))
        return true;
    if (!resolve_word(client, name, purpose, job, error))
        return false;
    g_printerr("covfarm: '%s' is job %" G_GUINT64_FORMAT "\n", name, *job);
    return true;
}

bool client_latest_job(Client *client, const char *owner, const JobSpec *like, uint64_t *job,
                       GError **error) {
    g_autofree char *title = like ? job_title(like) : NULL;
    JobFilter filter = JOB_FILTER__INIT;
    filter.owner = (char *)owner;
    filter.suite_key = like ? job_suite_key(like) : 0;
    filter.title = title ? title : "";
    return find_latest(client, &filter, job, error) &&
           (*job != 0 ||
            fail(error, ERROR_INVALID, "%s has no recent job%s%s: name one by its number", owner,
                 title ? " of " : "", title ? title : ""));
}
