/* Turns "the probes of each test" into "the tests of each probe" in one pass, without holding the
 * matrix. Probes that the same tests reach form a class, which keeps one list of turns; a test that
 * tells them apart splits it. A test costs only its differences from the one before. */
#pragma once

#include "coverage/index/probe_map.h"

typedef struct ProbeClasses ProbeClasses;

ProbeClasses *probe_classes_new(const ProbeMap *probe_map);
void probe_classes_free(ProbeClasses *classes); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeClasses, probe_classes_free)

/* Tests come in rising order; one that is passed over reached nothing. Sets `breadth` to the number
 * of its probes. False if `hit set` is malformed. */
bool probe_classes_add(ProbeClasses *classes, uint32_t test, Bytes hit_set, uint32_t *breadth);

/* After the last test. Returns the number of classes. */
uint32_t probe_classes_close(ProbeClasses *classes);

/* For a probe that the probe map mentions. */
uint32_t probe_class(const ProbeClasses *classes, uint32_t probe);

/* As test_set_store takes them; none for the class that no test reaches. */
Bytes probe_class_turns(const ProbeClasses *classes, uint32_t class);
