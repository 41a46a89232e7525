#include "client/inspect/inspect.h"

#include "client/inspect/describe.h"
#include "client/inspect/describe_binary.h"
#include "client/inspect/tally.h"
#include "shared/base/json.h"
#include "shared/binary/correlate.h"
#include "shared/job/problem.h"
#include "shared/os/files.h"
#include "shared/profile/counter_sum.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/producer.h"

static void report(GPtrArray *problems, const GError *error) {
    g_ptr_array_add(problems, problem_new(profile_error_kind(error), "%s", error->message));
}

static void describe_build_ids(json_t *description, Bytes ids) {
    json_t *texts = json_array();
    Reader list = reader_of(ids);
    for (Bytes id; binary_ids_next(&list, &id);) {
        g_autofree char *text = build_id_text(id);
        json_array_append_new(texts, json_string(text));
    }
    json_object_set_new(description, "build_ids", texts);
}

static void describe_owners(json_t *description, GStrv owners) {
    json_t *paths = json_array();
    for (; *owners; owners++)
        json_array_append_new(paths, json_text(*owners));
    json_object_set_new(description, "written_by", paths);
}

static bool describe_counts(json_t *description, Module *module, const RawProfile *raw,
                            const InspectOptions *options, GPtrArray *problems, GError **error) {
    const Bytes *names = module_names(module, error);
    g_autoptr(CounterSum) sum = counter_sum_new(module);
    if (!names || !counter_sum_add_raw(sum, raw, error))
        return false;
    Tally tally = {.list = options->list_functions ? json_array() : NULL};
    for (uint32_t i = 0; i < module_info(module)->shape.records; i++) {
        FunctionRecord record = module_record(module, i);
        tally_add(&tally, &record, names[i], counter_sum_counters(sum) + record.first_counter);
    }
    tally_finish(&tally, description, problems);
    return true;
}

static json_t *describe_module(const RawProfile *raw, const InspectOptions *options,
                               GPtrArray *problems) {
    json_t *description = json_object();
    g_autofree char *releases = llvm_releases_writing(raw->version);
    describe_number(description, "raw_version", raw->version);
    describe_text(description, "llvm", releases);
    describe_number(description, "pointer_bits", 8UL * raw->pointer_size);
    describe_kind(description, raw->flags);
    describe_build_ids(description, raw->parts.binary_ids);
    g_auto(GStrv) owners =
        options->binaries ? binary_index_owners(options->binaries, raw) : g_new0(char *, 1);
    if (options->binaries)
        describe_owners(description, owners);
    if (raw->lacks_values)
        g_ptr_array_add(problems, problem_new(PROBLEM_MISSING_VALUES,
                                              "it has no value profile, as after continuous mode"));

    g_autoptr(GError) error = NULL;
    g_autoptr(Module) module = module_of_profile(raw, (const char *const *)owners, &error);
    if (module && describe_counts(description, module, raw, options, problems, &error))
        return description;
    describe_number(description, "counters", raw->shape.counters);
    if (g_error_matches(error, PROFILE_ERROR, PROFILE_UNRESOLVED) && !options->binaries) {
        /* Nothing is wrong with the file: nobody has said where its binary is. */
        Problem *note =
            problem_new(PROBLEM_UNRESOLVED_PROFILE, "%s; find it with --search", error->message);
        note->severity = SEVERITY__NOTE;
        g_ptr_array_add(problems, note);
    } else {
        report(problems, error);
    }
    return description;
}

static bool describe_raw(json_t *description, Bytes file, const InspectOptions *options,
                         GPtrArray *problems, GError **error) {
    g_autoptr(GArray) profiles = raw_file_read(file, error);
    if (!profiles)
        return false;
    json_t *modules = json_array();
    for (guint i = 0; i < profiles->len; i++)
        json_array_append_new(
            modules, describe_module(&g_array_index(profiles, RawProfile, i), options, problems));
    json_object_set_new(description, "modules", modules);
    return true;
}

static bool describe_indexed(json_t *description, Bytes file, const InspectOptions *options,
                             GPtrArray *problems, GError **error) {
    IndexedProfile profile;
    if (!indexed_read(file, &profile, error))
        return false;
    describe_number(description, "indexed_version", profile.version);
    json_object_set_new(description, "llvm",
                        json_sprintf("%u or later", llvm_major_reading(profile.version)));
    describe_kind(description, profile.flags);
    describe_build_ids(description, profile.binary_ids);
    if (options->binaries) {
        g_auto(GStrv) owners = binary_index_indexed_owners(options->binaries, &profile);
        describe_owners(description, owners);
    }
    Tally tally = {.list = options->list_functions ? json_array() : NULL};
    g_autoptr(GArray) counters = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (IndexedWalk walk = indexed_walk(&profile); indexed_walk_next(&walk);) {
        Reader reader = reader_of(walk.function.counters);
        g_array_set_size(counters, walk.function.record.counter_count);
        for (guint i = 0; i < counters->len; i++)
            g_array_index(counters, uint64_t, i) = reader_u64(&reader);
        tally_add(&tally, &walk.function.record, walk.function.name, (uint64_t *)counters->data);
    }
    tally_finish(&tally, description, problems);
    return true;
}

json_t *inspect_file(const char *path, const InspectOptions *options, GPtrArray *problems,
                     GError **error) {
    g_autoptr(GBytes) content = map_file(path, error);
    if (!content)
        return NULL;
    Bytes file = bytes_of(content);
    json_t *description = json_object();
    describe_text(description, "file", path);
    describe_number(description, "bytes", file.size);

    g_autoptr(GError) damage = NULL;
    if (binary_has_magic(file)) {
        describe_text(description, "type", "binary");
        describe_binary(description, path, &damage);
    } else if (indexed_has_magic(file)) {
        describe_text(description, "type", "indexed profile");
        describe_indexed(description, file, options, problems, &damage);
    } else {
        describe_text(description, "type", raw_file_has_magic(file) ? "raw profile" : "unknown");
        describe_raw(description, file, options, problems, &damage);
    }
    if (damage)
        report(problems, damage);
    return description;
}
