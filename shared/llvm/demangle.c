#include "shared/llvm/demangle.h"

#include "shared/llvm/tools.h"

/* An Objective-C method has colons of its own. */
static const char *without_file(const char *name) {
    size_t file = strcspn(name, ":;[");
    return name[file] == ':' || name[file] == ';' ? name + file + 1 : name;
}

GStrv demangle_names(const char *const *names) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (; *names; names++)
        g_strv_builder_add(builder, without_file(*names));
    g_auto(GStrv) mangled = g_strv_builder_end(builder);
    g_autofree char *tool = *mangled ? llvm_tool_find("llvm-cxxfilt", 0, NULL) : NULL;
    g_autofree char *lines = g_strjoinv("\n", mangled);
    g_autoptr(GBytes) output =
        tool ? llvm_tool_output((const char *[]){tool, NULL}, lines, NULL) : NULL;
    if (!output)
        return g_steal_pointer(&mangled);

    g_autofree char *text = g_strndup(g_bytes_get_data(output, NULL), g_bytes_get_size(output));
    g_auto(GStrv) readable = g_strsplit_set(text ? g_strchomp(text) : "", "\n", -1);
    return g_strv_length(readable) == g_strv_length(mangled) ? g_steal_pointer(&readable)
                                                             : g_steal_pointer(&mangled);
}
