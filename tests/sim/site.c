#include "tests/sim/site.h"

#include "coordinator/core/status.h"
#include "shared/job/packed.h"
#include "tests/sim/machine.h"
#include "tests/sim/network.h"
#include "tests/sim/oracle.h"

enum {
    LONGEST_BATCH_MS = 4,
    LONGEST_DOWNTIME_MS = 3000,
    CLIENT_PATIENCE_MS = 1000,
};

/* A request that the coordinator has yet to answer. */
typedef struct {
    World *world;
    Event reply;
    uint64_t job;     /* of a delta */
    Results *results; /* likewise */
} Sender;

const Farm *site_farm(const World *world) {
    return world->site.coordinator ? coordinator_farm(world->site.coordinator) : NULL;
}

/* ---- The client ---- */

static void client_hear_reply(World *world, const Event *event) {
    g_autoptr(Reply) reply = network_receive(world, event, &reply__descriptor);
    if (!reply || reply->body_case != REPLY__BODY_JOB_STATUS)
        return;
    Suite *suite = &world->suites[event->tag];
    suite->accepted = true;
    oracle_hear_job(world, suite, reply->job_status->id);
}

static JobSpec *describe_job(const World *world, uint64_t index) {
    JobSpec *spec = MESSAGE_NEW(job_spec);
    spec->suite = MESSAGE_NEW(suite_spec);
    spec->selection = MESSAGE_NEW(selection);
    spec->capture = MESSAGE_NEW(capture_spec);
    spec->output = MESSAGE_NEW(output_spec);
    spec->directory = g_strdup_printf("%" G_GUINT64_FORMAT, index); /* for world_suite */
    ProgramBuild *program = MESSAGE_NEW(program_build);
    program->path = g_strdup(SIM_PROGRAM);
    program->build = g_strdup(SIM_BUILD);
    MESSAGE_APPEND(spec, programs, program);
    spec->capture->traces_inputs = spec->output->bundle = world->scenario.reuses;
    spec->retries = world->scenario.retries;
    spec->priority = (int32_t)((world->scenario.seed >> (index + 1)) & 1);
    return spec;
}

static void client_submit(World *world, const Event *event) {
    Suite *suite = &world->suites[event->tag];
    if (suite->accepted)
        return;
    world_schedule(world, CLIENT_PATIENCE_MS, *event);
    if (world->scenario.history && event->tag > 0 && !suite[-1].verified)
        return;
    Submit *submit = MESSAGE_NEW(submit);
    submit->spec = describe_job(world, event->tag);
    submit->nonce = event->tag + 1;
    g_autoptr(Request) request = request_new(submit);
    network_send(world, (Event){.handle = site_hear_request, .tag = event->tag}, request);
}

/* ---- The coordinator's life ---- */

static void send_reply(void *data, const Reply *reply) {
    g_autofree Sender *sender = data;
    g_autoptr(Results) results = sender->results;
    World *world = sender->world;
    if (!disk_step()) /* a fault can strike between any two replies too */
        return;
    if (reply->body_case == REPLY__BODY_GRANT)
        oracle_hear_grant(world, reply->grant);
    else if (reply->body_case == REPLY__BODY_RECEIPT && results)
        oracle_hear_receipt(world, sender->job, results, reply->receipt);
    network_send(world, sender->reply, reply);
}

static void stop(World *world) {
    Site *site = &world->site;
    g_clear_pointer(&site->coordinator, coordinator_free);
    g_clear_pointer(&site->store, database_close);
}

/* Returns whether the coordinator has died. */
static bool bury_if_dead(World *world) {
    if (!world->site.disk->dead)
        return false;
    world_trace(world, "the coordinator dies");
    stop(world);
    disk_revive(world->chance);
    world->site.down_until = world->now + world_roll(world, 0, LONGEST_DOWNTIME_MS);
    return true;
}

void site_crash(World *world, Fault fault) {
    world->site.disk->fault = fault;
    world->site.disk->dead = true;
    bury_if_dead(world);
}

static void start(World *world) {
    Site *site = &world->site;
    Disk before = *site->disk;
    FarmPolicy policy = {
        .lease = world->scenario.lease, .patience = NEVER, .second_opinions = true};
    g_autoptr(GError) error = NULL;
    site->store = store_open(DISK_STORE_PATH, true, &error);
    if (site->store && world->scenario.plant == PLANT_REUSED_LEASES)
        database_write(site->store, "DELETE FROM sqlite_sequence WHERE name = 'leases'");
    if (site->store)
        site->coordinator =
            coordinator_new(policy, site->store, site->history, send_reply, world->now, &error);
    if (bury_if_dead(world) || site->coordinator)
        return;
    if (before.fault_step <= before.steps && !before.full)
        world_violate(world, "the coordinator cannot start: %s", error->message);
    stop(world);
}

/* ---- Requests ---- */

/* Returns whether the farm is now what the store holds. */
static bool settle(World *world) {
    if (!world->site.coordinator)
        return false;
    coordinator_settle(world->site.coordinator, world->now);
    if (bury_if_dead(world) || !site_farm(world))
        return false;
    oracle_review(world, site_farm(world));
    return true;
}

static void end_batch(World *world, const Event *event G_GNUC_UNUSED) {
    world->site.will_settle = false;
    settle(world);
}

static void plant_double_count(World *world, const Delta *delta, const Results *results) {
    Assignment *assignment = site_farm(world) ? farm_find_job(site_farm(world), delta->job) : NULL;
    if (!assignment || assignment->job->tests[results->results[0]->index].state != TEST_DONE)
        return;
    Bytes packed = BYTES_OF_FIELD(delta->counts);
    g_autoptr(Counts) counts = unpack_message(&counts__descriptor, packed, NULL);
    job_add_counts(assignment->job, world->site.store, counts, 0, packed);
}

static bool has_stored_deltas(const World *world, uint64_t job) {
    const Assignment *assignment = site_farm(world) ? farm_find_job(site_farm(world), job) : NULL;
    return assignment && assignment->job->counts_since_checkpoint > 0;
}

void site_hear_request(World *world, const Event *event) {
    Site *site = &world->site;
    Event reply = *event;
    reply.handle = event->machine ? machine_hear_reply : client_hear_reply;
    reply.message = NULL;
    if (!site->coordinator) {
        if (event->machine)
            world_schedule(world, 1, reply); /* the connection is refused */
        return;
    }
    Request *request = network_receive(world, event, &request__descriptor);
    if (!request)
        return;
    Sender *sender = g_new(Sender, 1);
    *sender = (Sender){.world = world, .reply = reply};
    if (request->body_case == REQUEST__BODY_DELTA) {
        sender->job = request->delta->job;
        sender->results =
            unpack_message(&results__descriptor, BYTES_OF_FIELD(request->delta->results), NULL);
        if (world->scenario.plant == PLANT_DOUBLE_COUNT)
            plant_double_count(world, request->delta, sender->results);
    }
    bool had_deltas = has_stored_deltas(world, sender->job);
    coordinator_receive(site->coordinator, request, sender, world->now);
    world->tally.checkpoints += had_deltas && !has_stored_deltas(world, sender->job);
    if (bury_if_dead(world) || site->will_settle)
        return;
    site->will_settle = true;
    world_schedule(world, world_roll(world, 0, LONGEST_BATCH_MS), (Event){.handle = end_batch});
}

/* ---- The whole ---- */

static void finish_a_job(World *world) {
    const Farm *farm = site_farm(world);
    for (guint i = 0; i < farm->assignments->len; i++) {
        const Job *job = ((const Assignment *)farm->assignments->pdata[i])->job;
        if (!job->record.closed)
            continue;
        oracle_verify(world, job);
        g_autoptr(JobStatus) status = status_of_results(job, world->now);
        coordinator_finish_job(world->site.coordinator, status);
        settle(world);
        return;
    }
}

void site_tick(World *world) {
    Site *site = &world->site;
    site->disk->full = world->now < site->full_until;
    if (!site->coordinator && world->now >= site->down_until)
        start(world);
    if (settle(world))
        finish_a_job(world);
}

void site_init(World *world) {
    Site *site = &world->site;
    site->disk = disk_format();
    site->disk->ignores_syncs = world->scenario.plant == PLANT_NO_SYNC;
    site->history = world->scenario.history ? history_open(":memory:", false) : NULL;
    for (unsigned i = 0; i < world->scenario.suites; i++)
        world_schedule(world, world_roll(world, 1, 1 + (i * SECONDS(3))),
                       (Event){.handle = client_submit, .tag = i});
}

void site_clear(World *world) {
    world->site.disk->dead = true;
    stop(world);
    database_close(world->site.history);
}
