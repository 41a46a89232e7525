#include "shared/profile/module_totals.h"

#include "shared/base/order.h"

#include <string.h>

struct ModuleTotals {
    GHashTable *counted;  /* ContentHash to ModuleTotal */
    GHashTable *left_out; /* path to ModuleTotal */
};

static void total_free(void *data) {
    ModuleTotal *total = data;
    message_free(total->use);
    counter_sum_free(total->sum);
    g_free(total);
}

ModuleTotals *module_totals_new(void) {
    ModuleTotals *totals = g_new(ModuleTotals, 1);
    totals->counted =
        g_hash_table_new_full(content_hash_bucket, content_hash_equal, NULL, total_free);
    totals->left_out = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, total_free);
    return totals;
}

void module_totals_free(ModuleTotals *totals) {
    if (!totals)
        return;
    g_hash_table_unref(totals->counted);
    g_hash_table_unref(totals->left_out);
    g_free(totals);
}

Module *module_totals_find(const ModuleTotals *totals, const ContentHash *id) {
    const ModuleTotal *total = g_hash_table_lookup(totals->counted, id);
    return total ? counter_sum_module(total->sum) : NULL;
}

static ModuleTotal *total_for(ModuleTotals *totals, const char *path, Module *module) {
    ModuleTotal *total = module ? g_hash_table_lookup(totals->counted, module_id(module))
                                : g_hash_table_lookup(totals->left_out, path);
    if (total)
        return total;
    total = g_new0(ModuleTotal, 1);
    if (module) {
        total->sum = counter_sum_new(module);
        g_hash_table_insert(totals->counted, (void *)module_id(module), total);
    } else {
        g_hash_table_insert(totals->left_out, g_strdup(path), total);
    }
    return total;
}

void module_totals_keep(ModuleTotals *totals, Module *module) {
    total_for(totals, "", module);
}

/* A module whose file was not found has no path, which must not win over one that has. */
static bool names_better(const ModuleUse *use, const ModuleUse *known) {
    return *use->path && (!*known->path || strcmp(use->path, known->path) < 0);
}

void module_totals_add(ModuleTotals *totals, const ModuleUse *use, Module *module) {
    ModuleTotal *total = total_for(totals, use->path, module);
    if (module)
        counter_sum_add_checked(total->sum, BYTES_OF_FIELD(use->counts));
    uint64_t processes = use->processes + (total->use ? total->use->processes : 0);
    unsigned llvm_major = MAX(use->llvm_major, total->use ? total->use->llvm_major : 0);
    bool made_during_job = use->made_during_job || (total->use && total->use->made_during_job);
    if (!total->use || names_better(use, total->use)) {
        ModuleUse description = *use;
        description.counts = (ProtobufCBinaryData){0};
        message_free(total->use);
        total->use = message_copy(&description);
    }
    total->use->processes = processes;
    total->use->llvm_major = llvm_major;
    total->use->made_during_job = made_during_job;
}

static int compare_totals(const void *a, const void *b) {
    const ModuleUse *left = (*(const ModuleTotal *const *)a)->use;
    const ModuleUse *right = (*(const ModuleTotal *const *)b)->use;
    int order = strcmp(left->path, right->path);
    if (order == 0)
        order = ORDER(left->id.len, right->id.len);
    return order != 0 || !left->id.len ? order
                                       : memcmp(left->id.data, right->id.data, left->id.len);
}

static void list_if_used(void *key G_GNUC_UNUSED, void *total, void *list) {
    if (((ModuleTotal *)total)->use)
        g_ptr_array_add(list, total);
}

GPtrArray *module_totals_list(const ModuleTotals *totals) {
    GPtrArray *list = g_ptr_array_new();
    g_hash_table_foreach(totals->counted, list_if_used, list);
    g_hash_table_foreach(totals->left_out, list_if_used, list);
    g_ptr_array_sort(list, compare_totals);
    return list;
}

Counts *module_totals_encode(const ModuleTotals *totals) {
    Counts *counts = MESSAGE_NEW(counts);
    g_autoptr(GPtrArray) list = module_totals_list(totals);
    for (guint i = 0; i < list->len; i++) {
        const ModuleTotal *total = list->pdata[i];
        ModuleUse *use = message_copy(total->use);
        if (total->sum)
            use->counts.data =
                g_bytes_unref_to_data(counter_sum_encode(total->sum), &use->counts.len);
        MESSAGE_APPEND(counts, modules, use);
    }
    return counts;
}

static void clear_total(void *key G_GNUC_UNUSED, void *data, void *unused G_GNUC_UNUSED) {
    ModuleTotal *total = data;
    if (total->use)
        counter_sum_clear(total->sum);
    g_clear_pointer(&total->use, message_free);
}

void module_totals_clear(ModuleTotals *totals) {
    g_hash_table_foreach(totals->counted, clear_total, NULL);
    g_hash_table_remove_all(totals->left_out);
}
