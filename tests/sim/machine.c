#include "tests/sim/machine.h"

#include "shared/base/writer.h"
#include "tests/sim/network.h"
#include "tests/sim/reuse.h"
#include "tests/sim/site.h"

enum {
    MOST_SLOTS = 4,
    LONGEST_CHORE_MS = 100, /* opening a job, listing it or killing a test */
    LONGEST_DOWNTIME_MS = 4000,
    LARGEST_CLOCK_OFFSET_MS = 1000 * 1000,
    LARGE_PATH_SIZE = 150 << 10,
};

typedef struct {
    uint64_t id;
    uint64_t job;
    Suite *suite;
    Millis opens_at;
    bool has_beaten;
    bool frozen;         /* for good */
    GHashTable *tickets; /* that have had no report */
} Executor;

static Millis local_time(const Machine *machine) {
    return machine->world->now + machine->clock_offset;
}

static void advance(Machine *machine) {
    agent_advance(machine->agent, local_time(machine));
    WorkerEnd end;
    const char *reason;
    if (agent_is_done(machine->agent, &end, &reason))
        machine_kill(machine);
}

/* Whether the event has to wait for the machine to wake, or has nobody to hear it. */
static bool is_deaf_to(Machine *machine, const Event *event) {
    if (machine->agent && machine->world->now < machine->paused_until) {
        g_queue_push_tail(&machine->backlog, event_copy(event));
        return true;
    }
    return !machine->agent;
}

/* ---- The coordinator ---- */

void machine_hear_reply(World *world, const Event *event) {
    Machine *machine = event->machine;
    if (event->process != machine->settings.id || is_deaf_to(machine, event))
        return;
    g_autoptr(Reply) reply =
        event->message ? network_receive(world, event, &reply__descriptor) : NULL;
    if (event->message && !reply)
        return;
    agent_hear_reply(machine->agent, event->tag, reply, local_time(machine));
    advance(machine);
}

static void send_request(Host *host, uint64_t tag, const Request *request, Millis timeout) {
    Machine *machine = (Machine *)host;
    World *world = machine->world;
    Event event = {.machine = machine, .process = machine->settings.id, .tag = tag};

    /* A broken connection ends a call early, whether or not the request has arrived. */
    bool broken = world->now < world->calm_at && world->scenario.odds[MISHAP_LOSS] > 0 &&
                  world_roll(world, 0, 3) > 0;
    event.handle = machine_hear_reply;
    world_schedule(world, broken ? world_roll(world, 0, MIN(timeout, SECONDS(2))) : timeout, event);

    event.handle = site_hear_request;
    if (!machine->holds_deltas || request->body_case != REQUEST__BODY_DELTA) {
        network_send(world, event, request);
    } else if (!machine->held_delta.message) {
        machine->held_delta = event;
        machine->held_delta.message = message_pack(request);
    }
}

/* ---- Executors ---- */

static void executor_free(void *executor) {
    g_hash_table_unref(((Executor *)executor)->tickets);
    g_free(executor);
}

static Executor *find_executor(const Machine *machine, uint64_t job) {
    for (guint i = 0; i < machine->executors->len; i++)
        if (((Executor *)machine->executors->pdata[i])->job == job)
            return machine->executors->pdata[i];
    return NULL;
}

static Executor *require_executor(Host *host, uint64_t job) {
    Machine *machine = (Machine *)host;
    Executor *executor = find_executor(machine, job);
    if (!executor)
        world_violate(machine->world, "%s used an executor that is closed", machine->settings.name);
    return executor;
}

static void hear_report(World *world G_GNUC_UNUSED, const Event *event) {
    Machine *machine = event->machine;
    Executor *executor = find_executor(machine, event->tag);
    if (!executor || executor->id != event->process || executor->frozen ||
        is_deaf_to(machine, event))
        return;
    Bytes packed = bytes_of(event->message);
    Report *report = message_unpack(&report__descriptor, packed.data, packed.size);
    if (!report->ticket ||
        g_hash_table_remove(executor->tickets, GSIZE_TO_POINTER(report->ticket))) {
        machine->has_faulted |= report->what_case == REPORT__WHAT_FAULT;
        agent_hear_report(machine->agent, executor->job, report, local_time(machine));
        advance(machine);
    }
    message_free(report);
}

static void schedule_report(Machine *machine, const Executor *executor, Millis delay,
                            Report *report) {
    g_autoptr(GBytes) packed = message_pack(report);
    message_free(report);
    world_schedule(machine->world, MAX(executor->opens_at - machine->world->now, 0) + delay,
                   (Event){.handle = hear_report,
                           .machine = machine,
                           .process = executor->id,
                           .tag = executor->job,
                           .message = packed});
}

static void open_executor(Host *host, const JobOffer *offer, Millis began G_GNUC_UNUSED) {
    Machine *machine = (Machine *)host;
    World *world = machine->world;
    if (find_executor(machine, offer->id))
        world_violate(world, "%s opened a job twice", machine->settings.name);
    Executor *executor = g_new(Executor, 1);
    *executor = (Executor){.id = ++world->last_id,
                           .job = offer->id,
                           .suite = world_suite(world, offer->spec),
                           .opens_at = world->now + world_roll(world, 1, LONGEST_CHORE_MS),
                           .tickets = g_hash_table_new(NULL, NULL)};
    g_ptr_array_add(machine->executors, executor);
    Report *report = MESSAGE_NEW(report);
    report->what_case = REPORT__WHAT_OPENED;
    schedule_report(machine, executor, 0, report);
}

static Listing *list_tests(const World *world, const Suite *suite) {
    Listing *listing = MESSAGE_NEW(listing);
    bool knows_times = !world->scenario.history && world->scenario.seed % 2;
    for (uint32_t i = 0; i < world->scenario.tests; i++) {
        TestCase *test = MESSAGE_NEW(test_case);
        test->index = i;
        test->name = g_strdup_printf("test %u", i);
        test->expected_ms = knows_times ? (uint32_t)suite->tests[i].duration : 0;
        MESSAGE_APPEND(listing, tests, test);
    }
    return listing;
}

/* Padding for a delta: it does not compress, and a sum drops it for the usual path. */
static const char *large_path(void) {
    static char path[LARGE_PATH_SIZE];
    if (!*path) {
        g_autoptr(GRand) chance = g_rand_new_with_seed(1);
        for (size_t i = 0; i + 1 < sizeof path; i++)
            path[i] = (char)g_rand_int_range(chance, '0', 'z');
    }
    return path;
}

static Finished *run_test(const Machine *machine, const SimTest *test, const TestCase *listed) {
    uint32_t index = listed->index;
    bool reused = reuse_is_possible(machine, test, listed);
    bool broken = !reused && (machine->ailment == AILMENT_SICK ||
                              (machine->ailment == AILMENT_LACKS_TOOL && index % 3 == 0));
    Finished *finished = MESSAGE_NEW(finished);
    finished->result = MESSAGE_NEW(test_result);
    finished->result->index = index;
    finished->result->verdict = broken && !test->expected_to_fail ? VERDICT__FAILED : test->verdict;
    finished->result->code = g_strdup(test->expected_to_fail ? "XFAIL" : "");
    finished->result->duration_ms = (uint32_t)test->duration;
    finished->result->reused = reused;
    if (machine->world->scenario.reuses && finished->result->verdict == VERDICT__PASSED)
        reuse_keep(finished->result);
    uint32_t retries = machine->world->scenario.retries;
    if (finished->result->verdict == VERDICT__FAILED && listed->no_retries)
        finished->result->retries_left = retries - MIN(listed->earlier_attempts, retries);
    finished->collected = MESSAGE_NEW(collected);
    ProgramBuild *program = MESSAGE_NEW(program_build);
    program->path = g_strdup(SIM_PROGRAM);
    program->build = g_strdup(machine->ailment == AILMENT_OTHER_BUILD ? "b2" : SIM_BUILD);
    MESSAGE_APPEND(finished->collected, programs, program);
    if (machine->ailment == AILMENT_UNINSTRUMENTED) {
        *program->build = '\0';
        return finished;
    }

    g_autoptr(GString) counts = g_string_new(NULL);
    const uint64_t numbers[] = {index + 1, machine->ailment == AILMENT_OTHER_BUILD ? 7 : 1, 0, 0,
                                0}; /* one counter, and three lists' ends */
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        write_uleb(counts, numbers[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(machine->world->modules); i++) {
        ModuleUse *use = MESSAGE_NEW(module_use);
        use->id = message_bytes(module_id(machine->world->modules[i]), sizeof(ContentHash));
        use->path = g_strdup(test->large_delta ? large_path() : SIM_PROGRAM);
        use->processes = 1;
        use->counts = message_bytes(counts->str, counts->len);
        MESSAGE_APPEND(finished->collected, modules, use);
    }
    return finished;
}

static void fall_to_test(World *world G_GNUC_UNUSED, const Event *event) {
    if (event->machine->agent && event->machine->settings.id == event->process)
        machine_kill(event->machine);
}

/* Returns how long the test takes. */
static Millis start_test(Machine *machine, Executor *executor, const TestCase *listed,
                         Report *report) {
    World *world = machine->world;
    SimTest *test = &executor->suite->tests[listed->index];
    test->attempts++;
    world->tally.attempts++;
    if (test->kills_worker)
        world_schedule(
            world, test->duration - 1,
            (Event){.handle = fall_to_test, .machine = machine, .process = machine->settings.id});
    if (machine->spool_full) {
        report->what_case = REPORT__WHAT_FAULT;
        report->fault = g_strdup("the disk is full");
    } else {
        report->what_case = REPORT__WHAT_FINISHED;
        report->finished = run_test(machine, test, listed);
        world->tally.reused += report->finished->result->reused;
    }
    return reuse_is_possible(machine, test, listed) ? 1 : test->duration;
}

static void check_slots(Machine *machine) {
    guint busy = 0;
    for (guint i = 0; i < machine->executors->len; i++)
        busy += g_hash_table_size(((Executor *)machine->executors->pdata[i])->tickets);
    if (busy > machine->settings.slots)
        world_violate(machine->world, "%s runs more tests than it has slots",
                      machine->settings.name);
}

static void order_executor(Host *host, uint64_t job, const Order *order) {
    Machine *machine = (Machine *)host;
    Executor *executor = require_executor(host, job);
    if (!executor)
        return;
    Report *report = MESSAGE_NEW(report);
    report->ticket = order->ticket;
    Millis duration = world_roll(machine->world, 1, LONGEST_CHORE_MS);
    if (order->what_case == ORDER__WHAT_RUN) {
        duration = start_test(machine, executor, order->run, report);
    } else if (order->what_case == ORDER__WHAT_LIST) {
        report->what_case = REPORT__WHAT_LISTING;
        report->listing = list_tests(machine->world, executor->suite);
    } else {
        report->what_case = REPORT__WHAT_KILLED; /* unless the test ends first */
    }
    if (order->what_case != ORDER__WHAT_KILL)
        g_hash_table_add(executor->tickets, GSIZE_TO_POINTER(order->ticket));
    check_slots(machine);
    schedule_report(machine, executor, duration, report);
}

static void close_executor(Host *host, uint64_t job) {
    g_ptr_array_remove(((Machine *)host)->executors, require_executor(host, job));
}

static Module *load_module(Host *host, uint64_t job, const ContentHash *id,
                           GError **error G_GNUC_UNUSED) {
    Module *const *modules = ((Machine *)host)->world->modules;
    require_executor(host, job);
    return module_ref(modules[content_hash_equal(id, module_id(modules[0])) ? 0 : 1]);
}

static GBytes *load_source(Host *host, uint64_t job, const ContentHash *id) {
    Machine *machine = (Machine *)host;
    machine->world->has_lost_blocks |= !find_executor(machine, job);
    return find_executor(machine, job) ? reuse_block(id) : NULL;
}

/* ---- The whole ---- */

void machine_start(Machine *machine) {
    World *world = machine->world;
    machine->settings.id = ++world->last_id;
    machine->spool_full = machine->has_faulted = false;
    machine->agent = agent_new(&machine->settings, &machine->host, local_time(machine));
    advance(machine);
}

void machine_kill(Machine *machine) {
    World *world = machine->world;
    world_trace(world, "%s ends", machine->settings.name);
    g_clear_pointer(&machine->agent, agent_free);
    g_queue_clear_full(&machine->backlog, event_free);
    machine->paused_until = 0;
    machine->down_until = world->now + world_roll(world, 0, LONGEST_DOWNTIME_MS);
}

void machine_drain(Machine *machine) {
    agent_drain(machine->agent, local_time(machine));
    advance(machine);
}

bool machine_crash_executor(Machine *machine) {
    if (machine->executors->len == 0)
        return false;
    const Executor *executor =
        machine->executors->pdata[world_roll(machine->world, 0, machine->executors->len - 1)];
    machine->has_faulted = true; /* if it had yet to run a test */
    agent_hear_executor_end(machine->agent, executor->job, "was killed by signal 9");
    advance(machine);
    return true;
}

bool machine_freeze_executor(Machine *machine) {
    if (machine->executors->len == 0)
        return false;
    Executor *executor =
        machine->executors->pdata[world_roll(machine->world, 0, machine->executors->len - 1)];
    executor->frozen = true;
    machine->has_faulted = true; /* likewise */
    return true;
}

bool machine_end_frozen_executor(Machine *machine) {
    for (guint i = 0; i < machine->executors->len; i++) {
        const Executor *executor = machine->executors->pdata[i];
        if (executor->frozen) {
            agent_hear_executor_end(machine->agent, executor->job, "was killed by signal 9");
            return true;
        }
    }
    return false;
}

/* The first comes from the worker itself, when it has started the executor. */
static void send_heartbeats(Machine *machine) {
    Report alive = REPORT__INIT;
    alive.what_case = REPORT__WHAT_ALIVE;
    for (guint i = 0; i < machine->executors->len; i++) {
        Executor *executor = machine->executors->pdata[i];
        if (!executor->frozen || !executor->has_beaten)
            agent_hear_report(machine->agent, executor->job, &alive, local_time(machine));
        executor->has_beaten = true;
    }
}

void machine_tick(Machine *machine) {
    World *world = machine->world;
    if (!machine->agent && world->now >= machine->down_until)
        machine_start(machine);
    if (world->now < machine->paused_until)
        return;
    for (Event *event; (event = g_queue_pop_head(&machine->backlog));) {
        event->handle(world, event);
        event_free(event);
    }
    if (!machine->agent)
        return;
    send_heartbeats(machine);
    /* Somebody repairs the first machine, so that one is fit for every job in the end. */
    if (machine == world->machines && machine->has_faulted && world->now >= world->calm_at &&
        world->scenario.storm > 0)
        machine_drain(machine);
    else
        advance(machine);
}

void machine_init(Machine *machine, World *world) {
    static const char *const names[MOST_MACHINES] = {"m0", "m1", "m2", "m3",
                                                     "m4", "m5", "m6", "m7"};
    const Scenario *scenario = &world->scenario;
    size_t index = (size_t)(machine - world->machines);
    *machine = (Machine){
        .host = {.send = send_request,
                 .open = open_executor,
                 .order = order_executor,
                 .close = close_executor,
                 .load_module = load_module,
                 .load_source = load_source},
        .world = world,
        .settings = {.name = names[index],
                     .platform = "simulated",
                     .slots = scenario->slots,
                     .idle_exit = NEVER},
        .executors = g_ptr_array_new_with_free_func(executor_free),
        .clock_offset = world_roll(world, 0, LARGEST_CLOCK_OFFSET_MS),
        .down_until = index < scenario->machines ? 0 : NEVER,
        .ailment = index == scenario->machines - 1 ? scenario->ailment : AILMENT_NONE,
    };
    if (!scenario->slots)
        machine->settings.slots = (uint32_t)world_roll(world, 1, MOST_SLOTS);
}

void machine_clear(Machine *machine) {
    agent_free(machine->agent);
    g_queue_clear_full(&machine->backlog, event_free);
    g_ptr_array_unref(machine->executors);
    g_bytes_unref(machine->held_delta.message);
}
