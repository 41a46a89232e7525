#include "client/merge_record.h"

#include "client/merge/shard_manifest.h"
#include "client/profile_records.h"
#include "shared/job/problem.h"
#include "shared/job/summary_keys.h"
#include "shared/os/files.h"
#include "shared/profile/indexed_reader.h"
#include "shared/profile/raw_profile.h"

/* `told` is an input's manifest or record, or NULL. */
static void add_sources(MergeRecord *record, const json_t *told) {
    const json_t *folders = json_object_get(told, SUMMARY_ONLY_SOURCES);
    if (json_array_size(folders) == 0)
        g_clear_pointer(&record->only_sources, json_decref);
    for (size_t i = 0; record->only_sources && i < json_array_size(folders); i++) {
        json_t *folder = json_array_get(folders, i);
        bool is_new = true;
        for (size_t j = 0; j < json_array_size(record->only_sources); j++)
            is_new &= !json_equal(json_array_get(record->only_sources, j), folder);
        if (is_new)
            json_array_append(record->only_sources, folder);
    }
}

static void recall_input(MergeRecord *record, const char *path, bool trusts_manifests,
                         GPtrArray *problems) {
    g_autoptr(GBytes) content = g_str_has_suffix(path, ".profraw") ? NULL : map_file(path, NULL);
    if (!content || !indexed_has_magic(bytes_of(content))) {
        if (!content || raw_file_has_magic(bytes_of(content))) /* not a manifest in a folder */
            add_sources(record, NULL);
        return;
    }
    ContentHash hash = content_hash(bytes_of(content));
    json_auto_t *records = profile_records_find(path, &hash);
    json_t *own = json_array_size(records) == 1 ? json_array_get(records, 0) : NULL;
    json_object_set(record->records, content_hash_text(&hash).text, own);

    g_autofree char *manifest_path = shard_manifest_path(path);
    g_autoptr(GBytes) text = trusts_manifests ? map_file(manifest_path, NULL) : NULL;
    g_autoptr(ShardManifest) manifest = text ? shard_manifest_parse(bytes_of(text), NULL) : NULL;
    bool tells_sources = manifest && json_object_get(manifest->json, SUMMARY_ONLY_SOURCES);
    add_sources(record, tells_sources ? manifest->json : own);
    if (!text && profile_records_tell_of_loss(records))
        g_ptr_array_add(
            problems, problem_new(PROBLEM_INCOMPLETE_INPUT, "%s %s incomplete when it was written",
                                  path, own ? "was" : "is a copy of a profile that may have been"));
}

MergeRecord merge_record_of(const GArray *inputs, bool trusts_manifests, GPtrArray *problems) {
    MergeRecord record = {json_object(), json_array()};
    for (guint i = 0; i < inputs->len; i++)
        recall_input(&record, g_array_index(inputs, MergeInput, i).path, trusts_manifests,
                     problems);
    return record;
}

void merge_record_clear(MergeRecord *record) {
    json_decref(record->records);
    json_decref(record->only_sources);
}

void merge_record_keep(const MergeRecord *record, const char *output, bool complete) {
    ContentHash hash;
    if (!hash_of_file(output, &hash))
        return;
    json_auto_t *summary = json_pack(
        "{s:i,s:b,s:O*,s:[{s:s*}]}", SUMMARY_VERSION, 1, SUMMARY_COMPLETE, complete,
        SUMMARY_ONLY_SOURCES, record->only_sources, SUMMARY_PROBLEMS, SUMMARY_PROBLEM_MESSAGE,
        complete ? NULL : "the merge that wrote it named a loss");
    /* An output with the bytes of an input is that input over again. */
    const json_t *same = json_object_get(record->records, content_hash_text(&hash).text);
    profile_records_add(output, &hash, complete && same ? same : summary);
}
