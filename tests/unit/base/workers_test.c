#include <semaphore.h>
#include <stdatomic.h>

#include "base/workers.h"
#include "unit.h"

/* It runs until it is let go. */
typedef struct {
    job job;
    sem_t started, let_go;
} held_job;

typedef struct {
    atomic_bool spares;
    sem_t asked;
} rule;

static void hold(job *self) {
    held_job *h = CONTAINER_OF(self, held_job, job);
    sem_post(&h->started);
    sem_wait(&h->let_go);
}

static void submit(workers *w, held_job *h) {
    h->job.run = hold;
    sem_init(&h->started, 0, 0);
    sem_init(&h->let_go, 0, 0);
    workers_submit(w, &h->job);
}

static bool must_spare(void *context) {
    rule *r = context;
    bool spares = atomic_load(&r->spares);
    sem_post(&r->asked);
    return spares;
}

static workers *start_sparing(size_t count, rule *r) {
    error err;
    workers *w = workers_start("test", count, &err);
    check_ok(w != NULL, &err);
    atomic_init(&r->spares, true);
    sem_init(&r->asked, 0, 0);
    workers_spare_a_core(w, must_spare, r);
    return w;
}

static void one_of_two_threads_rests_while_it_must(void **state) {
    (void)state;
    rule r;
    held_job jobs[4];
    workers *w = start_sparing(2, &r);
    submit(w, &jobs[0]);
    sem_wait(&jobs[0].started);
    submit(w, &jobs[1]);
    sem_wait(&r.asked);
    submit(w, &jobs[2]);
    sem_wait(&r.asked); /* A thread that had taken the job would not be free to ask again. */
    assert_int_equal(sem_trywait(&jobs[1].started), -1);

    sem_post(&jobs[0].let_go);
    sem_wait(&jobs[1].started);
    atomic_store(&r.spares, false);
    submit(w, &jobs[3]);
    sem_wait(&jobs[2].started);
    for (size_t i = 1; i < COUNT(jobs); i++) sem_post(&jobs[i].let_go);
    workers_stop(w);
    assert_int_equal(sem_trywait(&jobs[3].started), 0);
}

static void a_lone_thread_never_rests(void **state) {
    (void)state;
    rule r;
    held_job only;
    workers *w = start_sparing(1, &r);
    submit(w, &only);
    sem_wait(&only.started);
    sem_post(&only.let_go);
    workers_stop(w);
    assert_int_equal(sem_trywait(&r.asked), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_of_two_threads_rests_while_it_must),
        cmocka_unit_test(a_lone_thread_never_rests),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
