#include "worker/capture/preload/image.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BUSY_PATIENCE_MS = 5000
};

static Image *_Atomic images;

Image *image_first(void) {
    return images;
}

static bool change_state(Image *image, ImageState from, ImageState to) {
    return atomic_compare_exchange_strong(&image->state, &from, to);
}

static Image *allocate(void) {
    for (Image *image = images; image; image = image->next)
        if (change_state(image, IMAGE_VACANT, IMAGE_BUSY))
            return image;
    long address = system_call(SYS_mmap, NULL, sizeof(Image), PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS, -1L, 0L);
    if (address == -1)
        return NULL;
    Image *image = (Image *)address; // NOLINT(performance-no-int-to-ptr)
    image->state = IMAGE_BUSY;
    image->next = images;
    while (!atomic_compare_exchange_weak(&images, &image->next, image))
        continue;
    return image;
}

typedef struct {
    uintptr_t address;
    uintptr_t start;
    uintptr_t end;
    const char *name;
} AddressLookup;

static int match_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    AddressLookup *lookup = context;
    lookup->start = UINTPTR_MAX;
    lookup->end = 0;
    lookup->name = object->dlpi_name;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        if (start < lookup->start)
            lookup->start = start;
        if (start + segment->p_memsz > lookup->end)
            lookup->end = start + segment->p_memsz;
    }
    return lookup->address >= lookup->start && lookup->address < lookup->end;
}

/* Three system calls, where realpath makes one for each folder. */
static void resolve(const char *name, char path[PATH_MAX]) {
    int descriptor = system_open(name, O_PATH);
    bool resolved = system_path_of(descriptor, path);
    if (descriptor >= 0)
        system_close(descriptor);
    if (!resolved && !realpath(name, path))
        strncpy(path, name, PATH_MAX - 1);
}

/* Fills in the path of a module from the loader's name for it, which is empty for the executable,
 * and looks at its file. An emulator gives the guest's path for /proc/self/exe, but its own file.
 * So that link is followed only where the path leads nowhere, as for a deleted program. */
static bool locate(const char *name, char path[PATH_MAX], struct statx *file) {
    if (!*name && getauxval(AT_BASE) == 0)
        name = program_invocation_name; /* run as an argument of ld.so */
    else if (!*name && system_read_link("/proc/self/exe", path))
        return system_stat(path, file) || system_stat("/proc/self/exe", file);
    else if (!*name)
        name = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
    resolve(name, path);
    return system_stat(name, file);
}

Image *image_open(const void *address) {
    const Settings *settings = system_is_sealed() ? NULL : spool_settings();
    AddressLookup lookup = {.address = (uintptr_t)address};
    Image *image = settings && dl_iterate_phdr(match_object, &lookup) ? allocate() : NULL;
    if (!image)
        return NULL;
    image->start = lookup.start;
    image->end = lookup.end;
    image->load = system_unique();

    struct statx file = {0};
    bool found = locate(lookup.name, image->path, &file);
    uint64_t facts[] = {file.stx_dev_major, file.stx_dev_minor, file.stx_ino, file.stx_size,
                        (uint64_t)timestamp_ns(file.stx_ctime)};
    image->file_key = found ? XXH64(facts, sizeof facts, 0) : image->load;
    image->eligibility =
        module_eligibility(settings, image->path, found ? file_made_ns(settings, &file) : 0);
    return image;
}

void image_close(Image *image) {
    buffer_release(&image->inherited);
    buffer_release(&image->ancestry);
    image->handler = NULL;
    image->written = false;
    image->sections = (Sections){0};
    image->state = IMAGE_VACANT;
}

bool image_take(Image *image) {
    for (int waited = 0; waited < BUSY_PATIENCE_MS; waited++) {
        if (change_state(image, IMAGE_LIVE, IMAGE_BUSY))
            return true;
        if (image->state == IMAGE_RESCUED || image->state == IMAGE_VACANT)
            return false;
        system_nap();
    }
    return false;
}

static bool image_holds(const Image *image, const void *address) {
    return (uintptr_t)address >= image->start && (uintptr_t)address < image->end;
}

Image *image_holding(const void *address) {
    for (Image *image = images; image; image = image->next)
        if (image->handler && image_holds(image, address))
            return image;
    return NULL;
}
